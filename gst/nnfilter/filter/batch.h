/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The subjects of one frame on their way through the model, with one read-back for all. */
#pragma once

#include "../common/video-frame.h"
#include "../element/gstnnelement.h"
#include "subjects.h"

typedef struct NnBatch NnBatch;

/* For the element's present network and program. */
NnBatch *nn_batch_new(GstNnElement *element, const NnPicture *picture, GstClockTime pts);
void nn_batch_free(NnBatch *batch); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnBatch, nn_batch_free)

/* Leaves out a subject of which too little is visible. */
void nn_batch_add(NnBatch *batch, NnSubject *subject);
bool nn_batch_is_empty(const NnBatch *batch);

/* It holds the frame, which is then not writable, until nn_batch_work() ends. */
void nn_batch_set_frame(NnBatch *batch, GstBuffer *frame);

/* An NnWorkFunc: runs the model, and touches no subject. */
void nn_batch_work(void *data);

/* Gives each subject its result, or posts the error. */
GstFlowReturn nn_batch_finish(NnBatch *batch);

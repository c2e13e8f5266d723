/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The subjects of one frame on their way through the model, with one read-back for all. */
#pragma once

#include "../frames/video-frame.h"
#include "../model/gstnnelement.h"
#include "subjects.h"

typedef struct NnRound NnRound;

/* For the element's present setup and compiled model. */
NnRound *nn_round_new(GstNnElement *element, const NnPicture *picture, GstClockTime pts,
                      guint n_subjects);
void nn_round_free(NnRound *round); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnRound, nn_round_free)

/* Leaves out a subject of which too little is visible. */
void nn_round_add(NnRound *round, NnSubject *subject);

/* Adds the further views of the frame, which is its one subject: `tiles`, an array of NnRect in
 * frame coordinates or NULL, and a reduced one if the model needs that. */
void nn_round_add_views(NnRound *round, const GArray *tiles);

bool nn_round_is_empty(const NnRound *round);

/* It holds the frame, which is then not writable, until nn_round_work() ends. */
void nn_round_set_frame(NnRound *round, GstBuffer *frame);

/* An NnErrandFunc: runs the model, and touches no subject. */
void nn_round_work(void *data);

/* Gives each subject its result, or posts the error. */
GstFlowReturn nn_round_finish(NnRound *round);

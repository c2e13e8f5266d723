/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A subject is the frame, or an object, followed from frame to frame with its latest result. That
 * is how a result outlives the frame that it came from. */
#pragma once

#include <gst/nn/nn.h>

#include "regions.h"

typedef struct NnSubject {
    NnRegion region; /* in the present frame */
    guint64 age;     /* in frames since the model was given it; the maximum if it never was */

    GstNnTensorMeta result; /* on no buffer; its `model` is NULL until there is one */
    GArray *views;          /* NULL, or the results of further views of the frame */
    NnRect result_box;      /* where the subject was then */
} NnSubject;

NnSubject *nn_subject_ref(NnSubject *subject);
void nn_subject_unref(NnSubject *subject);

/* A subject for each of `regions`: the one of `earlier` that it continues, or a new one. An object
 * continues the one with its track, or if it has none, the one that it overlaps most. `earlier` may
 * be NULL, and its subjects are used up. */
GPtrArray *nn_subjects_follow(GPtrArray *earlier, const GArray *regions);

/* Takes the references in `result`. That of a further view is added to the last one. */
void nn_subject_set_result(NnSubject *subject, const GstNnTensorMeta *result, NnRect box);

/* Attaches the result, moved to where its object is now. False if there is none. */
bool nn_subject_attach(NnSubject *subject, GstBuffer *buffer);

/* Makes the results of each object partial for which the model has none yet. */
void nn_subjects_mark_waiting(GPtrArray *subjects, GstBuffer *buffer, NnRect frame);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What one run of a model says, in the pixels of its input. A result that is repeated on later
 * frames is decoded once, and placed on each by that frame's mapping. */
#pragma once

#include "../results/mirror.h"
#include "vision/decode.h"

typedef struct GstNnFindings {
    GPtrArray *objects;
    GstNnDetails *details; /* or NULL */

    /* In place of an object, if the model only describes the one that it was shown. */
    GstNnKeypoint *landmarks;
    int n_landmarks;
    GBytes *skeleton; /* or NULL */

    gboolean detects, partial;
    gchar *warning;     /* about the labels, or NULL */
    const gchar *doubt; /* about the values, or NULL */
} GstNnFindings;

/* Waits for the tensors. `params` has the settings and the limits. Unless `classes` is NULL, it
 * gets those of nn_decode_classes(). */
GstNnFindings *gst_nn_findings_new(const GstNnTensorMeta *meta, NnDecodeParams params,
                                   GPtrArray **classes, GError **error);
/* The same for what the application has read from them. */
GstNnFindings *gst_nn_findings_of_reading(const GstNnTensorMeta *meta, NnDecodeParams params,
                                          const GstNnReading *reading, GError **error);
void gst_nn_findings_free(GstNnFindings *findings);

/* Adds them to the buffer's results, or to the meta's parent object. */
void gst_nn_findings_attach(const GstNnFindings *findings, const GstNnTensorMeta *meta,
                            GstNnMirror *mirror, GstNnResultsMeta *results);

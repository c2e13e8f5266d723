/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* JSON Lines: a line for each frame's results. */
#pragma once

#include <gst/nn/gstnnresultsmeta.h>

typedef struct NnLoggedFrame {
    guint64 number;
    GstClockTime pts;
    int width, height;
    const GstNnResultsMeta *results; /* may be NULL */
    GstNnCompleteness completeness;
    const char *source; /* may be NULL */
    GDateTime *time;    /* may be NULL */
    gboolean closing;   /* it is no frame, but has the events of tracks that ended after one */
} NnLoggedFrame;

GBytes *nn_json_line(const NnLoggedFrame *frame);

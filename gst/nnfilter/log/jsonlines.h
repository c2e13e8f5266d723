/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* JSON Lines: a line for each frame's results. */
#pragma once

#include <gst/nn/gstnnresultsmeta.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct NnLoggedFrame {
    guint64 number;
    GstClockTime pts;
    int width, height;
    const GstNnResultsMeta *results; /* may be NULL */
} NnLoggedFrame;

/* Flushes the line. On failure, errno says why. */
bool nn_write_json_line(FILE *file, const NnLoggedFrame *frame);

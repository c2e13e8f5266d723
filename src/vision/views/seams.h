/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells which of the boxes from a frame's views show the same object. All are in one space. */
#pragma once

#include "engine/box.h"

typedef struct NnFrameView {
    NnBox region;
    float scale; /* the size of one pixel of its input */
} NnFrameView;

/* Within each view, overlaps have been removed. */
typedef struct NnGlimpse {
    NnBox box;
    float score;
    int class_id, view;

    /* The answer. An object is the glimpse that is its own `keeper`, together with its pieces. */
    int keeper;    /* -1 if it counts for nothing */
    bool is_piece; /* no view shows the whole object, and this is some of it */
} NnGlimpse;

/* The first view is of the whole frame. It takes n log n of time. */
void nn_seams_join(const NnFrameView *views, int n_views, NnGlimpse *glimpses, int count);

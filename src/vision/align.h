/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shows a second stage its object as it was trained to see it: upright, on a template, or flat. */
#pragma once

#include "vision/decode.h"
#include "vision/geometry.h"

/* An object, in the frame. */
typedef struct NnOutline {
    NnBox box;
    const NnKeypoint *points;
    int n_points;
    const NnQuad *corners; /* or NULL */
    int origin[2];         /* where the frame starts in its buffer, to which packings refer */
} NnOutline;

typedef enum NnAligned {
    NN_ALIGNED,
    NN_ALIGNED_NOT, /* its box has to do: the settings want no more, or its points make no sense */
    NN_ALIGNED_LACKING, /* it has no such points as the settings' alignment takes */
} NnAligned;

/* As nn_geometry_pack(), by the settings' `object_align`. */
NnAligned nn_align_pack(const NnSettings *settings, const NnOutline *object, NnRect visible,
                        double pixel_aspect, NnTurn turn, NnSize input, NnPacking *packing);

/* What an alignment takes, for messages. */
const char *nn_align_needs(NnAlign align);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a mask marks, as it ages: it spreads or shrinks, and lingers after the model has lost it. */
#pragma once

#include <stdint.h>

#include "draw/hiding/places.h"

/* A byte a cell, from 0 to 255, stretched over a box. */
typedef struct NnCoverage {
    NnBox box;
    int width, height;
    uint8_t *cells;
} NnCoverage;

/* Moves its edges out by so many pixels of the frame, or in. */
void nn_coverage_spread(NnCoverage *coverage, float x, float y);
void nn_coverage_shrink(NnCoverage *coverage, float x, float y);

/* The past of one model's masks. It starts as zeros. */
typedef struct NnTrail {
    NnCoverage last;    /* only its shape */
    double *covered_at; /* for each cell */
    double found_at;    /* when any was last covered */
} NnTrail;

/* Adds what was covered within the hold time. Gives the seconds for which the mask has been empty.
 */
double nn_trail_add(NnTrail *trail, const NnMoment *moment, NnCoverage *coverage);

/* The frame's size has changed by these factors. */
void nn_trail_scale(NnTrail *trail, float x, float y);
void nn_trail_clear(NnTrail *trail);

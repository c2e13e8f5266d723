/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Four-cornered shapes: oriented boxes, lines of text, plates. */
#pragma once

#include "engine/mapping.h"

/* x and y of each corner, clockwise from its own top left. */
typedef struct NnQuad {
    float at[4][2];
} NnQuad;

/* The box, turned clockwise about its centre by so many radians. */
NnQuad nn_quad_of_box(NnBox box, float angle);

/* Puts corners that come in any order clockwise, so that the top edge is the most level one. */
NnQuad nn_quad_sort(NnQuad quad);

NnQuad nn_quad_map(NnQuad quad, const NnMapping *mapping);
NnBox nn_quad_hull(const NnQuad *quad);

/* The smallest rectangle that holds both, and is turned as the longer one is. */
NnQuad nn_quad_join(const NnQuad *a, const NnQuad *b);

/* The length of the edge that starts at a corner. */
float nn_quad_edge(const NnQuad *quad, int corner);

/* From the unit square to the quad. False unless that is convex. */
bool nn_quad_mapping(const NnQuad *quad, NnMapping *mapping);

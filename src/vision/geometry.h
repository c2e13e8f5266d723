/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which pixels of a frame go where in a model's input. */
#pragma once

#include "engine/packing.h"
#include "vision/settings.h"

typedef struct NnSize {
    int width, height;
} NnSize;

/* "640x480", or "640" for a square. With no text it is zeros. After an error, which names the
 * property, it is as it was. */
bool nn_parse_size(const char *property, const char *text, NnSize *size, GError **error);

/* Cut to a range in which sums of coordinates cannot overflow. */
NnRect nn_rect_from_unsigned(unsigned x, unsigned y, unsigned width, unsigned height);

/* Where they do not meet, its width and height are 0. */
NnRect nn_rect_intersect(NnRect a, NnRect b);

/* Intersection over union. */
double nn_rect_overlap(NnRect a, NnRect b);

/* The size of the model's input for a source of that size, whose pixels are `pixel_aspect` times as
 * wide as they are high. */
NnSize nn_geometry_input_size(const NnSettings *settings, NnSize source, double pixel_aspect);

/* The region that a second-stage model sees of an object. It may reach out of the frame. */
NnRect nn_geometry_object_region(const NnSettings *settings, NnRect box, double pixel_aspect,
                                 NnTurn turn);

/* The same for the size of an upright object, in square pixels. */
void nn_geometry_grow_object(const NnSettings *settings, double *width, double *height);

/* Turns `region` upright, and fits it into the input by the settings. What lies outside `visible`
 * becomes padding, so an object at the frame's edge keeps its place and its shape. False if nothing
 * is left. */
bool nn_geometry_pack(const NnSettings *settings, NnRect region, NnRect visible,
                      double pixel_aspect, NnTurn turn, NnSize input, NnPacking *packing);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What to paint over a frame, as a list of marks that the host and GL painters both follow. */
#pragma once

#include "engine/error.h"
#include "engine/frame.h"

/* A blur is a grid of cells, each the mean of NN_BLUR_TAPS squared pixels, under a cubic B-spline.
 * So its cost does not grow with its strength. */
#define NN_BLUR_MAX_CELLS 64
#define NN_BLUR_TAPS 16

typedef struct NnPoint {
    float x, y;
} NnPoint;

typedef struct NnArea {
    float x, y, width, height;
} NnArea;

typedef enum NnInkKind {
    NN_INK_COLOR,
    NN_INK_FRAME, /* the frame as it came */
    NN_INK_BLUR,
    NN_INK_KINDS,
} NnInkKind;

typedef struct NnInk {
    NnInkKind kind;
    uint32_t rgb; /* of a colour, as 0xRRGGBB */
    float opacity;
    float cell;  /* of a blur: about how many pixels wide a cell is */
    bool blocky; /* of a blur: each cell is flat */
} NnInk;

/* 8-bit coverage, interpolated bilinearly. `gain` steepens it about one half. */
typedef struct NnStencil {
    int offset; /* in the drawing's `stencils` */
    int width, height;
    float gain;
} NnStencil;

/* A rounded box that may be turned, so also a disc or a line; or a stencil that fills the box. */
typedef struct NnMark {
    NnRect clip; /* not empty, inside the frame; a blur's grid spans it */
    NnPoint centre, half_size;
    NnPoint axis; /* the box's own x, as a unit vector */
    float radius;
    float stroke;      /* the outline's width, centred on the edge; 0 fills */
    float softness;    /* the width over which coverage falls from 1 to 0 */
    NnStencil stencil; /* if its width is not 0 */
    NnInk ink;
    int columns, rows; /* of a blur's grid */
} NnMark;

typedef struct NnDrawing {
    int width, height;
    GArray *marks; /* of NnMark, bottom first */
    GByteArray *stencils;
} NnDrawing;

NnDrawing *nn_drawing_new(void);
void nn_drawing_free(NnDrawing *drawing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnDrawing, nn_drawing_free)

/* Empties it, for a frame of this size. */
void nn_drawing_reset(NnDrawing *drawing, int width, int height);

/* Coordinates are the frame's, with pixel (0, 0) centred on (0.5, 0.5). What lies outside the frame
 * or is not finite is left out. */
void nn_draw_fill(NnDrawing *drawing, NnArea area, float radius, NnInk ink);
void nn_draw_outline(NnDrawing *drawing, NnArea area, float radius, float stroke, NnInk ink);
void nn_draw_line(NnDrawing *drawing, NnPoint from, NnPoint to, float stroke, NnInk ink);
void nn_draw_disc(NnDrawing *drawing, NnPoint centre, float radius, NnInk ink);

/* Covers all of `area`, and fades out over `feather` pixels around it. */
void nn_draw_patch(NnDrawing *drawing, NnArea area, float feather, NnInk ink);

/* For a drawing of nothing but hiding inks. Each blur reads the frame as it came, so a fine one
 * would show again what a coarse one has hidden; this puts the coarser on top. */
void nn_drawing_sort_blurs(NnDrawing *drawing);

/* Stretches a stencil over `area`, to be painted as far as it lies `within`, and gives its
 * width * height bytes for the caller to fill at once. NULL if there is nothing to fill. */
uint8_t *nn_draw_stencil(NnDrawing *drawing, NnArea area, NnArea within, int width, int height,
                         float gain, NnInk ink);

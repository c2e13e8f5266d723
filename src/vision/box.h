/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Boxes, and a grid that finds the neighbours of one among many. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct NnBox {
    float x1, y1, x2, y2;
} NnBox;

static inline NnBox nn_box_around(float x, float y, float width, float height)
{
    return (NnBox){x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

static inline NnBox nn_box_scale(NnBox box, float x, float y)
{
    return (NnBox){box.x1 * x, box.y1 * y, box.x2 * x, box.y2 * y};
}

static inline NnBox nn_box_intersect(NnBox a, NnBox b)
{
    return (NnBox){MAX(a.x1, b.x1), MAX(a.y1, b.y1), MIN(a.x2, b.x2), MIN(a.y2, b.y2)};
}

/* False for NaN too. */
static inline bool nn_box_has_area(NnBox box)
{
    return box.x2 > box.x1 && box.y2 > box.y1;
}

float nn_box_iou(NnBox a, NnBox b);

typedef struct NnGrid NnGrid;

/* An empty grid over a picture, with cells that suit `boxes`, which must outlive it. */
NnGrid *nn_grid_new(const NnBox *boxes, int count, float width, float height);
void nn_grid_free(NnGrid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnGrid, nn_grid_free)

void nn_grid_add(NnGrid *grid, int index);

/* Up to `most` of the added boxes that share a cell with `box`, valid until the next call. */
const int *nn_grid_near(NnGrid *grid, NnBox box, int most, int *count);

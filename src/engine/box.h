/* SPDX-License-Identifier: LGPL-2.1-or-later */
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

/* The smallest box that holds both. */
static inline NnBox nn_box_hull(NnBox a, NnBox b)
{
    return (NnBox){MIN(a.x1, b.x1), MIN(a.y1, b.y1), MAX(a.x2, b.x2), MAX(a.y2, b.y2)};
}

/* By so much on each side. */
static inline NnBox nn_box_grow(NnBox box, float x, float y)
{
    return (NnBox){box.x1 - x, box.y1 - y, box.x2 + x, box.y2 + y};
}

/* False for NaN too. */
static inline bool nn_box_has_area(NnBox box)
{
    return box.x2 > box.x1 && box.y2 > box.y1;
}

static inline float nn_box_area(NnBox box)
{
    return (box.x2 - box.x1) * (box.y2 - box.y1);
}

static inline float nn_box_iou(NnBox a, NnBox b)
{
    const NnBox both = nn_box_intersect(a, b);
    const float common = nn_box_area(both);
    return nn_box_has_area(both) ? common / (nn_box_area(a) + nn_box_area(b) - common) : 0;
}

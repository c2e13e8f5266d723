/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the points of one picture lie in another. A letterbox, a region, a turn and later scaling
 * are each a mapping, and so is their product. It is all inline, since the metas' library uses it.
 */
#pragma once

#include "engine/box.h"
#include "engine/frame.h"

/* (x, y, 1) times each row gives x, y and their divisor. */
typedef struct NnMapping {
    double m[3][3];
} NnMapping;

static inline NnBox nn_rect_corners(NnRect rect)
{
    return (NnBox){rect.x, rect.y, rect.x + rect.width, rect.y + rect.height};
}

/* Stretches `from`, turned, over `to`. */
static inline NnMapping nn_mapping_between(NnBox from, NnBox to, NnTurn turn)
{
    const double starts[2] = {from.x1, from.y1}, ends[2] = {from.x2, from.y2};
    const double edges[2][2] = {{to.x1, to.x2}, {to.y1, to.y2}};
    NnMapping mapping = {.m[2][2] = 1};
    for (int row = 0; row < 2; row++) {
        const int axis = turn & NN_TURN_TRANSPOSE ? 1 - row : row;
        const bool flips = turn & (NN_TURN_FLIP_X << row);
        const double start = edges[row][flips], end = edges[row][!flips];
        const double length = ends[axis] - starts[axis];
        mapping.m[row][axis] = length > 0 ? (end - start) / length : 1;
        mapping.m[row][2] = start - starts[axis] * mapping.m[row][axis];
    }
    return mapping;
}

static inline NnMapping nn_mapping_shift(double x, double y)
{
    return (NnMapping){{{1, 0, x}, {0, 1, y}, {0, 0, 1}}};
}

static inline NnMapping nn_mapping_then(const NnMapping *first, const NnMapping *second)
{
    NnMapping product = {0};
    for (int i = 0; i < 9; i++) {
        for (int k = 0; k < 3; k++)
            product.m[i / 3][i % 3] += second->m[i / 3][k] * first->m[k][i % 3];
    }
    return product;
}

static inline void nn_mapping_apply(const NnMapping *mapping, float *x, float *y)
{
    double out[3];
    for (int i = 0; i < 3; i++)
        out[i] = mapping->m[i][0] * *x + mapping->m[i][1] * *y + mapping->m[i][2];
    *x = (float) (out[0] / out[2]);
    *y = (float) (out[1] / out[2]);
}

/* Whether boxes stay boxes. The functions below need that. */
static inline bool nn_mapping_keeps_boxes(const NnMapping *mapping)
{
    const double(*m)[3] = mapping->m;
    return !m[2][0] && !m[2][1] && m[2][2] == 1 &&
           ((!m[0][1] && !m[1][0]) || (!m[0][0] && !m[1][1]));
}

static inline NnBox nn_mapping_box(const NnMapping *mapping, NnBox box)
{
    nn_mapping_apply(mapping, &box.x1, &box.y1);
    nn_mapping_apply(mapping, &box.x2, &box.y2);
    return (NnBox){MIN(box.x1, box.x2), MIN(box.y1, box.y2), MAX(box.x1, box.x2),
                   MAX(box.y1, box.y2)};
}

static inline NnTurn nn_mapping_turn(const NnMapping *mapping)
{
    const double(*m)[3] = mapping->m;
    return (m[0][1] ? NN_TURN_TRANSPOSE : 0) | (m[0][0] + m[0][1] < 0 ? NN_TURN_FLIP_X : 0) |
           (m[1][0] + m[1][1] < 0 ? NN_TURN_FLIP_Y : 0);
}

static inline NnTurn nn_turn_then(NnTurn first, NnTurn second)
{
    /* A later transposition moves a lone flip to the other axis. */
    const NnTurn both = NN_TURN_FLIP_X | NN_TURN_FLIP_Y, flips = first & both;
    const bool moves = second & NN_TURN_TRANSPOSE && flips && flips != both;
    return first ^ second ^ (moves ? both : 0);
}

/* Only the quarter turns are not their own inverse. */
static inline NnTurn nn_turn_invert(NnTurn turn)
{
    return nn_turn_then(turn, nn_turn_then(turn, turn));
}

/* Writes a picture of width x height bytes as it lies after the turn. */
static inline void nn_turn_bytes(NnTurn turn, const uint8_t *from, int width, int height,
                                 uint8_t *to)
{
    const bool swaps = turn & NN_TURN_TRANSPOSE;
    const size_t columns = swaps ? height : width, rows = swaps ? width : height;
    for (size_t row = 0; row < rows; row++) {
        const size_t y = turn & NN_TURN_FLIP_Y ? rows - 1 - row : row;
        for (size_t column = 0; column < columns; column++) {
            const size_t x = turn & NN_TURN_FLIP_X ? columns - 1 - column : column;
            *to++ = from[swaps ? x * width + y : y * width + x];
        }
    }
}

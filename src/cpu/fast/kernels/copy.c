/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies between any two strided matrices. A ragged end is covered by a last vector that steps back
 * over what is already done. */
#include "cpu/fast/kernels/kernels.h"

typedef float Quad __attribute__((vector_size(16)));

#define SHUFFLE __builtin_shufflevector

INLINE void copy_pieces(Block to, Block from, int64_t rows, int64_t columns, int piece)
{
    const int64_t last = columns - piece;
    for (int64_t r = 0; r < rows; r++, to.data += to.row, from.data += from.row) {
        memcpy(to.data, from.data, piece * sizeof(float));
        for (int64_t c = piece; c < last; c += piece)
            memcpy(to.data + c, from.data + c, piece * sizeof(float));
        memcpy(to.data + last, from.data + last, piece * sizeof(float));
    }
}

static void copy_rows(Block to, Block from, int64_t rows, int64_t columns)
{
    if (columns >= LANES) {
        copy_pieces(to, from, rows, columns, LANES);
        return;
    }
    if (columns < 4)
        copy_pieces(to, from, rows, columns, 2);
    else
        copy_pieces(to, from, rows, columns, 4);
}

static void fill_rows(Block to, Block from, int64_t rows, int64_t columns)
{
    for (int64_t r = 0; r < rows; r++, to.data += to.row) {
        const Vec value = load_splat(from.data + r * from.row);
        for (int64_t c = 0; c < columns; c += LANES)
            store(to.data + MIN(c, columns - LANES), value);
    }
}

INLINE void transpose_quads(float *to, int64_t to_stride, const float *from, int64_t from_stride)
{
    Quad q[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        memcpy(&q[i], from + i * from_stride, sizeof(Quad));
    UNROLL
    for (int pass = 0; pass < 2; pass++) {
        const Quad a = q[0], b = q[1], c = q[2], d = q[3];
        q[0] = SHUFFLE(a, c, 0, 4, 1, 5);
        q[1] = SHUFFLE(a, c, 2, 6, 3, 7);
        q[2] = SHUFFLE(b, d, 0, 4, 1, 5);
        q[3] = SHUFFLE(b, d, 2, 6, 3, 7);
    }
    UNROLL
    for (int i = 0; i < 4; i++)
        memcpy(to + i * to_stride, &q[i], sizeof(Quad));
}

static void transpose(Block to, Block from, int64_t rows, int64_t columns)
{
    for (int64_t i = 0; i < rows; i += 4) {
        for (int64_t j = 0; j < columns; j += 4) {
            const int64_t r = MIN(i, rows - 4), c = MIN(j, columns - 4);
            transpose_quads(to.data + r * to.row + c, to.row, from.data + c * from.column + r,
                            from.column);
        }
    }
}

/* Two or three planes become pixels. */
INLINE void interleave(float *to, Block from, int64_t rows, int planes)
{
    for (int64_t i = 0; i < rows; i += 4) {
        const int64_t r = MIN(i, rows - 4);
        Quad in[3], out[3];
        UNROLL
        for (int p = 0; p < planes; p++)
            memcpy(&in[p], from.data + p * from.column + r, sizeof(Quad));
        const Quad low = SHUFFLE(in[0], in[1], 0, 4, 1, 5),
                   high = SHUFFLE(in[0], in[1], 2, 6, 3, 7);
        out[0] = planes == 2 ? low : SHUFFLE(low, in[2], 0, 1, 4, 2);
        out[1] = planes == 2 ? high : SHUFFLE(SHUFFLE(low, in[2], 3, 5, 3, 5), high, 0, 1, 4, 5);
        if (planes == 3)
            out[2] = SHUFFLE(high, in[2], 6, 2, 3, 7);
        UNROLL
        for (int p = 0; p < planes; p++)
            memcpy(to + r * planes + 4 * p, &out[p], sizeof(Quad));
    }
}

static void copy_elements(Block to, Block from, int64_t rows, int64_t columns)
{
    for (int64_t r = 0; r < rows; r++) {
        for (int64_t c = 0; c < columns; c++)
            memcpy(to.data + r * to.row + c * to.column, from.data + r * from.row + c * from.column,
                   sizeof(float));
    }
}

static Block flipped(const Block *block)
{
    return (Block){block->data, block->column, block->row};
}

void nn_copy_block(const Block *to, const Block *from, int64_t rows, int64_t columns)
{
    const bool straight = to->column == 1 && from->column == 1;
    const bool crosswise = to->column == 1 && from->row == 1 && rows >= 4;
    if (straight && columns > 1)
        copy_rows(*to, *from, rows, columns);
    else if (to->column == 1 && from->column == 0 && columns >= LANES)
        fill_rows(*to, *from, rows, columns);
    else if (crosswise && columns >= 4)
        transpose(*to, *from, rows, columns);
    else if (crosswise && columns == 3 && to->row == 3)
        interleave(to->data, *from, rows, 3);
    else if (crosswise && columns == 2 && to->row == 2)
        interleave(to->data, *from, rows, 2);
    else if (rows > columns)
        copy_elements(flipped(to), flipped(from), columns, rows);
    else
        copy_elements(*to, *from, rows, columns);
}

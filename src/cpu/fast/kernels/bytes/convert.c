/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies between bytes and floats. A ragged end is covered by a last vector that steps back. */
#include "cpu/fast/kernels/bytes/bytes.h"

/* Rows that follow each other on both sides are one. */
static void join_rows(int64_t to_row, int64_t from_row, int64_t *rows, int64_t *columns)
{
    if (to_row == *columns && from_row == *columns) {
        *columns *= *rows;
        *rows = 1;
    }
}

void nn_widen_block(const Block *to, const ByteBlock *from, int64_t rows, int64_t columns,
                    float zero)
{
    const Block out = *to;
    const ByteBlock in = *from;
    const int sign = in.type == NN_INT8 ? 0x80 : 0;
    const float centre = zero + (float) sign;
    const bool straight = out.column == 1 && in.column == 1;
    if (straight)
        join_rows(out.row, in.row, &rows, &columns);
    for (int64_t r = 0; r < rows; r++) {
        const uint8_t *bytes = in.data + r * in.row;
        float *floats = out.data + r * out.row;
        if (!straight || columns < LANES) {
            for (int64_t c = 0; c < columns; c++)
                floats[c * out.column] = (float) (bytes[c * in.column] ^ sign) - centre;
            continue;
        }
        for (int64_t i = 0; i < columns; i += LANES) {
            const int64_t c = MIN(i, columns - LANES);
            store(floats + c, __builtin_convertvector(load_bytes(bytes + c) ^ sign, Vec) - centre);
        }
    }
}

void nn_narrow_block(const ByteBlock *to, const Block *from, int64_t rows, int64_t columns)
{
    const ByteBlock out = *to;
    const Block in = *from;
    const bool straight = out.column == 1 && in.column == 1;
    if (straight)
        join_rows(out.row, in.row, &rows, &columns);
    for (int64_t r = 0; r < rows; r++) {
        const float *floats = in.data + r * in.row;
        uint8_t *bytes = out.data + r * out.row;
        if (!straight || columns < LANES) {
            for (int64_t c = 0; c < columns; c++)
                bytes[c * out.column] = (uint8_t) (int) floats[c * in.column];
            continue;
        }
        for (int64_t i = 0; i < columns; i += LANES) {
            const int64_t c = MIN(i, columns - LANES);
            store_bytes(bytes + c, __builtin_convertvector(load(floats + c), Ints), LANES);
        }
    }
}

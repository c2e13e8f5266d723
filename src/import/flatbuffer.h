/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A bounds-checked view of a FlatBuffer. What is absent or out of bounds reads as zeros or empty.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct FlatBuffer {
    const uint8_t *data;
    size_t size;
    bool damaged; /* something was out of bounds */
} FlatBuffer;

/* The position of a table; 0 if it is absent. */
typedef uint64_t FlatTable;

/* A vector or a string, whose elements all lie inside the buffer. */
typedef struct FlatVector {
    size_t start, count;
} FlatVector;

/* The bits of `size` bytes, the lowest first. */
uint64_t flat_load(FlatBuffer *fb, uint64_t position, size_t size);

/* Whether the buffer holds that range. If not, it is damaged. */
bool flat_holds(FlatBuffer *fb, uint64_t position, uint64_t size);

FlatTable flat_root(FlatBuffer *fb);

/* The bits of a scalar field of `size` bytes. */
uint64_t flat_scalar(FlatBuffer *fb, FlatTable table, int field, size_t size);
FlatTable flat_table(FlatBuffer *fb, FlatTable table, int field);
FlatVector flat_vector(FlatBuffer *fb, FlatTable table, int field, size_t element_size);

/* Vectors of tables and of strings hold offsets. */
#define FLAT_OFFSET 4
FlatTable flat_table_at(FlatBuffer *fb, FlatVector vector, size_t index);
FlatVector flat_string_at(FlatBuffer *fb, FlatVector vector, size_t index);

/* The bits of an element of `size` bytes, as the vector was opened with; 0 past its end. */
uint64_t flat_element(const FlatBuffer *fb, FlatVector vector, size_t index, size_t size);

static inline float flat_float(uint64_t bits)
{
    return ((union {
               uint32_t bits;
               float real;
           }){(uint32_t) bits})
        .real;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ort/flatbuffer.h"

static bool holds(FlatBuffer *fb, uint64_t position, uint64_t size)
{
    fb->damaged |= position > fb->size || size > fb->size - position;
    return !fb->damaged;
}

static uint64_t load(FlatBuffer *fb, uint64_t position, size_t size)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < size && holds(fb, position, size); i++)
        bits |= (uint64_t) fb->data[position + i] << 8 * i;
    return bits;
}

static uint64_t follow(FlatBuffer *fb, uint64_t position)
{
    return position ? position + load(fb, position, FLAT_OFFSET) : 0;
}

/* A table starts with the way back to a list of its fields' offsets. */
static uint64_t locate(FlatBuffer *fb, FlatTable table, int field)
{
    if (!table)
        return 0;
    const uint64_t fields = table - (uint64_t) (int32_t) load(fb, table, 4), entry = 4 + 2 * field;
    const uint64_t offset = entry + 2 <= load(fb, fields, 2) ? load(fb, fields + entry, 2) : 0;
    return offset ? table + offset : 0;
}

static FlatVector vector_at(FlatBuffer *fb, uint64_t position, size_t element_size)
{
    const uint64_t count = position ? load(fb, position, 4) : 0;
    return count && holds(fb, position + 4, count * element_size)
               ? (FlatVector){position + 4, count}
               : (FlatVector){0};
}

FlatTable flat_root(FlatBuffer *fb)
{
    return load(fb, 0, FLAT_OFFSET);
}

uint64_t flat_scalar(FlatBuffer *fb, FlatTable table, int field, size_t size)
{
    const uint64_t position = locate(fb, table, field);
    return position ? load(fb, position, size) : 0;
}

FlatTable flat_table(FlatBuffer *fb, FlatTable table, int field)
{
    return follow(fb, locate(fb, table, field));
}

FlatVector flat_vector(FlatBuffer *fb, FlatTable table, int field, size_t element_size)
{
    return vector_at(fb, flat_table(fb, table, field), element_size);
}

FlatTable flat_table_at(FlatBuffer *fb, FlatVector vector, size_t index)
{
    return follow(fb, vector.start + FLAT_OFFSET * index);
}

FlatVector flat_string_at(FlatBuffer *fb, FlatVector vector, size_t index)
{
    return vector_at(fb, flat_table_at(fb, vector, index), 1);
}

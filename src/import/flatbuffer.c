/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/flatbuffer.h"

bool flat_holds(FlatBuffer *fb, uint64_t position, uint64_t size)
{
    fb->damaged |= position > fb->size || size > fb->size - position;
    return !fb->damaged;
}

uint64_t flat_load(FlatBuffer *fb, uint64_t position, size_t size)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < size && flat_holds(fb, position, size); i++)
        bits |= (uint64_t) fb->data[position + i] << 8 * i;
    return bits;
}

static uint64_t follow(FlatBuffer *fb, uint64_t position)
{
    return position ? position + flat_load(fb, position, FLAT_OFFSET) : 0;
}

/* A table starts with the way back to a list of its fields' offsets. */
static uint64_t locate(FlatBuffer *fb, FlatTable table, int field)
{
    if (!table)
        return 0;
    const uint64_t fields = table - (uint64_t) (int32_t) flat_load(fb, table, 4),
                   entry = 4 + 2 * field;
    const uint64_t offset =
        entry + 2 <= flat_load(fb, fields, 2) ? flat_load(fb, fields + entry, 2) : 0;
    return offset ? table + offset : 0;
}

static FlatVector vector_at(FlatBuffer *fb, uint64_t position, size_t element_size)
{
    const uint64_t count = position ? flat_load(fb, position, 4) : 0;
    return count && flat_holds(fb, position + 4, count * element_size)
               ? (FlatVector){position + 4, count}
               : (FlatVector){0};
}

FlatTable flat_root(FlatBuffer *fb)
{
    return flat_load(fb, 0, FLAT_OFFSET);
}

uint64_t flat_scalar(FlatBuffer *fb, FlatTable table, int field, size_t size)
{
    const uint64_t position = locate(fb, table, field);
    return position ? flat_load(fb, position, size) : 0;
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

uint64_t flat_element(const FlatBuffer *fb, FlatVector vector, size_t index, size_t size)
{
    FlatBuffer whole = {fb->data, fb->size};
    return index < vector.count ? flat_load(&whole, vector.start + index * size, size) : 0;
}

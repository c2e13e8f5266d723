/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A FlexBuffer is read from its end, and its offsets point backward. A value's kind and the width
 * of what it points to share a byte. */
#include "import/tflite/file/flexbuffer.h"

#include <string.h>

#define MAX_KEYS 256

enum {
    KIND_INT = 1,
    KIND_UINT,
    KIND_FLOAT,
    KIND_MAP = 9,
    KIND_BOOL = 26
};

static uint64_t load_width(FlatBuffer *fb, uint64_t position, size_t size)
{
    const uint64_t width = flat_load(fb, position, size);
    fb->damaged |= width != 1 && width != 2 && width != 4 && width != 8;
    return fb->damaged ? 1 : width;
}

static uint64_t follow(FlatBuffer *fb, uint64_t position, size_t width)
{
    return position - flat_load(fb, position, width);
}

static double number_at(FlatBuffer *fb, uint64_t position, size_t width, uint64_t kind)
{
    const union {
        uint64_t bits;
        double real;
    } value = {flat_load(fb, position, width)};
    const uint64_t sign = UINT64_C(1) << (8 * width - 1);
    if (kind == KIND_FLOAT && width >= 4)
        return width == 4 ? flat_float(value.bits) : value.real;
    if (kind == KIND_INT)
        return (double) (int64_t) ((value.bits ^ sign) - sign);
    fb->damaged |= kind != KIND_UINT && kind != KIND_BOOL;
    return (double) value.bits;
}

double flex_number(FlatBuffer *map, const char *key, double otherwise)
{
    const uint64_t end = map->size, root_width = load_width(map, end - 1, 1);
    const uint64_t root = flat_load(map, end - 2, 1), width = 1 << (root & 3);
    const uint64_t values = follow(map, end - 2 - root_width, root_width);
    const uint64_t count = flat_load(map, values - width, width);
    const uint64_t key_width = load_width(map, values - 2 * width, width);
    const uint64_t keys = follow(map, values - 3 * width, width);
    map->damaged |= root >> 2 != KIND_MAP || count > MAX_KEYS;

    for (uint64_t i = 0; i < count; i++) {
        const uint64_t name = follow(map, keys + i * key_width, key_width);
        if (!flat_holds(map, name, 1))
            break;
        if (strlen(key) < end - name && !memcmp(map->data + name, key, strlen(key) + 1))
            return number_at(map, values + i * width, width,
                             flat_load(map, values + count * width + i, 1) >> 2);
    }
    return otherwise;
}

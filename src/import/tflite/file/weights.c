/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Weights as they are stored: plain, two to a byte, or sparse. */
#include "import/tflite/file/file.h"

enum {
    SPARSITY_ORDER,
    SPARSITY_BLOCKED_AXES,
    SPARSITY_LEVELS
};
enum {
    LEVEL_COMPRESSED,
    LEVEL_SIZE,
    LEVEL_SEGMENTS,
    LEVEL_INDICES = 4
};

typedef struct Numbers {
    FlatVector vector;
    size_t size; /* of each */
} Numbers;

/* A sparse tensor is a tree with a level for each axis, and then one for each axis of its blocks.
 * At a compressed level, node n has the children from segments[n] up to segments[n + 1]. */
typedef struct Level {
    bool compressed;
    int64_t extent, stride;
    Numbers segments, indices;
} Level;

typedef struct Sparse {
    FlatBuffer fb;
    Level levels[2 * TFL_MAX_RANK];
    int n_levels;
    FlatVector data;
    NnTensor *dense;
} Sparse;

/* A union of vectors of int32, uint16 and uint8. */
static Numbers read_numbers(FlatBuffer *fb, FlatTable table, int field)
{
    const uint64_t kind = flat_scalar(fb, table, field, 1);
    const size_t size = kind == 3 ? 1 : kind == 2 ? 2 : 4;
    return (Numbers){flat_vector(fb, flat_table(fb, table, field + 1), 0, size), size};
}

static int64_t number_at(Sparse *s, Numbers numbers, int64_t index)
{
    s->fb.damaged |= (uint64_t) index >= numbers.vector.count;
    return (int64_t) flat_element(&s->fb, numbers.vector, index, numbers.size);
}

static bool read_levels(Sparse *s, FlatTable sparsity)
{
    FlatBuffer *fb = &s->fb;
    const FlatVector order = flat_vector(fb, sparsity, SPARSITY_ORDER, 4);
    const FlatVector blocked = flat_vector(fb, sparsity, SPARSITY_BLOCKED_AXES, 4);
    const FlatVector levels = flat_vector(fb, sparsity, SPARSITY_LEVELS, FLAT_OFFSET);
    NnShape left = s->dense->shape;
    const size_t rank = left.rank;
    if (blocked.count > rank || order.count != rank + blocked.count || levels.count != order.count)
        return false;

    int64_t strides[NN_MAX_RANK];
    nn_shape_strides(&left, strides);
    s->n_levels = (int) levels.count;
    for (size_t i = levels.count; i-- > 0;) {
        const FlatTable table = flat_table_at(fb, levels, i);
        const uint64_t entry = flat_element(fb, order, i, 4);
        const uint64_t axis = i < rank ? entry : flat_element(fb, blocked, entry - rank, 4);
        if (axis >= rank)
            return false;
        const int64_t extent =
            i < rank ? left.dims[axis] : (int64_t) flat_scalar(fb, table, LEVEL_SIZE, 4);
        if (extent < 1 || left.dims[axis] % extent)
            return false;
        s->levels[i] = (Level){flat_scalar(fb, table, LEVEL_COMPRESSED, 1), extent, strides[axis],
                               read_numbers(fb, table, LEVEL_SEGMENTS),
                               read_numbers(fb, table, LEVEL_INDICES)};
        left.dims[axis] /= extent;
        strides[axis] *= extent;
    }
    return nn_shape_count(&left) == 1;
}

/* Indices must rise, so the work is bounded by the dense tensor's size. */
static bool scatter(Sparse *s, int depth, int64_t node, int64_t offset)
{
    if (depth == s->n_levels) {
        const size_t size = nn_types[s->dense->type].size;
        if ((uint64_t) node >= s->data.count / size)
            return false;
        memcpy((uint8_t *) s->dense->data + offset * size, s->fb.data + s->data.start + node * size,
               size);
        return true;
    }
    const Level *level = &s->levels[depth];
    const int64_t first =
        level->compressed ? number_at(s, level->segments, node) : node * level->extent;
    const int64_t end =
        level->compressed ? number_at(s, level->segments, node + 1) : first + level->extent;
    for (int64_t child = first, last = -1; child < end; child++) {
        const int64_t index =
            level->compressed ? number_at(s, level->indices, child) : child - first;
        if (index <= last || index >= level->extent ||
            !scatter(s, depth + 1, child, offset + index * level->stride))
            return false;
        last = index;
    }
    return first <= end && !s->fb.damaged;
}

static bool densify(const TflFile *file, const TflTensor *tensor, NnTensor *dense)
{
    Sparse s = {file->fb, .data = tensor->data, .dense = dense};
    return !tensor->nibbles && read_levels(&s, tensor->sparsity) && scatter(&s, 0, 0, 0);
}

/* The lower half of a byte comes first. */
static void unpack(const uint8_t *packed, NnTensor *bytes)
{
    const int sign = bytes->type == NN_INT8 ? 8 : 0;
    for (size_t i = 0; i < bytes->size; i++)
        ((uint8_t *) bytes->data)[i] =
            (uint8_t) (((packed[i / 2] >> i % 2 * 4 & 15) ^ sign) - sign);
}

static NnTensor *fail(GError **error)
{
    g_set_error(error, NN_ERROR, NN_ERROR_INVALID,
                "its data does not fit its shape, so this is " TFL_DAMAGED);
    return NULL;
}

NnTensor *tfl_read_weights(const TflFile *file, const TflTensor *tensor, GError **error)
{
    size_t size;
    if (!nn_tensor_measure(tensor->type, &tensor->shape, &size, error))
        return NULL;
    if (!tensor->sparsity && tensor->data.count < (tensor->nibbles ? (size + 1) / 2 : size))
        return fail(error);
    if (size && !tensor->sparsity && !tensor->nibbles && tensor->type != NN_BOOL) {
        g_autoptr(GBytes) bytes = g_bytes_new_from_bytes(file->bytes, tensor->data.start, size);
        return nn_tensor_new_from_bytes(tensor->type, &tensor->shape, bytes, error);
    }

    g_autoptr(NnTensor) weights = nn_tensor_new(tensor->type, &tensor->shape, error);
    const uint8_t *data = file->fb.data + tensor->data.start;
    if (!weights || !size)
        return g_steal_pointer(&weights);
    if (tensor->sparsity && !densify(file, tensor, weights))
        return fail(error);
    if (tensor->nibbles)
        unpack(data, weights);
    if (tensor->type == NN_BOOL)
        nn_convert(NN_BOOL, weights->data, NN_UINT8, tensor->sparsity ? weights->data : data,
                   (int64_t) size);
    return g_steal_pointer(&weights);
}

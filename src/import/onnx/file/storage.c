/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* ONNX's element types, and how their values lie in a file. */
#include <inttypes.h>
#include <string.h>

#include "import/onnx/file/file.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static const struct {
    const char *refused;
    OnnxType type;
} types[] = {
    [0] = {"undefined"},
    [1] = {.type = {NN_FLOAT32}},
    [2] = {.type = {NN_UINT8}},
    [3] = {.type = {NN_INT8}},
    [4] = {.type = {NN_UINT16}},
    [5] = {.type = {NN_INT16}},
    [6] = {.type = {NN_INT32}},
    [7] = {.type = {NN_INT64}},
    [8] = {"string"},
    [9] = {.type = {NN_BOOL}},
    [10] = {.type = {NN_FLOAT16}},
    [11] = {.type = {NN_FLOAT64}},
    [12] = {.type = {NN_UINT32}},
    [13] = {.type = {NN_UINT64}},
    [14] = {"complex64"},
    [15] = {"complex128"},
    [16] = {"bfloat16"},
    [17] = {"float8e4m3fn"},
    [18] = {"float8e4m3fnuz"},
    [19] = {"float8e5m2"},
    [20] = {"float8e5m2fnuz"},
    [21] = {.type = {NN_UINT8, 4}},
    [22] = {.type = {NN_INT8, 4}},
    [23] = {"float4e2m1"},
    [24] = {"float8e8m0"},
    [25] = {.type = {NN_UINT8, 2}},
    [26] = {.type = {NN_INT8, 2}},
};

bool onnx_type_from_number(int64_t number, OnnxType *type, GError **error)
{
    if (number < 0 || number >= (int64_t) G_N_ELEMENTS(types))
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "type %" PRId64 " is not supported; export the model with float32", number);
    if (types[number].refused)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "type %s is not supported; export the model with float32, float16, "
                       "integers or bool",
                       types[number].refused);
    *type = types[number].type;
    return true;
}

bool onnx_constant_check(const OnnxConstant *constant, GError **error)
{
    if (onnx_type_from_number(constant->element, &(OnnxType){0}, error))
        return true;
    g_prefix_error(error, "tensor '%s': ", constant->name);
    return false;
}

size_t onnx_type_stored_size(OnnxType type, int64_t count)
{
    return type.bits ? (size_t) nn_div_up(count, 8 / type.bits) : count * nn_types[type.type].size;
}

static int64_t unpack(OnnxType type, const uint8_t *bytes, int64_t index)
{
    if (!type.bits)
        return bytes[index];
    const int64_t bit = index * type.bits;
    const int value = bytes[bit / 8] >> bit % 8 & ((1 << type.bits) - 1);
    const int sign = type.type == NN_INT8 ? 1 << (type.bits - 1) : 0;
    return (value ^ sign) - sign;
}

NnTensor *onnx_tensor_from_raw(OnnxType type, const NnShape *shape, GBytes *raw, GError **error)
{
    if (!type.bits && type.type != NN_BOOL)
        return nn_tensor_new_from_bytes(type.type, shape, raw, error);

    size_t count, size;
    const uint8_t *bytes = g_bytes_get_data(raw, &size);
    if (!nn_tensor_measure(type.type, shape, &count, error))
        return NULL;
    if (size != onnx_type_stored_size(type, (int64_t) count)) {
        g_set_error(error, NN_ERROR, NN_ERROR_INVALID, "%zu bytes do not fit shape %s", size,
                    NN_SHAPE_TEXT(shape));
        return NULL;
    }
    NnTensor *tensor = nn_tensor_new(type.type, shape, error);
    for (int64_t i = 0; tensor && i < (int64_t) count; i++)
        nn_store_integer(type.type, tensor->data, i, unpack(type, bytes, i));
    return tensor;
}

/* Where entry `i` goes, or -1. */
static int64_t sparse_offset(const NnShape *shape, const NnTensor *indices, int64_t i)
{
    const NnShape axes = indices->shape.rank == 2 ? *shape : NN_SHAPE(nn_shape_count(shape));
    int64_t offset = 0;
    for (int k = 0; k < axes.rank; k++) {
        const int64_t at = i * axes.rank + k;
        const int64_t index = at < nn_tensor_count(indices) ? nn_tensor_integer(indices, at) : -1;
        if (index < 0 || index >= axes.dims[k])
            return -1;
        offset = offset * axes.dims[k] + index;
    }
    return offset;
}

void onnx_file_densify(OnnxFile *file, OnnxConstant *constant, const OnnxConstant *indices,
                       const NnShape *shape)
{
    const NnTensor *values = constant->tensor;
    if (!values || !onnx_constant_check(indices, &file->error))
        return;
    NnTensor *dense = constant->tensor =
        onnx_file_keep(file, nn_tensor_new(values->type, shape, &file->error));
    const size_t size = nn_types[values->type].size;
    for (int64_t i = 0; dense && i < nn_tensor_count(values); i++) {
        const int64_t offset = sparse_offset(shape, indices->tensor, i);
        if (offset < 0) {
            onnx_file_fail(file, NN_ERROR_INVALID, "a sparse tensor has an index outside %s",
                           NN_SHAPE_TEXT(shape));
            return;
        }
        memcpy((char *) dense->data + offset * size, (char *) values->data + i * size, size);
    }
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Unpacking under a limit, and tensors in each of the ways that protobuf files store them. */
#include "import/onnx/file/messages.h"

#include <inttypes.h>

#include "engine/limit.h"
#include "import/external.h"
#include "import/onnx/tensor.h"

#define LOCATION_EXTERNAL 1

/* Two bytes of a file can ask for a struct of hundreds. */
static void *allocate(void *data, size_t size)
{
    OnnxReader *reader = data;
    GError **error = &reader->file->error;
    reader->unpacked_bytes += size;
    if (*error || !nn_limit_check(NN_LIMIT_TOTAL_BYTES, reader->unpacked_bytes, error))
        return NULL;
    void *memory = g_try_malloc(MAX(size, 1));
    if (!memory)
        onnx_file_fail(reader->file, NN_ERROR_LIMIT, "out of memory for %zu bytes", size);
    return memory;
}

static void release(void *data, void *memory)
{
    g_free(memory);
}

void *onnx_message_unpack(OnnxReader *reader, const ProtobufCMessageDescriptor *descriptor,
                          const void *data, size_t size)
{
    return protobuf_c_message_unpack(descriptor, &(ProtobufCAllocator){allocate, release, reader},
                                     size, data);
}

void onnx_message_free(void *message)
{
    protobuf_c_message_free_unpacked(message, &(ProtobufCAllocator){.free = release});
}

static GBytes *read_external(OnnxReader *reader, const OnnxPb__Tensor *message, size_t size)
{
    GError **error = &reader->file->error;
    const char *location = "";
    guint64 offset = 0, length = size;
    for (size_t i = 0; i < message->n_external; i++) {
        const char *key = message->external[i]->key, *value = message->external[i]->value;
        guint64 *number = !g_strcmp0(key, "offset")   ? &offset
                          : !g_strcmp0(key, "length") ? &length
                                                      : NULL;
        if (value && !g_strcmp0(key, "location"))
            location = value;
        if (value && number && !g_ascii_string_to_unsigned(value, 10, 0, G_MAXINT64, number, NULL))
            onnx_file_fail(reader->file, NN_ERROR_INVALID, "its external %s is no whole number",
                           key);
    }
    if (length != size && length != 0)
        onnx_file_fail(reader->file, NN_ERROR_INVALID,
                       "it takes %zu bytes, but its external data has %" PRIu64, size,
                       (uint64_t) length);
    return *error ? NULL
                  : nn_externals_read(reader->externals, reader->origin, location, offset, size,
                                      error);
}

/* The list that ONNX assigns to a type, as raw data. Small types take a wide entry each. */
static GBytes *read_list(OnnxPb__Tensor *message, NnType type)
{
    const size_t size = nn_types[type].size;
    size_t *count = &message->n_int32s, entry = sizeof(int32_t);
    char *list;
    if (type == NN_FLOAT32) {
        count = &message->n_floats;
        list = (char *) g_steal_pointer(&message->floats);
    } else if (type == NN_FLOAT64) {
        count = &message->n_doubles;
        entry = sizeof(double);
        list = (char *) g_steal_pointer(&message->doubles);
    } else if (type == NN_INT64) {
        count = &message->n_int64s;
        entry = sizeof(int64_t);
        list = (char *) g_steal_pointer(&message->int64s);
    } else if (type == NN_UINT32 || type == NN_UINT64) {
        count = &message->n_uint64s;
        entry = sizeof(uint64_t);
        list = (char *) g_steal_pointer(&message->uint64s);
    } else {
        list = (char *) g_steal_pointer(&message->int32s);
    }
    for (size_t i = 1; size < entry && i < *count; i++)
        memcpy(list + i * size, list + i * entry, size);
    GBytes *raw = g_bytes_new_take(list, *count * size);
    *count = 0;
    return raw;
}

static void read_tensor(OnnxReader *reader, OnnxPb__Tensor *message, OnnxConstant *constant)
{
    OnnxFile *file = reader->file;
    OnnxType type;
    NnShape shape;
    size_t size;
    if (message->has_segment)
        onnx_file_fail(file, NN_ERROR_UNSUPPORTED, "a tensor in segments is not supported");
    constant->element = message->type;
    if (!onnx_file_shape(file, message->dims, message->n_dims, &shape) ||
        !onnx_type_from_number(message->type, &type, NULL) ||
        !nn_tensor_measure(type.type, &shape, &size, &file->error))
        return;

    g_autoptr(GBytes) raw = NULL;
    if (message->location == LOCATION_EXTERNAL)
        raw = read_external(reader, message, onnx_type_stored_size(type, nn_shape_count(&shape)));
    else if (message->has_block && reader->blocks && message->block < reader->blocks->len)
        raw = g_bytes_ref(reader->blocks->pdata[message->block]);
    else if (message->raw.len)
        raw = g_bytes_new_take(g_steal_pointer(&message->raw.data), message->raw.len);
    else
        raw = read_list(message, type.type);
    if (raw)
        constant->tensor =
            onnx_file_keep(file, onnx_tensor_from_raw(type, &shape, raw, &file->error));
    constant->bits = type.bits;
}

OnnxConstant onnx_message_tensor(OnnxReader *reader, OnnxPb__Tensor *message)
{
    OnnxConstant constant = {.name = onnx_message_text(reader, message ? message->name : NULL)};
    if (!message)
        onnx_file_fail(reader->file, NN_ERROR_INVALID, "a tensor is missing");
    if (message && !reader->file->error) {
        read_tensor(reader, message, &constant);
        g_prefix_error(&reader->file->error, "tensor '%s': ", constant.name);
    }
    return constant;
}

OnnxConstant onnx_message_sparse(OnnxReader *reader, OnnxPb__Sparse *message)
{
    OnnxFile *file = reader->file;
    OnnxConstant values = onnx_message_tensor(reader, message->values);
    const OnnxConstant indices = onnx_message_tensor(reader, message->indices);
    NnShape shape;
    if (onnx_file_shape(file, message->dims, message->n_dims, &shape))
        onnx_file_densify(file, &values, &indices, &shape);
    return values;
}

NnTensor *nn_onnx_tensor_parse(GBytes *bytes, char **name, GError **error)
{
    g_autoptr(OnnxFile) file = onnx_file_new();
    OnnxReader reader = {file, &(NnOrigin){.path = NULL}};
    OnnxPb__Tensor *message =
        onnx_message_unpack(&reader, &onnx_pb__tensor__descriptor, g_bytes_get_data(bytes, NULL),
                            g_bytes_get_size(bytes));
    if (!message)
        onnx_file_fail(file, NN_ERROR_INVALID, "the file is not an ONNX tensor");
    const OnnxConstant constant = onnx_message_tensor(&reader, message);
    onnx_message_free(message);
    if (file->error || !onnx_constant_check(&constant, &file->error)) {
        g_propagate_error(error, g_steal_pointer(&file->error));
        return NULL;
    }
    if (name)
        *name = g_strdup(constant.name);
    return nn_tensor_ref(constant.tensor);
}

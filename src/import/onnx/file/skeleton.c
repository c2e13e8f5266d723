/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* protobuf-c copies all that it unpacks, so a model's weights would be in memory twice. Here the
 * raw data of each large tensor goes from the origin straight to a block of its own. The rest is
 * copied to a skeleton, in which that tensor has the block's number. Whatever makes no sense is
 * copied too, for protobuf-c to refuse. No message contains itself, which bounds the recursion. */
#include "import/onnx/file/messages.h"

#define LARGE_BYTES 1024
#define VARINT_BYTES 10
#define TYPE_BITS 3

typedef struct Copy {
    OnnxReader *reader;
    NnOrigin *origin;
    uint8_t *out; /* it never gets ahead of the origin's position */
} Copy;

static void copy_message(Copy *c, const ProtobufCMessageDescriptor *message, size_t end);

static bool copy_bytes(Copy *c, uint64_t size, size_t end)
{
    GError **error = &c->reader->file->error;
    if (*error || size > end - c->origin->position ||
        !nn_origin_read(c->origin, c->out, size, error))
        return false;
    c->out += size;
    return true;
}

static bool copy_varint(Copy *c, uint64_t *value, size_t end)
{
    *value = 0;
    for (int i = 0; i < VARINT_BYTES && copy_bytes(c, 1, end); i++) {
        *value |= (uint64_t) (c->out[-1] & 0x7f) << 7 * i;
        if (c->out[-1] < 0x80)
            return true;
    }
    return false;
}

/* In exactly `width` bytes, which may be more than it needs. */
static uint8_t *write_varint(uint8_t *out, uint64_t value, size_t width)
{
    for (size_t i = 0; i < width; i++, value >>= 7)
        out[i] = (value & 0x7f) | (i + 1 < width ? 0x80 : 0);
    return out + width;
}

/* Writes over the field, which starts at `start`. */
static bool replace_by_block(Copy *c, uint8_t *start, size_t size)
{
    OnnxReader *reader = c->reader;
    GBytes *block = nn_origin_read_block(c->origin, size, &reader->file->error);
    if (!block)
        return false;
    const uint64_t number =
        protobuf_c_message_descriptor_get_field_by_name(&onnx_pb__tensor__descriptor, "block")->id;
    c->out = write_varint(start, number << TYPE_BITS | PROTOBUF_C_WIRE_TYPE_VARINT, 2);
    c->out = write_varint(c->out, reader->blocks->len, 5);
    g_ptr_array_add(reader->blocks, block);
    return true;
}

/* `field` is NULL if we do not know it. Its tag has been copied to `start`. */
static bool copy_delimited(Copy *c, const ProtobufCFieldDescriptor *field, uint8_t *start,
                           size_t end)
{
    uint8_t *const length = c->out;
    uint64_t size;
    if (!copy_varint(c, &size, end) || size > end - c->origin->position)
        return false;
    const bool large = field && size >= LARGE_BYTES;
    if (large && g_str_equal(field->name, "raw"))
        return replace_by_block(c, start, size);
    if (!large || field->type != PROTOBUF_C_TYPE_MESSAGE)
        return copy_bytes(c, size, end);

    uint8_t *const body = c->out;
    copy_message(c, field->descriptor, c->origin->position + size);
    write_varint(length, c->out - body, body - length);
    return true;
}

static bool copy_field(Copy *c, const ProtobufCMessageDescriptor *message, size_t end)
{
    uint8_t *const start = c->out;
    uint64_t tag, value;
    if (!copy_varint(c, &tag, end) || tag > UINT32_MAX)
        return false;
    switch (tag & ((1 << TYPE_BITS) - 1)) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        return copy_varint(c, &value, end);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        return copy_bytes(c, 4, end);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        return copy_bytes(c, 8, end);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return copy_delimited(c, protobuf_c_message_descriptor_get_field(message, tag >> TYPE_BITS),
                              start, end);
    default:
        return false;
    }
}

static void copy_message(Copy *c, const ProtobufCMessageDescriptor *message, size_t end)
{
    while (c->origin->position < end && copy_field(c, message, end))
        continue;
    copy_bytes(c, end - c->origin->position, end);
}

GBytes *onnx_read_skeleton(OnnxReader *reader)
{
    /* Only the pages that are written take memory. */
    const size_t size = reader->origin->size;
    g_autofree uint8_t *skeleton = g_try_malloc(MAX(size, 1));
    if (!skeleton) {
        onnx_file_fail(reader->file, NN_ERROR_LIMIT, "out of memory for %zu bytes", size);
        return NULL;
    }
    Copy c = {reader, reader->origin, skeleton};
    copy_message(&c, &onnx_pb__model__descriptor, size);
    const size_t used = c.out - skeleton;
    return reader->file->error ? NULL : g_bytes_new_take(g_steal_pointer(&skeleton), used);
}

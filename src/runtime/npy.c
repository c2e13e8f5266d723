/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/npy.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define MAGIC_SIZE 6
#define HEADER_ALIGNMENT 64
#define NATIVE_ORDER (G_BYTE_ORDER == G_LITTLE_ENDIAN ? '<' : '>')

static const char *const codes[NN_TYPE_COUNT] = {
    [NN_FLOAT32] = "f4", [NN_FLOAT16] = "f2", [NN_FLOAT64] = "f8", [NN_INT8] = "i1",
    [NN_UINT8] = "u1",   [NN_INT16] = "i2",   [NN_UINT16] = "u2",  [NN_INT32] = "i4",
    [NN_UINT32] = "u4",  [NN_INT64] = "i8",   [NN_UINT64] = "u8",  [NN_BOOL] = "b1",
};

typedef struct Header {
    NnType type;
    NnShape shape;
    bool swapped, column_major;
    size_t size; /* of all that precedes the data */
} Header;

/* What the group in `pattern` matches of the value of `key`, in a Python dictionary. */
static char *find_value(const char *dictionary, const char *key, const char *pattern)
{
    g_autofree char *whole = g_strdup_printf("['\"]%s['\"]\\s*:\\s*%s", key, pattern);
    g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, dictionary, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool parse_tuple(const char *text, NnShape *shape)
{
    g_auto(GStrv) sizes = g_strsplit(text, ",", NN_MAX_RANK + 1);
    *shape = (NnShape){0};
    for (char **size = sizes; *size; size++) {
        if (!*g_strstrip(*size) && !size[1])
            break;
        if (shape->rank == NN_MAX_RANK ||
            !g_ascii_string_to_signed(*size, 10, 0, INT64_MAX, &shape->dims[shape->rank++], NULL))
            return false;
    }
    return true;
}

static bool parse_dictionary(const char *text, Header *header, GError **error)
{
    g_autofree char *type = find_value(text, "descr", "['\"]([<>|=][!-~]{1,16}?)['\"]");
    g_autofree char *order = find_value(text, "fortran_order", "(True|False)");
    g_autofree char *shape = find_value(text, "shape", "\\(([0-9, ]*)\\)");
    if (!type || !order || !shape || !parse_tuple(shape, &header->shape))
        return nn_fail(error, NN_ERROR_INVALID,
                       "the .npy header does not describe a plain array of up to %d axes",
                       NN_MAX_RANK);

    header->column_major = g_str_equal(order, "True");
    header->swapped = strchr("<>", type[0]) && type[0] != NATIVE_ORDER;
    for (header->type = 0; header->type < NN_TYPE_COUNT; header->type++) {
        if (g_str_equal(type + 1, codes[header->type]))
            return true;
    }
    return nn_fail(error, NN_ERROR_UNSUPPORTED,
                   "NumPy's type '%s' is not supported; save floats, integers or booleans", type);
}

static bool parse_header(const uint8_t *data, size_t size, Header *header, GError **error)
{
    if (size < MAGIC_SIZE + 6 || memcmp(data, MAGIC, MAGIC_SIZE) != 0)
        return nn_fail(error, NN_ERROR_INVALID, "not a .npy file; write it with numpy.save()");
    const int version = data[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return nn_fail(error, NN_ERROR_UNSUPPORTED, ".npy version %d is not supported", version);

    const size_t start = MAGIC_SIZE + 2 + (version == 1 ? 2 : 4);
    size_t length = 0;
    for (size_t i = start - 1; i >= MAGIC_SIZE + 2; i--)
        length = length << 8 | data[i];
    if (length > size - start)
        return nn_fail(error, NN_ERROR_INVALID, "the .npy file ends within its header");

    header->size = start + length;
    g_autofree char *text = g_strndup((const char *) data + start, MIN(length, UINT16_MAX));
    return parse_dictionary(text, header, error);
}

/* A copy in row-major order, with native numbers, and booleans that are 0 or 1. */
static NnTensor *make_native(const NnTensor *stored, const Header *header, GError **error)
{
    NnTensor *tensor = nn_tensor_new(stored->type, &stored->shape, error);
    if (!tensor || !tensor->size)
        return tensor;

    const NnShape *shape = &stored->shape;
    const size_t width = nn_types[stored->type].size;
    int64_t index[NN_MAX_RANK] = {0};
    for (size_t at = 0; at < tensor->size; at += width, nn_shape_next(shape, index)) {
        size_t transposed = 0;
        for (int axis = shape->rank - 1; axis >= 0; axis--)
            transposed = transposed * shape->dims[axis] + index[axis] * width;
        const uint8_t *from = (uint8_t *) stored->data + (header->column_major ? transposed : at);
        uint8_t *to = (uint8_t *) tensor->data + at;
        for (size_t i = 0; i < width; i++)
            to[i] = stored->type == NN_BOOL ? !!from[i] : from[header->swapped ? width - 1 - i : i];
    }
    return tensor;
}

NnTensor *nn_npy_parse(GBytes *bytes, GError **error)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    Header header;
    if (!parse_header(data, size, &header, error))
        return NULL;

    g_autoptr(GBytes) body = g_bytes_new_from_bytes(bytes, header.size, size - header.size);
    g_autoptr(NnTensor) stored = nn_tensor_new_from_bytes(header.type, &header.shape, body, error);
    if (stored && (header.swapped || header.column_major || header.type == NN_BOOL))
        return make_native(stored, &header, error);
    return g_steal_pointer(&stored);
}

NnTensor *nn_npy_read(const char *path, GError **error)
{
    char *contents;
    size_t size;
    if (!g_file_get_contents(path, &contents, &size, error))
        return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_take(contents, size);
    NnTensor *tensor = nn_npy_parse(bytes, error);
    if (!tensor)
        g_prefix_error(error, "%s: ", path);
    return tensor;
}

static GString *format_header(const NnTensor *tensor)
{
    const size_t start = MAGIC_SIZE + 4;
    GString *header = g_string_new_len(MAGIC "\1\0\0\0", (gssize) start);
    g_string_append_printf(header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                           nn_types[tensor->type].size == 1 ? '|' : NATIVE_ORDER,
                           codes[tensor->type]);
    for (int i = 0; i < tensor->shape.rank; i++)
        g_string_append_printf(header, "%s%" PRId64, i ? ", " : "", tensor->shape.dims[i]);
    g_string_append(header, tensor->shape.rank == 1 ? ",), }" : "), }");
    while ((header->len + 1) % HEADER_ALIGNMENT)
        g_string_append_c(header, ' ');
    g_string_append_c(header, '\n');

    const uint16_t length = GUINT16_TO_LE(header->len - start);
    memcpy(header->str + start - sizeof length, &length, sizeof length);
    return header;
}

bool nn_npy_write(const char *path, NnTensor *tensor, GError **error)
{
    if (!nn_tensor_wait(tensor, error))
        return false;
    g_autoptr(GString) header = format_header(tensor);
    FILE *file = fopen(path, "wbe");
    const bool written = file && fwrite(header->str, 1, header->len, file) == header->len &&
                         fwrite(tensor->data, 1, tensor->size, file) == tensor->size;
    if (file && fclose(file) == 0 && written)
        return true;
    const int cause = errno;
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "cannot write %s: %s", path,
                g_strerror(cause));
    return false;
}

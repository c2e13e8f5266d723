/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/onnx/file/file.h"

#include <string.h>

#include "engine/limit.h"

OnnxFile *onnx_file_new(void)
{
    OnnxFile *file = g_new0(OnnxFile, 1);
    file->metadata = g_hash_table_new(g_str_hash, g_str_equal);
    file->blocks = g_ptr_array_new_with_free_func(g_free);
    file->tensors = g_ptr_array_new_with_free_func((GDestroyNotify) nn_tensor_unref);
    return file;
}

void onnx_file_free(OnnxFile *file)
{
    g_hash_table_unref(file->metadata);
    g_ptr_array_unref(file->blocks);
    g_ptr_array_unref(file->tensors);
    g_clear_error(&file->error);
    g_free(file);
}

bool onnx_file_fail(OnnxFile *file, NnError code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!file->error)
        file->error = g_error_new_valist(NN_ERROR, code, format, args);
    va_end(args);
    return false;
}

bool onnx_file_spend(OnnxFile *file, uint64_t bytes)
{
    file->bytes += bytes;
    return !file->error && nn_limit_check(NN_LIMIT_TOTAL_BYTES, file->bytes, &file->error);
}

bool onnx_file_count_nodes(OnnxFile *file, uint64_t count)
{
    file->nodes += count;
    return !file->error && nn_limit_check(NN_LIMIT_NODES, file->nodes, &file->error);
}

void *onnx_file_array(OnnxFile *file, size_t count, size_t size, int *length)
{
    *length = 0;
    if (count > G_MAXINT)
        onnx_file_fail(file, NN_ERROR_LIMIT, "a list is over the fixed limit of 2^31 entries");
    if (count == 0 || !onnx_file_spend(file, (uint64_t) count * size))
        return NULL;

    void *array = g_try_malloc0_n(count, size);
    if (!array) {
        onnx_file_fail(file, NN_ERROR_LIMIT, "out of memory for a list of %zu entries", count);
        return NULL;
    }
    g_ptr_array_add(file->blocks, array);
    *length = (int) count;
    return array;
}

/* Escapes, unlike replacement characters, keep names in other encodings apart. Gives the length of
 * the result, which goes to `out` unless that is NULL. */
static size_t escape(const char *text, size_t length, char *out)
{
    size_t used = 0;
    for (const char *const end = text + length, *bad;; text = bad + 1) {
        const bool valid = g_utf8_validate_len(text, end - text, &bad);
        if (out)
            memcpy(out + used, text, bad - text);
        used += bad - text;
        if (valid)
            return used;
        if (out)
            g_snprintf(out + used, sizeof "\\xff", "\\x%02x", (uint8_t) *bad);
        used += strlen("\\xff");
    }
}

const char *onnx_file_text(OnnxFile *file, const char *text, size_t length)
{
    int size;
    char *valid = length ? onnx_file_array(file, escape(text, length, NULL) + 1, 1, &size) : NULL;
    if (!valid)
        return "";
    escape(text, length, valid);
    return valid;
}

NnTensor *onnx_file_keep(OnnxFile *file, NnTensor *tensor)
{
    if (tensor) {
        g_ptr_array_add(file->tensors, tensor);
        onnx_file_spend(file, tensor->size);
    }
    return tensor;
}

bool onnx_file_shape(OnnxFile *file, const int64_t *dims, size_t rank, NnShape *shape)
{
    if (rank > ONNX_MAX_RANK)
        return onnx_file_fail(file, NN_ERROR_LIMIT, "rank %zu is over the fixed limit of %d", rank,
                              ONNX_MAX_RANK);
    *shape = (NnShape){.rank = (int) rank};
    for (size_t i = 0; i < rank; i++)
        shape->dims[i] = dims[i];
    return !file->error;
}

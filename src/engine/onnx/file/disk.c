/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/onnx/file/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/limit.h"

#define WHOLE_FILE SIZE_MAX

static bool fail_errno(GError **error)
{
    return nn_fail(error, NN_ERROR_INVALID, "cannot read it: %s", g_strerror(errno));
}

static bool check_range(int fd, uint64_t offset, size_t *size, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_errno(error);
    if (S_ISDIR(status.st_mode))
        return nn_fail(error, NN_ERROR_INVALID, "it is a directory; name the file inside it");
    if (!S_ISREG(status.st_mode))
        return nn_fail(error, NN_ERROR_INVALID, "it is a pipe or a device, not a regular file");

    const uint64_t length = status.st_size;
    if (*size == WHOLE_FILE) {
        *size = MIN(length, SIZE_MAX - 1);
        return nn_limit_check(NN_LIMIT_FILE_BYTES, length, error);
    }
    if (offset > length || *size > length - offset)
        return nn_fail(error, NN_ERROR_INVALID,
                       "it is too short: it has %" PRIu64 " bytes, and %zu are needed at offset "
                       "%" PRIu64 "; it is truncated or a Git LFS pointer, so download it again",
                       length, *size, offset);
    return true;
}

static GBytes *read_range(int fd, uint64_t offset, size_t size, GError **error)
{
    g_autofree char *data = g_try_malloc(MAX(size, 1));
    bool ok = data || nn_fail(error, NN_ERROR_LIMIT, "out of memory for %zu bytes", size);
    for (size_t done = 0; ok && done < size;) {
        const ssize_t got = pread(fd, data + done, size - done, (off_t) (offset + done));
        if (got > 0)
            done += got;
        else if (got == 0)
            ok = nn_fail(error, NN_ERROR_INVALID, "it shrank while it was read");
        else if (errno != EINTR)
            ok = fail_errno(error);
    }
    return ok ? g_bytes_new_take(g_steal_pointer(&data), size) : NULL;
}

/* Not mapped, because a file that is overwritten while we run would then be a crash. */
static GBytes *read_file(const char *path, uint64_t offset, size_t size, GError **error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        fail_errno(error);
        return NULL;
    }
    GBytes *bytes =
        check_range(fd, offset, &size, error) ? read_range(fd, offset, size, error) : NULL;
    close(fd);
    return bytes;
}

GBytes *onnx_read_model(const char *path, GError **error)
{
    return read_file(path, 0, WHOLE_FILE, error);
}

static bool is_inside(const char *real_path, const char *folder)
{
    g_autofree char *real = folder ? realpath(folder, NULL) : NULL;
    g_autofree char *prefix = real ? g_build_filename(real, "/", NULL) : NULL;
    return prefix && g_str_has_prefix(real_path, prefix);
}

static bool resolve(const OnnxFolders *folders, const char *location, char **real, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(location, "/", -1);
    if (!folders->model)
        return nn_fail(error, NN_ERROR_INVALID,
                       "a model in memory has no folder to read it from; load the model from its "
                       "path, or save it as one file");
    if (g_path_is_absolute(location) || g_strv_contains((const char **) parts, ".."))
        return nn_fail(error, NN_ERROR_INVALID,
                       "a location outside the model's folder is refused; save the model with its "
                       "data beside it");

    g_autofree char *path = g_build_filename(folders->model, location, NULL);
    *real = realpath(path, NULL);
    if (!*real)
        return nn_fail(error, NN_ERROR_INVALID,
                       "%s; put the file beside the model, under that name",
                       errno == ENOENT ? "it is missing" : g_strerror(errno));
    if (!is_inside(*real, folders->model) && !is_inside(*real, folders->linked))
        return nn_fail(error, NN_ERROR_INVALID,
                       "a link that leads outside the model's folder is refused; copy the file "
                       "beside the model");
    return true;
}

GBytes *onnx_read_external(const OnnxFolders *folders, const char *location, uint64_t offset,
                           size_t size, GError **error)
{
    g_autofree char *real = NULL;
    GBytes *bytes =
        resolve(folders, location, &real, error) ? read_file(real, offset, size, error) : NULL;
    if (!bytes) {
        g_autofree char *shown = g_utf8_make_valid(location, -1);
        g_prefix_error(error, "external data '%s': ", shown);
    }
    return bytes;
}

const char *onnx_describe_wrong_file(GBytes *bytes)
{
    static const struct {
        size_t offset;
        const char *magic, *description;
    } kinds[] = {
        {0, "version https://git-lfs", "a Git LFS pointer, not the model; run 'git lfs pull'"},
        {0, "PK\x03\x04", "a zip archive or a PyTorch checkpoint; unpack it, or export it to ONNX"},
        {0, "\x80\x02", "a PyTorch checkpoint; export it to ONNX"},
        {0, "\x80\x04\x95", "a Python pickle; export the model to ONNX"},
        {0, "\x1f\x8b", "a gzip archive; unpack it"},
        {0, "\x89HDF", "a Keras HDF5 file; convert it to ONNX"},
        {0, "GGUF", "a GGUF file; export the model to ONNX"},
        {4, "TFL3", "a TFLite model; convert it to ONNX"},
        {8, "{\"", "a safetensors file, which has only weights; export the model to ONNX"},
    };
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    if (size == 0)
        return "empty; download or export the model again";
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const size_t length = strlen(kinds[i].magic);
        if (size >= kinds[i].offset + length &&
            !memcmp(data + kinds[i].offset, kinds[i].magic, length))
            return kinds[i].description;
    }

    g_autofree char *head = g_ascii_strdown(data, (gssize) MIN(size, 512));
    if (strstr(head, "<html") || strstr(head, "<!doctype"))
        return "an HTML page, not the model; download the raw file";
    /* Writers put field 1, the IR version, first. */
    if (data[0] == 0x08)
        return "a truncated or damaged ONNX model; download or export it again";
    return "not an ONNX model; export the model to ONNX";
}

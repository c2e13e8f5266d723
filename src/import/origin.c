/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Files are not mapped, because one that is overwritten while we run would then be a crash. */
#include "import/origin.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/limit.h"

#define HEAD_BYTES 512
#define BUFFER_BYTES 16384
#define CHUNK_BYTES 262144 /* still in the cache when it is hashed */

typedef struct Origin {
    NnOrigin public;
    GBytes *bytes; /* or: */
    int fd;
    uint64_t offset;
    NnHasher *hasher; /* of all that was fetched for reads */
    uint8_t buffer[BUFFER_BYTES];
    size_t buffer_start, buffer_end; /* the positions that it holds */
} Origin;

static bool fail_errno(GError **error)
{
    const int cause = errno;
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "cannot read it: %s",
                g_strerror(cause));
    return false;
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
    if (*size == NN_WHOLE_FILE) {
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

NnOrigin *nn_origin_open(const char *path, uint64_t offset, size_t size, GError **error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        fail_errno(error);
        return NULL;
    }
    if (!check_range(fd, offset, &size, error)) {
        close(fd);
        return NULL;
    }
    Origin *self = g_new0(Origin, 1);
    self->public = (NnOrigin){g_strdup(path), size};
    self->fd = fd;
    self->offset = offset;
    self->hasher = nn_hasher_new();
    return &self->public;
}

NnOrigin *nn_origin_new(GBytes *bytes, GError **error)
{
    if (!nn_limit_check(NN_LIMIT_FILE_BYTES, g_bytes_get_size(bytes), error))
        return NULL;
    Origin *self = g_new0(Origin, 1);
    self->public.size = g_bytes_get_size(bytes);
    self->bytes = g_bytes_ref(bytes);
    return &self->public;
}

void nn_origin_free(NnOrigin *origin)
{
    Origin *self = (Origin *) origin;
    if (self->bytes) {
        g_bytes_unref(self->bytes);
    } else {
        close(self->fd);
        nn_hasher_free(self->hasher);
    }
    g_free(origin->path);
    g_free(self);
}

/* Reads from a file, and adds that to `hasher` unless it is NULL. */
static bool fetch(const Origin *self, size_t position, uint8_t *data, size_t size, NnHasher *hasher,
                  GError **error)
{
    const NnCancel *cancel = &self->public.cancel;
    for (size_t done = 0; done < size;) {
        if (cancel->is_cancelled && cancel->is_cancelled(cancel->data))
            return nn_fail(error, NN_ERROR_CANCELLED, "cancelled while reading");
        const ssize_t got = pread(self->fd, data + done, MIN(size - done, CHUNK_BYTES),
                                  (off_t) (self->offset + position + done));
        if (got == 0)
            return nn_fail(error, NN_ERROR_INVALID, "it shrank while it was read");
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return fail_errno(error);
        if (hasher)
            nn_hasher_add(hasher, data + done, got);
        done += got;
    }
    return true;
}

static void *allocate(size_t size, GError **error)
{
    void *data = g_try_malloc(MAX(size, 1));
    if (!data)
        g_set_error(error, NN_ERROR, NN_ERROR_LIMIT, "out of memory for %zu bytes", size);
    return data;
}

GBytes *nn_origin_head(NnOrigin *origin, GError **error)
{
    const Origin *self = (Origin *) origin;
    uint8_t head[HEAD_BYTES];
    const size_t size = MIN(origin->size, sizeof head);
    if (self->bytes)
        return g_bytes_new_from_bytes(self->bytes, 0, size);
    return fetch(self, 0, head, size, NULL, error) ? g_bytes_new(head, size) : NULL;
}

static bool hash_file(const Origin *self, NnHasher *hasher, GError **error)
{
    const size_t size = self->public.size;
    g_autofree uint8_t *chunk = allocate(MIN(size, CHUNK_BYTES), error);
    bool ok = chunk;
    for (size_t done = 0; ok && done < size; done += CHUNK_BYTES)
        ok = fetch(self, done, chunk, MIN(size - done, CHUNK_BYTES), hasher, error);
    return ok;
}

bool nn_origin_digest(NnOrigin *origin, NnDigest *digest, GError **error)
{
    const Origin *self = (Origin *) origin;
    g_autoptr(NnHasher) hasher = nn_hasher_new();
    if (self->bytes)
        nn_hasher_add(hasher, g_bytes_get_data(self->bytes, NULL), origin->size);
    else if (!hash_file(self, hasher, error))
        return false;
    *digest = nn_hasher_finish(hasher);
    return true;
}

static bool read_file(Origin *self, size_t position, uint8_t *data, size_t size, GError **error)
{
    if (position < self->buffer_end) {
        const size_t held = MIN(size, self->buffer_end - position);
        memcpy(data, self->buffer + (position - self->buffer_start), held);
        position += held;
        data += held;
        size -= held;
    }
    if (size == 0 || size >= BUFFER_BYTES)
        return fetch(self, position, data, size, self->hasher, error);

    const size_t ahead = MIN(self->public.size - position, BUFFER_BYTES);
    if (!fetch(self, position, self->buffer, ahead, self->hasher, error))
        return false;
    self->buffer_start = position;
    self->buffer_end = position + ahead;
    memcpy(data, self->buffer, size);
    return true;
}

bool nn_origin_read(NnOrigin *origin, void *data, size_t size, GError **error)
{
    Origin *self = (Origin *) origin;
    const size_t position = origin->position;
    g_assert(size <= origin->size - position);
    origin->position += size;
    if (!self->bytes)
        return read_file(self, position, data, size, error);
    if (size)
        memcpy(data, g_bytes_get_region(self->bytes, 1, position, size), size);
    return true;
}

GBytes *nn_origin_read_block(NnOrigin *origin, size_t size, GError **error)
{
    g_autofree void *data = allocate(size, error);
    if (!data || !nn_origin_read(origin, data, size, error))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

GBytes *nn_origin_read_all(NnOrigin *origin, GError **error)
{
    const Origin *self = (Origin *) origin;
    return self->bytes ? g_bytes_ref(self->bytes)
                       : nn_origin_read_block(origin, origin->size, error);
}

NnDigest nn_origin_finish(NnOrigin *origin)
{
    return nn_hasher_finish(((Origin *) origin)->hasher);
}

GBytes *nn_read_file(const char *path, GError **error)
{
    g_autoptr(NnOrigin) origin = nn_origin_open(path, 0, NN_WHOLE_FILE, error);
    return origin ? nn_origin_read_all(origin, error) : NULL;
}

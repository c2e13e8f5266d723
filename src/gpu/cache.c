/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu/cache.h"

#include <string.h>

/* A file starts with the MD5 of the rest, in hexadecimal. */
#define DIGEST 32

char *nn_gpu_cache_path(const char *folder, const char *file)
{
    g_autofree char *path = g_build_filename(g_get_user_cache_dir(), "gst-nnfilter", folder, NULL);
    g_mkdir_with_parents(path, 0700);
    return g_build_filename(path, file, NULL);
}

char *nn_gpu_cache_key(const char *first, const char *second)
{
    g_autofree char *both = g_strconcat(first, second, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, both, -1);
}

GBytes *nn_gpu_cache_load(const char *folder, const char *key)
{
    g_autofree char *path = nn_gpu_cache_path(folder, key), *file = NULL;
    size_t size;
    if (!g_file_get_contents(path, &file, &size, NULL) || size <= DIGEST)
        return NULL;
    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_MD5, (guchar *) file + DIGEST, size - DIGEST);
    return memcmp(digest, file, DIGEST) == 0 ? g_bytes_new(file + DIGEST, size - DIGEST) : NULL;
}

void nn_gpu_cache_save(const char *folder, const char *key, const void *data, size_t size)
{
    g_autofree char *path = nn_gpu_cache_path(folder, key);
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_MD5, data, size);
    g_autoptr(GString) file = g_string_append_len(g_string_new(digest), data, (gssize) size);
    g_file_set_contents_full(path, file->str, (gssize) file->len, G_FILE_SET_CONTENTS_NONE, 0600,
                             NULL);
}

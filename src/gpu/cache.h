/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Disposable files under the user's cache folder. */
#pragma once

#include <glib.h>

/* In a folder that exists if it could be made. */
char *nn_gpu_cache_path(const char *folder, const char *file);

/* A name for all that depends on these two texts. */
char *nn_gpu_cache_key(const char *first, const char *second);

/* For a driver's bytes, whose damage it need not survive: NULL unless they are as they were saved.
 */
GBytes *nn_gpu_cache_load(const char *folder, const char *key);
void nn_gpu_cache_save(const char *folder, const char *key, const void *data, size_t size);

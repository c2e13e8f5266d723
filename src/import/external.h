/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The files that a model names. They must lie in its folder or, if the model is a symbolic link, in
 * the folder of its target. */
#pragma once

#include "import/origin.h"

/* All of such a file. `model` is the model's path, or NULL if it has none, which is an error. */
GBytes *nn_read_beside(const char *model, const char *name, GError **error);

/* A record of the external data that a model was made of. Free it with g_array_unref(). */
GArray *nn_externals_new(void);

/* Reads a part of such a file, and adds it to the record. */
GBytes *nn_externals_read(GArray *externals, const NnOrigin *model, const char *name,
                          uint64_t offset, size_t size, GError **error);

/* Whether the files beside `model` can be read, and hold just what was recorded. */
bool nn_externals_match(const GArray *externals, const NnOrigin *model);

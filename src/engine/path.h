/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <string.h>

#include "engine/error.h"

/* Refuses a URI where only a path will do, before an error quotes its password or token. `setting`
 * names the place, and `path` may be NULL. */
static inline bool nn_path_check(const char *setting, const char *path, GError **error)
{
    return !path || !strstr(path, "://") ||
           nn_fail(error, NN_ERROR_INPUT, "%s: it takes a path, not a URI", setting);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A back end that leaves its work to the reference's kernels agrees with them whatever is wrong
 * with it. So suites allow only the fallbacks that fallbacks.txt lists. */
#pragma once

#include "engine/error.h"

/* Checks one step of a plan for `backend`, by its NnStep's `backend` and `kernel`. */
bool check_step(const char *test, const char *backend, const char *step_backend, const char *kernel,
                GError **error);

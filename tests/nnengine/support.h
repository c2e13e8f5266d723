/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <nnengine/nnengine.h>
#include <stdbool.h>

/* Starts g_test, and gives options for the path that the first argument names: "cpu", "vulkan", or
 * a pattern for nn_gl_backend_path(). On GL, all sessions share one context, as an application's
 * would. */
const NneOptions *start_tests(int *argc, char ***argv);

/* "cpu", "gl" or "vulkan". */
const char *backend_name(void);

/* Runs once more, and fails if the profile has a fallback that `test` is not listed for. */
bool check_where_it_runs(const char *test, NneSession *session, const NneInput *inputs, int count,
                         GError **error);

#define FLOATS(...) (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__})

NneTensor *new_floats(NneList shape, const float *values, size_t size);

/* Asserts the shape, and each value to 1e-5, relative or absolute. */
void assert_floats(const NneTensor *tensor, NneList shape, const float *values, size_t size);

/* Asserts that the message has `words`, and clears the error. */
void assert_message(GError **error, const char *words);

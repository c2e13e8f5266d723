/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define NN_ERROR (nn_error_quark())

typedef enum NnError {
    NN_ERROR_INVALID,     /* a damaged file, or a graph that makes no sense */
    NN_ERROR_UNSUPPORTED, /* valid, but beyond this engine or this device */
    NN_ERROR_LIMIT,       /* beyond a limit that the user can raise, or out of memory */
    NN_ERROR_INPUT,       /* the caller's names, types or shapes do not fit */
    NN_ERROR_DEVICE,      /* the driver failed */
    NN_ERROR_CANCELLED,
} NnError;

GQuark nn_error_quark(void);

/* Sets `error` and is false, for `return nn_fail(...)`. */
#define nn_fail(error, code, ...) (g_set_error(error, NN_ERROR, code, __VA_ARGS__), false)

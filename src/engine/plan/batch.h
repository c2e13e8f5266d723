/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An executable that takes the same runs as one of `graph`, but computes several at once. */
#pragma once

#include "engine/backend.h"

/* As a back end's `compile`, for `options->members` above 1. */
NnExecutable *nn_batch_compile(NnBackend *backend, NnGraph *graph, const NnCompileOptions *options,
                               GError **error);

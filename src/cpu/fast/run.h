/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "cpu/fast/pool.h"
#include "engine/backend.h"

typedef struct NnCpuBackend {
    NnBackend backend;
    const NnKernels *kernels;
    int threads;
    NnThreadPool *pool; /* the same for all */
} NnCpuBackend;

NnExecutable *nn_cpu_compile(NnBackend *backend, NnGraph *graph, const NnCompileOptions *options,
                             GError **error);
NnTensor *nn_cpu_evaluate(NnBackend *backend, const NnNode *node, NnTensor *const *operands,
                          GError **error);

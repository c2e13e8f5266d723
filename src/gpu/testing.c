/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu/testing.h"

#include "gpu/backend.h"

static int objects_alive;
static int checks_until_failure, failure_lasts, failure_happened;

NnShaderCaps *nn_gpu_backend_caps(NnBackend *backend)
{
    return &((NnGpuBackend *) backend)->caps;
}

void nn_gpu_backend_force_tiling(NnBackend *backend, int n)
{
    ((NnGpuBackend *) backend)->forced_tiling = n;
}

int nn_gpu_objects_alive(void)
{
    return g_atomic_int_get(&objects_alive);
}

void nn_gpu_count_objects(int change)
{
    g_atomic_int_add(&objects_alive, change);
}

bool nn_gpu_inject_failure(int n, bool for_good)
{
    g_atomic_int_set(&failure_lasts, for_good);
    g_atomic_int_set(&checks_until_failure, n);
    return g_atomic_int_exchange(&failure_happened, false);
}

bool nn_gpu_is_failure_due(void)
{
    if (g_atomic_int_get(&checks_until_failure) <= 0 ||
        !g_atomic_int_dec_and_test(&checks_until_failure))
        return false;
    g_atomic_int_set(&checks_until_failure, g_atomic_int_get(&failure_lasts));
    g_atomic_int_set(&failure_happened, true);
    return true;
}

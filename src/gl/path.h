/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "gpu/testing.h"

/* The kind of shaders that a GL back end writes, for tests to check. */
static inline const char *nn_gl_backend_path(NnBackend *backend)
{
    const NnShaderCaps *caps = nn_gpu_backend_caps(backend);
    if (caps->es)
        return caps->compute ? "es-compute" : "es-fragment";
    return caps->compute ? "desktop-compute" : "desktop-fragment";
}

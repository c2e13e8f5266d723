/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tests of a GPU run on GL, or with GST_NN_TEST_GPU=vulkan on that. */
#pragma once

#include <glib.h>
#include <stdbool.h>

static inline bool on_vulkan(void)
{
    return g_strcmp0(g_getenv("GST_NN_TEST_GPU"), "vulkan") == 0;
}

static inline const char *tested_gpu(void)
{
    return on_vulkan() ? "vulkan" : "gl";
}

/* Vulkan must have a bridge to GL, or with GST_NN_TEST_NO_BRIDGE must have none. */
static inline bool gpu_reads_textures(void)
{
    return !g_getenv("GST_NN_TEST_NO_BRIDGE");
}

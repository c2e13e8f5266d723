/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From GLSL to SPIR-V, on any thread. */
#pragma once

#include "engine/error.h"

/* A `lasting` result is kept on disk, and may come from there. */
GBytes *nn_vk_translate(const char *source, bool lasting, GError **error);

/* NULL if it knows cooperative matrices; else what is missing, and how to get it. */
const char *nn_vk_compiler_shortfall(void);

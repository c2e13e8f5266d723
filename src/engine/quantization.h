/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* What a tensor's integers mean: each stands for (integer - zero) * scale. */
typedef struct NnQuantization {
    float scale, zero;
} NnQuantization;

static inline float nn_quantization_real(const NnQuantization *quantization, float integer)
{
    return (integer - quantization->zero) * quantization->scale;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine/frame.h"

void nn_color_apply(const NnColorMatrix *matrix, const float in[3], float out[3]);

/* From RGB to a frame's samples: the inverse of its `to_rgb`, or luma for a grey frame. */
NnColorMatrix nn_color_to_samples(const NnFrame *frame);

/* 1 for grey, else 3. */
int nn_color_components(const NnFrameFormat *format);

/* From 0xRRGGBB to three values from 0 to 255. */
void nn_color_unpack(uint32_t rgb, float out[3]);

/* Full-range BT.601, as JPEG and super-resolution models have it. */
extern const float nn_luma_weights[3];

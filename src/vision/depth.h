/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Depth maps, for those who show them. */
#pragma once

#include "vision/settings.h"

bool nn_settings_give_depth(const NnSettings *settings);

/* Spreads a map's values from 0 to 255. False, with zeros, unless all are finite. */
bool nn_depth_to_bytes(const float *depths, int64_t stride, int width, int height, uint8_t *bytes);

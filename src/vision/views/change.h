/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How much of a scene has changed between two small copies of it, leaving noise aside. */
#pragma once

#include <stdint.h>

/* Each has three planes of so many levels, from 0 to 255. Gives the share of its pixels. */
double nn_changed_share(const float *before, const float *now, int64_t pixels);

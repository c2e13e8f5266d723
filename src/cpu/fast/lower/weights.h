/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Packed weights exist once in a process, whatever the sizes and threads of the plans that use
 * them. */
#pragma once

#include <stdint.h>

/* Takes `data`, from nn_floats_new(), and gives the one copy of that content. */
float *nn_weights_share(float *data, int64_t count);

/* For any result of nn_floats_new(), shared or not. */
void nn_weights_release(void *data);

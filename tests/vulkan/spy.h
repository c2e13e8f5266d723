/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stands between the module and Vulkan's loader, in a program that exports its symbols. */
#pragma once

#include <stdbool.h>
#include <vulkan/vulkan.h>

/* Of the shaders that the driver has been given, those that multiply cooperative matrices, and
 * those with integer dot products. */
int spy_count_matrix_shaders(void);
int spy_count_dot_shaders(void);

/* Barriers that order this stage after itself, and no other stage, are dropped. 0 is for none. */
void spy_drop_barriers(VkPipelineStageFlags stages);

/* The n-th next call that can have this result has it, counting from 1; a lost device stays lost.
 * 0 turns it off. Returns whether the failure asked for before has happened. */
bool spy_fail_call(int n, VkResult result);

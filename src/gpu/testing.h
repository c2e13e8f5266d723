/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Hooks for tests, and the drivers' side of them. */
#pragma once

#include "engine/backend.h"
#include "shader/caps.h"

/* A GPU back end's own copy, which may be changed between compiles. */
NnShaderCaps *nn_gpu_backend_caps(NnBackend *backend);

/* Makes every product take the n-th of its tilings, modulo their number; 0 is the rule's choice. */
void nn_gpu_backend_force_tiling(NnBackend *backend, int n);

/* Textures, buffers and programs that are alive in the process. */
int nn_gpu_objects_alive(void);
void nn_gpu_count_objects(int change);

/* Makes the n-th next check of a driver's state fail, counting from 1: allocations, uploads,
 * compiles, runs and fence waits each end in one. With `for_good`, all later ones fail too, as they
 * do on a lost device. 0 turns it off. Returns whether the failure asked for before has happened.
 */
bool nn_gpu_inject_failure(int n, bool for_good);
bool nn_gpu_is_failure_due(void);

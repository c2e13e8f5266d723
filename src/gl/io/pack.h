/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames in: binds a frame's textures or uploads its bytes, and runs the shader that packs it. Only
 * a new frame format compiles anything. */
#pragma once

#include "gl/program/dispatch.h"
#include "gpu/io/launch.h"

typedef struct NnGlPacker NnGlPacker;

NnGlPacker *nn_gl_packer_new(NnGlDevice *device, const NnShaderPlan *shaders,
                             NnGlStorage *storages);

/* The rest need the GL thread. Within a run, a frame is acquired or uploaded once. */
bool nn_gl_pack(NnGlPacker *packer, NnGlState *state, const NnGpuLaunch *launch, GError **error);
void nn_gl_packer_end_run(NnGlPacker *packer);
void nn_gl_packer_free(NnGlPacker *packer);

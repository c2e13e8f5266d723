/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The pack pass: from a frame's textures or bytes to a model's input, in one shader. Its geometry
 * and colours are uniforms, so only a new frame format compiles anything. */
#pragma once

#include "gl/program/pass.h"

typedef struct NnGlPacker NnGlPacker;

typedef struct NnGlPackTarget {
    const NnNode *node;
    NnImageLayout layout;
    const NnGlPlace *place;
} NnGlPackTarget;

NnGlPacker *nn_gl_packer_new(NnGlDevice *device, const NnGlCaps *caps);

/* The rest need the GL thread. Within a run, a frame is acquired or uploaded once. */
bool nn_gl_pack(NnGlPacker *packer, NnGlState *state, const NnGlPackTarget *target,
                const NnFeed *feed, GError **error);
void nn_gl_packer_end_run(NnGlPacker *packer);
void nn_gl_packer_free(NnGlPacker *packer);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The one reader of frames in GLSL, for packing, drawing and composing. */
#pragma once

#include <glib.h>

#include "engine/frame.h"

/* How a shader gets at the planes. Each appends an expression to `text`. */
typedef struct NnFrameAccess {
    /* In a texture: the vec4 at an ivec2. */
    void (*texel)(void *data, GString *text, int plane, const char *position);
    /* In memory: the byte at an int, as a float from 0 to 255. */
    void (*byte)(void *data, GString *text, int plane, const char *offset);
    void *data;
} NnFrameAccess;

/* A vec4 of the pixel at the ivec2 `p`: RGB from 0 to 255, and alpha from 0 to 1. The shader has
 * the frame's `mat3x4 to_rgb` and, for one in memory, `ivec4 strides`. The caller frees it. */
char *nn_shader_frame_pixel(const NnFrameFormat *format, const NnFrameAccess *access);

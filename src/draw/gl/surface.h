/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fragment passes that read a frame's textures and write a texture, in OpenGL ES 3.0 or OpenGL 3.3.
 * Every call is made on the context's thread. */
#pragma once

#include <gst/gl/gl.h>

#include "engine/error.h"
#include "engine/frame.h"

/* Texture units below this hold the frame's planes. */
#define NN_SURFACE_FREE_UNIT NN_MAX_PLANES

/* An array of bytes, wrapped into the rows of a texture that grows as needed. */
typedef struct NnSurfaceBytes {
    unsigned texture;
    int rows;
} NnSurfaceBytes;

/* The objects that drawing needs in any context. */
typedef struct NnSurface {
    GstGLContext *context;
    int max_size; /* of a texture */
    unsigned framebuffer, vertex_array;
    NnSurfaceBytes planes[NN_MAX_PLANES]; /* of a frame in host memory */
} NnSurface;

bool nn_surface_init(NnSurface *surface, GstGLContext *context, GError **error);
void nn_surface_clear(NnSurface *surface);

/* Leaves `bytes` bound to `unit`, for `float byte_at(sampler2D, int)`. */
bool nn_surface_upload(NnSurface *surface, NnSurfaceBytes *bytes, int unit, const uint8_t *data,
                       size_t size, GError **error);

/* Uploads the planes of a frame that is in host memory, or waits for the writer of its textures. */
bool nn_surface_load(NnSurface *surface, const NnFrame *frame, GError **error);

/* Binds the planes of a loaded frame. */
void nn_surface_begin(NnSurface *surface, const NnFrame *frame);

/* Draws to this RGBA texture from now on. */
bool nn_surface_target(NnSurface *surface, unsigned texture, int width, int height, GError **error);

/* Draws `count` quads of six vertices, which have no attributes. */
void nn_surface_draw(NnSurface *surface, int count);

/* Leaves the state as gst-gl expects it, with `units` texture units in use. */
void nn_surface_end(NnSurface *surface, const NnFrame *frame, int units);

typedef struct NnSurfaceSources {
    const char *common;   /* for both stages */
    const char *vertex;   /* may call `vec2 corner()`, from 0 to 1; NULL fills the target */
    const char *fragment; /* may call `vec4 frame_at(ivec2)`, and writes `color` */
} NnSurfaceSources;

#define NN_SURFACE_COPY "void main() { color = frame_at(ivec2(gl_FragCoord.xy)); }\n"

GstGLShader *nn_surface_new_program(const NnSurface *surface, const NnFrameFormat *format,
                                    const NnSurfaceSources *sources, GError **error);

/* Makes it current, with `frame_at()` counting from `origin`'s corner. */
void nn_surface_use_program(GstGLShader *program, const NnFrame *frame, const NnRect *origin);

/* An 8-bit texture of one or four channels, with linear filters. */
unsigned nn_surface_new_texture(const NnSurface *surface, int channels, int width, int height);

void nn_surface_bind(const NnSurface *surface, int unit, unsigned texture);

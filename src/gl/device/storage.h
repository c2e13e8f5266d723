/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The texture or buffer that stands for one of a plan's storages. */
#pragma once

#include "engine/frame.h"
#include "gl/device/device.h"
#include "shader/shader.h"

typedef struct NnGlStorage {
    GLuint name;
    GLenum target;                  /* of a texture that is not GL_TEXTURE_2D */
    size_t range_start, range_size; /* of a buffer, if only part of it is bound */
    NnShaderStorage layout;
    NnGpuShared *shared; /* owns `name`, if it is set */
} NnGlStorage;

/* One for each of a plan's, by id, with no objects yet. */
NnGlStorage *nn_gl_storages_new(const NnShaderPlan *shaders);

static inline void nn_gl_storage_aim(NnGlStorage *storage, NnGpuRange range)
{
    storage->name = range.buffer;
    storage->range_start = range.start;
    storage->range_size = range.size;
}

/* Of the texels from `*at` up to `end`, in rows of `width`: takes off the first rectangle. */
NnRect nn_gl_next_rectangle(int width, int64_t *at, int64_t end);

GLenum nn_gl_internal_format(NnShaderFormat format);

/* These need the GL thread. Texture unit 0 must be active. */
GLuint nn_gl_texture_new(const NnGlDevice *device, NnShaderFormat format, int width, int height);
bool nn_gl_storage_create(const NnGlDevice *device, NnGlStorage *storage, GError **error);
void nn_gl_storage_delete(const NnGlDevice *device, NnGlStorage *storage);

/* Copies a picture's texels from a buffer to its texture, which it makes if need be. */
void nn_gl_picture_fill(const NnGlDevice *device, NnGlStorage *picture, GLuint buffer,
                        size_t start);

/* Reads exactly `size` bytes, even if they end inside a texel. Layers all get the same data. */
void nn_gl_storage_write(const NnGlDevice *device, const NnGlStorage *storage, int64_t first_texel,
                         const void *data, size_t size);

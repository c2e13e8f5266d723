/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GPU memory as shaders see it: a line of four-lane texels. In a texture the line is cut into rows
 * whose length is a power of two, so any tensor fits any texture that has enough texels. */
#pragma once

#include "engine/frame.h"
#include "engine/tensor.h"
#include "gl/device/device.h"

typedef enum NnGlFormat {
    NN_GL_FLOAT,
    NN_GL_HALF,
    NN_GL_INT,
    NN_GL_BITS, /* storage only: each user says what its texels mean. Buffers are always this */
    NN_GL_WORD, /* storage only: 32 bits as RGBA8, which every device can draw to and read back */
} NnGlFormat;

#define NN_GL_TEXEL_BYTES 16

typedef struct NnGlStorage {
    bool is_buffer;
    NnGlFormat format;
    int64_t texels;
    int row_shift;   /* of a texture: a row has 1 << row_shift texels */
    int layer_shift; /* texels are dealt in turn to 1 << layer_shift layers, which one draw fills */
    GLuint name;
    GLenum target;                  /* of a texture that is not GL_TEXTURE_2D */
    size_t range_start, range_size; /* of a buffer, if only part of it is bound */
} NnGlStorage;

/* Where a tensor is. Its axis `lanes` is cut into slices of four, a lane each; texel
 * `base + slice * P + p` holds a slice at p, the row-major index among the P places on the other
 * axes. So NCHW and NHWC are the same texels. Lanes past the axis's end hold anything, NaN too. */
typedef struct NnGlPlace {
    NnGlStorage *storage;
    NnGlFormat format;
    int lanes;       /* -1 for a scalar; or NN_GL_BLOCKS */
    int base;        /* in texels of `format` */
    int layer_shift; /* that of its storage; P, or a row of blocks, is padded to fill them */
} NnGlPlace;

/* In place of an axis: a texel holds a 2x2 block of the last two axes, row by row, with zeros past
 * odd edges. Blocks lie in row-major order. A vector is one row. */
#define NN_GL_BLOCKS (-2)

static inline NnGlFormat nn_gl_format_of(NnType type)
{
    return nn_type_is_float(type) ? NN_GL_FLOAT : NN_GL_INT;
}

static inline int nn_gl_texel_bytes(NnGlFormat format)
{
    return NN_GL_TEXEL_BYTES / (format == NN_GL_WORD ? 4 : format == NN_GL_HALF ? 2 : 1);
}

/* A shape with its axis `lanes` counted in slices, or its last two in blocks. */
NnShape nn_gl_texel_shape(const NnShape *shape, int lanes);
int64_t nn_gl_texel_count(const NnShape *shape, int lanes);

/* With the padding of its layout. */
int64_t nn_gl_place_texels(const NnGlPlace *place, const NnShape *shape);

/* Writes a tensor's texels, but not their unused lanes. Wide integers keep their low 32 bits. */
void nn_gl_pack_texels(const NnTensor *tensor, int lanes, NnGlFormat format, void *texels);

/* The most texels that one storage holds. */
int64_t nn_gl_storage_capacity(const NnGlCaps *caps, bool is_buffer);
/* The shift that makes `texels` about square. */
int nn_gl_row_shift(int64_t texels);

/* Of the texels from `*at` up to `end`, in rows of `width`: takes off the first rectangle. */
NnRect nn_gl_next_rectangle(int width, int64_t *at, int64_t end);

GLenum nn_gl_internal_format(NnGlFormat format);
size_t nn_gl_storage_bytes(const NnGlStorage *storage);

/* These need the GL thread. Texture unit 0 must be active. */
GLuint nn_gl_texture_new(const NnGlDevice *device, NnGlFormat format, int width, int height);
bool nn_gl_storage_create(const NnGlDevice *device, NnGlStorage *storage, GError **error);
void nn_gl_storage_delete(const NnGlDevice *device, NnGlStorage *storage);

/* Reads exactly `size` bytes, even if they end inside a texel. Layers all get the same data. */
void nn_gl_storage_write(const NnGlDevice *device, const NnGlStorage *storage, int64_t first_texel,
                         const void *data, size_t size);

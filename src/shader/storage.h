/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GPU memory as shaders see it: a line of four-lane texels. In a texture the line is cut into rows
 * whose length is a power of two, so any tensor fits any texture that has enough texels. */
#pragma once

#include "engine/tensor.h"
#include "shader/caps.h"

typedef enum NnShaderFormat {
    NN_SHADER_FLOAT,
    NN_SHADER_HALF,
    NN_SHADER_INT,
    /* These two are for storages only. */
    NN_SHADER_BITS, /* each user says what its texels mean; all buffers but pictures are this */
    NN_SHADER_WORD, /* 32 bits as RGBA8, which every device can draw to and read back */
} NnShaderFormat;

#define NN_SHADER_TEXEL_BYTES 16

/* A draw fills at most this many layers; every device has as many colour attachments. */
#define NN_SHADER_MAX_LAYERS 4

/* What a storage holds, and so what a driver does about it. */
typedef enum NnShaderRole {
    NN_SHADER_TENSORS,   /* inputs and activations: it only allocates */
    NN_SHADER_CONSTANTS, /* it uploads nn_shader_plan_constants() once */
    NN_SHADER_EXPORTS, /* a run's outputs as 32-bit words: it binds memory that the host can read */
    NN_SHADER_DRAWN,   /* one output's words, which it copies into the exports after a run */
    NN_SHADER_PICTURE, /* an output that stays on the device */
    NN_SHADER_FRAME,   /* it binds, or uploads, the frame that is being packed */
} NnShaderRole;

typedef struct NnShaderStorage {
    int id; /* its index among the plan's storages */
    NnShaderRole role;
    bool is_buffer;
    NnShaderFormat format;
    int64_t texels;
    int row_shift;   /* of a texture: a row has 1 << row_shift texels */
    int layer_shift; /* texels are dealt in turn to 1 << layer_shift layers, which one draw fills */
    int width;       /* of a picture, whose rows have any length */
    int64_t input_texels; /* at its start; they keep their values from run to run */
} NnShaderStorage;

/* Where a tensor is. Its axis `lanes` is cut into slices of four, a lane each; texel
 * `base + slice * P + p` holds a slice at p, the row-major index among the P places on the other
 * axes. So NCHW and NHWC are the same texels. Lanes past the axis's end hold anything, NaN too. */
typedef struct NnShaderPlace {
    NnShaderStorage *storage;
    NnShaderFormat format;
    int lanes;       /* -1 for a scalar; or NN_SHADER_BLOCKS */
    int base;        /* in texels of `format` */
    int layer_shift; /* that of its storage; P, or a row of blocks, is padded to fill them */
} NnShaderPlace;

/* In place of an axis: a texel holds a 2x2 block of the last two axes, row by row, with zeros past
 * odd edges. Blocks lie in row-major order. A vector is one row. */
#define NN_SHADER_BLOCKS (-2)

/* In place of an axis, for weights on matrix units: those of a convolution, and of a matrix
 * product. A texel holds eight halves of one filter. Its sum has the depth, in whole slices, within
 * each tap, and for each eight of that there is a texel for each filter, in whole slices. The rest
 * is zeros. */
#define NN_SHADER_FILTER_CELLS (-3)
#define NN_SHADER_COLUMN_CELLS (-4)

static inline NnShaderFormat nn_shader_format_of(NnType type)
{
    return nn_type_is_float(type) ? NN_SHADER_FLOAT : NN_SHADER_INT;
}

static inline int nn_shader_texel_bytes(NnShaderFormat format)
{
    return NN_SHADER_TEXEL_BYTES / (format == NN_SHADER_WORD   ? 4
                                    : format == NN_SHADER_HALF ? 2
                                                               : 1);
}

/* A shape with its axis `lanes` counted in slices, or its last two in blocks. */
NnShape nn_shader_texel_shape(const NnShape *shape, int lanes);
int64_t nn_shader_texel_count(const NnShape *shape, int lanes);

/* With the padding of its layout. */
int64_t nn_shader_place_texels(const NnShaderPlace *place, const NnShape *shape);

/* Writes a tensor's texels, but not their unused lanes. Wide integers keep their low 32 bits. */
void nn_shader_pack_texels(const NnTensor *tensor, int lanes, NnShaderFormat format, void *texels);

/* The most texels that one storage holds. */
int64_t nn_shader_storage_capacity(const NnShaderCaps *caps, bool is_buffer);
/* The shift that makes `texels` about square. */
int nn_shader_row_shift(int64_t texels);

/* Of a texture, over all its layers. */
int64_t nn_shader_row_texels(const NnShaderStorage *storage);
size_t nn_shader_storage_bytes(const NnShaderStorage *storage);

/* Appends a copy to a plan's storages, and gives it its id. */
NnShaderStorage *nn_shader_add_storage(GPtrArray *storages, NnShaderStorage storage);

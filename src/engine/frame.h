/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A video frame, as the engine reads it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/shape.h"

#define NN_MAX_PLANES 4

typedef enum NnImageLayout {
    NN_IMAGE_NONE,
    NN_IMAGE_CHW, /* the last three axes, with 1 or 3 channels; any before them count pictures */
    NN_IMAGE_HWC,
} NnImageLayout;

/* Of a shape in either layout. */
static inline int64_t nn_count_pictures(const NnShape *shape)
{
    return nn_shape_product(shape, NN_AXES(0, shape->rank - 3));
}

typedef enum NnFrameMemory {
    NN_FRAME_HOST,
    NN_FRAME_TEXTURE_2D,
    NN_FRAME_TEXTURE_RECTANGLE,
} NnFrameMemory;

/* Where the sample of pixel (x, y) is: in row `y >> y_shift` of `plane`, at byte
 * `(x >> x_shift) * step + offset`. A texture holds the same bytes; see nn_texel_place(). */
typedef struct NnComponent {
    int plane, offset, step, x_shift, y_shift;
} NnComponent;

#define NN_ALPHA 3

typedef struct NnFrameFormat {
    NnFrameMemory memory;
    /* Three of colour, where grey names the same one thrice; then alpha, or zeros. */
    NnComponent components[4];
    /* If not 0, a sample is a little-endian 16-bit word that has this many bits, from `shift` up.
     */
    int word_bits, shift;
} NnFrameFormat;

static inline int nn_component_count(const NnFrameFormat *format)
{
    return format->components[NN_ALPHA].step ? 4 : 3;
}

static inline int nn_sample_size(const NnFrameFormat *format)
{
    return format->word_bits ? 2 : 1;
}

static inline int nn_sample_max(const NnFrameFormat *format)
{
    return format->word_bits ? ((1 << format->word_bits) - 1) << format->shift : 255;
}

static inline int nn_sample_load(const uint8_t *at, int size)
{
    return size == 2 ? at[0] | at[1] << 8 : at[0];
}

/* In a texture, sample i of a row is in `channel` of texel `i * step + offset`. */
typedef struct NnTexelPlace {
    int step, offset, channel;
} NnTexelPlace;

/* A texel is as wide as the plane's narrowest step, so YUY2 has one for each pixel. */
static inline NnTexelPlace nn_texel_place(const NnFrameFormat *format, const NnComponent *c)
{
    const NnComponent *first = &format->components[0];
    const int texel = c->plane == first->plane ? first->step : c->step;
    return (NnTexelPlace){c->step / texel, c->offset / texel,
                          c->offset % texel / nn_sample_size(format)};
}

/* out[i] = m[i][0] * in[0] + m[i][1] * in[1] + m[i][2] * in[2] + m[i][3] */
typedef struct NnColorMatrix {
    float m[3][4];
} NnColorMatrix;

typedef struct NnPlane {
    const uint8_t *data; /* in host memory; read only until the run returns */
    size_t stride;
    unsigned texture;
} NnPlane;

typedef struct NnFrame {
    NnFrameFormat format;
    int width, height;
    NnPlane planes[NN_MAX_PLANES];
    NnColorMatrix to_rgb; /* from samples, as whole bytes or words, to RGB from 0 to 255 */

    /* Optional; called on the GL thread before the textures are read, to wait for their writer. */
    void (*acquire)(void *data);
    void *acquire_data;

    void *staged; /* optional: from the back end's `stage` */
} NnFrame;

/* The first sample of a row of them, in host memory. */
static inline const uint8_t *nn_frame_row(const NnFrame *frame, const NnComponent *c, int row)
{
    return frame->planes[c->plane].data + row * frame->planes[c->plane].stride + c->offset;
}

static inline int nn_frame_sample(const NnFrame *frame, const NnComponent *c, int x, int y)
{
    const uint8_t *row = nn_frame_row(frame, c, y >> c->y_shift);
    return nn_sample_load(row + (size_t) (x >> c->x_shift) * c->step,
                          nn_sample_size(&frame->format));
}

/* The bytes of a plane in host memory, up to its last sample: the last row may lack its padding. */
static inline size_t nn_frame_plane_size(const NnFrame *frame, int plane)
{
    size_t size = 0;
    for (int i = 0; i < nn_component_count(&frame->format); i++) {
        const NnComponent *c = &frame->format.components[i];
        const size_t end = ((frame->height - 1) >> c->y_shift) * frame->planes[plane].stride +
                           (size_t) ((frame->width - 1) >> c->x_shift) * c->step + c->offset +
                           nn_sample_size(&frame->format);
        if (c->plane == plane && end > size)
            size = end;
    }
    return size;
}

typedef struct NnRect {
    int x, y, width, height;
} NnRect;

/* One of the eight ways in which an upright picture can lie in a frame. A point of the picture has
 * its x and y swapped, and is then mirrored along the frame's axes. */
typedef enum NnTurn {
    NN_TURN_NONE = 0,
    NN_TURN_TRANSPOSE = 1 << 0,
    NN_TURN_FLIP_X = 1 << 1,
    NN_TURN_FLIP_Y = 1 << 2,
    NN_TURN_COUNT = 1 << 3,
} NnTurn;

/* Where a part of an upright picture of this size lies in the frame. */
static inline NnRect nn_turn_part(NnTurn turn, NnRect part, int width, int height)
{
    const bool swaps = turn & NN_TURN_TRANSPOSE;
    if (swaps)
        part = (NnRect){part.y, part.x, part.height, part.width};
    if (turn & NN_TURN_FLIP_X)
        part.x = (swaps ? height : width) - part.x - part.width;
    if (turn & NN_TURN_FLIP_Y)
        part.y = (swaps ? width : height) - part.y - part.height;
    return part;
}

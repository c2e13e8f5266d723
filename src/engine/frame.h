/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A video frame as a model's input, and how a back end packs it into a tensor. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NN_MAX_PLANES 3

typedef enum NnImageLayout {
    NN_IMAGE_NONE,
    NN_IMAGE_CHW, /* the last three axes, with 1 or 3 channels; all before them are 1 */
    NN_IMAGE_HWC,
} NnImageLayout;

typedef enum NnFrameMemory {
    NN_FRAME_HOST,
    NN_FRAME_TEXTURE_2D,
    NN_FRAME_TEXTURE_RECTANGLE,
    NN_FRAME_TEXTURE_EXTERNAL,
} NnFrameMemory;

/* Where the 8-bit sample of pixel (x, y) is: in row `y >> y_shift` of `plane`, at byte
 * `(x >> x_shift) * step + offset`. In a texture, `offset` is the channel and `step` is unused. */
typedef struct NnComponent {
    int plane, offset, step, x_shift, y_shift;
} NnComponent;

typedef struct NnFrameFormat {
    NnFrameMemory memory;
    NnComponent components[3]; /* grey names the same one thrice */
} NnFrameFormat;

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
    NnColorMatrix to_rgb; /* from samples to RGB, both 0 to 255 */

    /* Optional; called on the GL thread before the textures are read, to wait for their writer. */
    void (*acquire)(void *data);
    void *acquire_data;
} NnFrame;

/* The bytes of a plane in host memory, up to its last sample: the last row may lack its padding. */
static inline size_t nn_frame_plane_size(const NnFrame *frame, int plane)
{
    size_t size = 0;
    for (int i = 0; i < 3; i++) {
        const NnComponent *c = &frame->format.components[i];
        const size_t last = ((frame->height - 1) >> c->y_shift) * frame->planes[plane].stride +
                            (size_t) ((frame->width - 1) >> c->x_shift) * c->step + c->offset;
        if (c->plane == plane && last >= size)
            size = last + 1;
    }
    return size;
}

typedef struct NnRect {
    int x, y, width, height;
} NnRect;

typedef enum NnInterpolation {
    NN_INTERPOLATION_LINEAR, /* half-pixel centres */
    NN_INTERPOLATION_AREA,   /* on an axis that shrinks, the mean of the covered interval */
} NnInterpolation;

/* Each pixel (with the chroma sample that covers it) becomes RGB, clamped to 0..255. `source` is
 * scaled onto `target`, reading nothing outside itself, and the rest of the tensor is `pad`. Last
 * comes `to_tensor`; integer tensors then round to even and saturate. */
typedef struct NnPacking {
    NnRect source; /* not empty, inside the frame */
    NnRect target; /* not empty, inside the tensor */
    NnInterpolation interpolation;
    float pad[3];            /* RGB, 0 to 255 */
    NnColorMatrix to_tensor; /* channel order, grey, mean and std; one channel takes row 0 */
    bool extend;             /* repeat the target's edge pixels in place of `pad` */
} NnPacking;

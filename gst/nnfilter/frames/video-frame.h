/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A GstBuffer as the engine's NnFrame. */
#pragma once

#include <gst/gl/gl.h>
#include <gst/video/video.h>

#include "caps.h"
#include "vision/geometry.h"

/* What a buffer shows, once its crop meta is honoured. */
typedef struct NnPicture {
    NnRect frame;   /* in the buffer: the caps' size, and the origin of frame coordinates */
    NnRect visible; /* in the buffer; may be empty */
    double pixel_aspect;
} NnPicture;

NnPicture nn_picture_of(const GstVideoInfo *info, GstBuffer *buffer);

typedef struct NnMappedFrame {
    NnFrame frame; /* the whole buffer */
    bool copied;   /* reading it moves it between the GPU and system memory */
    bool borrowed; /* the GPU reads a device's DMA-buf, so clearing this waits for the GPU */

    /* In system memory. */
    GstVideoFrame video;  /* what `frame` describes */
    GstVideoFrame packed; /* the buffer's own frame, if `video` is converted from it; else zeros */

    /* In textures. */
    GstBuffer *textures;
    GstGLContext *reader;
    GstBuffer *fence; /* if the textures are another context's */
} NnMappedFrame;

/* Gives textures if `reader`, the context that will read them, can see or import them; else system
 * memory. `reader` is NULL for the CPU. `mapped` starts as zeros, and must not move. The caller
 * holds the buffer until it has cleared `mapped`. */
bool nn_mapped_frame_map(NnMappedFrame *mapped, const GstVideoInfo *info, GstBuffer *buffer,
                         GstGLContext *reader, GError **error);

void nn_mapped_frame_clear(NnMappedFrame *mapped);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NnMappedFrame, nn_mapped_frame_clear)

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A GstBuffer as the engine's NnFrame. */
#pragma once

#include <gst/gl/gl.h>
#include <gst/video/video.h>

#include "vision/geometry.h"

/* In a texture, each of these has one sample of a component in each texel. */
#define NN_TEXTURE_FORMATS                                                                     \
    "RGBA, BGRA, RGBx, BGRx, ARGB, ABGR, xRGB, xBGR, RGB, BGR, NV12, NV21, I420, YV12, Y42B, " \
    "Y444, GRAY8"
#define NN_HOST_FORMATS NN_TEXTURE_FORMATS ", YUY2, UYVY"

/* clang-format off */
#define NN_VIDEO_CAPS \
    GST_VIDEO_CAPS_MAKE_WITH_FEATURES(GST_CAPS_FEATURE_MEMORY_GL_MEMORY, "{ " NN_TEXTURE_FORMATS " }") \
    ", texture-target = (string) { 2D, rectangle, external-oes }; " \
    GST_VIDEO_CAPS_MAKE("{ " NN_HOST_FORMATS " }")
/* clang-format on */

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

    GstVideoFrame video; /* of textures, only `buffer` is set */
    GstGLContext *reader;
    GstBuffer *fence; /* if the textures are another context's */
} NnMappedFrame;

/* Maps textures if `reader`, the context that will read them, can see them; else system memory.
 * `reader` is NULL for the CPU. `mapped` starts as zeros, and must not move. */
bool nn_mapped_frame_map(NnMappedFrame *mapped, const GstVideoInfo *info, GstBuffer *buffer,
                         GstGLContext *reader, GError **error);

void nn_mapped_frame_clear(NnMappedFrame *mapped);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NnMappedFrame, nn_mapped_frame_clear)

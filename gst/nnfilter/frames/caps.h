/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The frames that our elements take, as caps. */
#pragma once

#include <gst/gl/gl.h>
#include <gst/video/video.h>
#include <stdbool.h>

#define NN_RGBA_TEXTURE_CAPS                                                     \
    GST_VIDEO_CAPS_MAKE_WITH_FEATURES(GST_CAPS_FEATURE_MEMORY_GL_MEMORY, "RGBA") \
    ", texture-target = (string) 2D"

typedef enum NnMemories {
    NN_IN_TEXTURES = 1 << 0,
    NN_IN_SYSTEM = 1 << 1,
    NN_IN_DMABUF = 1 << 2, /* linear only */
    NN_IN_ANY = NN_IN_TEXTURES | NN_IN_SYSTEM | NN_IN_DMABUF,
} NnMemories;

/* Every raw format in those memories, the cheapest to read first. */
GstCaps *nn_video_caps(NnMemories memories);

/* Adds "sink", which takes any of them, and "src". It takes `src`. */
void nn_add_video_pads(GstElementClass *klass, GstCaps *src);

/* As gst_video_info_from_caps(), but for DMA_DRM it gives the format of the planes. */
bool nn_video_info_from_caps(GstVideoInfo *info, const GstCaps *caps);

bool nn_caps_are_gl(const GstCaps *caps, guint index);
bool nn_caps_are_dmabuf(const GstCaps *caps, guint index);

/* Appends to `to` what `allowed` has, with the size, rate and so on of `from`'s structure. */
void nn_caps_append_converted(GstCaps **to, const GstCaps *from, guint index, GstCaps *allowed);

/* Appends the same frames in system memory if they are in DMA-bufs, and the other way round. */
void nn_caps_append_mapped(GstCaps **to, const GstCaps *from, guint index);

/* Takes `caps`. */
GstCaps *nn_caps_filter(GstCaps *caps, GstCaps *filter);

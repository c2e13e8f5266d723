/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For elements that write new frames: their caps, their pool and their textures. */
#pragma once

#include <gst/base/gstbasetransform.h>

#include "video-frame.h"

#define NN_RGBA_TEXTURE_CAPS                                                     \
    GST_VIDEO_CAPS_MAKE_WITH_FEATURES(GST_CAPS_FEATURE_MEMORY_GL_MEMORY, "RGBA") \
    ", texture-target = (string) 2D"

bool nn_caps_are_gl(const GstCaps *caps, guint index);

/* Appends to `to` what `allowed` has, with the size, rate and so on of `from`'s structure. */
void nn_caps_append_converted(GstCaps **to, const GstCaps *from, guint index, const char *allowed);

/* Takes `caps`. */
GstCaps *nn_caps_filter(GstCaps *caps, GstCaps *filter);

/* Tells upstream which metas we read frames by. */
void nn_propose_allocation(GstQuery *query);

/* Puts a pool first in the query: of textures if `context` is set. Under system-memory caps these
 * download themselves when they are mapped. */
bool nn_decide_allocation(GstQuery *query, GstGLContext *context);

/* Whether a meta says something about the picture that holds in any format and memory. */
bool nn_meta_describes_picture(const GstMeta *meta);

typedef bool (*NnRenderFunc)(GstGLContext *context, unsigned texture, void *data, GError **error);

/* Calls `render` on the GL thread to draw to an RGBA buffer of such a pool. */
bool nn_render_to_buffer(GstGLContext *context, GstBuffer *buffer, NnRenderFunc render, void *data,
                         GError **error);

/* The channel of a texture of this format that holds alpha, or -1. */
int nn_alpha_channel(const GstVideoInfo *info);

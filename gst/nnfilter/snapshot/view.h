/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A view is a sample that holds a copy of a part of a frame, in memory of its own. */
#pragma once

#include <gst/nn/nn.h>
#include <gst/video/video.h>

#include "../frames/video-frame.h"

/* A frame that is mapped once a view of it is wanted. It starts as zeros but for the first three.
 */
typedef struct NnViewfinder {
    const GstVideoInfo *info;
    GstBuffer *buffer;
    NnTurn turn;

    NnMappedFrame mapped;
    GstSample *whole;
} NnViewfinder;

void nn_viewfinder_clear(NnViewfinder *finder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NnViewfinder, nn_viewfinder_clear)

/* Both give a reference. */
GstSample *nn_view_of_frame(NnViewfinder *finder, GError **error);
GstSample *nn_view_of_object(NnViewfinder *finder, const GstNnResultsMeta *results,
                             const GstNnObject *object, GError **error);

/* Higher for a surer and larger box that the frame's edge does not cut. */
double nn_view_merit(const GstNnResultsMeta *results, const GstNnObject *object);

gsize nn_view_size(GstSample *view);

/* The JPEG file, upright and with square pixels. */
GstSample *nn_view_encode(GstSample *view, GError **error);

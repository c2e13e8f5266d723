/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GStreamer's raw formats, in the engine's terms. */
#pragma once

#include <gst/video/video.h>

#include "engine/frame.h"

/* False for a format that must be converted first: tiled, packed in bits, big-endian or paletted.
 */
bool nn_describe_format(const GstVideoFormatInfo *table, NnFrameFormat *format);

/* A frame of a format that can be described, still without its planes. */
NnFrame nn_describe_frame(const GstVideoInfo *info);

/* What GStreamer's functions touch of a plane: `rows` of `bytes`. */
typedef struct NnPlaneExtent {
    size_t rows, bytes;
} NnPlaneExtent;

/* Not for tiled formats. */
NnPlaneExtent nn_plane_extent(const GstVideoInfo *info, guint plane);

/* The bytes that a plane spans with `info`'s stride, or 0 if that stride cannot hold it. */
size_t nn_plane_span(const GstVideoInfo *info, guint plane);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Packing into a frame's own palette. GStreamer's converter would put another in its place. */
#pragma once

#include <gst/video/video.h>

#include "engine/frame.h"

/* `argb` is the part `visible` of `original`, unpacked and then painted on. `target` gets the same
 * palette, with the nearest of its colours where a pixel has changed. */
void nn_palette_pack(const GstVideoFrame *argb, const GstVideoFrame *original, NnRect visible,
                     GstVideoFrame *target);

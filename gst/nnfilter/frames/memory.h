/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames in system memory. */
#pragma once

#include <gst/video/video.h>

#include "engine/error.h"

/* At an odd width, GStreamer's routines for UYVP and the like go a few bytes past a row's end. */
#define NN_VIDEO_SLACK 16

/* Maps a frame for reading, and checks that its planes lie inside their memory. `frame` is set only
 * on success. */
bool nn_video_map(GstVideoFrame *frame, const GstVideoInfo *info, GstBuffer *buffer,
                  GError **error);

/* Maps a new frame of `info`'s size and colours, with four bytes or four words for each pixel. Any
 * frame of `info`'s format, but for its palette, can go there and back without loss. */
bool nn_video_new_unpacked(GstVideoFrame *frame, const GstVideoInfo *info, GError **error);

/* Moves the samples to another format of the same size, and changes none. `to` has room for
 * NN_VIDEO_SLACK after it, if its samples are packed in bits. */
bool nn_video_convert(const GstVideoFrame *from, const GstVideoFrame *to, GError **error);

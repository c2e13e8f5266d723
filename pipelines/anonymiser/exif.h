/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GStreamer's decoders ignore which way up a photo is. */
#pragma once

#include <gst/video/video.h>

/* How to turn a JPEG or PNG file upright. `auto` for any other file, and for one that does not say.
 */
GstVideoOrientationMethod exif_direction(const char *path);

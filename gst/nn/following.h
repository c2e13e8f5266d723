/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How both metas follow a frame through other elements. Not installed. */
#pragma once

#include <gst/video/video.h>

/* With tags that say it depends on the picture's size and orientation. GStreamer 1.22's glupload
 * drops such a meta; without the tags, flips and crops would pass it on with wrong coordinates. */
GType gst_nn_meta_api_register(const gchar *name);

/* The frame after a transform that scales. It logs a warning if there may be borders. */
const GstVideoInfo *gst_nn_meta_scaled_frame(const GstVideoMetaTransform *scaling);

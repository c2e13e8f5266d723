/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The time of day of a frame. */
#pragma once

#include <gst/gst.h>

/* In UTC: the camera's, if the frame has a reference timestamp that tells it, and else now. */
GDateTime *nn_wall_clock_of(GstBuffer *frame);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which way up a stream's pictures are. */
#pragma once

#include <gst/video/video.h>

#include "engine/frame.h"

/* How the upright picture lies in a frame that videoflip would turn upright by that direction. */
NnTurn nn_turn_of_direction(GstVideoOrientationMethod direction);

/* What is left of a tag's turn at a sink pad. Elements that turn frames may leave the tag on, so
 * this looks for them upstream. */
NnTurn nn_turn_left_at(GstPad *pad, NnTurn tagged);

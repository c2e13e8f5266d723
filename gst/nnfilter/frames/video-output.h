/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For elements that write new frames: their pool and their metas. */
#pragma once

#include <gst/base/gstbasetransform.h>

#include "textures.h"
#include "video-frame.h"

/* Tells upstream which metas we read frames by. */
void nn_propose_allocation(GstQuery *query);

/* Puts a pool first in the query: of textures if `context` is set. Under system-memory caps these
 * download themselves when they are mapped. */
bool nn_decide_allocation(GstQuery *query, GstGLContext *context);

/* Whether a meta says something about the picture that holds in any format and memory. */
bool nn_meta_describes_picture(const GstMeta *meta);

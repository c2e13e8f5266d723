/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For elements that follow nntrack's tracks. */
#pragma once

#include <gst/nn/nn.h>

#include "../base/gstnnbase.h"

/* It starts as zeros. */
typedef struct NnTracks {
    gint64 max_lost_time; /* after which a track that an inference missed has ended */
    bool fresh;           /* the frame's objects are seen in it, and no guesses */

    guint64 detections;
    bool proven; /* there is a tracker */
} NnTracks;

/* Takes each frame that has results. If nothing tracks their objects, it posts an error
 * and is false. */
bool nn_tracks_advance(NnTracks *tracks, GstNnBase *element, GstBuffer *frame);

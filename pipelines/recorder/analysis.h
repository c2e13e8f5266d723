/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The elements that turn a camera's frames into events, snapshots and lines. */
#pragma once

#include "config.h"

typedef struct Outlets {
    const char *source_id, *log, *snapshots;
} Outlets;

/* Gives a playing pipeline that runs from the element "queue" to "sink". If the camera is `live`,
 * it skips the frames that the model has no time for. */
GstElement *analysis_start(const Config *config, const char *group, const Outlets *outlets,
                           bool live, GError **error);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Follows detections from frame to frame: a Kalman filter for each, and association in stages, in
 * which weak detections only get the tracks that strong ones leave. */
#pragma once

#include <stdint.h>

#include "vision/box.h"

typedef struct NnTracker NnTracker;

typedef struct NnTrackerParams {
    float width, height;  /* of the frame */
    float strong_score;   /* detections from this score choose first */
    float iou_threshold;  /* the least overlap with a track's predicted box */
    double max_lost_time; /* seconds for which a track that is not detected is remembered */
} NnTrackerParams;

typedef struct NnSighting {
    NnBox box; /* with an area */
    float score;
    int class_id;
    double time; /* in seconds */

    /* Set by the tracker. */
    uint64_t track;
    float x_speed, y_speed; /* pixels a second */
} NnSighting;

NnTracker *nn_tracker_new(void);
void nn_tracker_free(NnTracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnTracker, nn_tracker_free)

/* Forgets all tracks. Their ids are not used again. */
void nn_tracker_reset(NnTracker *tracker);

/* Takes all that was detected by the time `now`, and gives each a track. Tracks follow a change of
 * the frame's size. */
void nn_tracker_update(NnTracker *tracker, const NnTrackerParams *params, double now,
                       NnSighting *sightings, int count);

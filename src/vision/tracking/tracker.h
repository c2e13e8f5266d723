/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Follows detections from frame to frame. It takes the likeliest assignment of detections to
 * tracks, by their motion, class and looks, and after allowing for the camera's own movement. */
#pragma once

#include <stdint.h>

#include "engine/box.h"

typedef struct NnTracker NnTracker;

typedef struct NnTrackerParams {
    float width, height;  /* of the frame */
    float strong_score;   /* detections from this score choose first */
    float iou_threshold;  /* the least overlap with a track's predicted box, both doubled */
    double max_lost_time; /* seconds for which a track that is not detected is remembered */
    int min_hits;         /* detections before a track gets its id */
} NnTrackerParams;

typedef struct NnSighting {
    NnBox box; /* with an area */
    float score;
    int class_id;
    double time;    /* in seconds */
    uint64_t stamp; /* the caller's own name for that time */

    /* Optional, and read only during the update. */
    const char *label;
    const GArray *embedding; /* of floats */
    bool inner;              /* it was found inside another object */

    /* Set by the tracker. */
    uint64_t track; /* 0 before `min_hits`, and for an echo */
    uint64_t first_stamp;
    float x_speed, y_speed; /* pixels a second */
    int echo_of;            /* the stronger sighting of the same thing under another class, or -1 */
    int voted_class;
    const char *voted_label; /* valid until the tracker is next used */
} NnSighting;

NnTracker *nn_tracker_new(void);
void nn_tracker_free(NnTracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnTracker, nn_tracker_free)

/* Forgets all tracks. Their ids are not used again. */
void nn_tracker_reset(NnTracker *tracker);

/* Takes all that was detected by the time `now`, and gives each a track. Those of the first update
 * get their ids at once. Tracks follow a change of the frame's size. */
void nn_tracker_update(NnTracker *tracker, const NnTrackerParams *params, double now,
                       NnSighting *sightings, int count);

/* By the time `now`, nothing has moved since the last update. */
void nn_tracker_rest(NnTracker *tracker, double now);

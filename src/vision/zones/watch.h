/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From tracks to events and counts. Times are nanoseconds on a clock that never runs back. */
#pragma once

#include "engine/frame.h"
#include "vision/zones/zone.h"

typedef struct NnWatch NnWatch;

/* A detection. */
typedef struct NnPasser {
    uint64_t track; /* 0 while it has no id */
    NnBox box;
    int class_id;
    const char *label; /* or NULL */
    bool wanted;       /* by its class; a track that once was stays so */

    /* The caller's names for the times of this detection and of its track's first. */
    uint64_t stamp, first_stamp;
} NnPasser;

typedef enum NnEventType {
    NN_EVENT_APPEAR,
    NN_EVENT_DISAPPEAR,
    NN_EVENT_ENTER,
    NN_EVENT_LEAVE,
    NN_EVENT_DWELL,
    NN_EVENT_CROSS,
} NnEventType;

typedef struct NnEvent {
    NnEventType type;
    const NnPasser *passer; /* as it was last seen */
    const NnZone *zone;     /* or NULL */
    bool inwards;           /* of a crossing */
    int64_t duration;       /* or -1 */
} NnEvent;

typedef struct NnWatchParams {
    bool centred; /* the point of a box that counts is its centre, and not its foot */
    NnTurn turn;
    int64_t max_lost_time, dwell_time;
} NnWatchParams;

/* An event is valid only during the call. */
typedef void (*NnEventFunc)(const NnEvent *event, void *data);

NnWatch *nn_watch_new(NnEventFunc report, void *data);
void nn_watch_free(NnWatch *watch);

/* Takes zones that fit a frame of that size. One that keeps its name and kind keeps its counts and
 * its visitors; those of any other leave. */
void nn_watch_set_zones(NnWatch *watch, GPtrArray *zones, NnSpot frame);
const GPtrArray *nn_watch_zones(const NnWatch *watch);

/* Takes all that an inference found. */
void nn_watch_see(NnWatch *watch, const NnWatchParams *params, int64_t now, const NnPasser *passers,
                  int count);

/* For every frame with results, new or repeated. */
void nn_watch_tick(NnWatch *watch, const NnWatchParams *params, int64_t now);

/* Ends all tracks. The counts stay. */
void nn_watch_end(NnWatch *watch);

/* Appends the tracks that are in the zone of that index, in rising order. */
void nn_watch_list_inside(const NnWatch *watch, guint zone, GArray *tracks);

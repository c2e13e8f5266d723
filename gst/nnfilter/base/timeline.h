/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells whether a frame follows on from the one before, by their times. */
#pragma once

#include <gst/gst.h>
#include <math.h>
#include <stdbool.h>

typedef struct NnTimeline {
    GstClockTime patience; /* an element's own gap to bear with, if longer than the usual */
    GstClockTime period;   /* by the caps, or 0 */

    /* Seconds. It grows with each frame, also where the PTS is missing, stands still or runs back.
     */
    double clock;

    GstClockTime pts, gap; /* of the last frame, and before it; NONE and 0 at first */
} NnTimeline;

/* Forgets the frames so far. */
void nn_timeline_restart(NnTimeline *timeline);

/* Takes the next frame of a segment of that rate. False if time has jumped. */
bool nn_timeline_advance(NnTimeline *timeline, GstClockTime pts, double rate);

/* The clock in nanoseconds. */
static inline gint64 nn_timeline_now(const NnTimeline *timeline)
{
    return (gint64) fmin(round(timeline->clock * GST_SECOND), 0x1p62);
}

/* Whether the world may have changed past recognition in so long a time without frames. */
bool nn_timeline_is_long(const NnTimeline *timeline, GstClockTimeDiff gap);

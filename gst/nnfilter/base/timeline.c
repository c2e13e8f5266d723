/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "timeline.h"

#define ASSUMED_PERIOD (GST_SECOND / 30)

/* A gap is a jump if it is longer than all of: a second, a few frames, and twice the gap before it.
 * The last is for frames that come slowly but steadily, as through a leaky queue. */
#define SHORTEST_JUMP GST_SECOND
#define FRAMES_TO_DROP 4
#define LONGEST_STEADY_GAP (30 * GST_SECOND)

void nn_timeline_restart(NnTimeline *timeline)
{
    timeline->pts = GST_CLOCK_TIME_NONE;
    timeline->gap = 0;
}

bool nn_timeline_is_long(const NnTimeline *timeline, GstClockTimeDiff gap)
{
    const GstClockTime steady = timeline->gap <= LONGEST_STEADY_GAP ? 2 * timeline->gap : 0;
    const GstClockTime usual = MAX(MAX(SHORTEST_JUMP, FRAMES_TO_DROP * timeline->period), steady);
    return gap > 0 && (GstClockTime) gap > MAX(usual, timeline->patience);
}

bool nn_timeline_advance(NnTimeline *timeline, GstClockTime pts, double rate)
{
    const GstClockTime period = timeline->period ? timeline->period : ASSUMED_PERIOD;
    const GstClockTime last = timeline->pts;
    GstClockTimeDiff gap = 0;
    if (GST_CLOCK_TIME_IS_VALID(pts) && GST_CLOCK_TIME_IS_VALID(last))
        gap = (GstClockTimeDiff) (rate > 0 ? pts - last : last - pts);

    /* A network camera's clock may step back a little when it is corrected. */
    const bool follows = gap >= -(GstClockTimeDiff) period && !nn_timeline_is_long(timeline, gap);
    timeline->clock += (double) (gap > 0 ? (GstClockTime) gap : period) / GST_SECOND;
    timeline->gap = MAX(gap, 0);
    if (GST_CLOCK_TIME_IS_VALID(pts))
        timeline->pts = pts;
    return follows;
}

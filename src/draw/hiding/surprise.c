/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/hiding/surprise.h"

#include <glib.h>

/* A walker's face covers so many of its widths a second. A size counts only between these shares of
 * the frame: a camera's turn moves small things as far as any, and large ones are seldom quick. */
#define WALK 8.0f
#define SMALLEST (1.0f / 40)
#define LARGEST (3.0f / 40)

/* Short bursts are faster than a walk. These are widths a frame, up to the usual rate. */
#define FIRST_BURST (2.0f / 3)
#define LATER_BURST 0.4f
#define USUAL_PERIOD (1.0 / 30)

/* A known speed may change by half a walk, and by a quarter after so many seconds of calm. */
#define LONG_CALM 2.0

#define LONGEST_SEARCH 0.2
#define FRAMES_TO_SEARCH 4

static float width_of(const NnMoment *moment, float size)
{
    const float frame = MAX(moment->width, moment->height);
    return CLAMP(size, SMALLEST * frame, LARGEST * frame);
}

static float faster_of(const NnMoment *moment, float size, double walks, float burst)
{
    return width_of(moment, size) *
           (float) MAX(walks * WALK, burst / MAX(moment->period, USUAL_PERIOD));
}

float nn_surprise_at_first(const NnMoment *moment, float size)
{
    return faster_of(moment, size, 1, FIRST_BURST);
}

float nn_surprise_later(const NnMoment *moment, float size, double calm)
{
    return faster_of(moment, size, 0.5 - 0.25 * MIN(calm / LONG_CALM, 1), LATER_BURST);
}

float nn_slow_speed(const NnMoment *moment, float size)
{
    return width_of(moment, size) * WALK / 8;
}

double nn_search_time(const NnMoment *moment, double lost_for)
{
    const double longest = FRAMES_TO_SEARCH * MAX(moment->period, USUAL_PERIOD);
    return MIN(lost_for, MIN(longest, LONGEST_SEARCH));
}

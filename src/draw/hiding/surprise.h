/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How fast an object may move beyond what was measured of it, in pixels a second. `size` is its
 * shorter side. */
#pragma once

/* The present frame. Times are seconds. */
typedef struct NnMoment {
    float width, height;
    double now, hold_time;
    double period; /* between frames */
} NnMoment;

/* Of an object whose speed is not known. */
float nn_surprise_at_first(const NnMoment *moment, float size);

/* Of one whose speed is known, and which has been slow for `calm` seconds. */
float nn_surprise_later(const NnMoment *moment, float size, double calm);

/* The speed below which it is slow. */
float nn_slow_speed(const NnMoment *moment, float size);

/* For how long the place of what was lost for so long has grown. It soon stops, as its object has
 * more likely gone than been missed. */
double nn_search_time(const NnMoment *moment, double lost_for);

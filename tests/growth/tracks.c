/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tracker. */
#include <math.h>

#include "growth.h"
#include "vision/tracking/tracker.h"

/* By then, as many lost tracks are remembered as ever will be. */
#define SETTLING_FRAMES 14

enum {
    CROWD,
    PILE,
    FLICKER /* nothing is where it was */
};

static NnBox place(int kind, int index, int frame, int side, GRand *random)
{
    const int column = index % side, row = index / side;
    if (kind == CROWD)
        return nn_box_around(column * 30 + frame % 3, row * 30, 30, 40);
    if (kind == PILE)
        return nn_box_around(60, 60, 30, 40);
    return nn_box_around(g_rand_double(random) * side * 30, g_rand_double(random) * side * 30, 4,
                         4);
}

static void run_tracker(const Case *self, int size)
{
    g_autoptr(NnTracker) tracker = nn_tracker_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree NnSighting *sightings = g_new(NnSighting, size);
    const int side = (int) ceil(sqrt(size));
    const NnTrackerParams params = {side * 30, side * 30, 0.5f, 0.2f, 2};
    for (int frame = 0; frame < SETTLING_FRAMES || measuring(); frame++) {
        for (int i = 0; i < size; i++)
            sightings[i] = (NnSighting){place(self->variant, i, frame, side, random), 0.9f,
                                        .time = frame / 30.0};
        restart_round();
        nn_tracker_update(tracker, &params, frame / 30.0, sightings, size);
    }
}

const Case track_cases[] = {
    {"tracker, objects in a crowd", run_tracker, 1000, 10000, .variant = CROWD},
    {"tracker, objects in a pile", run_tracker, 1000, 10000, .variant = PILE},
    {"tracker, objects that flicker", run_tracker, 1000, 10000, .variant = FLICKER},
    {0},
};

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CPU time of decoding and tracking, and how it grows. Run by `meson test --benchmark -v`. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "fake.h"
#include "vision/tracker.h"

#define SECONDS_EACH 0.5

static double cpu_seconds(void)
{
    return (double) clock() / CLOCKS_PER_SEC;
}

/* Every `period`-th anchor fires, at a random place. */
static void time_decoder(const char *ports, bool by_columns, int period)
{
    g_autoptr(Fake) fake = fake_new(ports, NULL, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const int64_t *dims = fake->tensors[0]->shape.dims, anchors = dims[by_columns ? 2 : 1];
    fake_fill(fake, 0, 0.01);
    for (int64_t i = 0; i < anchors; i += period) {
        const double x = g_rand_double(random), y = g_rand_double(random),
                     score = g_rand_double_range(random, 0.6, 1);
        if (by_columns)
            FAKE_SPREAD(fake, 0, i, anchors, 640 * x, 640 * y, 40, 80, score);
        else
            FAKE_WRITE(fake, 0, i * dims[2], x, y, 1, 2, score, score);
    }

    const double start = cpu_seconds();
    int runs = 0;
    for (; cpu_seconds() - start < SECONDS_EACH; runs++)
        fake_decode(fake);
    printf("%-8s %-14s %6d candidates %8.3f ms\n", fake->settings->text[NN_SETTING_FAMILY],
           NN_SHAPE_TEXT(&fake->tensors[0]->shape), (int) nn_div_up(anchors, period),
           (cpu_seconds() - start) * 1e3 / runs);
}

static void time_tracker(int count)
{
    g_autoptr(NnTracker) tracker = nn_tracker_new();
    g_autofree NnSighting *sightings = g_new(NnSighting, count);
    const int side = (int) ceil(sqrt(count));
    const NnTrackerParams params = {side * 30, side * 30, 0.5f, 0.2f, 2};

    const double start = cpu_seconds();
    int runs = 0;
    for (; cpu_seconds() - start < SECONDS_EACH; runs++) {
        for (int i = 0; i < count; i++) {
            const int x = i % side, y = i / side;
            sightings[i] = (NnSighting){nn_box_around(x * 30 + runs % 3, y * 30, 30, 40), 0.9f,
                                        .time = runs / 30.0};
        }
        nn_tracker_update(tracker, &params, runs / 30.0, sightings, count);
    }
    printf("tracker %22d objects %11.3f ms\n", count, (cpu_seconds() - start) * 1e3 / runs);
}

int main(void)
{
    for (int period = 100; period; period /= 10)
        time_decoder("images:1,3,416,416 > output:1,3549,85", false, period);
    for (int period = 100; period; period /= 10)
        time_decoder("images:1,3,640,640 > output0:1,84,8400", true, period);
    for (int count = 100; count <= 10000; count *= 10)
        time_tracker(count);
    return 0;
}

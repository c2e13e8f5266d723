/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/tracker.h"

static const NnTrackerParams params = {640, 480, 0.5f, 0.2f, 1};

static NnSighting at(float x, float y, double time)
{
    return (NnSighting){nn_box_around(x, y, 30, 60), 0.9f, .time = time};
}

static uint64_t see(NnTracker *tracker, NnSighting sighting)
{
    nn_tracker_update(tracker, &params, sighting.time, &sighting, 1);
    return sighting.track;
}

static void test_crossing(void)
{
    for (int interval = 1; interval <= 5; interval += 4) {
        g_autoptr(NnTracker) tracker = nn_tracker_new();
        for (int frame = 0; frame <= 100; frame += interval) {
            const double time = frame / 30.0;
            NnSighting both[] = {at(100 + 4 * frame, 200, time), at(500 - 4 * frame, 204, time)};
            /* One is hidden while they pass. */
            const int count = abs(frame - 50) < 6 ? 1 : 2;
            nn_tracker_update(tracker, &params, time, both, count);
            for (int i = 0; i < count; i++)
                g_assert_cmpuint(both[i].track, ==, i + 1);
            if (frame > 30)
                g_assert_cmpfloat_with_epsilon(both[0].x_speed, 120, 6);
        }
    }
}

static void test_strong_first(void)
{
    g_autoptr(NnTracker) tracker = nn_tracker_new();
    see(tracker, at(100, 100, 0));
    see(tracker, at(100, 100, 0.1));
    NnSighting both[] = {at(100, 100, 0.2), at(106, 100, 0.2)};
    both[0].score = 0.3f;
    nn_tracker_update(tracker, &params, 0.2, both, 2);
    g_assert_true(both[0].track == 2 && both[1].track == 1);

    /* Alone, a weak detection keeps the track, even under another class. */
    NnSighting weak = at(107, 100, 0.3);
    weak.score = 0.3f;
    weak.class_id = 1;
    g_assert_cmpuint(see(tracker, weak), ==, 1);
}

static void test_expiry(void)
{
    g_autoptr(NnTracker) tracker = nn_tracker_new();
    see(tracker, at(100, 100, 0));
    g_assert_cmpuint(see(tracker, at(100, 100, 10)), ==, 1);
    nn_tracker_update(tracker, &params, 10.5, NULL, 0);
    g_assert_cmpuint(see(tracker, at(100, 100, 10.9)), ==, 1);
    nn_tracker_update(tracker, &params, 11, NULL, 0);
    g_assert_cmpuint(see(tracker, at(100, 100, 12)), ==, 2);
    nn_tracker_reset(tracker);
    g_assert_cmpuint(see(tracker, at(100, 100, 12.1)), ==, 3);
}

static void test_new_size(void)
{
    g_autoptr(NnTracker) tracker = nn_tracker_new();
    NnSighting sighting = at(400, 300, 0);
    see(tracker, sighting);
    sighting.box = nn_box_scale(sighting.box, 2, 3);
    nn_tracker_update(tracker, &(NnTrackerParams){1280, 1440, 0.5f, 0.2f, 1}, 0, &sighting, 1);
    g_assert_cmpuint(sighting.track, ==, 1);
}

/* Small objects that huddle in one corner keep their ids too. */
static void test_huddle(void)
{
    enum {
        COUNT = 400
    };
    g_autoptr(NnTracker) tracker = nn_tracker_new();
    NnSighting huddle[COUNT];
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < COUNT; i++) {
            const int x = i % 20, y = i / 20;
            huddle[i] =
                (NnSighting){nn_box_around(x * 2 + 1, y * 2 + 1, 2, 2), 0.9f, .time = round};
        }
        nn_tracker_update(tracker, &(NnTrackerParams){3840, 2160, 0.5f, 0.2f, 1}, round, huddle,
                          COUNT);
        for (int i = 0; i < COUNT; i++)
            g_assert_cmpuint(huddle[i].track, ==, i + 1);
    }
}

/* A pile of equal boxes and a field of small ones: no two may share a track. */
static void test_crowd(void)
{
    enum {
        COUNT = 10000
    };
    g_autoptr(NnTracker) tracker = nn_tracker_new();
    g_autofree NnSighting *crowd = g_new(NnSighting, COUNT);
    for (int round = 0; round < 5; round++) {
        for (int i = 0; i < COUNT; i++) {
            const int x = i % 100, y = i / 100;
            crowd[i] = at(300, 200, round / 30.0);
            if (round < 3)
                crowd[i].box = nn_box_around(x * 6 + 3 + round * 0.5f, y * 4 + 2, 4, 3);
        }
        nn_tracker_update(tracker, &params, round / 30.0, crowd, COUNT);
        g_autoptr(GHashTable) ids = g_hash_table_new(g_int64_hash, g_int64_equal);
        for (int i = 0; i < COUNT; i++)
            g_assert_true(g_hash_table_add(ids, &crowd[i].track) &&
                          (round >= 3 || crowd[i].track == i + 1u));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tracker/crossing", test_crossing);
    g_test_add_func("/tracker/strong-first", test_strong_first);
    g_test_add_func("/tracker/expiry", test_expiry);
    g_test_add_func("/tracker/new-size", test_new_size);
    g_test_add_func("/tracker/crowd", test_crowd);
    g_test_add_func("/tracker/huddle", test_huddle);
    return g_test_run();
}

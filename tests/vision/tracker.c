/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/tracking/tracker.h"

#include "vision/tracking/assignment.h"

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

static void test_min_hits(void)
{
    g_autoptr(NnTracker) tracker = nn_tracker_new();
    NnTrackerParams patient = params;
    patient.min_hits = 3;
    for (int frame = 0; frame < 6; frame++) {
        /* One is there from the start, one comes, and one is a flash. */
        const double time = frame / 30.0;
        NnSighting all[] = {at(100, 100, time), at(300, 100, time), at(500, 100, time)};
        nn_tracker_update(tracker, &patient, time, all, frame == 1 ? 3 : frame ? 2 : 1);
        g_assert_cmpuint(all[0].track, ==, 1);
        g_assert_cmpuint(all[1].track, ==, frame < 3 ? 0 : 2);
        g_assert_cmpuint(all[2].track, ==, 0);
    }
}

static void test_two_classes(void)
{
    g_autoptr(NnTracker) tracker = nn_tracker_new();
    for (int frame = 0; frame < 10; frame++) {
        NnSighting both[] = {at(100, 100, frame / 30.0), at(101, 100, frame / 30.0)};
        const int stronger = frame == 6;
        both[1].class_id = 7;
        both[!stronger].score = 0.5f;
        nn_tracker_update(tracker, &params, frame / 30.0, both, 2);
        g_assert_cmpuint(both[stronger].track, ==, 1);
        g_assert_cmpint(both[stronger].voted_class, ==, 0);
        g_assert_cmpint(both[!stronger].echo_of, ==, stronger);
    }
}

/* The camera jumps by the distance between two neighbours, almost. */
static void test_jolt(void)
{
    g_autoptr(NnTracker) tracker = nn_tracker_new();
    for (int frame = 0; frame < 20; frame++) {
        static const float places[][2] = {
            {100, 100}, {145, 100}, {300, 200}, {400, 300}, {500, 80}};
        NnSighting all[5];
        for (int i = 0; i < 5; i++)
            all[i] = at(places[i][0] + (frame < 10 ? 0 : 42), places[i][1], frame / 30.0);
        nn_tracker_update(tracker, &params, frame / 30.0, all, 5);
        for (int i = 0; i < 5; i++)
            g_assert_cmpuint(all[i].track, ==, i + 1);
    }
}

/* Two meet out of sight and turn back. By motion alone, they have passed each other. */
static void test_looks(void)
{
    for (int with_looks = 0; with_looks < 2; with_looks++) {
        g_autoptr(NnTracker) tracker = nn_tracker_new();
        g_autoptr(GArray) red =
            g_array_append_vals(g_array_new(0, 0, sizeof(float)), (float[]){5, 1}, 2);
        g_autoptr(GArray) blue =
            g_array_append_vals(g_array_new(0, 0, sizeof(float)), (float[]){0, 3}, 2);
        NnSighting both[2];
        for (int frame = 0; frame < 60; frame++) {
            const int apart = 2 * abs(frame - 30);
            both[0] = at(300 - apart, 200, frame / 30.0);
            both[1] = at(300 + apart, 200, frame / 30.0);
            both[0].embedding = with_looks ? red : NULL;
            both[1].embedding = with_looks ? blue : NULL;
            nn_tracker_update(tracker, &params, frame / 30.0, both, apart < 20 ? 0 : 2);
        }
        g_assert_cmpuint(both[0].track, ==, with_looks ? 1 : 2);
        g_assert_cmpuint(both[1].track, ==, with_looks ? 2 : 1);
    }
}

/* It goes round a square, or to and fro, with no slowing down at the corners. */
static void test_sharp_turns(void)
{
    static const int ways[2][4][2] = {{{1, 0}, {0, 1}, {-1, 0}, {0, -1}},
                                      {{1, 0}, {-1, 0}, {0, 1}, {0, -1}}};
    for (int kind = 0; kind < 2; kind++) {
        for (int step = 2; step <= 18; step += 2) {
            g_autoptr(NnTracker) tracker = nn_tracker_new();
            float x = 50, y = 50;
            for (int frame = 0; frame < 160; frame++) {
                x += step * ways[kind][frame / 20 % 4][0];
                y += step * ways[kind][frame / 20 % 4][1];
                if (see(tracker, at(x, y, frame / 30.0)) != 1)
                    g_error("lost on frame %d of path %d, at %d pixels a frame", frame, kind, step);
            }
        }
    }
}

#define SIDE 6

static float best_sum(float gains[SIDE][SIDE], int row, unsigned taken)
{
    float best = row < SIDE ? best_sum(gains, row + 1, taken) : 0;
    for (int column = 0; row < SIDE && column < SIDE; column++) {
        if (gains[row][column] > 0 && !(taken >> column & 1)) {
            const float rest = best_sum(gains, row + 1, taken | 1u << column);
            best = MAX(best, gains[row][column] + rest);
        }
    }
    return best;
}

static void test_assignment(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        float gains[SIDE][SIDE], sum = 0;
        NnPairing pairings[SIDE * SIDE];
        int count = 0, column_of[SIDE];
        for (int i = 0; i < SIDE * SIDE; i++) {
            const float gain = gains[i / SIDE][i % SIDE] = g_rand_int_range(random, -20, 20);
            if (gain > 0)
                pairings[count++] = (NnPairing){i / SIDE, i % SIDE, gain};
        }
        nn_assign(pairings, count, SIDE, SIDE, column_of);
        for (int row = 0; row < SIDE; row++)
            sum += column_of[row] < 0 ? 0 : gains[row][column_of[row]];
        g_assert_cmpfloat(sum, ==, best_sum(gains, 0, 0));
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
    g_test_add_func("/tracker/min-hits", test_min_hits);
    g_test_add_func("/tracker/two-classes", test_two_classes);
    g_test_add_func("/tracker/jolt", test_jolt);
    g_test_add_func("/tracker/looks", test_looks);
    g_test_add_func("/tracker/assignment", test_assignment);
    g_test_add_func("/tracker/sharp-turns", test_sharp_turns);
    return g_test_run();
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/tracker.h"

#include <math.h>

#include "vision/box_tree.h"

/* Standard deviations, as shares of a box's size. Motion is counted in ticks of a usual frame. */
#define TICKS_A_SECOND 30.0
#define PLACE_NOISE (1.0 / 20)
#define SPEED_NOISE (1.0 / 160)

/* A detection of another class must overlap this much more; a car may be taken for a truck. */
#define OTHER_CLASS_PENALTY 0.5f

/* Bounds the work where thousands of boxes lie on each other. */
#define MOST_NEIGHBOURS 64

enum {
    X,
    Y,
    WIDTH,
    HEIGHT,
    AXES
};

/* A constant-speed filter. The axes do not mix, so each has its own 2x2 covariance. */
typedef struct Filter {
    double place, speed;
    double place_variance, covariance, speed_variance;
} Filter;

typedef struct Track {
    uint64_t id;
    int class_id;
    double time; /* of its last sighting, which the filters describe */
    Filter filters[AXES];
    bool confirmed; /* seen more than once */
    bool lost;      /* missed by the update before this one */
    bool taken;     /* seen in this update, or between updates in the last */
} Track;

struct NnTracker {
    GArray *tracks;
    uint64_t last_id;
    float width, height;
};

NnTracker *nn_tracker_new(void)
{
    NnTracker *tracker = g_new0(NnTracker, 1);
    tracker->tracks = g_array_new(FALSE, FALSE, sizeof(Track));
    return tracker;
}

void nn_tracker_free(NnTracker *tracker)
{
    g_array_unref(tracker->tracks);
    g_free(tracker);
}

void nn_tracker_reset(NnTracker *tracker)
{
    g_array_set_size(tracker->tracks, 0);
}

static double square(double x)
{
    return x * x;
}

static void filter_predict(Filter *f, double ticks, double size)
{
    f->place += f->speed * ticks;
    f->place_variance += ticks * (2 * f->covariance + ticks * f->speed_variance) +
                         fabs(ticks) * square(PLACE_NOISE * size);
    f->covariance += ticks * f->speed_variance;
    f->speed_variance += fabs(ticks) * square(SPEED_NOISE * size);
}

static void filter_correct(Filter *f, double measured, double size)
{
    const double variance = f->place_variance + square(PLACE_NOISE * size);
    const double place_gain = f->place_variance / variance, speed_gain = f->covariance / variance;
    const double surprise = measured - f->place;
    f->place += place_gain * surprise;
    f->speed += speed_gain * surprise;
    f->speed_variance -= speed_gain * f->covariance;
    f->covariance *= 1 - place_gain;
    f->place_variance *= 1 - place_gain;
}

static void observe(Track *track, NnSighting *sighting, bool first)
{
    const NnBox box = sighting->box;
    const double measured[AXES] = {(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2, box.x2 - box.x1,
                                   box.y2 - box.y1};
    for (int axis = 0; axis < AXES; axis++) {
        Filter *filter = &track->filters[axis];
        const double size = MAX(measured[WIDTH + axis % 2], 1);
        if (first) {
            *filter = (Filter){measured[axis], 0, square(2 * PLACE_NOISE * size), 0,
                               square(10 * SPEED_NOISE * size)};
        } else {
            filter_predict(filter, (sighting->time - track->time) * TICKS_A_SECOND, size);
            filter_correct(filter, measured[axis], size);
        }
    }
    track->class_id = sighting->class_id;
    track->time = sighting->time;
    track->confirmed = !first;
    track->taken = true;
    sighting->track = track->id;
    sighting->x_speed = (float) (track->filters[X].speed * TICKS_A_SECOND);
    sighting->y_speed = (float) (track->filters[Y].speed * TICKS_A_SECOND);
}

static NnBox grow(NnBox box, float factor)
{
    return nn_box_around((box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2, (box.x2 - box.x1) * factor,
                         (box.y2 - box.y1) * factor);
}

/* A box shrinks as its object is hidden, so only the place is carried forward. */
static NnBox predicted_box(const Track *track, double now)
{
    const Filter *f = track->filters;
    const double ticks = (now - track->time) * TICKS_A_SECOND;
    return nn_box_around(f[X].place + f[X].speed * ticks, f[Y].place + f[Y].speed * ticks,
                         MAX(f[WIDTH].place, 1), MAX(f[HEIGHT].place, 1));
}

typedef struct Stage {
    bool strong_only, confirmed_only, recent_only;
    float growth; /* of both boxes, to reach what moved further than its own size */
} Stage;

/* A new track has no speed yet, so it would take whoever walks behind its object: it comes last. */
static const Stage stages[] = {
    {.strong_only = true, .confirmed_only = true, .growth = 1},
    {.confirmed_only = true, .growth = 1},
    {.confirmed_only = true, .recent_only = true, .growth = 2},
    {.growth = 1},
    {.growth = 2},
};

typedef struct Pair {
    int track, sighting;
    float affinity;
} Pair;

static int by_affinity(const void *left, const void *right)
{
    const Pair *a = left, *b = right;
    return (a->affinity < b->affinity) - (a->affinity > b->affinity);
}

static GArray *find_pairs(const NnTracker *tracker, const NnTrackerParams *params,
                          const Stage *stage, double now, const NnSighting *sightings, int count)
{
    const Track *tracks = &g_array_index(tracker->tracks, Track, 0);
    const int n_tracks = (int) tracker->tracks->len;
    g_autofree NnBox *boxes = g_new(NnBox, n_tracks);
    g_autoptr(NnBoxTree) tree = nn_box_tree_new(n_tracks, params->width, params->height);
    for (int i = 0; i < n_tracks; i++) {
        if (tracks[i].taken || (stage->confirmed_only && !tracks[i].confirmed) ||
            (stage->recent_only && tracks[i].lost))
            continue;
        boxes[i] = grow(predicted_box(&tracks[i], now), stage->growth);
        nn_box_tree_add(tree, boxes[i], 0, i);
    }

    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(Pair));
    for (int i = 0; i < count; i++) {
        if (sightings[i].track || (stage->strong_only && sightings[i].score < params->strong_score))
            continue;
        const NnBox box = grow(sightings[i].box, stage->growth);
        int near[MOST_NEIGHBOURS];
        const int n_near =
            nn_box_tree_find(tree, box, 0, params->iou_threshold, near, MOST_NEIGHBOURS);
        for (int k = 0; k < n_near; k++) {
            const bool other = tracks[near[k]].class_id != sightings[i].class_id;
            const Pair pair = {near[k], i,
                               nn_box_iou(box, boxes[near[k]]) - (other ? OTHER_CLASS_PENALTY : 0)};
            if (pair.affinity > params->iou_threshold)
                g_array_append_val(pairs, pair);
        }
    }
    return pairs;
}

static void take_best_pairs(NnTracker *tracker, GArray *pairs, NnSighting *sightings)
{
    g_array_sort(pairs, by_affinity);
    for (guint i = 0; i < pairs->len; i++) {
        const Pair *pair = &g_array_index(pairs, Pair, i);
        Track *track = &g_array_index(tracker->tracks, Track, pair->track);
        if (!track->taken && !sightings[pair->sighting].track)
            observe(track, &sightings[pair->sighting], false);
    }
}

static void follow_size(NnTracker *tracker, const NnTrackerParams *params)
{
    const bool changed = tracker->width != params->width || tracker->height != params->height;
    for (guint i = 0; changed && i < tracker->tracks->len; i++) {
        for (int axis = 0; axis < AXES; axis++) {
            Filter *f = &g_array_index(tracker->tracks, Track, i).filters[axis];
            const double s =
                axis % 2 ? params->height / tracker->height : params->width / tracker->width;
            *f = (Filter){f->place * s, f->speed * s, f->place_variance * s * s,
                          f->covariance * s * s, f->speed_variance * s * s};
        }
    }
    tracker->width = params->width;
    tracker->height = params->height;
}

/* A track ages only once it is missed, so slow inference alone never ends it. Lost tracks are
 * bounded too, as a stream's time may stand still. */
static void expire(NnTracker *tracker, const NnTrackerParams *params, double now, int n_sightings)
{
    int64_t room = 1024 + 8 * (int64_t) n_sightings;
    guint first = tracker->tracks->len;
    for (guint i = tracker->tracks->len; i-- > 0;) {
        Track track = g_array_index(tracker->tracks, Track, i);
        track.lost = !track.taken;
        track.taken = false;
        if (!track.lost || (fabs(now - track.time) <= params->max_lost_time && room-- > 0))
            g_array_index(tracker->tracks, Track, --first) = track;
    }
    if (first)
        g_array_remove_range(tracker->tracks, 0, first);
}

void nn_tracker_update(NnTracker *tracker, const NnTrackerParams *params, double now,
                       NnSighting *sightings, int count)
{
    follow_size(tracker, params);
    expire(tracker, params, now, count);
    for (int i = 0; i < count; i++)
        sightings[i].track = 0;

    for (size_t i = 0; tracker->tracks->len && i < G_N_ELEMENTS(stages); i++) {
        g_autoptr(GArray) pairs = find_pairs(tracker, params, &stages[i], now, sightings, count);
        take_best_pairs(tracker, pairs, sightings);
    }
    for (int i = 0; i < count; i++) {
        if (sightings[i].track)
            continue;
        Track track = {.id = ++tracker->last_id};
        observe(&track, &sightings[i], true);
        g_array_append_val(tracker->tracks, track);
    }
}

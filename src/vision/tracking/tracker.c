/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/tracking/tracker.h"

#include <math.h>

#include "vision/tracking/assignment.h"
#include "vision/tracking/camera.h"
#include "vision/tracking/identity.h"

/* Evidence is counted in natural logarithms of odds, as a motion's surprise is. A pair is made only
 * if it is less surprising than a new object. */
#define NEW_OBJECT 5.0
#define OTHER_CLASS 6.0
#define UNPROVEN 3.0  /* a track of one sighting may be of nothing at all */
#define FAINTNESS 5.0 /* and so may one that scores less than the others do */
#define LAST_RESORT 0.1
#define LOOKS 6.0

/* From this likeness, a lost track is recognised wherever it turns up. */
#define RECOGNISED 0.6

/* Boxes of two classes that overlap this much are of one thing. */
#define ECHO_OVERLAP 0.8f

/* Results that a track without an id outlasts. */
#define UNPROVEN_MISSES 1

/* The share of the camera's shift that is taken to go on. */
#define PAN_RATE 0.1

/* Seconds. A shorter rest may only be a frame that came twice. */
#define SHORTEST_HALT 0.25

#define TRACK_SCORE_RATE 0.2
#define STREAM_SCORE_RATE 0.02

/* Bounds the work where thousands of boxes lie on each other. */
#define MOST_NEIGHBOURS 32

typedef struct Track {
    uint64_t id, first_stamp;
    NnBox box;       /* of its last sighting */
    NnMotion motion; /* at that time */
    NnIdentity identity;
    double score; /* the recent mean */
    int64_t hits;
    int misses; /* in a row, before this update */
    bool inner;
    bool taken; /* seen in this update, or between updates in the last */
} Track;

struct NnTracker {
    GArray *tracks;
    uint64_t last_id;
    float width, height;
    bool begun;
    double now;
    double score; /* the recent mean of all sightings */
    NnScatter scatter;
    NnLikeness likeness;
};

/* The work on one result. */
typedef struct Update {
    NnTracker *tracker;
    const NnTrackerParams *params;
    NnSighting *sightings;
    int count;
    int *track_of; /* an index for each sighting, or -1 */
} Update;

static Track *track_at(const NnTracker *tracker, guint index)
{
    return &g_array_index(tracker->tracks, Track, index);
}

NnTracker *nn_tracker_new(void)
{
    NnTracker *tracker = g_new0(NnTracker, 1);
    tracker->tracks = g_array_new(FALSE, FALSE, sizeof(Track));
    nn_tracker_reset(tracker);
    return tracker;
}

void nn_tracker_free(NnTracker *tracker)
{
    nn_tracker_reset(tracker);
    g_array_unref(tracker->tracks);
    g_free(tracker);
}

void nn_tracker_reset(NnTracker *tracker)
{
    for (guint i = 0; i < tracker->tracks->len; i++)
        nn_identity_clear(&track_at(tracker, i)->identity);
    *tracker = (NnTracker){g_array_set_size(tracker->tracks, 0), tracker->last_id,
                           .scatter = nn_scatter_initial(), .likeness = nn_likeness_initial()};
}

static NnBoxTree *tree_new(const Update *update, int capacity)
{
    return nn_box_tree_init(g_malloc(nn_box_tree_size(capacity)), update->params->width,
                            update->params->height);
}

static void follow_size(NnTracker *tracker, const NnTrackerParams *params)
{
    const bool changed = tracker->width != params->width || tracker->height != params->height;
    for (guint i = 0; changed && i < tracker->tracks->len; i++) {
        const float x = params->width / tracker->width, y = params->height / tracker->height;
        Track *track = track_at(tracker, i);
        nn_motion_scale(&track->motion, x, y);
        track->box = nn_box_scale(track->box, x, y);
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
        Track track = *track_at(tracker, i);
        track.misses = track.taken ? 0 : MIN(track.misses, G_MAXINT - 2) + 1;
        track.taken = false;
        const bool awaited = fabs(now - track.motion.time) <= params->max_lost_time &&
                             (track.id || track.misses <= UNPROVEN_MISSES);
        if (!track.misses || (awaited && room-- > 0))
            *track_at(tracker, --first) = track;
        else
            nn_identity_clear(&track.identity);
    }
    if (first)
        g_array_remove_range(tracker->tracks, 0, first);
}

static int by_score(const void *left, const void *right)
{
    const NnSighting *a = *(NnSighting *const *) left, *b = *(NnSighting *const *) right;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score) : (a > b) - (a < b);
}

/* Marks the echoes, and gives a tree of the rest, in which inner objects are group 1. */
static NnBoxTree *find_echoes(const Update *update)
{
    g_autoptr(GPtrArray) order = g_ptr_array_sized_new(update->count);
    for (int i = 0; i < update->count; i++)
        g_ptr_array_add(order, &update->sightings[i]);
    g_ptr_array_sort(order, by_score);

    NnBoxTree *tree = tree_new(update, update->count);
    for (guint i = 0; i < order->len; i++) {
        NnSighting *sighting = order->pdata[i];
        int near[4];
        const int n_near = nn_box_tree_find(tree, sighting->box, sighting->inner, ECHO_OVERLAP,
                                            near, G_N_ELEMENTS(near));
        sighting->echo_of = -1;
        for (int k = 0; k < n_near; k++) {
            if (update->sightings[near[k]].class_id != sighting->class_id)
                sighting->echo_of = near[k];
        }
        if (sighting->echo_of < 0)
            nn_box_tree_add(tree, sighting->box, sighting->inner,
                            (int) (sighting - update->sightings));
    }
    return tree;
}

/* Lost tracks move with the picture too. */
static void follow_camera(const Update *update, const NnBoxTree *tree, double now)
{
    const NnTracker *tracker = update->tracker;
    NnMotion witnesses[NN_CAMERA_WITNESSES];
    int count = 0;
    for (guint i = 0; i < tracker->tracks->len && count < NN_CAMERA_WITNESSES; i++) {
        const Track *track = track_at(tracker, i);
        if (track->misses <= 1 && track->hits > 1 && !track->inner)
            witnesses[count++] = nn_motion_predict(&track->motion, now);
    }
    g_autofree NnBox *boxes = g_new(NnBox, update->count);
    for (int i = 0; i < update->count; i++)
        boxes[i] = update->sightings[i].box;
    double shift[2];
    nn_camera_shift(witnesses, count, tree, boxes, &tracker->scatter, shift);

    const double step = now - tracker->now;
    for (guint i = 0; i < tracker->tracks->len; i++) {
        NnMotion *motion = &track_at(tracker, i)->motion;
        for (int axis = 0; axis < 2; axis++) {
            const double pan = fabs(step) > 1e-3 ? PAN_RATE * shift[axis] / step : 0;
            motion->axes[axis].speed += pan;
            motion->axes[axis].place += shift[axis] - pan * (now - motion->time);
        }
    }
}

static NnBox doubled(NnBox box)
{
    return nn_box_grow(box, (box.x2 - box.x1) / 2, (box.y2 - box.y1) / 2);
}

static bool is_waiting(const Update *update, int index)
{
    return update->track_of[index] < 0 && update->sightings[index].echo_of < 0;
}

static double evidence_for(const NnTracker *tracker, const Track *track, const NnSighting *sighting)
{
    const NnMotion predicted = nn_motion_predict(&track->motion, sighting->time);
    const NnIdentity *identity = &track->identity;
    const bool same_class = nn_identity_has_class(identity, sighting->class_id, sighting->label);
    const double surprise = nn_motion_surprise(&predicted, sighting->box, &tracker->scatter);
    const double looks =
        nn_likeness_judge(&tracker->likeness, identity->looks, sighting->embedding);
    const double evidence = NEW_OBJECT - surprise + LOOKS * looks - (same_class ? 0 : OTHER_CLASS) -
                            (track->hits > 1 ? 0 : UNPROVEN) +
                            FAINTNESS * fmin(log(track->score / tracker->score), 0);

    /* However odd its move, an object has hardly vanished just as another appeared beside it. */
    const bool last_resort = !track->misses && same_class && looks > -RECOGNISED;
    return last_resort ? fmax(evidence, LAST_RESORT / (1 + exp(surprise / 8))) : evidence;
}

static void take_best(const Update *update, const GArray *pairings)
{
    g_autofree int *chosen = g_new(int, update->count);
    nn_assign((const NnPairing *) pairings->data, (int) pairings->len, update->count,
              (int) update->tracker->tracks->len, chosen);
    for (int i = 0; i < update->count; i++) {
        if (chosen[i] < 0)
            continue;
        update->track_of[i] = chosen[i];
        track_at(update->tracker, chosen[i])->taken = true;
    }
}

typedef enum Stage {
    STRONG,
    WEAK,
    HALTED, /* any object, where tracks just were: it may have stopped or turned */
    STAGES
} Stage;

static bool takes_part(const Update *update, int index, Stage stage)
{
    const bool strong = update->sightings[index].score >= update->params->strong_score;
    return is_waiting(update, index) && stage != (strong ? WEAK : STRONG);
}

static void pair_by_motion(const Update *update, double now, Stage stage)
{
    int first = 0;
    while (first < update->count && !takes_part(update, first, stage))
        first++;
    if (first == update->count)
        return;

    const NnTracker *tracker = update->tracker;
    const bool halted = stage == HALTED;
    g_autofree NnBoxTree *tree = tree_new(update, (int) tracker->tracks->len);
    for (guint i = 0; i < tracker->tracks->len; i++) {
        const Track *track = track_at(tracker, i);
        if (track->taken || (halted && track->misses))
            continue;
        const NnMotion predicted = nn_motion_predict(&track->motion, now);
        nn_box_tree_add(tree, doubled(halted ? track->box : nn_motion_box(&predicted)),
                        track->inner, (int) i);
    }

    g_autoptr(GArray) pairings = g_array_new(FALSE, FALSE, sizeof(NnPairing));
    for (int i = 0; i < update->count; i++) {
        const NnSighting *sighting = &update->sightings[i];
        if (!takes_part(update, i, stage))
            continue;
        int near[MOST_NEIGHBOURS];
        const int n_near = nn_box_tree_find(tree, doubled(sighting->box), sighting->inner,
                                            update->params->iou_threshold, near, MOST_NEIGHBOURS);
        for (int k = 0; k < n_near; k++) {
            const NnPairing pairing = {
                i, near[k], (float) evidence_for(tracker, track_at(tracker, near[k]), sighting)};
            if (pairing.gain > 0)
                g_array_append_val(pairings, pairing);
        }
    }
    take_best(update, pairings);
}

static void pair_by_looks(const Update *update)
{
    const NnTracker *tracker = update->tracker;
    int lost[MOST_NEIGHBOURS], n_lost = 0;
    for (guint i = tracker->tracks->len; i-- > 0 && n_lost < MOST_NEIGHBOURS;) {
        const Track *track = track_at(tracker, i);
        if (!track->taken && track->id && track->identity.looks)
            lost[n_lost++] = (int) i;
    }

    g_autoptr(GArray) pairings = g_array_new(FALSE, FALSE, sizeof(NnPairing));
    for (int i = 0; i < update->count; i++) {
        const NnSighting *sighting = &update->sightings[i];
        for (int k = 0; k < n_lost && is_waiting(update, i); k++) {
            const NnIdentity *identity = &track_at(tracker, lost[k])->identity;
            const NnPairing pairing = {i, lost[k],
                                       (float) nn_likeness_judge(&tracker->likeness,
                                                                 identity->looks,
                                                                 sighting->embedding)};
            if (pairing.gain > RECOGNISED &&
                nn_identity_has_class(identity, sighting->class_id, sighting->label))
                g_array_append_val(pairings, pairing);
        }
    }
    take_best(update, pairings);
}

/* Another element's regions may have no score. */
static void follow_score(double *mean, float score, double rate)
{
    *mean += (*mean > 0 ? rate : 1) * (fmax(score, 0.01) - *mean);
}

static void observe(const Update *update, int index)
{
    NnTracker *tracker = update->tracker;
    const NnSighting *sighting = &update->sightings[index];
    if (update->track_of[index] < 0) {
        const Track fresh = {.first_stamp = sighting->stamp,
                             .motion =
                                 nn_motion_start(sighting->box, sighting->time, &tracker->scatter),
                             .inner = sighting->inner,
                             .taken = true};
        update->track_of[index] = (int) tracker->tracks->len;
        g_array_append_val(tracker->tracks, fresh);
    }

    Track *track = track_at(tracker, update->track_of[index]);
    if (track->hits > 2 && !track->misses) {
        const NnMotion predicted = nn_motion_predict(&track->motion, sighting->time);
        nn_scatter_learn(&tracker->scatter, &predicted, sighting->box);
    }
    if (track->hits == 1 || (track->hits && !track->misses))
        nn_motion_loosen(&track->motion, sighting->box, sighting->time, track->hits == 1,
                         &tracker->scatter);
    if (track->hits++)
        nn_motion_bridge(&track->motion, sighting->box, sighting->time, track->misses,
                         &tracker->scatter);
    track->box = sighting->box;
    follow_score(&track->score, sighting->score, TRACK_SCORE_RATE);
    follow_score(&tracker->score, sighting->score, STREAM_SCORE_RATE);
    if (!track->id && (track->hits >= update->params->min_hits || !tracker->begun))
        track->id = ++tracker->last_id;
    nn_identity_see(&track->identity, sighting->embedding, &tracker->likeness);
    if (index > 0 && sighting[-1].echo_of < 0)
        nn_likeness_contrast(&tracker->likeness, sighting[-1].embedding, sighting->embedding);
}

/* An echo votes in the track of the sighting that it repeats. */
static Track *track_for(const Update *update, int index)
{
    const int echo_of = update->sightings[index].echo_of;
    return track_at(update->tracker, update->track_of[echo_of < 0 ? index : echo_of]);
}

static void report(const Track *track, NnSighting *sighting)
{
    sighting->track = sighting->echo_of < 0 ? track->id : 0;
    sighting->first_stamp = track->first_stamp;
    sighting->x_speed = (float) track->motion.axes[NN_MOTION_X].speed;
    sighting->y_speed = (float) track->motion.axes[NN_MOTION_Y].speed;
    sighting->voted_class = track->identity.votes[0].class_id;
    sighting->voted_label = track->identity.votes[0].label;
}

void nn_tracker_update(NnTracker *tracker, const NnTrackerParams *params, double now,
                       NnSighting *sightings, int count)
{
    g_autofree int *track_of = g_new(int, count);
    for (int i = 0; i < count; i++)
        track_of[i] = -1;
    const Update update = {tracker, params, sightings, count, track_of};

    follow_size(tracker, params);
    expire(tracker, params, now, count);
    g_autofree NnBoxTree *tree = find_echoes(&update);
    follow_camera(&update, tree, now);
    for (Stage stage = STRONG; stage < STAGES; stage++)
        pair_by_motion(&update, now, stage);
    pair_by_looks(&update);

    for (int i = 0; i < count; i++) {
        if (sightings[i].echo_of < 0)
            observe(&update, i);
    }
    for (int i = 0; i < count; i++)
        nn_identity_vote(&track_for(&update, i)->identity, sightings[i].class_id,
                         sightings[i].label, sightings[i].score);
    for (int i = 0; i < count; i++)
        report(track_for(&update, i), &sightings[i]);
    tracker->begun = true;
    tracker->now = now;
}

void nn_tracker_rest(NnTracker *tracker, double now)
{
    for (guint i = 0; now - tracker->now >= SHORTEST_HALT && i < tracker->tracks->len; i++) {
        Track *track = track_at(tracker, i);
        if (track->taken)
            track->motion = nn_motion_start(track->box, now, &tracker->scatter);
    }
}

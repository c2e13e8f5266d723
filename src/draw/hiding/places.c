/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/hiding/places.h"

#include <math.h>

#include "vision/tracking/tracker.h"

/* A box that does not overlap the expected one by this much may be of another object, or of a part,
 * so the old box stays hidden too. */
#define SAME_OBJECT 0.5f

/* A new box may be of a lost object if their sizes are within this factor. Where thousands were
 * lost, only the first are tried. */
#define LIKE_SIZE 1.6f
#define MOST_LOST 256

/* To show too little of a foreground spoils it, so a box shrinks by less surprise than it grows. */
#define SHRINKING (2.0f / 3)

typedef struct Place {
    uint64_t track; /* 0 once another place has gone on with it */
    NnBox box;
    double found_at, shown_at; /* when a model found it, and when a frame last had it */
    NnBox origin;              /* its box on the first frame after it was found */
    double delay;              /* of that frame */
    float velocity[2];         /* pixels a second */
    float speed[2];            /* the same without its sign; it dies down slowly */
    double calm;               /* for how long it has been slow */
    bool measured;
} Place;

struct NnPlaces {
    NnTracker *tracker; /* only says which box follows which */
    GArray *places;
};

NnPlaces *nn_places_new(void)
{
    NnPlaces *places = g_new(NnPlaces, 1);
    *places = (NnPlaces){nn_tracker_new(), g_array_new(FALSE, FALSE, sizeof(Place))};
    return places;
}

void nn_places_free(NnPlaces *places)
{
    nn_tracker_free(places->tracker);
    g_array_unref(places->places);
    g_free(places);
}

void nn_places_scale(NnPlaces *places, float x, float y)
{
    for (guint i = 0; i < places->places->len; i++) {
        Place *place = &g_array_index(places->places, Place, i);
        place->box = nn_box_scale(place->box, x, y);
        place->origin = nn_box_scale(place->origin, x, y);
        for (int axis = 0; axis < 2; axis++) {
            place->velocity[axis] *= axis ? y : x;
            place->speed[axis] *= axis ? y : x;
        }
    }
}

static float shorter_side(NnBox box)
{
    return MIN(box.x2 - box.x1, box.y2 - box.y1);
}

static float longer_side(NnBox box)
{
    return MAX(box.x2 - box.x1, box.y2 - box.y1);
}

/* From centre to centre. */
static float offset(NnBox from, NnBox to, int axis)
{
    return (axis ? to.y1 + to.y2 - from.y1 - from.y2 : to.x1 + to.x2 - from.x1 - from.x2) / 2;
}

static NnBox shift(const Place *place, NnBox box, double seconds)
{
    const float x = (float) (place->velocity[0] * seconds),
                y = (float) (place->velocity[1] * seconds);
    return (NnBox){box.x1 + x, box.y1 + y, box.x2 + x, box.y2 + y};
}

/* Times come by two ways, so those of one result may differ by a rounding. */
static bool is_later(double found_at, const Place *before)
{
    return found_at - before->found_at >= 1e-4;
}

static Place begin(const NnSighting *sighting, double age)
{
    return (Place){sighting->track, sighting->box, sighting->time - age,
                   sighting->time,  sighting->box, age};
}

/* Gives a place that has just begun its past. */
static void follow(Place *place, const Place *before, const NnMoment *moment)
{
    if (!is_later(place->found_at, before)) {
        const Place present = *place;
        *place = *before;
        place->box = present.box;
        place->shown_at = present.shown_at;
        return;
    }

    const double elapsed = place->found_at - before->found_at;
    for (int axis = 0; axis < 2; axis++) {
        place->velocity[axis] = (float) (offset(before->origin, place->box, axis) / elapsed);
        place->speed[axis] = MAX(fabsf(place->velocity[axis]), before->speed[axis] / 2);
    }
    const float slow = nn_slow_speed(moment, shorter_side(place->box));
    place->calm = MAX(place->speed[0], place->speed[1]) < slow ? before->calm + elapsed : 0;
    place->measured = true;
}

static NnBox expect(const Place *before, const Place *place)
{
    return shift(before, before->origin, place->found_at - before->found_at);
}

static void succeed(Place *before, const Place *place)
{
    before->track = 0;
    if (MAX(nn_box_iou(before->box, place->box), nn_box_iou(expect(before, place), place->box)) >=
        SAME_OBJECT)
        before->shown_at = -INFINITY;
}

/* The speed, beyond its own, that a lost object needed to come to a new place. */
static float jump(const Place *lost, const Place *place)
{
    const float ratio = longer_side(lost->box) / longer_side(place->box);
    if (!lost->track || !is_later(place->found_at, lost) || MAX(ratio, 1 / ratio) > LIKE_SIZE)
        return INFINITY;
    const NnBox expected = expect(lost, place);
    return hypotf(offset(expected, place->box, 0), offset(expected, place->box, 1)) /
           (float) (place->found_at - lost->found_at);
}

/* The tracker pairs only boxes that are near, so to it a fast object is new each time. A pairing by
 * distance is a guess. If it is much faster than was known, the speed counts as unknown still, and
 * an object that had a known speed may just have been missed. */
static void follow_jump(Place *place, const GPtrArray *lost, const NnMoment *moment)
{
    const float size = shorter_side(place->box);
    float least = 2 * nn_surprise_at_first(moment, size);
    Place *before = NULL;
    for (guint i = 0; i < lost->len; i++) {
        const float needed = jump(lost->pdata[i], place);
        if (needed < least) {
            least = needed;
            before = lost->pdata[i];
        }
    }
    if (!before)
        return;

    follow(place, before, moment);
    const float gain =
        hypotf(place->velocity[0], place->velocity[1]) - hypotf(before->speed[0], before->speed[1]);
    place->measured = gain < nn_surprise_later(moment, size, 0) / 2;
    if (place->measured || !before->measured)
        succeed(before, place);
}

/* It may have gone any way from where it was found. A tracker moves its box on, and may have done
 * so before the first frame that had it. */
static NnWhereabouts locate(const Place *place, const NnMoment *moment)
{
    const NnBox box = place->box;
    if (!place->track)
        return (NnWhereabouts){box, box};

    const double lost_for = moment->now - place->shown_at;
    const double age = place->shown_at - place->found_at + nn_search_time(moment, lost_for);
    const float size = shorter_side(box);
    const float unforeseen =
        (float) age * (place->measured ? nn_surprise_later(moment, size, place->calm)
                                       : nn_surprise_at_first(moment, size));
    const float x = place->speed[0] * (float) (age + place->delay);
    const float y = place->speed[1] * (float) (age + place->delay);

    const NnBox around = nn_box_grow(place->origin, unforeseen + x, unforeseen + y);
    const NnBox onward = nn_box_grow(shift(place, box, lost_for), unforeseen, unforeseen);
    const NnBox within =
        nn_box_grow(place->origin, -SHRINKING * unforeseen - x, -SHRINKING * unforeseen - y);
    return (NnWhereabouts){box, nn_box_hull(around, onward),
                           lost_for > 0 ? (NnBox){0} : nn_box_intersect(within, box)};
}

static NnSighting *track(NnPlaces *places, const NnMoment *moment, const NnSeen *seen, int count)
{
    const NnTrackerParams params = {moment->width, moment->height, .iou_threshold = 0.1f,
                                    .max_lost_time = moment->hold_time};
    NnSighting *sightings = g_new(NnSighting, count);
    for (int i = 0; i < count; i++)
        sightings[i] = (NnSighting){seen[i].box, .time = moment->now};
    nn_tracker_update(places->tracker, &params, moment->now, sightings, count);
    return sightings;
}

static void follow_tracks(GArray *present, GArray *earlier, const NnMoment *moment)
{
    g_autoptr(GHashTable) by_track = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < earlier->len; i++) {
        Place *place = &g_array_index(earlier, Place, i);
        if (place->track)
            g_hash_table_insert(by_track, &place->track, place);
    }

    g_autoptr(GPtrArray) newcomers = g_ptr_array_new();
    for (guint i = 0; i < present->len; i++) {
        Place *place = &g_array_index(present, Place, i), *before;
        if (g_hash_table_steal_extended(by_track, &place->track, NULL, (gpointer *) &before)) {
            follow(place, before, moment);
            succeed(before, place);
        } else {
            g_ptr_array_add(newcomers, place);
        }
    }

    g_autoptr(GPtrArray) lost = g_ptr_array_new();
    for (guint i = 0; i < earlier->len && lost->len < MOST_LOST; i++) {
        if (g_array_index(earlier, Place, i).track)
            g_ptr_array_add(lost, &g_array_index(earlier, Place, i));
    }
    for (guint i = 0; i < newcomers->len; i++)
        follow_jump(newcomers->pdata[i], lost, moment);
}

GArray *nn_places_update(NnPlaces *places, const NnMoment *moment, const NnSeen *seen, int count)
{
    g_autoptr(GArray) earlier = places->places;
    g_autofree NnSighting *sightings = track(places, moment, seen, count);
    places->places = g_array_sized_new(FALSE, FALSE, sizeof(Place), count);
    for (int i = 0; i < count; i++) {
        const Place place = begin(&sightings[i], seen[i].age);
        g_array_append_val(places->places, place);
    }
    follow_tracks(places->places, earlier, moment);
    for (guint i = 0; i < earlier->len; i++) {
        const Place *place = &g_array_index(earlier, Place, i);
        if (moment->now - place->shown_at <= moment->hold_time + 1e-6)
            g_array_append_vals(places->places, place, 1);
    }

    GArray *all = g_array_sized_new(FALSE, FALSE, sizeof(NnWhereabouts), places->places->len);
    for (guint i = 0; i < places->places->len; i++) {
        const NnWhereabouts whereabouts = locate(&g_array_index(places->places, Place, i), moment);
        g_array_append_val(all, whereabouts);
    }
    return all;
}

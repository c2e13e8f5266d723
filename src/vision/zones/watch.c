/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/zones/watch.h"

#include <math.h>

#include "engine/mapping.h"
#include "vision/zones/passage.h"

#define REMEMBERED_ORIGINS 128

/* A visitor and one zone. */
typedef struct Stay {
    NnPassage passage;
    int64_t since;
    bool dwelt;
} Stay;

typedef struct Visitor {
    NnPasser passer; /* it owns the label */
    NnSpot spot;
    int64_t since, seen_at;
    int64_t until;   /* the latest time of which an event may have said that it was there */
    uint64_t result; /* the last that had it */
    Stay *stays;
} Visitor;

/* Where a track began before it had an id. A fast object may be over a line by then. */
typedef struct Origin {
    uint64_t stamp;
    NnSpot spot;
} Origin;

struct NnWatch {
    NnEventFunc report;
    void *data;
    GPtrArray *zones;
    NnSpot frame;
    GTree *visitors; /* by track */
    uint64_t results;
    Origin origins[REMEMBERED_ORIGINS];
    size_t n_origins;
};

static int by_track(const void *left, const void *right, void *unused)
{
    const uint64_t a = *(const uint64_t *) left, b = *(const uint64_t *) right;
    return (a > b) - (a < b);
}

static void visitor_free(Visitor *visitor)
{
    g_free((char *) visitor->passer.label);
    g_free(visitor->stays);
    g_free(visitor);
}

NnWatch *nn_watch_new(NnEventFunc report, void *data)
{
    NnWatch *watch = g_new(NnWatch, 1);
    *watch =
        (NnWatch){report, data, g_ptr_array_new(),
                  .visitors = g_tree_new_full(by_track, NULL, NULL, (GDestroyNotify) visitor_free)};
    return watch;
}

void nn_watch_free(NnWatch *watch)
{
    g_ptr_array_unref(watch->zones);
    g_tree_unref(watch->visitors);
    g_free(watch);
}

static void report(const NnWatch *watch, const Visitor *visitor, NnEventType type,
                   const NnZone *zone, int64_t duration)
{
    watch->report(&(NnEvent){type, &visitor->passer, zone, .duration = duration}, watch->data);
}

/* `direction` is a passage's answer. */
static void pass(const NnWatch *watch, Visitor *visitor, guint index, int direction)
{
    NnZone *zone = watch->zones->pdata[index];
    Stay *stay = &visitor->stays[index];
    if (!direction)
        return;
    *(direction > 0 ? &zone->entries : &zone->exits) += 1;
    if (zone->is_line) {
        watch->report(&(NnEvent){NN_EVENT_CROSS, &visitor->passer, zone, direction > 0, -1},
                      watch->data);
    } else if (direction > 0) {
        *stay = (Stay){stay->passage, visitor->until};
        report(watch, visitor, NN_EVENT_ENTER, zone, -1);
    } else {
        report(watch, visitor, NN_EVENT_LEAVE, zone, visitor->until - stay->since);
    }
}

static void end_stay(const NnWatch *watch, Visitor *visitor, guint index)
{
    pass(watch, visitor, index,
         nn_passage_end(&visitor->stays[index].passage, watch->zones->pdata[index]));
}

static void disappear(const NnWatch *watch, Visitor *visitor)
{
    for (guint i = 0; i < watch->zones->len; i++)
        end_stay(watch, visitor, i);
    report(watch, visitor, NN_EVENT_DISAPPEAR, NULL, visitor->until - visitor->since);
}

static gboolean is_same_zone(const void *left, const void *right)
{
    const NnZone *a = left, *b = right;
    return a->is_line == b->is_line && g_str_equal(a->name, b->name);
}

void nn_watch_set_zones(NnWatch *watch, GPtrArray *zones, NnSpot frame)
{
    g_autofree int *heirs = g_new(int, watch->zones->len);
    for (guint i = 0, heir; i < watch->zones->len; i++) {
        const NnZone *old = watch->zones->pdata[i];
        heirs[i] =
            g_ptr_array_find_with_equal_func(zones, old, is_same_zone, &heir) ? (int) heir : -1;
        if (heirs[i] >= 0) {
            ((NnZone *) zones->pdata[heir])->entries = old->entries;
            ((NnZone *) zones->pdata[heir])->exits = old->exits;
        }
    }

    const NnSpot scale = {frame.x / watch->frame.x, frame.y / watch->frame.y};
    for (GTreeNode *node = g_tree_node_first(watch->visitors); node;
         node = g_tree_node_next(node)) {
        Visitor *visitor = g_tree_node_value(node);
        Stay *stays = g_new0(Stay, zones->len);
        for (guint i = 0; i < watch->zones->len; i++) {
            if (heirs[i] < 0)
                end_stay(watch, visitor, i);
            else
                stays[heirs[i]] = visitor->stays[i];
        }
        g_free(visitor->stays);
        visitor->stays = stays;
        visitor->spot = (NnSpot){visitor->spot.x * scale.x, visitor->spot.y * scale.y};
        visitor->passer.box = nn_box_scale(visitor->passer.box, scale.x, scale.y);
    }
    g_ptr_array_unref(watch->zones);
    watch->zones = zones;
    watch->frame = frame;
    watch->n_origins = 0;
}

const GPtrArray *nn_watch_zones(const NnWatch *watch)
{
    return watch->zones;
}

static NnSpot anchor_of(const NnWatch *watch, const NnWatchParams *params, NnBox box)
{
    const NnMapping mapping = nn_mapping_between((NnBox){0, 0, 1, 1}, box, params->turn);
    float x = 0.5f, y = params->centred ? 0.5f : 1;
    nn_mapping_apply(&mapping, &x, &y);
    return (NnSpot){fmax(fmin(x, watch->frame.x - NN_ZONE_RIM), NN_ZONE_RIM),
                    fmax(fmin(y, watch->frame.y - NN_ZONE_RIM), NN_ZONE_RIM)};
}

/* Of those that began in the same result, the nearest. */
static NnSpot origin_of(const NnWatch *watch, const NnPasser *passer, NnSpot spot)
{
    NnSpot nearest = spot;
    double least = passer->stamp == passer->first_stamp ? 0 : INFINITY;
    for (size_t i = 0; i < MIN(watch->n_origins, REMEMBERED_ORIGINS); i++) {
        const Origin *origin = &watch->origins[i];
        const double distance = hypot(origin->spot.x - spot.x, origin->spot.y - spot.y);
        if (origin->stamp == passer->first_stamp && distance < least) {
            least = distance;
            nearest = origin->spot;
        }
    }
    return nearest;
}

static void follow(NnWatch *watch, const NnPasser *passer, NnSpot spot, int64_t now)
{
    Visitor *visitor = g_tree_lookup(watch->visitors, &passer->track);
    const bool appears = !visitor;
    if (appears && !passer->wanted)
        return;
    if (appears) {
        visitor = g_new(Visitor, 1);
        *visitor = (Visitor){.passer.track = passer->track,
                             .spot = origin_of(watch, passer, spot),
                             .since = now,
                             .stays = g_new0(Stay, watch->zones->len)};
        g_tree_insert(watch->visitors, &visitor->passer.track, visitor);
    }

    const NnMove move = {visitor->spot, spot, watch->frame, sqrtf(nn_box_area(passer->box)), now};
    g_free((char *) visitor->passer.label);
    visitor->passer = *passer;
    visitor->passer.label = g_strdup(passer->label);
    visitor->spot = spot;
    visitor->seen_at = visitor->until = now;
    visitor->result = watch->results;
    if (appears)
        report(watch, visitor, NN_EVENT_APPEAR, NULL, -1);
    for (guint i = 0; i < watch->zones->len; i++) {
        const NnZone *zone = watch->zones->pdata[i];
        NnPassage *passage = &visitor->stays[i].passage;
        pass(watch, visitor, i,
             appears && !zone->is_line ? nn_passage_begin(passage, zone, &move)
                                       : nn_passage_follow(passage, zone, &move));
    }
}

void nn_watch_see(NnWatch *watch, const NnWatchParams *params, int64_t now, const NnPasser *passers,
                  int count)
{
    watch->results++;
    for (int i = 0; i < count; i++) {
        const NnSpot spot = anchor_of(watch, params, passers[i].box);
        if (passers[i].track)
            follow(watch, &passers[i], spot, now);
        else if (passers[i].stamp == passers[i].first_stamp)
            watch->origins[watch->n_origins++ % REMEMBERED_ORIGINS] =
                (Origin){passers[i].stamp, spot};
    }

    /* By the tracker's rule, these will not get their ids back. */
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(watch->visitors); node;
         node = g_tree_node_next(node)) {
        Visitor *visitor = g_tree_node_value(node);
        if (now - visitor->seen_at > params->max_lost_time) {
            disappear(watch, visitor);
            g_ptr_array_add(gone, &visitor->passer.track);
        }
    }
    for (guint i = 0; i < gone->len; i++)
        g_tree_remove(watch->visitors, gone->pdata[i]);
}

void nn_watch_tick(NnWatch *watch, const NnWatchParams *params, int64_t now)
{
    for (GTreeNode *node = g_tree_node_first(watch->visitors); node;
         node = g_tree_node_next(node)) {
        Visitor *visitor = g_tree_node_value(node);
        for (guint i = 0;
             params->dwell_time && visitor->result == watch->results && i < watch->zones->len;
             i++) {
            Stay *stay = &visitor->stays[i];
            if (!stay->passage.inside || stay->dwelt || now - stay->since < params->dwell_time)
                continue;
            stay->dwelt = true;
            visitor->until = now;
            report(watch, visitor, NN_EVENT_DWELL, watch->zones->pdata[i], now - stay->since);
        }
    }
}

void nn_watch_end(NnWatch *watch)
{
    for (GTreeNode *node = g_tree_node_first(watch->visitors); node; node = g_tree_node_next(node))
        disappear(watch, g_tree_node_value(node));
    g_tree_remove_all(watch->visitors);
    watch->n_origins = 0;
}

void nn_watch_list_inside(const NnWatch *watch, guint zone, GArray *tracks)
{
    for (GTreeNode *node = g_tree_node_first(watch->visitors); node;
         node = g_tree_node_next(node)) {
        const Visitor *visitor = g_tree_node_value(node);
        if (visitor->stays[zone].passage.inside)
            g_array_append_val(tracks, visitor->passer.track);
    }
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Two views can only agree about the part of the frame that both show, so boxes are compared there.
 * Pairs are joined best first, and never so that a view would have seen one object twice. */
#include "vision/views/seams.h"

#include <math.h>

#include "vision/box_tree.h"
#include "vision/views/views.h"

#define EDGE 0.03f      /* of a view's size: a box that ends this near its edge may go on */
#define SAME 0.3f       /* the least overlap of one object's boxes; coarse views are inexact */
#define SAME_THING 0.6f /* the same, for a piece that was taken for another class */
#define INSIDE 0.7f     /* the share of a box that lies in another, of which it is a part */

/* Of a large object's size: what is smaller, and about as sure, is something else. */
#define LEAST_PART 0.1f

#define LEAST_REDUCED (NN_REACH / 3.f) /* a reduced view is not asked about what is smaller */
#define COARSE 0.1f                    /* what a coarser view's score must be better by */

#define STRIPED 0.4f    /* the share of a lump that its stripes take up at least */
#define ONE_STRIPE 0.6f /* of all stripes: one that has this much is the object itself */

/* These bound the work on a heap of boxes. */
#define NEIGHBOURS_IN_A_VIEW 32
#define MOST_PARTS 256 /* of an object, beyond a glimpse from each view */

typedef struct Item {
    NnBox open; /* its box, drawn out over each edge that may cut it */
    bool is_cut, counts;
    int group, next; /* the group's first item, and the one after this or -1 */
    int size;        /* of the group, in its first item */
} Item;

typedef struct Pair {
    float likeness;
    int a, b;
    bool absorbs; /* `b` is a part of `a`, which may have other parts in that view */
} Pair;

typedef struct Seams {
    const NnFrameView *views;
    NnGlimpse *glimpses;
    Item *items;
    int n_views, count;
    NnBox frame;

    NnBoxTree *tree; /* of the open boxes */
    int *near, most_near;
} Seams;

static float longer_side(NnBox box)
{
    return MAX(box.x2 - box.x1, box.y2 - box.y1);
}

static NnBox region_of(const Seams *s, int i, float margin)
{
    const NnBox region = s->views[s->glimpses[i].view].region;
    return nn_box_grow(region, margin * (region.x2 - region.x1), margin * (region.y2 - region.y1));
}

static Item new_item(const Seams *s, int i)
{
    const NnBox box = s->glimpses[i].box, region = region_of(s, i, 0);
    const NnBox inner = region_of(s, i, -EDGE), outer = region_of(s, i, EDGE);
    const float slack = s->views[s->glimpses[i].view].scale;
    const bool left = box.x1 < inner.x1 && region.x1 > s->frame.x1 + slack;
    const bool top = box.y1 < inner.y1 && region.y1 > s->frame.y1 + slack;
    const bool right = box.x2 > inner.x2 && region.x2 < s->frame.x2 - slack;
    const bool bottom = box.y2 > inner.y2 && region.y2 < s->frame.y2 - slack;
    return (Item){{left ? outer.x1 : box.x1, top ? outer.y1 : box.y1, right ? outer.x2 : box.x2,
                   bottom ? outer.y2 : box.y2},
                  left || top || right || bottom,
                  slack <= 1.01f * s->views->scale ||
                      sqrtf(nn_box_area(box)) >= LEAST_REDUCED * s->views->scale,
                  i,
                  -1,
                  1};
}

static float share_inside(NnBox part, NnBox whole)
{
    const NnBox both = nn_box_intersect(part, whole);
    return nn_box_has_area(both) ? nn_box_area(both) / nn_box_area(part) : 0;
}

/* A view that cannot take in a large object mistakes its parts for smaller ones. */
static bool is_mistaken_part(const Seams *s, int whole, int part)
{
    const NnGlimpse *w = &s->glimpses[whole], *p = &s->glimpses[part];
    const float scale = s->views[p->view].scale;
    return s->views[w->view].scale > scale && longer_side(w->box) > NN_REACH * scale &&
           p->score < w->score &&
           (longer_side(p->box) > LEAST_PART * longer_side(w->box) || p->score < 0.8f * w->score);
}

static float overlap_where_both_see(const Seams *s, int a, int b)
{
    return nn_box_iou(nn_box_intersect(s->glimpses[a].box, region_of(s, b, 0)),
                      nn_box_intersect(s->glimpses[b].box, region_of(s, a, 0)));
}

/* Cut boxes meet like this even where their views hardly overlap. */
static float overlap_drawn_out(const Seams *s, int a, int b)
{
    const NnBox common = nn_box_intersect(region_of(s, a, EDGE), region_of(s, b, EDGE));
    return nn_box_iou(nn_box_intersect(s->items[a].open, common),
                      nn_box_intersect(s->items[b].open, common));
}

/* Its likeness is 0 if they are not one object. `a` is not cut, unless both are. */
static Pair compare(const Seams *s, int a, int b)
{
    const NnGlimpse *x = &s->glimpses[a], *y = &s->glimpses[b];
    const Item *first = &s->items[a], *second = &s->items[b];
    const bool same_class = x->class_id == y->class_id,
               inside = share_inside(y->box, x->box) > INSIDE;
    const float seen =
        second->is_cut ? overlap_where_both_see(s, a, b) : nn_box_iou(x->box, y->box);
    const float overlap = first->is_cut ? overlap_drawn_out(s, a, b) : seen;

    const bool is_part = !first->is_cut && inside && (second->is_cut || is_mistaken_part(s, a, b));
    if (!same_class)
        return (Pair){is_part && overlap > SAME_THING ? overlap / 4 : 0, a, b, true};
    /* Neighbours in a crowd look alike when they are drawn out, so what is seen counts as much. */
    return (Pair){overlap > SAME || is_part ? 1 + (overlap + seen) / 2 : 0, a, b, is_part};
}

static int best_first(const void *first, const void *second)
{
    const Pair *a = first, *b = second;
    if (a->likeness != b->likeness)
        return a->likeness < b->likeness ? 1 : -1;
    return a->a != b->a ? a->a - b->a : a->b - b->b;
}

/* How many views show a place in the middle of the frame, at a generous guess. */
static int depth_of(const Seams *s)
{
    float depth = 0;
    for (int v = 0; v < s->n_views; v++)
        depth += share_inside(s->frame, s->views[v].region);
    return (int) fminf(2 * depth, (float) s->n_views);
}

/* Fills `s->near`, and gives how many. */
static int find_near(const Seams *s, int i)
{
    return nn_box_tree_find(s->tree, s->items[i].open, 0, 0, s->near, s->most_near);
}

/* The area of a glimpse that a surer one of its class takes up, if that reaches half across it. */
static float stripe_area(const Seams *s, int i, int stripe)
{
    const NnGlimpse *x = &s->glimpses[i], *y = &s->glimpses[stripe];
    const NnBox seen = nn_box_intersect(x->box, region_of(s, stripe, 0));
    const NnBox both = nn_box_intersect(seen, y->box);
    const bool reaches =
        2 * (both.x2 - both.x1) > seen.x2 - seen.x1 || 2 * (both.y2 - both.y1) > seen.y2 - seen.y1;
    return y->class_id == x->class_id && y->score > x->score && nn_box_has_area(both) && reaches
               ? nn_box_area(both)
               : 0;
}

/* A coarse view runs lines of text together. Finer ones show that most of its box is in stripes. */
static bool is_lump(const Seams *s, int i)
{
    const NnGlimpse *x = &s->glimpses[i];
    g_autofree float *covered = g_new0(float, s->n_views), *largest = g_new0(float, s->n_views);
    for (int k = find_near(s, i) - 1; k >= 0; k--) {
        const int view = s->glimpses[s->near[k]].view;
        const float area = stripe_area(s, i, s->near[k]);
        covered[view] += area;
        largest[view] = MAX(largest[view], area);
    }

    float seen = 0, striped = 0;
    for (int v = 0; v < s->n_views; v++) {
        if (1.01f * s->views[v].scale >= s->views[x->view].scale)
            continue;
        seen += share_inside(x->box, s->views[v].region) * nn_box_area(x->box);
        striped += largest[v] < ONE_STRIPE * covered[v] ? covered[v] : 0;
    }
    return striped > STRIPED * seen;
}

static GArray *find_pairs(const Seams *s)
{
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(Pair));
    for (int i = 0; i < s->count; i++) {
        const int found = s->items[i].counts ? find_near(s, i) : 0;
        for (int k = 0; k < found; k++) {
            const int j = s->near[k];
            if (j > i || !s->items[j].counts || s->glimpses[i].view == s->glimpses[j].view)
                continue;
            const bool leads =
                s->items[i].is_cut != s->items[j].is_cut
                    ? s->items[j].is_cut
                    : nn_box_area(s->glimpses[i].box) > nn_box_area(s->glimpses[j].box);
            const Pair pair = leads ? compare(s, i, j) : compare(s, j, i);
            if (pair.likeness > 0)
                g_array_append_val(pairs, pair);
        }
    }
    g_array_sort(pairs, best_first);
    return pairs;
}

static bool may_join(const Seams *s, const Pair *pair, int first, int second)
{
    const Item *items = s->items;
    if (first == second || items[first].size + items[second].size > s->n_views + MOST_PARTS)
        return false;
    bool all_inside = pair->absorbs, conflicts = false;
    for (int j = second; j >= 0 && (all_inside || !conflicts); j = items[j].next) {
        const NnGlimpse *y = &s->glimpses[j];
        all_inside &= j == pair->b ||
                      (items[j].is_cut && share_inside(y->box, s->glimpses[pair->a].box) > INSIDE);
        for (int i = first; i >= 0; i = items[i].next)
            conflicts |= s->glimpses[i].view == y->view ||
                         (!items[i].is_cut && !items[j].is_cut &&
                          nn_box_iou(s->glimpses[i].box, y->box) < SAME / 2);
    }
    return all_inside || !conflicts;
}

static void join(Seams *s, const Pair *pair)
{
    Item *items = s->items;
    const int first = items[pair->a].group, second = items[pair->b].group;
    if (!may_join(s, pair, first, second))
        return;
    items[pair->b].is_cut |= pair->absorbs;
    int last = second;
    for (int j = second; j >= 0; last = j, j = items[j].next)
        items[j].group = first;
    items[last].next = items[first].next;
    items[first].next = second;
    items[first].size += items[second].size;
}

static bool is_better(const Seams *s, int a, int b)
{
    if (s->items[a].is_cut != s->items[b].is_cut)
        return s->items[b].is_cut;
    const NnGlimpse *x = &s->glimpses[a], *y = &s->glimpses[b];
    const float ratio = s->views[x->view].scale / s->views[y->view].scale;
    return x->score - y->score > COARSE * (float) ((ratio > 1.01f) - (ratio < 0.99f));
}

static void choose_keeper(Seams *s, int group)
{
    const Item *items = s->items;
    int best = group;
    for (int i = group; i >= 0; i = items[i].next)
        best = is_better(s, i, best) ? i : best;
    for (int i = group; i >= 0; i = items[i].next) {
        s->glimpses[i].keeper = items[i].counts ? best : -1;
        s->glimpses[i].is_piece = items[best].is_cut && i != best;
    }
}

void nn_seams_join(const NnFrameView *views, int n_views, NnGlimpse *glimpses, int count)
{
    if (count < 1)
        return;
    g_autofree Item *items = g_new0(Item, count);
    Seams s = {views, glimpses, items, n_views, count, views[0].region};
    for (int v = 1; v < n_views; v++)
        s.frame = nn_box_hull(s.frame, views[v].region);
    g_autofree void *memory = g_malloc(nn_box_tree_size(count));
    s.tree = nn_box_tree_init(memory, s.frame.x2, s.frame.y2);
    s.most_near = NEIGHBOURS_IN_A_VIEW * MAX(depth_of(&s), 2);
    g_autofree int *near = s.near = g_new(int, s.most_near);
    for (int i = 0; i < count; i++) {
        items[i] = new_item(&s, i);
        nn_box_tree_add(s.tree, items[i].open, 0, i);
    }
    for (int i = 0; i < count; i++) {
        const bool is_tile = views[glimpses[i].view].scale < 0.99f * views->scale;
        items[i].counts = items[i].counts && (is_tile || !is_lump(&s, i));
    }

    g_autoptr(GArray) pairs = find_pairs(&s);
    for (guint i = 0; i < pairs->len; i++)
        join(&s, &g_array_index(pairs, Pair, i));
    for (int i = 0; i < count; i++) {
        if (items[i].group == i)
            choose_keeper(&s, i);
    }
}

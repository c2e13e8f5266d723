/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From all that a model proposes to what is kept. */
#include <stdlib.h>
#include <string.h>

#include "vision/box_tree.h"
#include "vision/families/decoder.h"

/* Keeps areas finite. */
#define FURTHEST 1e7f

/* Quantised scores are off by a little, and a box that the model does not believe in may be
 * anything. */
#define SCORE_SLACK 0.1f
#define CONFIDENT 0.5f

#define SAME_BOX 0.95f
#define ANY_CLASS (-1)

/* A shorter list is of a model that is meant to find only so many. */
#define SHORTEST_TOP_LIST 10

/* Other layouts have the same shapes, and give themselves away only by their values. */
static const char *find_contradiction(const NnDecoder *decoder, const NnCandidate *candidate)
{
    const NnBox box = candidate->box;
    if (candidate->score > 1 + SCORE_SLACK)
        return "its scores go past 1";
    if (candidate->score < CONFIDENT || candidate->class_id < 0)
        return NULL;
    if (box.x2 < box.x1 || box.y2 < box.y1)
        return "its boxes' corners are out of order";
    if (nn_box_has_area(box) && box.x1 > -1 && box.y1 > -1 && box.x2 < 2 && box.y2 < 2 &&
        MIN(decoder->width, decoder->height) >= 32)
        return "its boxes are in fractions of the input, not in pixels";
    return NULL;
}

static void add_candidate(NnDecoder *decoder, NnCandidate candidate)
{
    if (decoder->n_candidates == decoder->candidate_room) {
        const int room = (int) MIN(2 * (int64_t) decoder->candidate_room + 64, G_MAXINT);
        NnCandidate *larger = nn_decoder_alloc_raw(decoder, room, sizeof *larger);
        if (!larger)
            return;
        if (decoder->candidates)
            memcpy(larger, decoder->candidates, decoder->n_candidates * sizeof *larger);
        g_free(decoder->candidates);
        decoder->candidates = larger;
        decoder->candidate_room = room;
    }
    candidate.order = decoder->n_candidates++;
    decoder->candidates[candidate.order] = candidate;
}

void nn_check_room(NnDecoder *decoder, int rows)
{
    decoder->results->cut |= rows >= SHORTEST_TOP_LIST && decoder->n_sound == rows;
}

void nn_contradict(NnDecoder *decoder, const char *reason)
{
    if (!decoder->n_contradictions++)
        decoder->contradiction = reason;
}

float nn_threshold_of(NnDecoder *decoder, int class_id)
{
    const NnSieve *sieve = &decoder->params->sieve;
    const float own = sieve->threshold_of
                          ? sieve->threshold_of(sieve->data, nn_label(decoder, class_id), class_id)
                          : -1;
    return own < 0 ? decoder->settings->threshold : own;
}

NnBox nn_candidate_hull(const NnDecoder *decoder, const NnCandidate *candidate)
{
    if (!decoder->oriented)
        return candidate->box;
    const NnQuad quad = nn_quad_of_box(candidate->box, candidate->angle);
    return nn_quad_hull(&quad);
}

static bool has_wanted_size(const NnSieve *sieve, NnBox box)
{
    const NnSize least = sieve->min_size, most = sieve->max_size;
    if (!least.width && !most.width)
        return true;
    const NnQuad quad = nn_quad_map(nn_quad_of_box(box, 0), &sieve->mapping);
    const NnBox placed = nn_quad_hull(&quad);
    const float width = placed.x2 - placed.x1, height = placed.y2 - placed.y1, rounding = 0.01f;
    return width > least.width - rounding && height > least.height - rounding &&
           (!most.width || (width < most.width + rounding && height < most.height + rounding));
}

void nn_consider(NnDecoder *decoder, NnCandidate candidate)
{
    const NnBox box = candidate.box;
    if (candidate.class_id < 0 || !nn_box_has_area(box) ||
        !(box.x1 > -FURTHEST && box.y1 > -FURTHEST && box.x2 < FURTHEST && box.y2 < FURTHEST))
        return;
    const NnBox seen =
        nn_box_intersect(nn_candidate_hull(decoder, &candidate), decoder->params->picture);
    if (!nn_box_has_area(seen))
        return;
    decoder->n_sound++;
    if (candidate.score > nn_threshold_of(decoder, candidate.class_id) &&
        has_wanted_size(&decoder->params->sieve, seen))
        add_candidate(decoder, candidate);
}

void nn_propose(NnDecoder *decoder, NnCandidate candidate)
{
    const NnBox box = candidate.box;
    if (!nn_may_pass(decoder, candidate.score))
        return;
    const char *contradiction = find_contradiction(decoder, &candidate);
    if (!isfinite(candidate.score + box.x1 + box.y1 + box.x2 + box.y2 + candidate.angle))
        nn_doubt_number(decoder);
    else if (contradiction)
        nn_contradict(decoder, contradiction);
    else
        nn_consider(decoder, candidate);
}

static int by_score(const void *left, const void *right)
{
    const NnCandidate *a = left, *b = right;
    return a->score == b->score ? a->order - b->order : a->score < b->score ? 1 : -1;
}

/* Adds the covariance of a box's area: xx, yy and xy. Gives its determinant. */
static double add_spread(const NnCandidate *candidate, double sum[3])
{
    const double width = candidate->box.x2 - candidate->box.x1,
                 height = candidate->box.y2 - candidate->box.y1;
    const double along = width * width / 12, across = height * height / 12;
    const double c = cos((double) candidate->angle), s = sin((double) candidate->angle);
    sum[0] += along * c * c + across * s * s;
    sum[1] += along * s * s + across * c * c;
    sum[2] += (along - across) * c * s;
    return along * across;
}

/* What oriented detectors are trained and tuned with: 1 less the Hellinger distance between two
 * Gaussians that have the boxes' spreads. */
static double oriented_overlap(const NnCandidate *a, const NnCandidate *b)
{
    double sum[3] = {0};
    const double each = add_spread(a, sum) * add_spread(b, sum),
                 both = sum[0] * sum[1] - sum[2] * sum[2];
    const double x = (a->box.x1 + a->box.x2 - b->box.x1 - b->box.x2) / 2;
    const double y = (a->box.y1 + a->box.y2 - b->box.y1 - b->box.y2) / 2;
    const double distance = (sum[1] * x * x + sum[0] * y * y - 2 * sum[2] * x * y) / (4 * both) +
                            log(both / (4 * sqrt(each))) / 2;
    return 1 - sqrt(MAX(1 - exp(-distance), 0));
}

/* The place of a kept candidate that overlaps this one, or -1. `found` has room for all of them. */
static int find_better(const NnDecoder *decoder, const NnBoxTree *tree,
                       const NnCandidate *candidate, int group, int *found, int kept)
{
    /* Boxes that overlap when turned have hulls that overlap too, though perhaps by less. */
    const float allowed = decoder->settings->iou_threshold;
    const int count = nn_box_tree_find(tree, nn_candidate_hull(decoder, candidate), group,
                                       decoder->oriented ? allowed / 8 : allowed, found,
                                       decoder->oriented || decoder->blends ? MAX(kept, 1) : 1);
    int best = -1;
    for (int i = 0; i < count; i++) {
        if ((best < 0 || found[i] < best) &&
            (!decoder->oriented ||
             oriented_overlap(&decoder->candidates[found[i]], candidate) > allowed))
            best = found[i];
    }
    return best;
}

void nn_suppress_overlaps(NnDecoder *decoder)
{
    const int count = decoder->n_candidates, most = decoder->params->max_detections;
    if (!count)
        return;
    NnCandidate *candidates = decoder->candidates;
    qsort(candidates, count, sizeof *candidates, by_score);

    const int room = MIN(count, most + 1);
    g_autofree void *memory = nn_decoder_alloc_raw(decoder, 1, nn_box_tree_size(2 * room));
    g_autofree int *found = nn_decoder_alloc_raw(decoder, room, sizeof *found);
    decoder->beaten = decoder->blends ? nn_decoder_alloc(decoder, count, sizeof *candidates) : NULL;
    if (decoder->error) {
        decoder->n_candidates = 0;
        return;
    }
    NnBoxTree *tree = nn_box_tree_init(memory, decoder->width, decoder->height);
    const bool suppresses = decoder->settings->iou_threshold < 1;
    int kept = 0;
    for (int i = 0; i < count && kept <= most; i++) {
        const NnCandidate candidate = candidates[i];
        if (decoder->repeats_boxes &&
            nn_box_tree_find(tree, candidate.box, ANY_CLASS, SAME_BOX, found, 1))
            continue;
        const int group = decoder->params->sieve.class_agnostic ? 0 : candidate.class_id;
        const int better =
            suppresses ? find_better(decoder, tree, &candidate, group, found, kept) : -1;
        if (better < 0) {
            if (suppresses)
                nn_box_tree_add(tree, nn_candidate_hull(decoder, &candidate), group, kept);
            if (decoder->repeats_boxes)
                nn_box_tree_add(tree, candidate.box, ANY_CLASS, kept);
            candidates[kept++] = candidate;
        } else if (decoder->beaten) {
            decoder->beaten[i] = candidate;
            decoder->beaten[i].next = candidates[better].next;
            candidates[better].next = i;
        }
    }
    decoder->results->cut |= kept > most;
    decoder->n_candidates = MIN(kept, most);
}

static int by_class_score(const void *left, const void *right)
{
    const NnClass *a = left, *b = right;
    return a->score == b->score ? a->id - b->id : a->score < b->score ? 1 : -1;
}

static bool is_wanted(NnDecoder *decoder, NnClass class)
{
    return class.score >= decoder->threshold && isfinite(class.score) &&
           (!decoder->params->sieve.threshold_of ||
            class.score >= nn_threshold_of(decoder, class.id));
}

/* The best gather at the front. Whenever as many again have come they are sorted in, which raises
 * the bar for the rest. */
void nn_keep_classes(NnDecoder *decoder, NnClass *classes, int count)
{
    const int most = decoder->params->top_k;
    int kept = 0;
    float bar = -INFINITY;
    for (int i = 0; i < count && most > 0; i++) {
        if (!(classes[i].score > bar) || !is_wanted(decoder, classes[i]))
            continue;
        classes[kept++] = classes[i];
        if (kept - most == most) {
            qsort(classes, kept, sizeof *classes, by_class_score);
            kept = most;
            bar = classes[most - 1].score;
        }
    }
    if (!kept)
        return;
    qsort(classes, kept, sizeof *classes, by_class_score);
    g_array_append_vals(decoder->results->classes, classes, MIN(kept, most));
}

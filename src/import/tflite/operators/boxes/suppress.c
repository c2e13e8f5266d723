/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/tflite/operators/boxes/suppress.h"

typedef struct Kept {
    TflCandidate candidate;
    NnBox box;
} Kept;

static bool is_better(const TflCandidate *a, const TflCandidate *b)
{
    if (a->score != b->score)
        return a->score > b->score;
    return a->group != b->group ? a->group < b->group : a->index < b->index;
}

static void sink(TflCandidate *heap, int64_t count, int64_t at)
{
    const TflCandidate sinking = heap[at];
    for (int64_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_better(&heap[child + 1], &heap[child]);
        if (!is_better(&heap[child], &sinking))
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

static float area(NnBox box)
{
    return MAX(box.x2 - box.x1, 0) * MAX(box.y2 - box.y1, 0);
}

static bool survives(const TflSuppression *s, const Kept *next, const Kept *kept, int64_t count)
{
    int64_t in_group = 0;
    for (int64_t i = 0; i < count; i++) {
        if (kept[i].candidate.group != next->candidate.group)
            continue;
        const float shared = area(nn_box_intersect(kept[i].box, next->box));
        if (shared > 0 && shared / (area(kept[i].box) + area(next->box) - shared) > s->overlap)
            return false;
        in_group++;
    }
    return in_group < s->most_in_group;
}

int64_t tfl_suppress(NnBuilder *b, const TflSuppression *s, TflCandidate *candidates, int64_t count)
{
    g_autoptr(NnTensor) room =
        nn_table_new(b, NN_UINT8, &NN_SHAPE(MIN(s->most, count), sizeof(Kept)));
    if (!room)
        return 0;
    for (int64_t i = count / 2; i-- > 0;)
        sink(candidates, count, i);

    Kept *kept = room->data;
    int64_t n_kept = 0;
    while (count > 0 && n_kept < s->most && nn_builder_spend_work(b, n_kept + 1)) {
        const Kept next = {candidates[0], s->box_of(s->data, candidates[0].index)};
        candidates[0] = candidates[--count];
        sink(candidates, count, 0);
        if (survives(s, &next, kept, n_kept))
            kept[n_kept++] = next;
    }
    for (int64_t i = 0; i < n_kept; i++)
        candidates[i] = kept[i].candidate;
    return n_kept;
}

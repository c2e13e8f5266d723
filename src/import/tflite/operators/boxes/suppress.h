/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Greedy removal of overlapping boxes. A detector offers thousands and keeps a few, so they wait in
 * a heap, and only those that come up are given their corners. */
#pragma once

#include "engine/box.h"
#include "engine/ops/basic.h"

typedef struct TflCandidate {
    float score;
    int32_t group, index; /* a box is compared only within its group; the lower wins a tie */
} TflCandidate;

typedef struct TflSuppression {
    NnBox (*box_of)(const void *data, int32_t index);
    const void *data;
    float overlap; /* a box goes if it overlaps a better one by more than this */
    int64_t most, most_in_group;
} TflSuppression;

/* Reorders `candidates`, and gives how many survive. Those are at its start, best first. */
int64_t tfl_suppress(NnBuilder *b, const TflSuppression *s, TflCandidate *candidates,
                     int64_t count);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* When a wavering point has really entered a zone, left it, or crossed a line. */
#pragma once

#include "vision/zones/zone.h"

/* One track and one zone. It starts as zeros. Times are nanoseconds. */
typedef struct NnPassage {
    int owed; /* steps inwards, less steps outwards, that have not counted yet */
    int64_t owed_since;
    bool lingering; /* it has stayed near the border since it last counted */
    bool inside;    /* of a polygon, as far as has counted */
} NnPassage;

typedef struct NnMove {
    NnSpot from, to, frame;
    double size; /* of the object */
    int64_t time;
} NnMove;

/* For a track that begins at `move->to`: whether it is inside. */
bool nn_passage_begin(NnPassage *passage, const NnZone *zone, const NnMove *move);

/* 1 if the track now counts as having gone in, -1 as having gone out, and else 0. */
int nn_passage_follow(NnPassage *passage, const NnZone *zone, const NnMove *move);

/* The same for a track that ends, perhaps just beyond a line. */
int nn_passage_end(NnPassage *passage, const NnZone *zone);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A compiled model's plans for batches. Their sizes are the powers of two, and the largest that is
 * allowed. Each is compiled in the background, once it is missed enough. Thread-safe. */
#pragma once

#include "engine/plan/plan.h"

typedef struct NnLadder NnLadder;

typedef struct NnBatching {
    int most;      /* members in one run; below 2 there are no batches */
    bool demanded; /* the largest size is then compiled at once, the others at their first miss */
    NnPlan *(*compile)(void *data, int members, GError **error); /* on any thread */
    void *data;
} NnBatching;

/* The largest batch of that plan that is worth its memory on its device. */
int nn_ladder_choose_most(const NnPlanInfo *single);

NnLadder *nn_ladder_new(const NnBatching *batching);
void nn_ladder_free(NnLadder *ladder); /* waits for `compile` */

/* The idle plan that best serves so many members, or NULL if they should run one by one. */
NnPlan *nn_ladder_take(NnLadder *ladder, int members);
void nn_ladder_return(NnLadder *ladder, NnPlan *plan);

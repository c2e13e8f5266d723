/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine/plan/plan.h"
#include "engine/plan/stages.h"

struct NnPlan {
    NnPlanInfo info;
    NnGraph *graph;
    NnCompileOptions twin_options;
    GArray *stages;         /* of NnStage */
    GArray *steps;          /* of NnStep: each stage's in turn, then the tail's */
    NnTensor **last_inputs; /* for inputs that are also results, which no stage keeps */

    /* A run keeps only the values that enter or leave a stage, each in a cell. All others have
     * cell 0, which stays empty. */
    int *cell_of, n_cells;
};

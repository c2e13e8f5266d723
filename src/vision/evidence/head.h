/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A detector's head: the arithmetic between its last learned layers and its outputs. It is cheap to
 * run, and what it does to values of our own making shows what each output is. */
#pragma once

#include "engine/plan/plan.h"

/* A score that fires is in this band. So is the product of two. */
#define NN_FIRING_LOW 0.78f
#define NN_FIRING_HIGH 0.96f
/* One that does not is under this. */
#define NN_FAINT 0.11f
/* A layer gives values in this range. */
#define NN_RAW_LOW 0.2f
#define NN_RAW_HIGH 0.7f

typedef enum NnTrial {
    NN_TRIAL_EMPTY,
    NN_TRIAL_SPARSE, /* a hundred scores fire, for a head that suppresses */
    NN_TRIAL_CROWDED,
    NN_TRIAL_QUERIES, /* crowded, and rows of four sigmoids are centre boxes, as DETR's are */
} NnTrial;

typedef enum NnVariant {
    NN_VARIANT_PLAIN,
    NN_VARIANT_GROWN, /* boxes that are made tall are larger, about the same centres */
    NN_VARIANT_TOP,   /* scores fire only in the top of the picture */
} NnVariant;

typedef struct NnHead {
    const NnGraph *graph;
    uint8_t *marks; /* for each node */
    NnPlan *plan;
    GArray *cuts;     /* of NnValue: where made-up values go in. None if nothing is learned */
    bool has_sides;   /* a softmax gives a box's four sides. Boxes are then taller than wide */
    bool has_queries; /* the same holds in NN_TRIAL_QUERIES */
} NnHead;

/* NULL if the head is too large to try, or cannot be compiled. */
NnHead *nn_head_new(const NnGraph *graph);
void nn_head_free(NnHead *head);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnHead, nn_head_free)

/* The outputs, as NnTensor, or NULL.
 */
GPtrArray *nn_head_run(NnHead *head, NnTrial trial, NnVariant variant);

/* The same from the whole model, for a blank picture. NULL if that would take long. */
GPtrArray *nn_head_run_model(const NnHead *head);

/* The layer that gives an element of an output, or as far as that can be followed; or NN_NONE. */
NnValue nn_head_origin(const NnHead *head, int output, int64_t offset);

/* Private to the head's files. */
enum {
    NN_MARK_LAYER = 1,   /* a learned layer, with its bias and its quantisation */
    NN_MARK_STEPS = 2,   /* on the scale of quantised integers */
    NN_MARK_LEARNED = 4, /* it follows a layer */
    NN_MARK_NEEDED = 8,
    NN_MARK_CUT = 16,
};
NnTensor *nn_trial_values(const NnNode *node, NnValue value, NnTrial trial, NnVariant variant,
                          int64_t n_scores);
/* The axis of the four sides, if the node is a softmax over their distances; else -1. */
int nn_sides_axis(const NnNode *node);
bool nn_is_query_box(const NnNode *node);

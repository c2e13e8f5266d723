/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A finished graph: immutable, reference counted, with static shapes and operands before users. */
#pragma once

#include "engine/frame.h"
#include "engine/graph/node.h"

typedef struct NnBackend NnBackend;

typedef struct NnGraphInput {
    char *name;
    NnValue value;
    NnImageLayout image; /* set if frames may feed it */
    NnTensor *bound;     /* set if the graph was made for this one value */
} NnGraphInput;

typedef struct NnGraphOutput {
    char *name;
    NnValue value;  /* NN_NONE if the tail gives it */
    int tail_index; /* then, which of the tail's results */
    int feeds;      /* the input that gets it at the next run, in place of the caller; or -1 */
} NnGraphOutput;

/* The part of a model whose shapes depend on data. It runs last, on the CPU. It is allocated with
 * g_atomic_rc_box_new0(), perhaps at the head of a larger struct, and may run on several threads.
 */
typedef struct NnTail NnTail;
struct NnTail {
    int n_results;
    const NnType *result_types;
    const char *const *steps; /* NULL-terminated: each node's name, operator and why it is here */
    bool (*run)(const NnTail *tail, NnBackend *evaluator, NnTensor *const *operands,
                NnTensor **results, GError **error);
    GDestroyNotify clear;
};

typedef struct NnGraph {
    int n_nodes, n_inputs, n_outputs, n_tail_operands;
    NnNode **nodes;
    NnGraphInput *inputs;
    NnGraphOutput *outputs;
    GHashTable *input_names, *output_names; /* to the first index of that name, plus 1 */
    NnValue *tail_operands;
    NnTail *tail;
    NnBackend *reference; /* folds constants, and runs what another back end cannot */
} NnGraph;

NnGraph *nn_graph_ref(NnGraph *graph);
void nn_graph_unref(NnGraph *graph); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnGraph, nn_graph_unref)

/* An index, or -1. */
int nn_graph_find_input(const NnGraph *graph, const char *name);
int nn_graph_find_output(const NnGraph *graph, const char *name);
/* The same, with an error that lists the inputs. */
int nn_graph_require_input(const NnGraph *graph, const char *name, GError **error);

static inline const NnNode *nn_graph_operand(const NnGraph *graph, const NnNode *node, int i)
{
    return graph->nodes[node->inputs[i]];
}

void nn_graph_operands(const NnGraph *graph, const NnNode *node,
                       const NnNode *operands[NN_MAX_OPERANDS]);

double nn_graph_flops(const NnGraph *graph, NnValue value);

/* For each value, how many operands and outputs name it. Free with g_free(). */
int *nn_graph_count_uses(const NnGraph *graph);

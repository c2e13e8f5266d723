/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What is worth computing inside its consumer's shader. A dispatch costs more than a few loads do.
 */

#include "shader/kernels/value.h"
#include "shader/plan/stages.h"

/* Elements. Beyond about this, repeated work costs more than the dispatch that it saves. */
#define SMALL_TENSOR (1 << 18)

/* So many filters share an input that a group has staged, so even a large one is computed only
 * once. With more channels than this, that still takes longer than a dispatch of its own. */
#define NARROW 64

/* Enough for both axes of a cubic resize. */
#define MAX_RESAMPLE_LOADS 16

/* A window repeats the choice between them for each tap and lane, in code that compiles for
 * seconds. */
#define MAX_SOURCES_OF_A_TAP 4

typedef struct Fusion {
    const NnGraph *graph;
    const NnShaderCaps *caps;
    NnShaderPlace *places;
    int *wanted;

    NnValue *root; /* the heavy node whose epilogue a value could end, or NN_NONE */
    int *sources;  /* the tensors that views and concats gather a value from, or too many */
    NnValue *hosts;
    bool *hosted; /* once a heavy node has joined its host */
} Fusion;

static void find_roots(Fusion *f)
{
    for (NnValue v = 0; v < f->graph->n_nodes; v++) {
        const NnNode *node = f->graph->nodes[v];
        f->root[v] = nn_op_is_heavy(node->op) ? v : NN_NONE;

        for (int i = 0; nn_op_is_elementwise(node->op) && i < node->n_inputs; i++) {
            if (nn_shape_equal(&nn_graph_operand(f->graph, node, i)->shape, &node->shape))
                f->root[v] = MAX(f->root[v], f->root[node->inputs[i]]);
        }
    }
}

static void count_sources(Fusion *f)
{
    for (NnValue v = 0; v < f->graph->n_nodes; v++) {
        const NnNode *node = f->graph->nodes[v];
        const bool moves =
            node->op == NN_OP_CONCAT || node->op == NN_OP_VIEW || node->op == NN_OP_RESHAPE;
        f->sources[v] = !moves;
        for (int i = 0; moves && i < node->n_inputs; i++)
            f->sources[v] =
                MIN(f->sources[v] + f->sources[node->inputs[i]], MAX_SOURCES_OF_A_TAP + 1);
    }
}

/* Whether a value lies on the way from a heavy node to its host, or is that node. The scheduler
 * asks about a host before its guest, and heeds the answer, so this notes who has joined. */
static bool joins_host(const Fusion *f, NnValue value, const NnUse *use)
{
    const NnValue root = f->root[value], kernel = use->kernel;
    if (root == NN_NONE || kernel == NN_NONE || f->hosts[root] != kernel || use->shared ||
        use->consumer != kernel || (f->hosts[kernel] != NN_NONE && !f->hosted[kernel]))
        return false;
    f->hosted[root] = value == root;
    return true;
}

static bool has_taps(const NnNode *kernel)
{
    return kernel->op == NN_OP_CONV && !nn_shader_is_one_tap(kernel);
}

/* Depthwise, then 1x1: every tile of filters repeats the first, which pays while they are few. */
static bool joins_pointwise_conv(const Fusion *f, NnValue value, const NnUse *use)
{
    if (f->root[value] == NN_NONE || use->kernel == NN_NONE || use->consumer != use->kernel)
        return false;
    const NnNode *first = f->graph->nodes[f->root[value]], *second = f->graph->nodes[use->kernel];
    if (!nn_shader_is_depthwise(f->graph, first) || second->op != NN_OP_CONV ||
        !nn_shader_is_one_tap(second) ||
        nn_graph_operand(f->graph, second, 1)->op != NN_OP_CONSTANT ||
        (second->n_inputs > 2 && nn_graph_operand(f->graph, second, 2)->op != NN_OP_CONSTANT) ||
        !nn_shape_equal(&first->shape, &nn_graph_operand(f->graph, second, 0)->shape))
        return false;
    const NnValue before = f->root[first->inputs[0]];
    if (before != NN_NONE && f->hosts[before] != NN_NONE)
        return false;
    const int64_t taps = (int64_t) first->conv.window.size[0] * first->conv.window.size[1];
    const int64_t repeats = second->shape.dims[1] * taps,
                  allowed = 9 * (int64_t) f->caps->fused_depthwise;
    const bool once =
        f->caps->staged_tile && repeats <= (int64_t) 9 * NARROW && first->shape.dims[1] <= NARROW;
    return taps <= 25 && repeats <= allowed &&
           (once || repeats * nn_shape_count(&first->shape) <= allowed * SMALL_TENSOR);
}

/* A stored tensor times a small one, as squeeze-and-excite ends and attention starts. */
static bool is_scaling(const Fusion *f, NnValue value)
{
    const NnNode *node = f->graph->nodes[value];
    if (!nn_node_is(node, NN_MUL))
        return false;
    const NnNode *a = nn_graph_operand(f->graph, node, 0), *b = nn_graph_operand(f->graph, node, 1);
    /* A constant factor after a kernel is better off in its epilogue. */
    const bool constant = a->op == NN_OP_CONSTANT || b->op == NN_OP_CONSTANT;
    return nn_shape_count(&a->shape) != nn_shape_count(&b->shape) &&
           (!constant || f->root[value] == NN_NONE);
}

static bool keeps_texels(const Fusion *f, NnValue value)
{
    return f->wanted[value] < 0 || f->places[value].lanes == f->wanted[value];
}

static bool inlines(void *data, NnValue value, const NnUse *use)
{
    const Fusion *f = data;
    const NnNode *node = f->graph->nodes[value];
    const bool one_tap =
        use->kernel != NN_NONE && nn_shader_is_one_tap(f->graph->nodes[use->kernel]);

    if (joins_host(f, value, use))
        return true;
    switch (node->op) {
    case NN_OP_RESHAPE:
    case NN_OP_VIEW:
        /* Short of whole texels, each load is four. */
        return use->reuse <= 8 || keeps_texels(f, value);
    case NN_OP_PAD:
        return true;
    case NN_OP_CONCAT:
        if (use->kernel != NN_NONE && has_taps(f->graph->nodes[use->kernel]) &&
            f->sources[value] > MAX_SOURCES_OF_A_TAP)
            return false;
        return !use->shared && (use->reuse <= 3 || (one_tap && keeps_texels(f, value)));
    case NN_OP_GATHER:
        return !use->shared && use->reuse <= 2;
    case NN_OP_RESAMPLE:
        if (use->shared ||
            (use->loads > 1 &&
             use->loads * (double) nn_graph_operand(f->graph, node, 1)->shape.dims[1] >
                 MAX_RESAMPLE_LOADS))
            return false;
        return use->reuse <= 1 || (use->loads > 1 && use->kernel == NN_NONE);
    case NN_OP_POINTWISE:
    case NN_OP_CAST:
        return !use->shared && (use->reuse <= 1 || joins_pointwise_conv(f, value, use) ||
                                (one_tap && is_scaling(f, value)));
    default:
        return !use->shared && joins_pointwise_conv(f, value, use);
    }
}

NnSchedule *nn_shader_schedule(const NnGraph *graph, const NnShaderCaps *caps, bool unfused)
{
    g_autofree NnShaderPlace *places = g_new0(NnShaderPlace, graph->n_nodes);
    g_autofree int *wanted = g_new0(int, graph->n_nodes);
    g_autofree NnValue *root = g_new0(NnValue, graph->n_nodes);
    g_autofree int *sources = g_new0(int, graph->n_nodes);
    g_autofree bool *hosted = g_new0(bool, graph->n_nodes);
    g_autofree NnValue *hosts = g_new(NnValue, graph->n_nodes);

    Fusion fusion = {graph, caps, places, wanted, root, sources, hosts, hosted};
    nn_shader_choose_lanes(graph, NULL, places, wanted);
    find_roots(&fusion);
    count_sources(&fusion);
    nn_shader_find_hosts(graph, caps, root, hosts);

    const NnSchedulePolicy policy = {
        .inlines = inlines,
        .data = &fusion,
        /* The rest are for constants. */
        .max_reads = MIN(caps->max_samplers, NN_SHADER_MAX_UNITS) - 3,
        .output_tasks = true,
        .unfused = unfused,
    };
    return nn_schedule_new(graph, &policy);
}

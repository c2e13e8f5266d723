/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What is worth computing inside its consumer's shader. A dispatch costs more than a few loads do.
 */

#include "engine/graph/attention.h"
#include "shader/kernels/value.h"
#include "shader/plan/stages.h"

/* Elements. Beyond about this, repeated work costs more than the dispatch that it saves. */
#define SMALL_TENSOR (1 << 18)

/* Enough for both axes of a cubic resize. */
#define MAX_RESAMPLE_LOADS 16

/* A window repeats the choice between them for each tap and lane, in code that compiles for
 * seconds. */
#define MAX_SOURCES_OF_A_TAP 4

/* Shorter rows would leave most of an attending team idle. */
#define FEWEST_KEYS 16

typedef struct Fusion {
    const NnGraph *graph;
    const NnShaderCaps *caps;
    NnShaderPlace *places;
    int *wanted;

    NnValue *root;     /* the heavy node whose epilogue a value could end, or NN_NONE */
    int *sources;      /* the tensors that views and concats gather a value from, or too many */
    NnValue *attender; /* of a softmax: the product that may compute it on the way, or NN_NONE */
    bool *attended;    /* once it does */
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

static bool may_attend(const Fusion *f, const NnNode *node, NnValue softmax)
{
    const NnValue scores = f->root[f->graph->nodes[softmax]->inputs[0]];
    if (scores == NN_NONE || f->graph->nodes[scores]->op != NN_OP_MATMUL ||
        f->graph->nodes[scores]->type != NN_FLOAT32 ||
        nn_find_weighing(f->graph, f->graph->nodes[scores], &(NnWeighing){0}))
        return false;
    const int last = node->shape.rank - 1;
    const int64_t keys = f->graph->nodes[softmax]->shape.dims[last],
                  depth = nn_graph_operand(f->graph, f->graph->nodes[scores], 0)->shape.dims[last];
    return keys >= FEWEST_KEYS && keys * (depth + 64) / 32 < f->caps->max_loops;
}

static void find_attention(Fusion *f)
{
    for (NnValue v = 0; v < f->graph->n_nodes; v++) {
        NnWeighing weighing;
        f->attender[v] = NN_NONE;
        if (f->caps->compute && nn_find_weighing(f->graph, f->graph->nodes[v], &weighing) &&
            may_attend(f, f->graph->nodes[v], weighing.softmax))
            f->attender[weighing.softmax] = v;
    }
}

/* Whether a value lies on the way from attention's first product to its last. */
static bool joins_attention(const Fusion *f, NnValue value, const NnUse *use)
{
    const NnValue root = f->root[value], kernel = use->kernel;
    if (root == NN_NONE || kernel == NN_NONE || use->shared || use->consumer != kernel)
        return false;
    if (f->attended[kernel])
        return root == f->root[f->graph->nodes[kernel]->inputs[0]];
    f->attended[root] = value == root && f->attender[root] == kernel;
    return f->attender[root] == kernel;
}

/* Whether a kernel reads each texel of its input once for each tile of filters, and no more. */
static bool is_one_tap(const NnNode *kernel)
{
    if (kernel->op != NN_OP_CONV)
        return kernel->op == NN_OP_MATMUL;
    return kernel->conv.groups == 1 &&
           kernel->conv.window.size[0] * kernel->conv.window.size[1] == 1;
}

static bool has_taps(const NnNode *kernel)
{
    return kernel->op == NN_OP_CONV && !is_one_tap(kernel);
}

/* Depthwise, then 1x1: every tile of filters repeats the first, which pays while they are few. */
static bool joins_pointwise_conv(const Fusion *f, NnValue value, const NnUse *use)
{
    if (f->root[value] == NN_NONE || use->kernel == NN_NONE || use->consumer != use->kernel)
        return false;
    const NnNode *first = f->graph->nodes[f->root[value]], *second = f->graph->nodes[use->kernel];
    if (!nn_shader_is_depthwise(f->graph, first) || second->op != NN_OP_CONV ||
        !is_one_tap(second) || nn_graph_operand(f->graph, second, 1)->op != NN_OP_CONSTANT ||
        (second->n_inputs > 2 && nn_graph_operand(f->graph, second, 2)->op != NN_OP_CONSTANT) ||
        !nn_shape_equal(&first->shape, &nn_graph_operand(f->graph, second, 0)->shape))
        return false;
    const int64_t taps = (int64_t) first->conv.window.size[0] * first->conv.window.size[1];
    const int64_t repeats = second->shape.dims[1] * taps,
                  allowed = 9 * (int64_t) f->caps->fused_depthwise;
    return taps <= 25 && repeats <= allowed &&
           repeats * nn_shape_count(&first->shape) <= allowed * SMALL_TENSOR;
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
    const bool one_tap = use->kernel != NN_NONE && is_one_tap(f->graph->nodes[use->kernel]);

    if (joins_attention(f, value, use))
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
    g_autofree bool *attended = g_new0(bool, graph->n_nodes);
    g_autofree NnValue *attender = g_new(NnValue, graph->n_nodes);

    Fusion fusion = {graph, caps, places, wanted, root, sources, attender, attended};
    nn_shader_choose_lanes(graph, NULL, places, wanted);
    find_roots(&fusion);
    count_sources(&fusion);
    find_attention(&fusion);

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

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Heavy nodes whose results need not leave a work group, since one other heavy node, their host,
 * takes them all from shared memory. */
#include "engine/graph/attention.h"
#include "shader/kernels/value.h"
#include "shader/plan/stages.h"

/* Shorter rows would leave most of an attending team idle. */
#define FEWEST_KEYS 16
#define SMALL_TEAM 8

/* Each slice of a plane reads all of its input, and a group's tile must cover it. */
#define MOST_PLANE_PIXELS 256
#define MOST_PLANE_READS 20000
#define PLANES_A_CORE 4

typedef struct Finder {
    const NnGraph *graph;
    const NnShaderCaps *caps;
    const NnValue *roots;
    int *crossings; /* of a root: how often its epilogue meets other values */
    NnValue *hosts;
} Finder;

static void find_attention(const Finder *f, NnValue value)
{
    const NnGraph *graph = f->graph;
    NnWeighing weighing;
    if (!nn_find_weighing(graph, graph->nodes[value], &weighing))
        return;
    const NnNode *softmax = graph->nodes[weighing.softmax];
    const NnValue scores = f->roots[softmax->inputs[0]];
    if (scores == NN_NONE || graph->nodes[scores]->op != NN_OP_MATMUL ||
        graph->nodes[scores]->type != NN_FLOAT32 ||
        nn_find_weighing(graph, graph->nodes[scores], &(NnWeighing){0}))
        return;
    const int last = softmax->shape.rank - 1;
    const int64_t keys = softmax->shape.dims[last],
                  depth = nn_graph_operand(graph, graph->nodes[scores], 0)->shape.dims[last];
    /* An invocation loops over the depth, and then over its team, for each of its slices of keys.
     */
    const int64_t loops =
        nn_div_up(keys, (int64_t) 4 * SMALL_TEAM) * (depth / 4 + (int64_t) 2 * SMALL_TEAM);
    if (keys < FEWEST_KEYS || loops > f->caps->max_loops / 2)
        return;
    f->hosts[scores] = weighing.softmax;
    f->hosts[weighing.softmax] = value;
}

static void count_crossings(const Finder *f)
{
    const NnGraph *graph = f->graph;
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        const NnNode *node = graph->nodes[v];
        for (int i = 0; i < node->n_inputs; i++) {
            const NnValue from = f->roots[node->inputs[i]], to = f->roots[v];
            if (from == to || nn_graph_operand(graph, node, i)->op == NN_OP_CONSTANT)
                continue;
            if (from != NN_NONE)
                f->crossings[from]++;
            if (to != NN_NONE && to != v)
                f->crossings[to]++;
        }
    }
    for (int i = 0; i < graph->n_outputs; i++) {
        if (f->roots[graph->outputs[i].value] != NN_NONE)
            f->crossings[f->roots[graph->outputs[i].value]]++;
    }
}

static bool works_on_planes(const NnGraph *graph, const NnNode *node)
{
    if (node->op == NN_OP_REDUCE)
        return node->rows.axes == NN_AXES(2, 4);
    return node->op == NN_OP_POOL || nn_shader_is_depthwise(graph, node);
}

/* Such a convolution does better to take that in. */
static bool follows_lone_depthwise(const Finder *f, const NnNode *conv)
{
    const NnValue before = f->roots[conv->inputs[0]];
    if (before == NN_NONE || !nn_shader_is_depthwise(f->graph, f->graph->nodes[before]))
        return false;
    const NnValue guest = f->roots[f->graph->nodes[before]->inputs[0]];
    return guest == NN_NONE || f->hosts[guest] != before;
}

/* On small pictures, a 1x1 convolution and what then works on each of its channels. */
static void find_plane(const Finder *f, NnValue value)
{
    const NnGraph *graph = f->graph;
    const NnNode *host = graph->nodes[value];
    const NnValue root = works_on_planes(graph, host) ? f->roots[host->inputs[0]] : NN_NONE;
    if (root == NN_NONE || f->crossings[root] != 1 || host->type != NN_FLOAT32)
        return;
    const NnNode *conv = graph->nodes[root];
    if (conv->op != NN_OP_CONV || conv->type != NN_FLOAT32 || !nn_shader_is_one_tap(conv) ||
        conv->shape.dims[1] < 4)
        return;
    const int64_t pixels = nn_shape_product(&conv->shape, NN_AXES(2, 4));
    if (!follows_lone_depthwise(f, conv) &&
        pixels <= MIN(MOST_PLANE_PIXELS, f->caps->group_size * MIN(f->caps->max_tile, 2)) &&
        pixels * nn_graph_operand(graph, conv, 0)->shape.dims[1] <= MOST_PLANE_READS &&
        nn_shape_count(&conv->shape) / pixels / 4 <= (int64_t) PLANES_A_CORE * f->caps->cores)
        f->hosts[root] = value;
}

void nn_shader_find_hosts(const NnGraph *graph, const NnShaderCaps *caps, const NnValue *roots,
                          NnValue *hosts)
{
    g_autofree int *crossings = g_new0(int, graph->n_nodes);
    const Finder f = {graph, caps, roots, crossings, hosts};
    count_crossings(&f);
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        hosts[v] = NN_NONE;
        if (caps->compute)
            find_attention(&f, v);
        if (caps->compute && caps->fused_planes)
            find_plane(&f, v);
    }
}

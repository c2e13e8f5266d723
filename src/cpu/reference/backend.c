/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs a graph a node at a time. */
#include "cpu/reference/kernels.h"
#include "cpu/reference/reference.h"
#include "engine/limit.h"

static NnReferenceKernel *const kernels[NN_OP_COUNT] = {
    [NN_OP_POINTWISE] = nn_reference_pointwise, [NN_OP_CAST] = nn_reference_cast,
    [NN_OP_VIEW] = nn_reference_view,           [NN_OP_PAD] = nn_reference_pad,
    [NN_OP_CONCAT] = nn_reference_concat,       [NN_OP_GATHER] = nn_reference_gather,
    [NN_OP_RESAMPLE] = nn_reference_resample,   [NN_OP_CONV] = nn_reference_conv,
    [NN_OP_MATMUL] = nn_reference_matmul,       [NN_OP_POOL] = nn_reference_pool,
    [NN_OP_REDUCE] = nn_reference_reduce,       [NN_OP_SOFTMAX] = nn_reference_softmax,
    [NN_OP_NORMALIZE] = nn_reference_normalize, [NN_OP_TOP_K] = nn_reference_top_k,
    [NN_OP_SCATTER] = nn_reference_scatter,
};

NnTensor *nn_reference_evaluate(const NnNode *node, NnTensor *const *operands, GError **error)
{
    if (node->op == NN_OP_CONSTANT)
        return nn_tensor_ref(node->constant);
    if (node->op == NN_OP_RESHAPE)
        return nn_tensor_reshape(operands[0], &node->shape);
    g_autoptr(NnTensor) out = nn_tensor_new(node->type, &node->shape, error);
    return out && kernels[node->op](node, operands, out, error) ? g_steal_pointer(&out) : NULL;
}

typedef struct Interpreter {
    NnExecutable executable;
    NnGraph *graph;
    NnTensor **inputs; /* kept from run to run */
} Interpreter;

static bool take_feed(Interpreter *self, int index, const NnFeed *feed, GError **error)
{
    const NnGraphInput *input = &self->graph->inputs[index];
    const NnNode *node = self->graph->nodes[input->value];
    if (!feed->tensor && !nn_feed_count_frames(feed) && self->inputs[index])
        return true;

    NnTensor *tensor =
        feed->tensor ? nn_tensor_ref(feed->tensor) : nn_tensor_new(node->type, &node->shape, error);
    for (int m = 0; tensor && m < nn_feed_count_frames(feed); m++) {
        const NnFeed *member = nn_feed_member(feed, m);
        nn_reference_pack(member->frame, member->packing, input->image, tensor, m);
    }
    nn_tensor_unref(self->inputs[index]);
    self->inputs[index] = tensor;
    return tensor;
}

static bool evaluate_all(const NnGraph *graph, NnTensor **values, double *step_ns, GError **error)
{
    g_autofree int *uses = nn_graph_count_uses(graph);
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        const NnNode *node = graph->nodes[v];
        NnTensor *operands[NN_MAX_OPERANDS] = {NULL};
        for (int i = 0; i < node->n_inputs; i++)
            operands[i] = values[node->inputs[i]];

        const int64_t start = g_get_monotonic_time();
        if (node->op != NN_OP_INPUT)
            values[v] = nn_reference_evaluate(node, operands, error);
        if (!values[v])
            return false;
        if (step_ns && node->n_inputs > 0)
            *step_ns++ += 1e3 * (double) (g_get_monotonic_time() - start);

        for (int i = 0; i < node->n_inputs; i++) {
            if (--uses[node->inputs[i]] == 0)
                g_clear_pointer(&values[node->inputs[i]], nn_tensor_unref);
        }
    }
    return true;
}

static bool run_once(Interpreter *self, const NnFeed *feeds, NnTensor **outputs, double *step_ns,
                     GError **error)
{
    const NnGraph *graph = self->graph;
    for (int i = 0; i < graph->n_inputs; i++) {
        if (!take_feed(self, i, &feeds[i], error))
            return false;
    }

    g_autofree NnTensor **values = g_new0(NnTensor *, graph->n_nodes);
    for (int i = 0; i < graph->n_inputs; i++)
        values[graph->inputs[i].value] = nn_tensor_ref(self->inputs[i]);
    const bool ok = evaluate_all(graph, values, step_ns, error);
    for (int i = 0; ok && i < graph->n_outputs; i++) {
        const NnGraphOutput *output = &graph->outputs[i];
        NnTensor **target = output->feeds < 0 ? &outputs[i] : &self->inputs[output->feeds];
        nn_tensor_unref(*target);
        *target = nn_tensor_ref(values[output->value]);
    }
    nn_tensors_clear(values, graph->n_nodes);
    return ok;
}

static bool run(NnExecutable *executable, const NnRun *run, GError **error)
{
    Interpreter *self = (Interpreter *) executable;
    bool ok = true;
    for (ptrdiff_t r = 0; ok && r < run->count; r++)
        ok = run_once(self, &run->feeds[r * self->graph->n_inputs],
                      &run->outputs[r * self->graph->n_outputs], run->step_ns, error);
    return ok;
}

static void free_interpreter(NnExecutable *executable)
{
    Interpreter *self = (Interpreter *) executable;
    nn_tensors_clear(self->inputs, self->graph->n_inputs);
    g_free(self->inputs);
    nn_graph_unref(self->graph);
    g_array_unref(executable->steps);
    g_free(self);
}

static size_t bytes_of(const NnNode *node)
{
    return nn_shape_count(&node->shape) * nn_types[node->type].size;
}

static void describe(const NnGraph *graph, NnExecutable *executable)
{
    g_autofree int *uses = nn_graph_count_uses(graph);
    g_autofree int *step_of = g_new0(int, graph->n_nodes);
    size_t live = 0;
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        const NnNode *node = graph->nodes[v];
        *(node->op == NN_OP_CONSTANT ? &executable->weight_bytes : &live) += bytes_of(node);
        executable->live_bytes = executable->activation_bytes = MAX(executable->live_bytes, live);
        if (node->n_inputs == 0)
            continue;

        NnStep step = {
            .name = g_strdup(node->name),
            .kernel = g_strdup(nn_node_kind(node)),
            .shape = node->shape,
            .flops = nn_graph_flops(graph, v),
            .bytes = (double) bytes_of(node),
            .after = g_array_new(false, false, sizeof(int)),
        };
        for (int i = 0; i < node->n_inputs; i++) {
            const NnNode *operand = nn_graph_operand(graph, node, i);
            step.bytes += (double) bytes_of(operand);
            if (operand->n_inputs == 0)
                continue;
            g_array_append_val(step.after, step_of[node->inputs[i]]);
            live -= --uses[node->inputs[i]] ? 0 : bytes_of(operand);
        }
        step_of[v] = (int) executable->steps->len;
        g_array_append_val(executable->steps, step);
    }
}

static NnExecutable *compile(NnBackend *backend, NnGraph *graph, const NnCompileOptions *options,
                             GError **error)
{
    Interpreter *self = g_new0(Interpreter, 1);
    self->executable =
        (NnExecutable){.steps = nn_steps_new(), .run = run, .free = free_interpreter};
    self->graph = nn_graph_ref(graph);
    self->inputs = g_new0(NnTensor *, graph->n_inputs + 1);
    describe(graph, &self->executable);
    if (nn_limit_check(NN_LIMIT_TOTAL_BYTES, self->executable.live_bytes, error))
        return &self->executable;
    free_interpreter(&self->executable);
    return NULL;
}

static NnTensor *evaluate(NnBackend *self, const NnNode *node, NnTensor *const *operands,
                          GError **error)
{
    return nn_reference_evaluate(node, operands, error);
}

NnBackend *nn_reference_backend(void)
{
    static const NnBackendFuncs funcs = {.compile = compile, .evaluate = evaluate};
    static NnBackend backend = {.funcs = &funcs, .name = "reference", .renderer = "plain C"};
    return &backend;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/plan/stages.h"

#include "engine/graph/builder.h"

/* Even stages are the back end's and odd ones the reference's. */
#define ANY_STAGE (-1) /* constants, and inputs that the caller gives as tensors */

typedef struct Cutter {
    const NnGraph *graph;
    const char **reasons;
    int *stage_of;
    int *input_of;               /* for a value that is an input, its index */
    bool *exported;              /* needed outside its stage */
    NnValue *first_of, *next_of; /* each stage's values, as a list that ends with NN_NONE */

    /* The stage being built. */
    NnBuilder *b;
    int stage;
    NnValue *map;
    int *mapped_in; /* for each value, the stage that its `map` is for */
    GArray *inputs, *outputs;
} Cutter;

static void clear_stage(void *data)
{
    NnStage *stage = data;
    if (stage->executable)
        stage->executable->free(stage->executable);
    nn_graph_unref(stage->graph);
    g_free(stage->inputs);
    g_free(stage->outputs);
}

static GArray *new_stages(void)
{
    GArray *stages = g_array_new(false, true, sizeof(NnStage));
    g_array_set_clear_func(stages, clear_stage);
    return stages;
}

/* Gives each node the earliest stage of its kind, and returns the last stage. */
static int assign_stages(Cutter *c)
{
    const NnGraph *graph = c->graph;
    for (NnValue v = 0; v < graph->n_nodes; v++)
        c->stage_of[v] = ANY_STAGE;
    /* Frames and states live on the device; any other stage gets them as results. */
    for (int i = 0; i < graph->n_inputs; i++) {
        c->input_of[graph->inputs[i].value] = i;
        if (graph->inputs[i].image != NN_IMAGE_NONE)
            c->stage_of[graph->inputs[i].value] = 0;
    }
    for (int i = 0; i < graph->n_outputs; i++) {
        if (graph->outputs[i].feeds >= 0)
            c->stage_of[graph->inputs[graph->outputs[i].feeds].value] = 0;
    }

    int last = 0;
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        const NnNode *node = graph->nodes[v];
        if (node->n_inputs == 0)
            continue;
        int stage = 0;
        for (int i = 0; i < node->n_inputs; i++)
            stage = MAX(stage, c->stage_of[node->inputs[i]]);
        stage += stage % 2 != (c->reasons[v] != NULL);
        for (int i = 0; i < node->n_inputs; i++)
            c->exported[node->inputs[i]] |= c->stage_of[node->inputs[i]] != stage;
        c->stage_of[v] = stage;
        last = MAX(last, stage);
    }
    return last;
}

static void list_members(Cutter *c, int last)
{
    for (int stage = 0; stage <= last; stage++)
        c->first_of[stage] = NN_NONE;
    for (NnValue v = c->graph->n_nodes - 1; v >= 0; v--) {
        c->mapped_in[v] = ANY_STAGE;
        if (c->stage_of[v] != ANY_STAGE) {
            c->next_of[v] = c->first_of[c->stage_of[v]];
            c->first_of[c->stage_of[v]] = v;
        }
    }
}

static bool mark_results(Cutter *c, GError **error)
{
    const NnGraph *graph = c->graph;
    for (int i = 0; i < graph->n_tail_operands; i++)
        c->exported[graph->tail_operands[i]] = true;
    for (int i = 0; i < graph->n_outputs; i++) {
        const NnGraphOutput *output = &graph->outputs[i];
        if (output->feeds >= 0 && c->stage_of[output->value] > 0)
            return nn_fail(error, NN_ERROR_UNSUPPORTED,
                           "state '%s' depends on a CPU step, so it cannot stay on the GPU; use "
                           "the CPU back end",
                           output->name);
        if (output->feeds < 0 && output->value != NN_NONE)
            c->exported[output->value] = true;
    }
    return true;
}

/* A value in the stage being built, brought in if it comes from outside. */
static NnValue import(Cutter *c, NnValue value)
{
    const NnNode *node = c->graph->nodes[value];
    if (c->mapped_in[value] == c->stage)
        return c->map[value];
    c->mapped_in[value] = c->stage;
    if (node->op == NN_OP_CONSTANT)
        return c->map[value] = nn_constant(c->b, node->constant);

    const bool own = node->op == NN_OP_INPUT && c->stage_of[value] == 0;
    g_autofree char *name = g_strdup_printf("%d", value);
    g_array_append_val(c->inputs, value);
    return c->map[value] =
               nn_image_input(c->b, name, node->type, &node->shape,
                              own ? c->graph->inputs[c->input_of[value]].image : NN_IMAGE_NONE);
}

static void copy_nodes(Cutter *c, int stage)
{
    const NnGraph *graph = c->graph;
    c->stage = stage;
    for (NnValue v = c->first_of[stage]; v != NN_NONE; v = c->next_of[v]) {
        NnNode node = *graph->nodes[v];
        for (int i = 0; i < node.n_inputs; i++)
            node.inputs[i] = import(c, node.inputs[i]);
        nn_builder_set_name(c->b, node.name);
        c->map[v] = node.op == NN_OP_INPUT ? import(c, v) : nn_builder_add(c->b, &node);
        c->mapped_in[v] = stage;
        if (c->exported[v]) {
            nn_output(c->b, node.name, c->map[v]);
            g_array_append_val(c->outputs, v);
        }
    }
    for (int i = 0; stage == 0 && i < graph->n_outputs; i++) {
        const NnGraphOutput *output = &graph->outputs[i];
        if (output->feeds < 0)
            continue;
        g_autofree char *name = g_strdup_printf("%d", graph->inputs[output->feeds].value);
        nn_state_output(c->b, name, import(c, output->value));
        g_array_append_val(c->outputs, output->value);
    }
}

static bool add_stage(Cutter *c, int index, NnBackend *backend, GArray *stages, GError **error)
{
    g_autoptr(NnBuilder) b = c->b = nn_builder_new(c->graph->reference);
    g_autoptr(GArray) inputs = c->inputs = g_array_new(false, false, sizeof(NnValue));
    g_autoptr(GArray) outputs = c->outputs = g_array_new(false, false, sizeof(NnValue));
    copy_nodes(c, index);
    if (outputs->len == 0)
        return true;

    NnStage stage = {.backend = index % 2 ? c->graph->reference : backend};
    if (index % 2)
        stage.cpu_reason = c->reasons[c->first_of[index]];
    stage.graph = nn_builder_finish(b, error);
    stage.inputs = g_array_steal(inputs, NULL);
    stage.outputs = g_array_steal(outputs, NULL);
    g_array_append_val(stages, stage);
    return stage.graph;
}

GArray *nn_stages_cut(const NnGraph *graph, NnBackend *backend, GError **error)
{
    const int n = graph->n_nodes + 1;
    g_autofree const char **reasons = g_new0(const char *, n);
    g_autofree int *stage_of = g_new0(int, n), *input_of = g_new0(int, n),
                   *mapped_in = g_new0(int, n);
    g_autofree bool *exported = g_new0(bool, n);
    g_autofree NnValue *map = g_new0(NnValue, n), *first_of = g_new0(NnValue, n),
                       *next_of = g_new0(NnValue, n);
    Cutter c = {graph,    reasons,    stage_of,
                input_of, exported,   first_of,
                next_of,  .map = map, .mapped_in = mapped_in};
    if (backend->funcs->refuses)
        backend->funcs->refuses(backend, graph, reasons);

    g_autoptr(GArray) stages = new_stages();
    const int last = assign_stages(&c);
    list_members(&c, last);
    bool ok = mark_results(&c, error);
    for (int index = 0; ok && index <= last; index++)
        ok = add_stage(&c, index, backend, stages, error);
    return ok ? g_steal_pointer(&stages) : NULL;
}

GArray *nn_stages_copy(const GArray *stages)
{
    GArray *copies = new_stages();
    for (guint i = 0; i < stages->len; i++) {
        NnStage stage = g_array_index(stages, NnStage, i);
        nn_graph_ref(stage.graph);
        stage.inputs = g_memdup2(stage.inputs, stage.graph->n_inputs * sizeof(NnValue));
        stage.outputs = g_memdup2(stage.outputs, stage.graph->n_outputs * sizeof(NnValue));
        stage.executable = NULL;
        g_array_append_val(copies, stage);
    }
    return copies;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Builds a model's graph once, to see what its file does not declare. */
#include "vision/settings/private.h"

typedef struct Probe {
    NnModel *model;
    NnBackend *reference;
} Probe;

/* If a node ends a quantisation or a dequantisation, what that starts from; else NULL. */
static const NnNode *before_quantization(const NnGraph *graph, const NnNode *node)
{
    static const NnPointwise steps[] = {NN_CLAMP, NN_ADD, NN_ROUND, NN_DIV};
    const NnNode *at = node;
    if (nn_node_is(node, NN_MUL) && nn_graph_operand(graph, node, 1)->op == NN_OP_CONSTANT) {
        at = nn_graph_operand(graph, node, 0);
        at = nn_node_is(at, NN_SUB) ? nn_graph_operand(graph, at, 0) : at;
        return at->op == NN_OP_CAST && !nn_type_is_float(nn_graph_operand(graph, at, 0)->type)
                   ? at
                   : NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        if (nn_node_is(at, steps[i]))
            at = nn_graph_operand(graph, at, 0);
        else if (steps[i] != NN_ADD)
            return NULL;
    }
    return at;
}

static NnScoring ending_of(const NnGraph *graph, NnValue value)
{
    const NnNode *node = graph->nodes[value];
    for (;;) {
        const bool moves = node->op == NN_OP_RESHAPE || node->op == NN_OP_VIEW ||
                           node->op == NN_OP_CAST || node->op == NN_OP_RESAMPLE ||
                           nn_node_is(node, NN_ROUND_TO_HALF);
        const NnNode *before =
            moves ? nn_graph_operand(graph, node, 0) : before_quantization(graph, node);
        if (!before)
            break;
        node = before;
    }

    if (node->op == NN_OP_SOFTMAX || nn_node_is(node, NN_SIGMOID))
        return NN_SCORING_NONE;
    if (nn_node_is(node, NN_ADD) && nn_graph_operand(graph, node, 1)->op == NN_OP_CONSTANT)
        return NN_SCORING_SOFTMAX;
    return node->op == NN_OP_CONV || node->op == NN_OP_MATMUL ? NN_SCORING_SOFTMAX
                                                              : NN_SCORING_AUTO;
}

/* The image has the signature's size; any other size that is free is 1. */
static NnShape shape_for(const NnSignature *signature, const NnPort *input)
{
    if (input == signature->model->image)
        return nn_settings_image_shape(signature->settings, input, signature->width,
                                       signature->height);

    NnShape shape = input->shape;
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = shape.dims[i] < 0 ? 1 : shape.dims[i];
    return shape;
}

static bool probe_model(const NnSignature *signature, NnPort *outputs, NnScoring *endings,
                        NnGraph **built, void *data)
{
    const Probe *probe = data;
    const int count = signature->model->n_inputs;
    g_autofree NnShape *shapes = g_new(NnShape, count);
    g_autofree NnBinding *bindings = g_new(NnBinding, count);
    for (int i = 0; i < count; i++) {
        const NnPort *input = &signature->model->inputs[i];
        shapes[i] = shape_for(signature, input);
        bindings[i] = (NnBinding){input->name, shapes[i].rank < 0 ? NULL : &shapes[i]};
        if (input == signature->model->image) {
            bindings[i].image = signature->settings->layout;
            bindings[i].any_size = signature->settings->any_size;
        }
    }

    /* Whoever compiles the model reports why it cannot be built. */
    const NnModelParams params = {bindings, count, .reference = probe->reference};
    const NnGraph *graph = *built = nn_model_build(probe->model, &params, NULL);
    for (int i = 0; graph && i < signature->n_outputs; i++) {
        const int found = nn_graph_find_output(graph, outputs[i].name);
        const NnValue value = found < 0 ? NN_NONE : graph->outputs[found].value;
        if (value != NN_NONE) {
            outputs[i].shape = graph->nodes[value]->shape;
            endings[i] = ending_of(graph, value);
        }
    }
    return graph != NULL;
}

NnSettings *nn_settings_resolve(NnModel *model, const NnSettingsParams *params, GError **error)
{
    Probe probe = {model, params->reference};
    NnModelView view = {
        .facts.metadata = nn_model_metadata(model), .probe = probe_model, .probe_data = &probe};
    view.facts.inputs = nn_model_inputs(model, &view.facts.n_inputs);
    view.outputs = nn_model_outputs(model, &view.n_outputs);
    return nn_settings_resolve_view(&view, params, error);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Layouts for fragment shaders, which store only what can be drawn to, but several layers at once.
 */
#include "shader/plan/stages.h"
#include "shader/products/product.h"

static bool is_float_matmul(const NnNode *node)
{
    return node->op == NN_OP_MATMUL && nn_type_is_float(node->type);
}

/* The host packs a tensor any way we like. Frames and states are packed by shaders. */
static void lay_out_inputs(NnShaderPlan *plan)
{
    const NnGraph *graph = plan->graph;
    g_autofree bool *is_factor = g_new0(bool, graph->n_nodes);
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        const NnNode *node = graph->nodes[v];
        if (is_float_matmul(node))
            is_factor[node->inputs[0]] = is_factor[node->inputs[1]] = true;
    }
    for (int i = 0; i < graph->n_inputs; i++) {
        const NnGraphInput *input = &graph->inputs[i];
        bool from_host = input->image == NN_IMAGE_NONE;
        for (int k = 0; k < graph->n_outputs; k++)
            from_host &= graph->outputs[k].feeds != i;
        if (from_host && (is_factor[input->value] || plan->caps.inputs_in_blocks))
            plan->places[input->value].lanes = NN_SHADER_BLOCKS;
    }
}

static void lay_out_product(const NnShaderCaps *caps, const NnNode *node, NnShaderPlace *place)
{
    const int64_t most = MIN(caps->max_tile, NN_SHADER_MAX_LAYERS);
    if (node->op == NN_OP_CONV) {
        /* A layer for each pixel of a tile, since they share their weights. */
        const int64_t pixels = nn_shape_count(&node->shape) / node->shape.dims[1];
        place->layer_shift = (int) g_bit_storage(MIN(pixels, most)) - 1;
    } else {
        place->lanes = NN_SHADER_BLOCKS;
        place->layer_shift = most >= 4 && node->shape.dims[node->shape.rank - 1] > 4 ? 2 : 1;
    }
}

bool nn_shader_lay_out_for_draws(NnShaderPlan *plan, GError **error)
{
    const NnGraph *graph = plan->graph;
    const NnShaderCaps *caps = &plan->caps;
    lay_out_inputs(plan);
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        NnShaderPlace *place = &plan->places[v];
        if (place->format == NN_SHADER_FLOAT && nn_shader_has_only_halves(caps))
            place->format = NN_SHADER_HALF;
        const int producer = plan->schedule->producer[v];
        if (producer < 0)
            continue;
        if (place->format == NN_SHADER_INT && !caps->integer_targets)
            return nn_fail(error, NN_ERROR_UNSUPPORTED,
                           "node '%s': this GPU cannot store integers; use the CPU back end",
                           graph->nodes[v]->name);
        const NnValue anchor = plan->schedule->tasks[producer].anchor;
        if (anchor != NN_NONE && nn_shader_is_product(graph, graph->nodes[anchor]))
            lay_out_product(caps, graph->nodes[anchor], place);
    }
    return true;
}

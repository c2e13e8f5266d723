/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A quantised activation has 256 possible inputs, however many nodes spell it out. So the builder
 * folds those nodes on all of them, and the layer looks its results up. */
#include "cpu/fast/lower/quantized/quantized.h"

static NnValue list_bytes(NnBuilder *b, NnType type)
{
    uint8_t all[NN_BYTE_VALUES];
    for (int i = 0; i < NN_BYTE_VALUES; i++)
        all[i] = (uint8_t) i;
    return nn_constant_from(b, type, &NN_SHAPE(NN_BYTE_VALUES), all);
}

NnTabulated nn_tabulate(NnRewriter *rw, NnValue value)
{
    const NnTabulated *tables = ((NnQuantizedRewrite *) rw->data)->tables, none = {NN_NONE};
    NnNode node = *rw->from->nodes[value];
    if (!nn_op_is_elementwise(node.op) || nn_shape_count(&node.shape) < NN_BYTE_VALUES)
        return none;
    NnValue bytes = NN_NONE;
    for (int i = 0; i < node.n_inputs; i++) {
        const NnValue old = node.inputs[i];
        const NnNode *operand = rw->from->nodes[old];
        if (operand->op == NN_OP_CONSTANT && nn_shape_count(&operand->shape) == 1) {
            node.inputs[i] = nn_reshape(rw->b, rw->map[old], &(NnShape){0});
            continue;
        }
        NnTabulated own = tables[old];
        if (own.bytes == NN_NONE && nn_type_is_byte(operand->type))
            own = (NnTabulated){old, list_bytes(rw->b, operand->type)};
        if (own.bytes == NN_NONE || (bytes != NN_NONE && bytes != own.bytes) ||
            !nn_shape_equal(&operand->shape, &node.shape))
            return none;
        bytes = own.bytes;
        node.inputs[i] = own.table;
    }
    node.shape = NN_SHAPE(NN_BYTE_VALUES);
    return (NnTabulated){bytes, nn_builder_add(rw->b, &node)};
}

bool nn_is_lookup(const NnGraph *graph, const NnNode *node)
{
    if (node->op != NN_OP_GATHER || !nn_type_is_byte(node->type))
        return false;
    const NnNode *table = nn_graph_operand(graph, node, 0),
                 *indices = nn_graph_operand(graph, node, 1);
    return table->op == NN_OP_CONSTANT &&
           nn_shape_equal(&table->shape, &NN_SHAPE(NN_BYTE_VALUES)) &&
           indices->op != NN_OP_CONSTANT && nn_type_is_byte(indices->type);
}

/* A negative index counts from the end, which is where its bits would lead. */
void nn_lower_lookup(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    NnArray in = nn_stored(l, node->inputs[1]);
    const NnAxes inner = nn_choose_inner(l, value, &in, 1);
    if (!nn_place_has_bytes(in.place)) {
        const NnArray floats = in;
        in = nn_new_typed_array(l, NN_BUFFER_PLANNED, nn_graph_operand(l->graph, node, 1)->type,
                                &in.shape, inner);
        nn_emit_copy(l, &in, &floats);
    }

    NnLookupJob *job = nn_new_part(l, sizeof(NnLookupJob));
    nn_walk_freely(&job->walk, (NnArray[]){nn_place_result(l, value, inner), in}, 2);
    job->partition = nn_cut_walk(&job->walk, &in.shape, NN_TASK_ELEMENTS);
    job->table = nn_graph_operand(l->graph, node, 0)->constant->data;
    job->job = (NnJob){l->code->kernels->lookup, nn_partition_count(&job->partition)};
    nn_emit(l, &job->job);
}

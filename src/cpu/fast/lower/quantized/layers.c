/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decides which layers read bytes, and lowers those that slide a window over each channel. */
#include "cpu/fast/lower/quantized/quantized.h"

/* What a task widens at a time, and the channels that it takes if a line of all is too long. */
#define WIDENED_FLOATS 32768
#define SLAB_CHANNELS 64
#define MIN_SLAB_LINES 8

/* Bounds the memory for the terms of a finish. */
#define MAX_COLUMNS (1 << 20)

static bool has_constant_terms(const NnGraph *graph, const NnNode *node)
{
    bool constant = true;
    for (int i = 1; i < node->n_inputs; i++)
        constant &= nn_graph_operand(graph, node, i)->op == NN_OP_CONSTANT;
    return constant;
}

bool nn_is_only_use(const NnLowering *l, NnValue value, NnValue source)
{
    while (value != source && l->values[value].uses == 1)
        value = l->graph->nodes[value]->inputs[0];
    return value == source;
}

void nn_absorb(NnLowering *l, NnValue value, NnValue source)
{
    for (; value != source; value = l->graph->nodes[value]->inputs[0])
        l->values[value].absorbed = true;
}

/* `users` has the last layer that took each value for its weights, plus 1. */
static NnGrid *share_grid(NnLowering *l, NnValue value, NnValue *users)
{
    const NnNode *node = l->graph->nodes[value];
    const NnValue last = users[node->inputs[1]] - 1;
    users[node->inputs[1]] = value + 1;
    if (last == NN_NONE || node->op != NN_OP_MATMUL || l->graph->nodes[last]->op != NN_OP_MATMUL)
        return nn_find_grid(l, node);
    return l->values[last].quantized ? l->values[last].quantized->grid : NULL;
}

void nn_find_quantized_layers(NnLowering *l)
{
    const NnGraph *graph = l->graph;
    g_autofree NnDequantized *forms = nn_find_all_dequantized(graph);
    g_autofree NnValue *users = g_new0(NnValue, graph->n_nodes);
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        const NnNode *node = graph->nodes[v];
        if (node->op != NN_OP_CONV && node->op != NN_OP_MATMUL && node->op != NN_OP_POOL)
            continue;
        NnQuantizedLayer layer = {forms[node->inputs[0]]};
        if (layer.in.bytes == NN_NONE || node->shape.dims[nn_columns_of(node)] > MAX_COLUMNS ||
            !has_constant_terms(graph, node) || !nn_is_only_use(l, node->inputs[0], layer.in.bytes))
            continue;
        if (node->op == NN_OP_MATMUL || (node->op == NN_OP_CONV && !nn_is_depthwise(graph, node))) {
            layer.grid = share_grid(l, v, users);
            if (!layer.grid)
                continue;
        }
        l->values[v].quantized = nn_keep_draft(l, &layer, sizeof(layer));
        nn_absorb(l, node->inputs[0], layer.in.bytes);
    }
}

NnPlace nn_zero_point_of(NnLowering *l, const NnDequantized *form)
{
    return form->zero == NN_NONE ? nn_new_array(l, NN_BUFFER_CONSTANT, &NN_SHAPE(1), 0).place
                                 : nn_operand(l, form->zero).place;
}

/* Neighbouring slabs both widen the lines between them, so a slab is taller than a window. */
static NnPartition cut_picture(const NnLowering *l, const NnScan *scan)
{
    const int64_t height = scan->out.height, channels = scan->out.channels;
    const int64_t least = MAX(MIN_SLAB_LINES, nn_lines_under(scan, 1) / scan->window.stride[0]);
    const int64_t fitting = WIDENED_FLOATS / (nn_lines_under(scan, least) * scan->in.width);
    const int64_t columns = MIN(MAX(fitting / SLAB_CHANNELS, 1) * SLAB_CHANNELS, channels);
    const int64_t most = WIDENED_FLOATS / (columns * scan->in.width * scan->window.stride[0]);
    const int64_t lines = MAX(least, MIN(most, nn_div_up(height, l->code->threads)));
    return (NnPartition){height, channels, nn_div_up(height, nn_div_up(height, lines)), columns};
}

static int lower_window(NnLowering *l, NnValue value, const NnValue *nodes, int count)
{
    const NnNode *node = l->graph->nodes[value];
    const NnDequantized *form = &l->values[value].quantized->in;
    NnByteWindowJob *job = nn_new_part(l, sizeof(NnByteWindowJob));
    NnWindowJob *window = &job->window;
    if (node->op == NN_OP_CONV) {
        window->op = NN_WINDOW_FILTER;
        window->weights = nn_depthwise_weights(l, node);
        window->bias = nn_new_array(l, NN_BUFFER_CONSTANT, &NN_SHAPE(node->shape.dims[1]), 0).place;
    } else {
        window->op = node->pool.reduction == NN_REDUCE_MAX ? NN_WINDOW_MAX : NN_WINDOW_SUM;
    }
    const NnArray in = nn_byte_operand(l, form->bytes, 1);
    NnArray out;
    const int taken = nn_lower_finish(l, value, nodes, count, &job->finish, &out);
    job->zero = nn_zero_point_of(l, form);
    window->in = in.place;
    window->scan = nn_make_scan(l, node->op == NN_OP_CONV ? &node->conv.window : &node->pool.window,
                                &in, &out);

    const NnScan *scan = &window->scan;
    const NnPartition *slabs = &window->partition;
    window->partition = cut_picture(l, scan);
    const int64_t pixels =
        scan->out.width + nn_lines_under(scan, slabs->slab_rows) * scan->in.width;
    window->job =
        (NnJob){l->code->kernels->byte_window, out.shape.dims[0] * nn_partition_count(slabs),
                pixels * slabs->slab_columns + 2 * NN_SLACK};
    nn_emit(l, &window->job);
    return taken;
}

int nn_lower_quantized(NnLowering *l, NnValue value, const NnValue *nodes, int count)
{
    return (l->values[value].quantized->grid ? nn_lower_byte_product : lower_window)(l, value,
                                                                                     nodes, count);
}

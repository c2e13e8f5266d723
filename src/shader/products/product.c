/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What kind of product a node is, and so which way its kernel goes. */
#include "shader/products/tile.h"

/* With such weights, a stage's 32 products of bytes still fit a half. Larger ones are mostly the
 * whole numbers of a quantised model. */
#define LARGEST_HALF_FACTOR 8

/* A shorter sum would leave matrix units idle, and may be arithmetic on boxes. */
#define FEWEST_ROUNDS 4

static NnAxes pixel_axes_of(const NnGraph *graph, const NnNode *node)
{
    if (node->op == NN_OP_CONV)
        return NN_AXES(0, 4) & ~NN_AXIS(1);
    const int rows = node->shape.rank - 2;
    const bool batched =
        nn_shape_product(&nn_graph_operand(graph, node, 1)->shape, NN_AXES(0, rows)) > 1;
    return batched ? NN_AXIS(rows) : NN_AXES(0, rows + 1);
}

static int count_loads(const NnShaderCode *code, NnValue value)
{
    const NnNode *node = code->graph->nodes[value];
    if (code->places[value].storage || node->n_inputs == 0)
        return 1;
    const int taps =
        node->op == NN_OP_CONV ? node->conv.window.size[0] * node->conv.window.size[1] : 1;
    return taps * count_loads(code, node->inputs[0]);
}

bool nn_shader_is_product(const NnGraph *graph, const NnNode *node)
{
    if ((node->op != NN_OP_CONV && node->op != NN_OP_MATMUL) || !nn_type_is_float(node->type) ||
        nn_shader_is_depthwise(graph, node))
        return false;
    const int64_t groups = node->op == NN_OP_CONV ? node->conv.groups : 1;
    return groups == 1 || (nn_graph_operand(graph, node, 1)->shape.dims[1] % 4 == 0 &&
                           node->shape.dims[1] / groups % 4 == 0);
}

bool nn_shader_suits_matrices(const NnGraph *graph, const NnNode *node)
{
    const NnNode *weights = nn_graph_operand(graph, node, 1);
    const NnShape *shape = &weights->shape;
    const bool conv = node->op == NN_OP_CONV;
    const int64_t rounds = conv ? nn_div_up(shape->dims[1], 4) * shape->dims[2] * shape->dims[3]
                                : nn_div_up(shape->dims[shape->rank - 2], 4);
    const int64_t sets =
        conv ? node->conv.groups : nn_shape_product(shape, NN_AXES(0, shape->rank - 2));
    return sets == 1 && rounds >= FEWEST_ROUNDS &&
           nn_shader_is_constant_below(weights, LARGEST_HALF_FACTOR);
}

NnShaderProduct nn_shader_measure_product(const NnShaderCaps *caps, const NnShaderCode *code,
                                          NnValue value, NnAxes pixel_axes)
{
    const NnNode *node = code->graph->nodes[value];
    const bool conv = node->op == NN_OP_CONV;
    const NnNode *weights = nn_graph_operand(code->graph, node, 1);
    const NnWindow window = conv ? node->conv.window : NN_WINDOW_1X1;
    const int groups = conv ? node->conv.groups : 1;
    const int64_t filters = node->shape.dims[conv ? 1 : node->shape.rank - 1];
    NnShaderProduct p = {
        .value = value,
        .held = NN_NONE,
        .pixel_axes = pixel_axes,
        .pixels = nn_shape_product(&node->shape, pixel_axes),
        .slices = nn_div_up(filters, 4),
        .group_slices = nn_div_up(filters / groups, 4),
        .depth = weights->shape.dims[conv ? 1 : weights->shape.rank - 2],
        .taps = window.size[1] <= caps->product_taps ? window.size[1] : 1,
        .loads = count_loads(code, node->inputs[0]),
    };
    p.batches = nn_shape_count(&node->shape) / filters / p.pixels;
    p.rounds = nn_div_up(p.depth, 4) * window.size[0] * window.size[1];
    p.halves = caps->half_products && code->half_weights && p.depth > 4 &&
               nn_shader_is_constant_below(weights, LARGEST_HALF_FACTOR);
    p.cooperates =
        caps->subgroup && code->half_weights && nn_shader_suits_matrices(code->graph, node);
    return p;
}

bool nn_shader_product_of(const NnShaderCaps *caps, const NnShaderCode *code, NnValue anchor,
                          NnShaderProduct *product)
{
    const NnGraph *graph = code->graph;
    const NnNode *node = graph->nodes[anchor];
    if (!nn_shader_is_product(graph, node)) {
        const NnValue guest = nn_shader_find_guest(code, node->inputs[0]);
        if (guest == NN_NONE || !nn_shader_is_product(graph, graph->nodes[guest]))
            return false;
        *product = nn_shader_measure_product(caps, code, guest, NN_AXES(2, 4));
        product->held = node->inputs[0];
        return true;
    }
    const bool attends = nn_shader_attends(code, node);
    *product = nn_shader_measure_product(
        caps, code, anchor, attends ? NN_AXIS(node->shape.rank - 2) : pixel_axes_of(graph, node));
    product->attends = attends;
    if (attends) {
        product->halves = false;
        product->key_depth =
            code->half_weights && caps->subgroup ? nn_shader_key_depth(code, node) : 0;
        product->cooperates = product->key_depth;
    }
    return true;
}

NnShape nn_shader_product_grid(const NnShaderCaps *caps, const NnShaderProduct *p,
                               const NnShaderTiling *t)
{
    return NN_SHAPE(p->batches, nn_div_up(p->pixels, (int64_t) t->row * t->pixels),
                    nn_div_up(p->slices, (int64_t) nn_shader_columns(caps, t) * t->slices));
}

void nn_shader_product_kernel(NnShaderCode *code, const NnShaderProduct *product,
                              const NnShaderTiling *tiling)
{
    const NnShaderTile tile = nn_shader_tile_begin(code, product, tiling);
    if (product->attends)
        nn_shader_sum_attended(&tile);
    else if (tiling->down)
        nn_shader_sum_cooperatively(&tile);
    else if (tiling->dots)
        nn_shader_sum_dots(&tile);
    else if (tiling->staged)
        nn_shader_sum_staged(&tile);
    else
        nn_shader_sum_directly(&tile);
    nn_shader_tile_store(&tile);
    if (product->held != NN_NONE)
        nn_shader_finish_planes(&tile);
    nn_shader_close(code->sh);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "shader/kernels/product.h"

#include <inttypes.h>

#define MAX_TILE_SIDE 8

typedef struct Kernel {
    NnShaderCode *code;
    NnValue anchor;
    const NnNode *node;
    const NnShaderProduct *product;
    const NnShaderTiling *tiling;
    int lanes;         /* the result's axis of filters */
    NnAxes pixel_axes; /* the rest are the batch's */
    NnShaderIndex batch;
    NnShaderExpr first_pixel, first_slice, part;
    NnShaderExpr sums[MAX_TILE_SIDE][MAX_TILE_SIDE];
} Kernel;

/* Where a round of the sum is. */
typedef struct Round {
    NnShaderExpr slice; /* of the depth */
    NnShaderExpr ky, kx;
    NnShaderExpr inside; /* a bvec4 of the lanes within the depth, or NULL for all */
} Round;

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

bool nn_shader_product_of(const NnShaderCaps *caps, const NnShaderCode *code, const NnNode *node,
                          NnShaderProduct *p)
{
    const NnGraph *graph = code->graph;
    if (!nn_shader_is_product(graph, node))
        return false;

    const bool conv = node->op == NN_OP_CONV;
    const NnShape *weights = &nn_graph_operand(graph, node, 1)->shape;
    const NnWindow window = conv ? node->conv.window : NN_WINDOW_1X1;
    const int groups = conv ? node->conv.groups : 1;
    const int64_t filters = node->shape.dims[conv ? 1 : node->shape.rank - 1];
    *p = (NnShaderProduct){
        .pixels = nn_shape_product(&node->shape, pixel_axes_of(graph, node)),
        .slices = nn_div_up(filters, 4),
        .group_slices = nn_div_up(filters / groups, 4),
        .depth = weights->dims[conv ? 1 : weights->rank - 2],
        .taps = window.size[1] <= caps->product_taps ? window.size[1] : 1,
        .loads = count_loads(code, node->inputs[0]),
    };
    p->batches = nn_shape_count(&node->shape) / filters / p->pixels;
    p->rounds = nn_div_up(p->depth, 4) * window.size[0] * window.size[1] / p->taps;
    return true;
}

static NnShape grid_of(const NnShaderCaps *caps, const NnShaderProduct *p, const NnShaderTiling *t)
{
    const int64_t column = caps->group_size / t->row / t->split;
    return NN_SHAPE(p->batches, nn_div_up(p->pixels, (int64_t) t->row * t->pixels),
                    nn_div_up(p->slices, column * t->slices));
}

int64_t nn_shader_product_groups(const NnShaderCaps *caps, const NnShaderProduct *product,
                                 const NnShaderTiling *tiling)
{
    const NnShape grid = grid_of(caps, product, tiling);
    return nn_shape_count(&grid);
}

/* A tile's pixels lie a row apart, so that neighbouring invocations read neighbouring texels. */
static NnShaderExpr pixel_at(const Kernel *k, NnShaderExpr i)
{
    return nn_shader_int(k->code->sh, "%s + %s * %d", k->first_pixel, i, k->tiling->row);
}

static NnShaderExpr slice_at(const Kernel *k, NnShaderExpr j)
{
    return nn_shader_int(k->code->sh, "%s + %s", k->first_slice, j);
}

static NnShaderExpr number(const Kernel *k, int i)
{
    return nn_shader_text(k->code->sh, "%d", i);
}

/* Tiles that hang over the edge repeat the last pixel or slice, and do not store it. */
static NnShaderExpr within(const Kernel *k, NnShaderExpr at, int64_t count, int step)
{
    return count % step ? nn_shader_int(k->code->sh, "min(%s, %" PRId64 ")", at, count - 1) : at;
}

static NnShaderExpr safe_slice(const Kernel *k, int j)
{
    const NnShaderTiling *t = k->tiling;
    return within(k, slice_at(k, number(k, j)), k->product->slices,
                  k->code->sh->caps->group_size / t->row / t->split * t->slices);
}

static NnShaderIndex index_of_pixel(const Kernel *k, NnShaderExpr pixel)
{
    NnShaderIndex index = k->batch;
    nn_shader_unflatten(k->code->sh, &k->node->shape, k->pixel_axes, pixel, &index);
    return index;
}

static NnShaderExpr masked(NnShader *sh, NnShaderExpr inside, NnShaderExpr value)
{
    return inside ? nn_shader_let(sh, "vec4", "nn_select(%s, %s, vec4(0))", inside, value) : value;
}

static NnShaderExpr load_input(const Kernel *k, NnShaderIndex index, const Round *round)
{
    NnShader *sh = k->code->sh;
    const NnShaderProduct *p = k->product;
    index.at[k->lanes] = round->slice;
    if (p->group_slices < p->slices)
        index.at[k->lanes] =
            nn_shader_int(sh, "%s / %" PRId64 " * %" PRId64 " + %s", safe_slice(k, 0),
                          p->group_slices, p->depth / 4, round->slice);
    return masked(sh, round->inside,
                  k->node->op == NN_OP_CONV ? nn_shader_window_tap(k->code, k->node, &index,
                                                                   round->ky, round->kx, "vec4(0)")
                                            : nn_shader_value(k->code, k->node->inputs[0], &index));
}

/* For each of the round's four channels, its weights in the four filters of `slice`. */
static void load_weights(const Kernel *k, NnShaderExpr slice, const Round *round,
                         NnShaderExpr weights[4])
{
    NnShader *sh = k->code->sh;
    const NnValue value = k->node->inputs[1];
    const NnNode *node = k->code->graph->nodes[value];
    const bool conv = k->node->op == NN_OP_CONV, constant = node->op == NN_OP_CONSTANT;
    const int filter_axis = conv ? 0 : k->lanes, depth_axis = conv ? 1 : k->lanes - 1;
    /* Keys in attention lie along the depth: read them so, and transpose in registers. */
    const bool transposed = !constant && k->code->places[value].lanes == depth_axis;

    NnShaderIndex at = conv ? (NnShaderIndex){.at = {"0", "0", round->ky, round->kx}} : k->batch;
    at.lanes = transposed ? depth_axis : filter_axis;
    at.at[at.lanes] = transposed ? round->slice : slice;
    const int across = transposed ? filter_axis : depth_axis;
    NnShaderExpr texels[4];
    for (int i = 0; i < 4; i++) {
        at.at[across] =
            within(k, nn_shader_int(sh, "%s * 4 + %d", transposed ? slice : round->slice, i),
                   node->shape.dims[across], 4);
        texels[i] = nn_shader_weights(k->code, value, &at);
    }
    for (int c = 0; c < 4; c++) {
        weights[c] = !transposed
                         ? texels[c]
                         : nn_shader_let(sh, "vec4", "vec4(%s[%d], %s[%d], %s[%d], %s[%d])",
                                         texels[0], c, texels[1], c, texels[2], c, texels[3], c);
        if (round->inside && !constant)
            weights[c] =
                masked(sh, nn_shader_text(sh, "bvec4(%s[%d])", round->inside, c), weights[c]);
    }
}

static void add_tap(const Kernel *k, const NnShaderIndex *pixels, const Round *round)
{
    NnShader *sh = k->code->sh;
    NnShaderExpr inputs[MAX_TILE_SIDE], weights[4];
    for (int i = 0; i < k->tiling->pixels; i++)
        inputs[i] = load_input(k, pixels[i], round);
    for (int j = 0; j < k->tiling->slices; j++) {
        load_weights(k, safe_slice(k, j), round, weights);
        for (int i = 0; i < k->tiling->pixels; i++) {
            NnShaderExpr sum = k->sums[i][j];
            for (int c = 0; c < MIN(k->product->depth, 4); c++)
                sum = nn_shader_text(sh, "%s + %s * %s.%c", sum, weights[c], inputs[i], "xyzw"[c]);
            nn_shader_line(sh, "%s = %s;", k->sums[i][j], sum);
        }
    }
}

static void sum_up(const Kernel *k)
{
    NnShader *sh = k->code->sh;
    const NnShaderProduct *p = k->product;
    const NnShaderTiling *t = k->tiling;
    const NnWindow window = k->node->op == NN_OP_CONV ? k->node->conv.window : NN_WINDOW_1X1;
    const NnShape rounds =
        NN_SHAPE(nn_div_up(p->depth, 4), window.size[0], window.size[1] / p->taps);

    NnShaderIndex pixels[MAX_TILE_SIDE];
    for (int i = 0; i < t->pixels; i++)
        pixels[i] =
            index_of_pixel(k, within(k, pixel_at(k, number(k, i)), p->pixels, t->row * t->pixels));

    NnShaderExpr step = nn_shader_for(sh, nn_div_up(p->rounds, t->split));
    NnShaderExpr mine = nn_shader_int(sh, "%s * %d + %s", step, t->split, k->part);
    if (p->rounds % t->split)
        nn_shader_line(sh, "if (%s >= %" PRId64 ") break;", mine, p->rounds);
    NnShaderIndex at = nn_shader_index(0);
    nn_shader_unflatten(sh, &rounds, NN_AXES(0, 3), mine, &at);
    Round round = {at.at[0], at.at[1], at.at[2],
                   p->depth > 4 ? nn_shader_lanes_inside(sh, &NN_SHAPE(p->depth), &at) : NULL};
    for (int x = 0; x < p->taps; x++) {
        if (p->taps > 1)
            round.kx = number(k, x);
        add_tap(k, pixels, &round);
    }
    nn_shader_close(sh);
}

static void store(const Kernel *k, NnShaderExpr i, NnShaderExpr j, NnShaderExpr sum)
{
    NnShader *sh = k->code->sh;
    NnShaderExpr pixel = pixel_at(k, i), slice = slice_at(k, j);
    nn_shader_open(sh, "if (%s < %" PRId64 " && %s < %" PRId64 ")", pixel, k->product->pixels,
                   slice, k->product->slices);
    NnShaderIndex index = index_of_pixel(k, pixel);
    index.at[k->lanes] = slice;
    nn_shader_store_result(
        k->code, &index, k->anchor,
        nn_shader_let(sh, "vec4", "%s + %s", sum, nn_shader_bias(k->code, k->node, slice)));
    nn_shader_close(sh);
}

/* The parts meet in shared memory, and each then finishes its share of the tile. */
static void store_split(const Kernel *k)
{
    NnShader *sh = k->code->sh;
    const NnShaderTiling *t = k->tiling;
    const int size = sh->caps->group_size, peers = size / t->split, tile = t->pixels * t->slices;
    nn_shader_use_scratch(sh, size * tile);
    for (int e = 0; e < tile; e++)
        nn_shader_line(sh, "scratch[%d + thread] = floatBitsToUint(%s);", e * size,
                       k->sums[e % t->pixels][e / t->pixels]);
    nn_shader_barrier(sh);

    NnShaderExpr step = nn_shader_for(sh, nn_div_up(tile, t->split));
    NnShaderExpr e = nn_shader_int(sh, "%s * %d + %s", step, t->split, k->part);
    if (tile % t->split)
        nn_shader_line(sh, "if (%s >= %d) break;", e, tile);
    NnShaderExpr first = nn_shader_int(sh, "%s * %d + (thread & %d)", e, size, peers - 1);
    NnShaderExpr sum = nn_shader_var(sh, "vec4", "vec4(0)");
    for (int part = 0; part < t->split; part++)
        nn_shader_line(sh, "%s += uintBitsToFloat(scratch[%s + %d]);", sum, first, part * peers);
    store(k, nn_shader_int(sh, "%s %% %d", e, t->pixels),
          nn_shader_int(sh, "%s / %d", e, t->pixels), sum);
    nn_shader_close(sh);
}

void nn_shader_product_kernel(NnShaderCode *code, NnValue anchor, const NnShaderProduct *product,
                              const NnShaderTiling *t)
{
    NnShader *sh = code->sh;
    const NnNode *node = code->graph->nodes[anchor];
    Kernel k = {code,
                anchor,
                node,
                product,
                t,
                .lanes = node->op == NN_OP_CONV ? 1 : node->shape.rank - 1,
                .pixel_axes = pixel_axes_of(code->graph, node)};

    const NnShape grid = grid_of(sh->caps, product, t);
    const NnShape threads = NN_SHAPE(t->split, sh->caps->group_size / t->row / t->split, t->row);
    NnShaderIndex group = nn_shader_index(-1), thread = nn_shader_index(-1);
    nn_shader_begin_kernel(sh, nn_shape_count(&grid));
    /* Fragments lie as the result's texels do, a slice after another. */
    if (!sh->caps->compute)
        group = nn_shader_index_of(sh, &NN_SHAPE(grid.dims[0], grid.dims[1], 4 * grid.dims[2]), 2,
                                   "group");
    else
        nn_shader_unflatten(sh, &grid, NN_AXES(0, 3), "group", &group);
    nn_shader_unflatten(sh, &threads, NN_AXES(0, 3), "thread", &thread);
    k.part = thread.at[0];
    k.first_slice = nn_shader_int(sh, "(%s * %" PRId64 " + %s) * %d", group.at[2], threads.dims[1],
                                  thread.at[1], t->slices);
    k.first_pixel =
        nn_shader_int(sh, "%s * %d + %s", group.at[1], t->row * t->pixels, thread.at[2]);
    k.batch = nn_shader_index(k.lanes);
    nn_shader_unflatten(sh, &node->shape, ~k.pixel_axes & ~NN_AXIS(k.lanes), group.at[0], &k.batch);

    const int tile = t->pixels * t->slices;
    for (int e = 0; e < tile; e++)
        k.sums[e % t->pixels][e / t->pixels] = nn_shader_var(sh, "vec4", "vec4(0)");
    sum_up(&k);
    if (t->split > 1)
        store_split(&k);
    for (int e = 0; t->split == 1 && e < tile; e++)
        store(&k, number(&k, e % t->pixels), number(&k, e / t->pixels),
              k.sums[e % t->pixels][e / t->pixels]);
    nn_shader_close(sh);
}

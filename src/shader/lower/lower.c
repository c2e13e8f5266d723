/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "shader/lower/lower.h"

#include <math.h>

#include "engine/rewrites/rewriter.h"

typedef struct RowLimits {
    int64_t longest, stage;    /* longer rows are reduced in stages of this length */
    int64_t longest_rewritten; /* by the kernel of softmax and normalisation */
} RowLimits;

/* One work group takes a whole row. A fragment does so alone, and can write only one texel of it.
 */
static const RowLimits compute_rows = {32768, 1024, 32768}, fragment_rows = {256, 64, 0};

#define WIDEST_SQUARE_POOL 6

/* A factor further from 1 may be there to keep a sum in range. */
#define MOST_FACTOR_BITS 8

/* [all before `axis`, `axis`, all after it] */
static NnShape around(const NnShape *shape, int axis)
{
    return NN_SHAPE(nn_shape_product(shape, NN_AXES(0, axis)), shape->dims[axis],
                    nn_shape_stride(shape, axis));
}

static NnValue reduce_in_stages(const NnRewriter *rw, NnValue x, NnReduction reduction, NnAxes axes)
{
    NnBuilder *b = rw->b;
    const RowLimits *limits = rw->data;
    NnShape shape = *nn_shape_of(b, x);
    if (nn_shape_product(&shape, axes) <= limits->longest)
        return nn_reduce(b, x, reduction, axes);

    int axis = shape.rank - 1;
    while (!(axes & NN_AXIS(axis)))
        axis--;
    const NnShape line = around(&shape, axis);
    if (line.dims[1] > limits->longest) {
        const int64_t stages = nn_div_up(line.dims[1], limits->stage);
        const NnPad pad = {
            .mode = reduction >= NN_REDUCE_MAX ? NN_PAD_EDGE : NN_PAD_CONSTANT,
            .after = {0, stages * limits->stage - line.dims[1]},
        };
        x = nn_pad(b, nn_reshape(b, x, &line), &pad,
                   nn_scalar(b, nn_type_of(b, x), reduction == NN_REDUCE_PRODUCT));
        x = nn_reshape(b, x, &NN_SHAPE(line.dims[0], stages, limits->stage, line.dims[2]));
        shape.dims[axis] = stages;
        return reduce_in_stages(rw, nn_reshape(b, nn_reduce(b, x, reduction, NN_AXIS(2)), &shape),
                                reduction, axes);
    }
    return reduce_in_stages(rw, nn_reduce(b, x, reduction, NN_AXIS(axis)), reduction,
                            axes & ~NN_AXIS(axis));
}

static NnValue spell_out_softmax(const NnRewriter *rw, NnValue x, NnAxes axes)
{
    NnBuilder *b = rw->b;
    const NnValue powers =
        nn_unary(b, NN_EXP, nn_binary(b, NN_SUB, x, reduce_in_stages(rw, x, NN_REDUCE_MAX, axes)));
    return nn_binary(b, NN_DIV, powers, reduce_in_stages(rw, powers, NN_REDUCE_SUM, axes));
}

static NnValue mean(const NnRewriter *rw, NnValue x, NnAxes axes)
{
    NnBuilder *b = rw->b;
    return nn_binary_scalar(b, NN_DIV, reduce_in_stages(rw, x, NN_REDUCE_SUM, axes),
                            (double) nn_shape_product(nn_shape_of(b, x), axes));
}

static NnValue spell_out_normalize(const NnRewriter *rw, NnValue x, const NnRows *rows)
{
    NnBuilder *b = rw->b;
    const NnValue centred = nn_binary(b, NN_SUB, x, mean(rw, x, rows->axes));
    const NnValue variance = mean(rw, nn_binary(b, NN_MUL, centred, centred), rows->axes);
    return nn_binary(b, NN_DIV, centred,
                     nn_unary(b, NN_SQRT, nn_binary_scalar(b, NN_ADD, variance, rows->epsilon)));
}

/* a < b, with NaN as the largest number. */
static NnValue is_less(NnBuilder *b, NnValue x, NnValue y)
{
    if (!nn_type_is_float(nn_type_of(b, x)))
        return nn_binary(b, NN_LESS, x, y);
    return nn_unary(
        b, NN_NOT,
        nn_binary(b, NN_OR, nn_unary(b, NN_IS_NAN, x), nn_binary(b, NN_LESS_EQUAL, y, x)));
}

/* The first place along `axis` where `found` is set, or else the axis's length. */
static NnValue first_place(const NnRewriter *rw, NnValue found, int axis)
{
    NnBuilder *b = rw->b;
    const NnShape *shape = nn_shape_of(b, found);
    const NnValue none = nn_scalar(b, NN_INT32, (double) shape->dims[axis]);
    return reduce_in_stages(
        rw, nn_select(b, found, nn_iota(b, shape->dims[axis], axis, shape->rank), none),
        NN_REDUCE_MIN, NN_AXIS(axis));
}

static NnValue best_place(const NnRewriter *rw, NnValue x, int axis, bool smallest)
{
    NnBuilder *b = rw->b;
    const NnType type = nn_type_of(b, x);
    if (!smallest)
        return first_place(
            rw,
            nn_unary(b, NN_NOT,
                     is_less(b, x, reduce_in_stages(rw, x, NN_REDUCE_MAX, NN_AXIS(axis)))),
            axis);
    const NnValue numbers = !nn_type_is_float(type) ? x
                                                    : nn_select(b, nn_unary(b, NN_IS_NAN, x),
                                                                nn_scalar(b, type, INFINITY), x);
    const NnValue least = reduce_in_stages(rw, numbers, NN_REDUCE_MIN, NN_AXIS(axis));
    /* Where all are NaN, nothing equals the least, and the first one wins. */
    const NnValue length = nn_scalar(b, NN_INT32, (double) nn_shape_of(b, x)->dims[axis]);
    return nn_binary(b, NN_MOD, first_place(rw, nn_binary(b, NN_EQUAL, x, least), axis), length);
}

/* For x [rows, n]: an element's rank is the number of those that beat it, and result r is the
 * place whose rank is r. The pairs exist only in a reduction's loop. */
static NnValue top_by_ranks(const NnRewriter *rw, NnValue x, int64_t k, bool smallest)
{
    NnBuilder *b = rw->b;
    const int64_t rows = nn_shape_of(b, x)->dims[0], n = nn_shape_of(b, x)->dims[1];
    const NnValue own = nn_reshape(b, x, &NN_SHAPE(rows, n, 1)),
                  other = nn_reshape(b, x, &NN_SHAPE(rows, 1, n));
    const NnValue better = smallest ? is_less(b, other, own) : is_less(b, own, other);
    const NnValue worse = smallest ? is_less(b, own, other) : is_less(b, other, own);
    /* Made to depend on x, or the builder would fold all pairs into a table. */
    const NnValue places = nn_iota(b, n, 1, 3);
    const NnValue own_place = nn_select(b, nn_binary(b, NN_EQUAL, own, own), places, places);
    const NnValue earlier = nn_binary(b, NN_LESS, nn_iota(b, n, 2, 3), own_place);
    const NnValue beats = nn_select(b, earlier, nn_unary(b, NN_NOT, worse), better);
    const NnValue ranks = nn_reduce(b, nn_cast(b, beats, NN_INT32), NN_REDUCE_SUM, NN_AXIS(2));
    const NnValue found =
        nn_binary(b, NN_EQUAL, nn_reshape(b, ranks, &NN_SHAPE(rows, 1, n)), nn_iota(b, k, 1, 3));
    return nn_reshape(b, first_place(rw, found, 2), &NN_SHAPE(rows, k));
}

int64_t nn_shader_top_k_chunk(int64_t n, int64_t k)
{
    const int64_t chunk = MAX(4 * k, 512);
    return n > 2 * chunk ? chunk : n;
}

/* x[r, places[r, i]] */
static NnValue pick(NnBuilder *b, NnValue x, NnValue places)
{
    const NnShape *shape = nn_shape_of(b, x);
    const NnValue starts =
        nn_binary_scalar(b, NN_MUL, nn_iota(b, shape->dims[0], 0, 2), (double) shape->dims[1]);
    return nn_gather(b, nn_reshape(b, x, &NN_SHAPE(nn_shape_count(shape))),
                     nn_binary(b, NN_ADD, places, starts), 0);
}

/* Each whole chunk's winners, and the rest of the row, go on to the next round. */
static NnValue top_of_rows(const NnRewriter *rw, NnValue x, int64_t k, bool smallest)
{
    NnBuilder *b = rw->b;
    if (nn_builder_error(b))
        return NN_NONE;
    const int64_t rows = nn_shape_of(b, x)->dims[0], n = nn_shape_of(b, x)->dims[1];
    const int64_t chunk = nn_shader_top_k_chunk(n, k), chunks = n / chunk, whole = chunks * chunk;
    if (chunk == n)
        return top_by_ranks(rw, x, k, smallest);

    NnValue winners = top_by_ranks(
        rw, nn_reshape(b, nn_slice(b, x, 1, 0, whole, 1), &NN_SHAPE(rows * chunks, chunk)), k,
        smallest);
    winners = nn_binary(b, NN_ADD, nn_reshape(b, winners, &NN_SHAPE(rows, chunks, k)),
                        nn_binary_scalar(b, NN_MUL, nn_iota(b, chunks, 1, 3), (double) chunk));
    const NnValue rest = nn_binary_scalar(b, NN_ADD, nn_iota(b, n - whole, 1, 2), (double) whole);
    const NnValue parts[] = {nn_reshape(b, winners, &NN_SHAPE(rows, chunks * k)),
                             nn_broadcast(b, rest, &NN_SHAPE(rows, n - whole))};
    const NnValue places = nn_concat(b, parts, 2, 1);
    return pick(b, places, top_of_rows(rw, pick(b, x, places), k, smallest));
}

static NnValue lower_top_k(const NnRewriter *rw, const NnNode *node)
{
    NnBuilder *b = rw->b;
    const NnTopK *top = &node->top_k;
    if (top->k == 1)
        return best_place(rw, node->inputs[0], top->axis, top->smallest);

    static const int swap[] = {0, 2, 1};
    const NnShape line = around(nn_shape_of(b, node->inputs[0]), top->axis);
    const NnValue rows = nn_reshape(b, nn_transpose(b, nn_reshape(b, node->inputs[0], &line), swap),
                                    &NN_SHAPE(line.dims[0] * line.dims[2], line.dims[1]));
    const NnValue places = nn_reshape(b, top_of_rows(rw, rows, top->k, top->smallest),
                                      &NN_SHAPE(line.dims[0], line.dims[2], top->k));
    return nn_reshape(b, nn_transpose(b, places, swap), &node->shape);
}

/* With known indices, each row knows where it comes from. */
static NnValue scatter_as_gather(NnBuilder *b, const NnNode *node)
{
    const int64_t rows = node->shape.dims[0], updates = nn_shape_of(b, node->inputs[1])->dims[0];
    const NnValue update_rows =
        nn_binary_scalar(b, NN_ADD, nn_iota(b, updates, 0, 2), (double) rows);
    const NnValue sources =
        nn_scatter(b, nn_iota(b, rows, 0, 2), node->inputs[1], update_rows, NN_REDUCE_REPLACE);
    const NnValue both = nn_concat(b, (NnValue[]){node->inputs[0], node->inputs[2]}, 2, 0);
    return nn_gather(b, both, nn_reshape(b, sources, &NN_SHAPE(rows)), 0);
}

/* Rows, then columns. */
static NnValue separate_pool(NnBuilder *b, const NnNode *node)
{
    const NnWindow *both = &node->pool.window;
    NnValue x = node->inputs[0];
    for (int i = 1; i >= 0; i--) {
        NnPool pool = {NN_WINDOW_1X1, node->pool.reduction};
        pool.window.size[i] = both->size[i];
        pool.window.stride[i] = both->stride[i];
        pool.window.dilation[i] = both->dilation[i];
        pool.window.before[i] = both->before[i];
        pool.window.after[i] = both->after[i];
        x = nn_pool(b, x, &pool);
    }
    return x;
}

/* Exporters scale queries and keys, which the product would do again for each pair of them. */
static NnValue scale_afterwards(NnRewriter *rw, NnValue value, NnNode *node)
{
    double factor = 1;
    for (int i = 0; i < 2; i++) {
        const NnNode *scaled = nn_builder_node(rw->b, node->inputs[i]);
        float by;
        if (!nn_node_is(scaled, NN_MUL) ||
            !nn_read_scalar(nn_builder_node(rw->b, scaled->inputs[1]), &by) ||
            rw->uses[rw->from->nodes[value]->inputs[i]] > 1 ||
            !nn_shape_equal(&scaled->shape, nn_shape_of(rw->b, scaled->inputs[0])) ||
            !(fabs(log2((double) by)) <= MOST_FACTOR_BITS))
            continue;
        factor *= by;
        node->inputs[i] = scaled->inputs[0];
    }
    const NnValue product = nn_builder_add(rw->b, node);
    return factor == 1 ? product : nn_binary_scalar(rw->b, NN_MUL, product, factor);
}

static NnValue lower(NnRewriter *rw, NnValue value, NnNode *node)
{
    NnBuilder *b = rw->b;
    const RowLimits *limits = rw->data;
    const bool has_rows = node->op == NN_OP_SOFTMAX || node->op == NN_OP_NORMALIZE;
    if (has_rows && nn_shape_product(&node->shape, node->rows.axes) > limits->longest_rewritten)
        return node->op == NN_OP_SOFTMAX ? spell_out_softmax(rw, node->inputs[0], node->rows.axes)
                                         : spell_out_normalize(rw, node->inputs[0], &node->rows);
    if (node->op == NN_OP_REDUCE)
        return reduce_in_stages(rw, node->inputs[0], node->rows.reduction, node->rows.axes);
    if (node->op == NN_OP_POOL &&
        MIN(node->pool.window.size[0], node->pool.window.size[1]) > WIDEST_SQUARE_POOL)
        return separate_pool(b, node);
    if (node->op == NN_OP_MATMUL && node->type == NN_FLOAT32 && !nn_constant_of(b, node->inputs[1]))
        return scale_afterwards(rw, value, node);
    if (node->op == NN_OP_TOP_K)
        return lower_top_k(rw, node);
    if (node->op == NN_OP_SCATTER && node->scatter == NN_REDUCE_REPLACE &&
        nn_constant_of(b, node->inputs[1]))
        return scatter_as_gather(b, node);
    return nn_builder_add(b, node);
}

NnGraph *nn_shader_lower(const NnGraph *graph, const NnShaderCaps *caps, GError **error)
{
    RowLimits limits = caps->compute ? compute_rows : fragment_rows;
    NnRewriter rw = nn_rewriter_begin(graph, lower, &limits);
    for (int i = 0; i < graph->n_outputs; i++) {
        /* A state that is an input needs a value of its own, as that input may be a state too. */
        NnValue *value = &rw.map[graph->outputs[i].value];
        if (graph->outputs[i].feeds >= 0 && nn_types[nn_type_of(rw.b, *value)].size == 8)
            nn_builder_fail(rw.b, NN_ERROR_UNSUPPORTED,
                            "a shader cannot keep a state of 64 bits; use the CPU back end");
        if (graph->outputs[i].feeds >= 0 && nn_builder_node(rw.b, *value)->op == NN_OP_INPUT)
            *value = nn_binary(rw.b, NN_MAX, *value, *value);
        nn_rewriter_copy_output(&rw, i);
    }
    return nn_rewriter_end(&rw, false, error);
}

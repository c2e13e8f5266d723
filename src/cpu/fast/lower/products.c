/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Matrix products, and the convolutions that become them: their weights' order, and their slabs. */
#include <stdlib.h>

#include "cpu/fast/lower/lowering.h"

/* A product's slab: about the floats of its operand and result, and the fewest rows. */
#define SLAB_FLOATS 6144
#define MIN_SLAB_ROWS 48
#define TASKS_PER_THREAD 4

/* With fewer channels or filters, the transforms cost what they save. */
#define MIN_WINOGRAD_CHANNELS 8
#define WINOGRAD_SQUARES 24

NnArray nn_new_weights(NnLowering *l, NnValue source, const NnShape *shape, NnAxes inner)
{
    const bool constant = l->graph->nodes[source]->op == NN_OP_CONSTANT;
    return nn_new_array(l, constant ? NN_BUFFER_CONSTANT : NN_BUFFER_PLANNED, shape, inner);
}

NnPlace nn_bias_of(NnLowering *l, const NnNode *node, int64_t count)
{
    if (node->n_inputs < 3)
        return nn_new_array(l, NN_BUFFER_CONSTANT, &NN_SHAPE(count), 0).place;
    const NnArray bias = nn_operand(l, node->inputs[2]);
    return nn_make_dense(l, &bias, 0).place;
}

/* From [matrices, depth as three axes, columns] to [matrices, panels, depth, columns of a panel].
 */
static NnArray pack_panels(NnLowering *l, NnValue value, const NnArray *from, NnPanels *layout)
{
    const NnKernels *kernels = l->code->kernels;
    const int64_t *dims = from->shape.dims, *strides = from->strides, columns = dims[4];
    const int64_t width = MIN(kernels->panel, nn_round_up(columns, kernels->lanes));
    const NnArray panels = nn_new_weights(
        l, value, &NN_SHAPE(dims[0], nn_div_up(columns, width), dims[1], dims[2], dims[3], width),
        0);
    const NnArray source = {
        from->place,
        panels.shape,
        {strides[0], strides[4] * width, strides[1], strides[2], strides[3], strides[4]},
    };
    /* The whole panels, and then what is left. */
    for (int64_t rest = 0, whole = columns / width; rest < 2; rest++) {
        NnArray to = nn_array_slice(&panels, 1, rest * whole, rest ? 1 : whole);
        NnArray part = nn_array_slice(&source, 1, rest * whole, rest ? 1 : whole);
        to.shape.dims[5] = part.shape.dims[5] = rest ? columns % width : width;
        nn_emit_copy(l, &to, &part);
    }
    *layout = (NnPanels){width, panels.strides[1]};
    return panels;
}

/* Slabs take whole rows, unless that leaves the threads too few tasks. */
NnPartition nn_cut_product(const NnLowering *l, int64_t items, int64_t rows, int64_t columns,
                           int64_t depth, int64_t most_rows)
{
    const int64_t threads = l->code->threads;
    int64_t down = nn_div_up(rows, most_rows);
    if (down > 1)
        down = nn_round_up(down, threads);
    const int64_t slab_rows = MIN(nn_round_up(nn_div_up(rows, down), NN_PRODUCT_ROWS), rows);

    const int64_t across = threads > 1 ? nn_div_up(TASKS_PER_THREAD * threads, down * items) : 1;
    const int64_t slab_columns = MAX(nn_div_up(columns, across), NN_TASK_WORK / slab_rows / depth);
    return (NnPartition){rows, columns, slab_rows,
                         nn_round_up(slab_columns, l->code->kernels->panel)};
}

static void emit_product(NnLowering *l, NnProductJob *job, int64_t items, int64_t rows,
                         int64_t columns)
{
    const NnKernels *kernels = l->code->kernels;
    /* Weights that the cache cannot keep are read again for each slab, so slabs grow taller. */
    const int64_t most_rows = job->depth * columns > NN_CACHED_FLOATS
                                  ? MIN(NN_CACHED_FLOATS / job->depth, 3 * MIN_SLAB_ROWS)
                                  : SLAB_FLOATS / (columns + job->depth);
    job->partition =
        nn_cut_product(l, items, rows, columns, job->depth, MAX(most_rows, MIN_SLAB_ROWS));
    job->job =
        (NnJob){kernels->product, items * nn_partition_count(&job->partition),
                job->partition.slab_rows * (kernels->panel + (job->patches ? job->depth : 0))};
    nn_emit(l, &job->job);
}

bool nn_is_single_tap(const NnWindow *window)
{
    bool single = true;
    for (int i = 0; i < 2; i++)
        single &= window->size[i] == 1 && window->stride[i] == 1 && window->before[i] == 0 &&
                  window->after[i] == 0;
    return single;
}

static void lower_patches(NnLowering *l, NnValue value, NnChain epilogue)
{
    const NnNode *node = l->graph->nodes[value];
    const NnWindow *window = &node->conv.window;
    const int64_t *dims = nn_graph_operand(l->graph, node, 1)->shape.dims;
    const int64_t groups = node->conv.groups, filters = dims[0] / groups, channels = dims[1];
    NnProductJob *job = nn_new_part(l, sizeof(NnProductJob));
    const NnArray source = nn_copy_source(l, node->inputs[1]);
    const int64_t *strides = source.strides;
    const NnArray matrices = {
        source.place,
        NN_SHAPE(groups, dims[2], dims[3], channels, filters),
        {strides[0] * filters, strides[2], strides[3], strides[1], strides[0]},
    };
    const NnArray panels = pack_panels(l, node->inputs[1], &matrices, &job->right);
    const NnArray in = nn_adjacent_operand(l, node->inputs[0], 1);
    const NnArray out = nn_lower_epilogue(l, value, epilogue, 1, &job->epilogue);
    job->depth = dims[2] * dims[3] * channels;
    nn_find_row_stride(&out, 1, &job->out_stride);
    if (!nn_is_single_tap(window) || !nn_find_row_stride(&in, 1, &job->left_stride)) {
        NnScan *patches = nn_new_part(l, sizeof(NnScan));
        *patches = nn_make_scan(l, window, &in, &out);
        patches->in.channels = channels;
        job->patches = patches;
        job->left_stride = job->depth;
    }

    const NnArray batch[NN_PRODUCT_ARRAYS] = {
        [NN_PRODUCT_OUT] = {out.place, NN_SHAPE(groups, 1), {filters}},
        [NN_PRODUCT_LEFT] = {in.place, .strides = {channels}},
        [NN_PRODUCT_RIGHT] = {panels.place, .strides = {panels.strides[0]}},
        [NN_PRODUCT_BIAS] = {nn_bias_of(l, node, dims[0]), .strides = {filters}},
    };
    nn_walk_rows(&job->batch, batch, NN_PRODUCT_ARRAYS, 1);
    job->batch_is_groups = true;
    emit_product(l, job, groups, nn_shape_count(&out.shape) / dims[0], filters);
}

static int64_t count_squares(const NnShape *shape)
{
    return shape->dims[0] * nn_div_up(shape->dims[2], 2) * nn_div_up(shape->dims[3], 2);
}

static bool suits_winograd(const NnNode *node, const NnNode *weights)
{
    const NnWindow *w = &node->conv.window;
    bool suits = weights->op == NN_OP_CONSTANT && node->conv.groups == 1 &&
                 count_squares(&node->shape) >= 2 * NN_PRODUCT_ROWS;
    for (int i = 0; i < 2; i++)
        suits &= w->size[i] == 3 && w->stride[i] == 1 && w->dilation[i] == 1 &&
                 node->shape.dims[2 + i] > 2 && weights->shape.dims[i] >= MIN_WINOGRAD_CHANNELS;
    return suits;
}

static void transform_kernel(const float *kernel, float *terms)
{
    static const double mix[4][3] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
    for (int y = 0; y < 4; y++) {
        double line[3];
        for (int x = 0; x < 3; x++)
            line[x] = mix[y][0] * kernel[x] + mix[y][1] * kernel[3 + x] + mix[y][2] * kernel[6 + x];
        for (int x = 0; x < 4; x++)
            terms[4 * y + x] =
                (float) (mix[x][0] * line[0] + mix[x][1] * line[1] + mix[x][2] * line[2]);
    }
}

static void pack_terms(NnLowering *l, NnValue value, NnWinogradJob *job)
{
    const NnTensor *weights = l->graph->nodes[value]->constant;
    const int64_t filters = weights->shape.dims[0], channels = weights->shape.dims[1];
    NnBuffer *terms = nn_new_part(l, sizeof(NnBuffer));
    if (nn_fills_constants(l))
        terms->data = nn_floats_new(filters * channels * NN_WINOGRAD_TERMS, false, &l->error);
    for (int64_t i = 0; terms->data && i < filters * channels; i++)
        transform_kernel((float *) weights->data + 9 * i, terms->data + NN_WINOGRAD_TERMS * i);

    const NnArray matrices = {{terms},
                              NN_SHAPE(NN_WINOGRAD_TERMS, 1, 1, channels, filters),
                              {1, 0, 0, NN_WINOGRAD_TERMS, channels * NN_WINOGRAD_TERMS}};
    const NnArray panels = pack_panels(l, value, &matrices, &job->right);
    job->weights = panels.place;
    job->term_stride = panels.strides[0];
    g_clear_pointer(&terms->data, free);
}

static void lower_winograd(NnLowering *l, NnValue value, NnChain epilogue)
{
    const NnNode *node = l->graph->nodes[value];
    const NnKernels *kernels = l->code->kernels;
    NnWinogradJob *job = nn_new_part(l, sizeof(NnWinogradJob));
    const NnArray in = nn_adjacent_operand(l, node->inputs[0], 1);
    const NnArray out = nn_lower_epilogue(l, value, epilogue, 1, &job->epilogue);
    const int64_t channels = in.shape.dims[1], filters = out.shape.dims[1];
    pack_terms(l, node->inputs[1], job);
    job->scan = nn_make_scan(l, &node->conv.window, &in, &out);
    job->in = in.place;
    job->out = out.place;
    job->bias = nn_bias_of(l, node, filters);
    job->zeros =
        nn_new_array(l, NN_BUFFER_CONSTANT, &NN_SHAPE(MAX(channels, kernels->panel)), 0).place;
    job->partition =
        nn_cut_product(l, 1, count_squares(&out.shape), filters, channels, WINOGRAD_SQUARES);

    const int64_t rows = job->partition.slab_rows;
    const int64_t term = nn_winograd_matrix_size(rows, nn_round_up(channels, kernels->lanes)) +
                         nn_winograd_matrix_size(rows, kernels->panel);
    job->job =
        (NnJob){kernels->winograd, nn_partition_count(&job->partition), NN_WINOGRAD_TERMS * term};
    nn_emit(l, &job->job);
}

void nn_lower_conv(NnLowering *l, NnValue value, NnChain epilogue)
{
    const NnNode *node = l->graph->nodes[value], *weights = nn_graph_operand(l->graph, node, 1);
    if (nn_is_depthwise(l->graph, node))
        nn_lower_depthwise(l, value, epilogue);
    else if (suits_winograd(node, weights))
        lower_winograd(l, value, epilogue);
    else
        lower_patches(l, value, epilogue);
}

NnArray nn_pack_matrices(NnLowering *l, NnValue value, NnPanels *layout)
{
    NnArray source = nn_copy_source(l, value), matrices;
    const int last = source.shape.rank - 1;
    const int64_t depth = source.shape.dims[last - 1], columns = source.shape.dims[last];
    const NnShape shape =
        NN_SHAPE(nn_shape_count(&source.shape) / (depth * columns), 1, 1, depth, columns);
    if (!nn_array_reshape(&source, &shape, &matrices)) {
        source = nn_make_dense(l, &source, 0);
        nn_array_reshape(&source, &shape, &matrices);
    }
    const NnArray panels = pack_panels(l, value, &matrices, layout);
    NnArray packed = nn_array_dense(panels.place.buffer, &source.shape, 0);
    for (int i = 0; i < last - 1; i++)
        packed.strides[i] = packed.strides[i] / (depth * columns) * panels.strides[0];
    return packed;
}

static NnArray lower_right(NnLowering *l, NnValue value, NnProductJob *job)
{
    if (l->graph->nodes[value]->op == NN_OP_CONSTANT)
        return nn_pack_matrices(l, value, &job->right);
    const int last = l->graph->nodes[value]->shape.rank - 1;
    const NnArray right = nn_adjacent_operand(l, value, last);
    job->right = (NnPanels){right.strides[last - 1], l->code->kernels->panel};
    return right;
}

void nn_lower_matmul(NnLowering *l, NnValue value, NnChain epilogue)
{
    const NnNode *node = l->graph->nodes[value];
    const int last = node->shape.rank - 1;
    const int64_t columns = node->shape.dims[last],
                  all_rows = nn_shape_count(&node->shape) / columns;
    NnProductJob *job = nn_new_part(l, sizeof(NnProductJob));
    const NnArray left = nn_adjacent_operand(l, node->inputs[0], last);
    job->depth = left.shape.dims[last];
    const NnArray right = lower_right(l, node->inputs[1], job);
    NnArray out = nn_lower_epilogue(l, value, epilogue, last, &job->epilogue);
    nn_find_row_stride(&out, last, &job->out_stride);

    /* With one right matrix, the left ones can be stacked into one. */
    const bool stacked = nn_shape_product(&right.shape, NN_AXES(0, last - 1)) == 1 &&
                         nn_find_row_stride(&left, last, &job->left_stride);
    const int64_t rows = stacked ? all_rows : node->shape.dims[last - 1];
    if (!stacked)
        job->left_stride = left.strides[last - 1];
    out.shape.dims[last - 1] = 1;

    const NnArray batch[NN_PRODUCT_ARRAYS] = {
        [NN_PRODUCT_OUT] = out,
        [NN_PRODUCT_LEFT] = nn_array_broadcast(&left, &out.shape),
        [NN_PRODUCT_RIGHT] = nn_array_broadcast(&right, &out.shape),
        [NN_PRODUCT_BIAS] = {nn_bias_of(l, node, columns)},
    };
    nn_walk_rows(&job->batch, batch, NN_PRODUCT_ARRAYS, last);
    emit_product(l, job, all_rows / rows, rows, columns);
}

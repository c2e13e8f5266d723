/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Convolution, pooling and matrix products: their weights' order, and their tiles. */
#include "cpu/fast/lower/lowering.h"

/* A product's tile: about the floats of its operand and result, and the least multiply-adds. */
#define TILE_FLOATS 6144
#define MIN_TILE_ROWS 48
#define MIN_TASK_WORK 65536
#define TASKS_PER_THREAD 4

/* A window's tile: what stays in the second-level cache, and the fewest channels worth a sweep. */
#define CACHED_FLOATS 49152
#define MIN_CHANNELS 32

static NnPixels pixels_of(const NnArray *array)
{
    const int64_t *dims = array->shape.dims, *strides = array->strides;
    return (NnPixels){dims[2], dims[3], dims[1], strides[0], strides[2], strides[3]};
}

static const NnSpan *find_spans(NnLowering *l, const NnWindow *w, int axis, int64_t in, int64_t out)
{
    GArray *spans = g_array_new(false, false, sizeof(NnSpan));
    NnSpan span = {0};
    for (int i = 0; i < out; i++) {
        const int64_t origin = (int64_t) i * w->stride[axis] - w->before[axis];
        const int64_t end = MIN(nn_div_up(MAX(in - origin, 0), w->dilation[axis]), w->size[axis]);
        const int64_t first = MIN(nn_div_up(MAX(-origin, 0), w->dilation[axis]), end);
        if (i > 0 && (first != span.first_tap || end != span.end_tap))
            g_array_append_val(spans, span);
        span = (NnSpan){i + 1, (int) first, (int) end};
    }
    g_array_append_val(spans, span);
    NnSpan *result = (NnSpan *) g_array_free(spans, false);
    g_ptr_array_add(l->code->parts, result);
    return result;
}

static NnSlide make_slide(NnLowering *l, const NnWindow *window, const NnArray *in,
                          const NnArray *out)
{
    NnSlide slide = {*window, pixels_of(in), pixels_of(out)};
    for (int axis = 0; axis < 2; axis++)
        slide.spans[axis] =
            find_spans(l, window, axis, in->shape.dims[2 + axis], out->shape.dims[2 + axis]);
    return slide;
}

/* Weights are put in order once if they are constant, and else in each run. */
static NnArray new_weights(NnLowering *l, NnValue source, const NnShape *shape, NnAxes inner)
{
    const bool constant = l->graph->nodes[source]->op == NN_OP_CONSTANT;
    return nn_new_array(l, constant ? NN_BUFFER_CONSTANT : NN_BUFFER_PLANNED, shape, inner);
}

/* A convolution's bias, or else zeros. */
static NnPlace bias_of(NnLowering *l, const NnNode *node, int64_t count)
{
    if (node->n_inputs < 3)
        return nn_new_array(l, NN_BUFFER_CONSTANT, &NN_SHAPE(count), 0).place;
    const NnArray bias = nn_operand(l, node->inputs[2]);
    return nn_make_dense(l, &bias, 0).place;
}

static NnArray operand_with_adjacent(NnLowering *l, NnValue value, int axis)
{
    const NnArray array = nn_operand(l, value);
    return nn_make_adjacent(l, &array, axis);
}

/* Tiles take all channels, unless the input under a line of windows would not stay in the cache, or
 * there are too few lines for the threads. */
static NnTiling tile_lines(const NnLowering *l, const NnSlide *slide, int64_t pictures)
{
    const NnWindow *w = &slide->window;
    const int64_t lines = pictures * slide->out.height, channels = slide->out.channels;
    const int64_t reach = MIN((w->size[0] - 1) * w->dilation[0] + 1, slide->in.height);
    const int64_t cached =
        nn_round_up(nn_div_up(CACHED_FLOATS, reach * slide->in.width), MIN_CHANNELS);
    if (cached < channels)
        return (NnTiling){lines, channels, nn_div_up(lines, l->code->threads), cached};
    const int64_t enough =
        nn_div_up(nn_div_up(MIN_TASK_WORK, (int64_t) w->size[0] * w->size[1]), slide->out.width);
    return (NnTiling){lines, channels, nn_div_up(enough, channels),
                      lines < l->code->threads ? nn_round_up(enough, MIN_CHANNELS) : channels};
}

static void lower_window(NnLowering *l, NnValue value, NnChain epilogue, const NnWindow *window,
                         NnWindowJob *job)
{
    const NnArray in = operand_with_adjacent(l, l->graph->nodes[value]->inputs[0], 1);
    const NnArray out = nn_lower_epilogue(l, value, epilogue, 1, &job->epilogue);
    job->slide = make_slide(l, window, &in, &out);
    job->in = in.place;
    job->out = out.place;

    job->tiling = tile_lines(l, &job->slide, out.shape.dims[0]);
    job->job = (NnJob){l->code->kernels->window, nn_tiling_count(&job->tiling)};
    nn_emit(l, &job->job);
}

void nn_lower_pool(NnLowering *l, NnValue value, NnChain epilogue)
{
    const NnPool *pool = &l->graph->nodes[value]->pool;
    NnWindowJob *job = nn_new_part(l, sizeof(NnWindowJob));
    job->op = pool->reduction == NN_REDUCE_MAX ? NN_WINDOW_MAX : NN_WINDOW_SUM;
    lower_window(l, value, epilogue, &pool->window, job);
}

static void lower_depthwise(NnLowering *l, NnValue value, NnChain epilogue)
{
    const NnNode *node = l->graph->nodes[value];
    const NnArray source = nn_copy_source(l, node->inputs[1]);
    const NnArray weights = new_weights(l, node->inputs[1], &source.shape, NN_AXIS(0));
    nn_emit_copy(l, &weights, &source);

    NnWindowJob *job = nn_new_part(l, sizeof(NnWindowJob));
    job->op = NN_WINDOW_FILTER;
    job->weights = weights.place;
    job->bias = bias_of(l, node, node->shape.dims[1]);
    lower_window(l, value, epilogue, &node->conv.window, job);
}

/* From [matrices, depth as three axes, columns] to [matrices, panels, depth, columns of a panel].
 */
static NnArray pack_panels(NnLowering *l, NnValue value, const NnArray *from, NnProductJob *job)
{
    const NnKernels *kernels = l->code->kernels;
    const int64_t *dims = from->shape.dims, *strides = from->strides, columns = dims[4];
    const int64_t width = MIN(kernels->panel, nn_round_up(columns, kernels->lanes));
    const NnArray panels = new_weights(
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
    job->right_stride = width;
    job->panel_stride = panels.strides[1];
    return panels;
}

/* Tiles take whole rows, unless that leaves the threads too few tasks. */
static void emit_product(NnLowering *l, NnProductJob *job, int64_t items, int64_t rows,
                         int64_t columns)
{
    const int64_t threads = l->code->threads, panel = l->code->kernels->panel;
    const int64_t most_rows = MAX(TILE_FLOATS / (columns + job->depth), MIN_TILE_ROWS);
    int64_t down = nn_div_up(rows, most_rows);
    if (down > 1)
        down = nn_round_up(down, threads);
    const int64_t tile_rows = nn_round_up(nn_div_up(rows, down), NN_PRODUCT_ROWS);

    const int64_t across = threads > 1 ? nn_div_up(TASKS_PER_THREAD * threads, down * items) : 1;
    const int64_t least_columns = MIN_TASK_WORK / tile_rows / job->depth;
    const int64_t tile_columns = nn_round_up(MAX(nn_div_up(columns, across), least_columns), panel);

    job->tiling = (NnTiling){rows, columns, tile_rows, tile_columns};
    job->job = (NnJob){l->code->kernels->product, items * nn_tiling_count(&job->tiling),
                       MIN(tile_rows, rows) * (panel + (job->patches ? job->depth : 0)) + NN_SLACK};
    nn_emit(l, &job->job);
}

/* Whether all axes but `columns` step through rows with one stride. */
static bool find_row_stride(const NnArray *array, int columns, int64_t *stride)
{
    NnWalk walk;
    nn_walk_rows(&walk, array, 1, columns);
    *stride = walk.axes[1].strides[0];
    return walk.rank <= 2;
}

static bool is_single_tap(const NnWindow *w)
{
    bool single = true;
    for (int i = 0; i < 2; i++)
        single &= w->size[i] == 1 && w->stride[i] == 1 && w->before[i] == 0 && w->after[i] == 0;
    return single;
}

void nn_lower_conv(NnLowering *l, NnValue value, NnChain epilogue)
{
    const NnNode *node = l->graph->nodes[value];
    const NnWindow *window = &node->conv.window;
    const int64_t *dims = nn_graph_operand(l->graph, node, 1)->shape.dims;
    const int64_t groups = node->conv.groups, filters = dims[0] / groups, channels = dims[1];
    if (filters == 1 && channels == 1) {
        lower_depthwise(l, value, epilogue);
        return;
    }

    NnProductJob *job = nn_new_part(l, sizeof(NnProductJob));
    const NnArray source = nn_copy_source(l, node->inputs[1]);
    const int64_t *strides = source.strides;
    const NnArray matrices = {
        source.place,
        NN_SHAPE(groups, dims[2], dims[3], channels, filters),
        {strides[0] * filters, strides[2], strides[3], strides[1], strides[0]},
    };
    const NnArray panels = pack_panels(l, node->inputs[1], &matrices, job);
    const NnArray in = operand_with_adjacent(l, node->inputs[0], 1);
    const NnArray out = nn_lower_epilogue(l, value, epilogue, 1, &job->epilogue);
    job->depth = dims[2] * dims[3] * channels;
    find_row_stride(&out, 1, &job->out_stride);
    if (!is_single_tap(window) || !find_row_stride(&in, 1, &job->left_stride)) {
        NnSlide *patches = nn_new_part(l, sizeof(NnSlide));
        *patches = make_slide(l, window, &in, &out);
        patches->in.channels = channels;
        job->patches = patches;
        job->left_stride = job->depth;
    }

    const NnArray batch[NN_PRODUCT_ARRAYS] = {
        [NN_PRODUCT_OUT] = {out.place, NN_SHAPE(groups, 1), {filters}},
        [NN_PRODUCT_LEFT] = {in.place, .strides = {channels}},
        [NN_PRODUCT_RIGHT] = {panels.place, .strides = {panels.strides[0]}},
        [NN_PRODUCT_BIAS] = {bias_of(l, node, dims[0]), .strides = {filters}},
    };
    nn_walk_rows(&job->batch, batch, NN_PRODUCT_ARRAYS, 1);
    job->batch_is_groups = true;
    emit_product(l, job, groups, nn_shape_count(&out.shape) / dims[0], filters);
}

/* The right operand, of which only the leading axes' strides are still of use. */
static NnArray lower_right(NnLowering *l, NnValue value, NnProductJob *job)
{
    const NnShape *shape = &l->graph->nodes[value]->shape;
    const int last = shape->rank - 1;
    if (l->graph->nodes[value]->op != NN_OP_CONSTANT) {
        const NnArray right = operand_with_adjacent(l, value, last);
        job->right_stride = right.strides[last - 1];
        job->panel_stride = l->code->kernels->panel;
        return right;
    }

    NnArray right = nn_copy_source(l, value);
    const int64_t columns = shape->dims[last], size = job->depth * columns;
    const NnArray matrices = nn_array_dense(
        right.place.buffer, &NN_SHAPE(nn_shape_count(shape) / size, 1, 1, job->depth, columns), 0);
    const NnArray panels = pack_panels(l, value, &matrices, job);
    right.place = panels.place;
    for (int i = 0; i < last - 1; i++)
        right.strides[i] = right.strides[i] / size * panels.strides[0];
    return right;
}

void nn_lower_matmul(NnLowering *l, NnValue value, NnChain epilogue)
{
    const NnNode *node = l->graph->nodes[value];
    const int last = node->shape.rank - 1;
    const int64_t columns = node->shape.dims[last],
                  all_rows = nn_shape_count(&node->shape) / columns;
    NnProductJob *job = nn_new_part(l, sizeof(NnProductJob));
    const NnArray left = operand_with_adjacent(l, node->inputs[0], last);
    job->depth = left.shape.dims[last];
    const NnArray right = lower_right(l, node->inputs[1], job);
    NnArray out = nn_lower_epilogue(l, value, epilogue, last, &job->epilogue);
    find_row_stride(&out, last, &job->out_stride);

    /* With one right matrix, the left ones can be stacked into one. */
    const bool stacked = nn_shape_product(&right.shape, NN_AXES(0, last - 1)) == 1 &&
                         find_row_stride(&left, last, &job->left_stride);
    const int64_t rows = stacked ? all_rows : node->shape.dims[last - 1];
    if (!stacked)
        job->left_stride = left.strides[last - 1];
    out.shape.dims[last - 1] = 1;

    const NnArray batch[NN_PRODUCT_ARRAYS] = {
        [NN_PRODUCT_OUT] = out,
        [NN_PRODUCT_LEFT] = nn_array_broadcast(&left, &out.shape),
        [NN_PRODUCT_RIGHT] = nn_array_broadcast(&right, &out.shape),
        [NN_PRODUCT_BIAS] = {bias_of(l, node, columns)},
    };
    nn_walk_rows(&job->batch, batch, NN_PRODUCT_ARRAYS, last);
    emit_product(l, job, all_rows / rows, rows, columns);
}

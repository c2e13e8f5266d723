/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sliding windows: depthwise convolution and pooling. */
#include "cpu/fast/lower/lowering.h"

/* The fewest that are worth a sweep of their own. */
#define MIN_CHANNELS 32

static NnPixels pixels_of(const NnArray *array)
{
    const int64_t *dims = array->shape.dims, *strides = array->strides;
    return (NnPixels){dims[2], dims[3], dims[1], strides[0], strides[2], strides[3]};
}

/* Gives their number, and fills `spans` unless that is NULL. */
static int64_t list_spans(const NnWindow *w, int axis, int64_t in, int64_t out, NnSpan *spans)
{
    int64_t count = 0;
    NnSpan span = {0};
    for (int i = 0; i < out; i++) {
        const int64_t origin = (int64_t) i * w->stride[axis] - w->before[axis];
        const int64_t end = MIN(nn_div_up(MAX(in - origin, 0), w->dilation[axis]), w->size[axis]);
        const int64_t first = MIN(nn_div_up(MAX(-origin, 0), w->dilation[axis]), end);
        count += i == 0 || first != span.first_tap || end != span.end_tap;
        span = (NnSpan){i + 1, (int) first, (int) end};
        if (spans)
            spans[count - 1] = span;
    }
    return count;
}

static const NnSpan *find_spans(NnLowering *l, const NnWindow *w, int axis, int64_t in, int64_t out)
{
    const NnShape size =
        NN_SHAPE(list_spans(w, axis, in, out, NULL), sizeof(NnSpan) / sizeof(float));
    NnSpan *spans = (NnSpan *) nn_new_array(l, NN_BUFFER_TABLE, &size, 0).place.buffer->data;
    if (nn_fills_constants(l))
        list_spans(w, axis, in, out, spans);
    return spans;
}

NnScan nn_make_scan(NnLowering *l, const NnWindow *window, const NnArray *in, const NnArray *out)
{
    NnScan scan = {*window, pixels_of(in), pixels_of(out)};
    for (int axis = 0; axis < 2; axis++)
        scan.spans[axis] =
            find_spans(l, window, axis, in->shape.dims[2 + axis], out->shape.dims[2 + axis]);
    return scan;
}

/* Slabs take all channels, unless the input under a line of windows would not stay in the cache, or
 * there are too few lines for the threads. */
static NnPartition cut_lines(const NnLowering *l, const NnScan *scan, int64_t pictures)
{
    const NnWindow *w = &scan->window;
    const int64_t lines = pictures * scan->out.height, channels = scan->out.channels;
    const int64_t reach = MIN((w->size[0] - 1) * w->dilation[0] + 1, scan->in.height);
    const int64_t cached =
        nn_round_up(nn_div_up(NN_CACHED_FLOATS, reach * scan->in.width), MIN_CHANNELS);
    if (cached < channels)
        return (NnPartition){lines, channels, nn_div_up(lines, l->code->threads), cached};
    const int64_t enough =
        nn_div_up(nn_div_up(NN_TASK_WORK, (int64_t) w->size[0] * w->size[1]), scan->out.width);
    return (NnPartition){lines, channels, nn_div_up(enough, channels),
                         lines < l->code->threads ? nn_round_up(enough, MIN_CHANNELS) : channels};
}

static void lower_window(NnLowering *l, NnValue value, NnChain epilogue, const NnWindow *window,
                         NnWindowJob *job)
{
    const NnArray in = nn_adjacent_operand(l, l->graph->nodes[value]->inputs[0], 1);
    const NnArray out = nn_lower_epilogue(l, value, epilogue, 1, &job->epilogue);
    job->scan = nn_make_scan(l, window, &in, &out);
    job->in = in.place;
    job->out = out.place;

    job->partition = cut_lines(l, &job->scan, out.shape.dims[0]);
    job->job = (NnJob){l->code->kernels->window, nn_partition_count(&job->partition)};
    nn_emit(l, &job->job);
}

void nn_lower_pool(NnLowering *l, NnValue value, NnChain epilogue)
{
    const NnPool *pool = &l->graph->nodes[value]->pool;
    NnWindowJob *job = nn_new_part(l, sizeof(NnWindowJob));
    job->op = pool->reduction == NN_REDUCE_MAX ? NN_WINDOW_MAX : NN_WINDOW_SUM;
    lower_window(l, value, epilogue, &pool->window, job);
}

NnPlace nn_depthwise_weights(NnLowering *l, const NnNode *node)
{
    const NnArray source = nn_copy_source(l, node->inputs[1]);
    const NnArray weights = nn_new_weights(l, node->inputs[1], &source.shape, NN_AXIS(0));
    nn_emit_copy(l, &weights, &source);
    return weights.place;
}

void nn_lower_depthwise(NnLowering *l, NnValue value, NnChain epilogue)
{
    const NnNode *node = l->graph->nodes[value];
    NnWindowJob *job = nn_new_part(l, sizeof(NnWindowJob));
    job->op = NN_WINDOW_FILTER;
    job->weights = nn_depthwise_weights(l, node);
    job->bias = nn_bias_of(l, node, node->shape.dims[1]);
    lower_window(l, value, epilogue, &node->conv.window, job);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* ShuffleNets split, shuffle and join channels around every block. Each channel of such a tensor
 * is a whole plane of an earlier one, and a convolution does not care in which order they come. */
#include "engine/rewrites/rewriter.h"
#include "shader/lower/lower.h"

#define MAX_MOVES 64
#define MAX_CHANNELS 65536
#define MAX_RUNS 12

/* A block of `area` elements: the `plane`-th of a value, in row-major order. */
typedef struct Plane {
    NnValue value;
    int64_t plane;
} Plane;

typedef struct Channel {
    Plane source;
    int32_t index; /* in the convolution's input */
} Channel;

static bool through_view(const NnNode *node, const NnShape *from, int64_t area, int64_t *plane)
{
    int64_t strides[NN_MAX_RANK], offset = 0, inner = 1, rest = *plane;
    nn_shape_strides(from, strides);
    for (int axis = 0; axis < from->rank; axis++)
        offset += node->view.start[axis] * strides[axis];

    for (int k = node->shape.rank - 1; k >= 0; k--) {
        const int64_t size = node->shape.dims[k];
        const int64_t stride =
            node->view.axis[k] < 0 ? 0 : node->view.step[k] * strides[node->view.axis[k]];
        if (inner < area && size > 1) {
            if (stride != inner || (inner *= size) > area)
                return false;
        } else {
            offset += rest % size * stride;
            rest /= size;
        }
    }
    *plane = offset / area;
    return offset % area == 0;
}

static bool through_concat(const NnBuilder *b, const NnNode *node, int64_t area, Plane *at)
{
    const NnAxes inner = NN_AXES(node->axis, node->shape.rank);
    const int64_t whole = nn_shape_product(&node->shape, inner), element = at->plane * area;
    int64_t within = element % whole;
    for (int i = 0; i < node->n_inputs; i++) {
        const int64_t run = nn_shape_product(nn_shape_of(b, node->inputs[i]), inner);
        if (within < run) {
            const int64_t offset = element / whole * run + within;
            *at = (Plane){node->inputs[i], offset / area};
            return within + area <= run && offset % area == 0;
        }
        within -= run;
    }
    return false;
}

static bool step_back(const NnBuilder *b, int64_t area, Plane *at)
{
    const NnNode *node = nn_builder_node(b, at->value);
    if (node->op == NN_OP_CONCAT)
        return through_concat(b, node, area, at);
    at->value = node->inputs[0];
    return node->op == NN_OP_RESHAPE ||
           (node->op == NN_OP_VIEW &&
            through_view(node, nn_shape_of(b, at->value), area, &at->plane));
}

/* The earliest picture of the same size that holds this channel of a member, and its channel there.
 */
static Plane trace_member(const NnBuilder *b, NnValue x, int64_t member, int64_t channel)
{
    const int64_t *dims = nn_shape_of(b, x)->dims;
    Plane at = {x, member * dims[1] + channel}, found = {x, channel};
    for (int i = 0; i < MAX_MOVES && step_back(b, dims[2] * dims[3], &at); i++) {
        const NnShape *shape = nn_shape_of(b, at.value);
        if (nn_shape_equal(shape, &NN_SHAPE(dims[0], shape->dims[1], dims[2], dims[3])) &&
            at.plane / shape->dims[1] == member)
            found = (Plane){at.value, at.plane % shape->dims[1]};
    }
    return found;
}

/* The same, if all members agree. */
static Plane trace(const NnBuilder *b, NnValue x, int64_t channel)
{
    const Plane first = trace_member(b, x, 0, channel);
    for (int64_t member = 1; first.value != x && member < nn_shape_of(b, x)->dims[0]; member++) {
        const Plane other = trace_member(b, x, member, channel);
        if (other.value != first.value || other.plane != first.plane)
            return (Plane){x, channel};
    }
    return first;
}

static int compare_sources(const void *left, const void *right)
{
    const Plane *a = left, *b = right;
    return a->value != b->value ? a->value - b->value : (int) (a->plane - b->plane);
}

/* Pads a run of channels out to whole texels of its source, and notes which weights each channel
 * gets; `none` stands for zeros. */
static NnValue add_run(NnBuilder *b, const Channel *run, int count, int32_t none, GArray *order)
{
    const int64_t first = run->source.plane;
    const NnPad pad = {.before = {0, first % 4}, .after = {0, -(first + count) & 3}};
    for (int64_t i = -pad.before[1]; i < count + pad.after[1]; i++)
        g_array_append_vals(order, i >= 0 && i < count ? &run[i].index : &none, 1);
    return nn_pad(b, nn_slice(b, run->source.value, 1, first, count, 1), &pad, NN_NONE);
}

static void read_sources(NnBuilder *b, NnNode *conv)
{
    const int32_t depth = (int32_t) nn_shape_of(b, conv->inputs[0])->dims[1];
    if (depth > MAX_CHANNELS)
        return;
    g_autoptr(GArray) channels = g_array_new(false, false, sizeof(Channel));
    for (int32_t c = 0; c < depth; c++) {
        const Channel channel = {trace(b, conv->inputs[0], c), c};
        if (channel.source.value == conv->inputs[0])
            return;
        g_array_append_val(channels, channel);
    }
    g_array_sort(channels, compare_sources);

    const Channel *all = (Channel *) channels->data;
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(int32_t));
    NnValue runs[MAX_RUNS];
    int n_runs = 0;
    for (int first = 0, end = 1; first < depth; first = end++) {
        while (end < depth && all[end].source.value == all[first].source.value &&
               all[end].source.plane == all[end - 1].source.plane + 1)
            end++;
        if (n_runs == MAX_RUNS)
            return;
        runs[n_runs++] = add_run(b, &all[first], end - first, depth, order);
    }

    const NnValue with_zeros = nn_pad(b, conv->inputs[1], &(NnPad){.after = {0, 1}}, NN_NONE);
    conv->inputs[0] = nn_concat(b, runs, n_runs, 1);
    conv->inputs[1] = nn_gather(
        b, with_zeros, nn_constant_from(b, NN_INT32, &NN_SHAPE(order->len), order->data), 1);
}

static NnValue fold(NnRewriter *rw, NnValue value, NnNode *node)
{
    NnBuilder *b = rw->b;
    if (node->op == NN_OP_CONV && node->conv.groups == 1 && node->shape.dims[0] <= NN_MAX_MEMBERS &&
        node->conv.window.size[0] == 1 && node->conv.window.size[1] == 1 &&
        nn_constant_of(b, node->inputs[1]))
        read_sources(b, node);
    return nn_builder_add(b, node);
}

NnGraph *nn_shader_fold_channel_moves(const NnGraph *graph, GError **error)
{
    return nn_rewrite(graph, fold, NULL, error);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Nodes that work along one axis of a dense array, in whatever order its axes already have. */
#include "cpu/fast/lower/lowering.h"

/* Slabs of a matrix whose elements each take `work`. */
static NnPartition cut_slabs(int64_t rows, int64_t columns, int64_t work)
{
    const int64_t elements = nn_div_up(NN_TASK_ELEMENTS, work);
    return (NnPartition){rows, columns, nn_div_up(elements, columns),
                         nn_round_up(elements, NN_SLACK)};
}

static const int32_t *resolve_taps(NnLowering *l, const NnTensor *taps, int64_t length)
{
    int32_t *resolved =
        (int32_t *) nn_new_array(l, NN_BUFFER_TABLE, &taps->shape, 0).place.buffer->data;
    for (int64_t i = 0, count = nn_tensor_count(taps); nn_fills_constants(l) && i < count; i++) {
        const int64_t tap = nn_tensor_integer(taps, i);
        resolved[i] = (int32_t) (tap < 0 ? tap + length : tap);
    }
    return resolved;
}

NnArray nn_emit_resample(NnLowering *l, const NnArray *array, int axis, const NnTensor *taps,
                         const NnTensor *weights)
{
    const NnAxes inner = nn_array_inner(array);
    const NnArray in = nn_make_dense(l, array, inner);
    NnShape shape = in.shape;
    shape.dims[axis] = weights ? taps->shape.dims[0] : nn_tensor_count(taps);
    const NnArray out =
        nn_new_typed_array(l, NN_BUFFER_PLANNED, in.place.buffer->type, &shape, inner);

    NnResampleJob *job = nn_new_part(l, sizeof(NnResampleJob));
    *job = (NnResampleJob){
        .in = in.place,
        .out = out.place,
        .in_length = in.shape.dims[axis],
        .out_length = shape.dims[axis],
        .inner = out.strides[axis],
        .n_taps = weights ? taps->shape.dims[1] : 1,
        .taps = resolve_taps(l, taps, in.shape.dims[axis]),
        .weights = weights ? weights->data : NULL,
    };
    job->partition = cut_slabs(nn_shape_count(&shape) / job->inner, job->inner, job->n_taps);
    job->job = (NnJob){l->code->kernels->resample, nn_partition_count(&job->partition)};
    nn_emit(l, &job->job);
    return out;
}

void nn_lower_resample(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    const NnArray in = nn_operand(l, node->inputs[0]);
    l->values[value].array =
        nn_emit_resample(l, &in, node->axis, nn_graph_operand(l->graph, node, 1)->constant,
                         nn_graph_operand(l->graph, node, 2)->constant);
}

void nn_lower_computed_gather(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    const NnArray operand = nn_operand(l, node->inputs[0]),
                  indices = nn_operand(l, node->inputs[1]);
    const NnAxes inner = nn_array_inner(&operand);
    NnShape shape = operand.shape;
    shape.dims[node->axis] = nn_shape_count(&indices.shape);
    const NnArray out =
        nn_new_typed_array(l, NN_BUFFER_PLANNED, operand.place.buffer->type, &shape, inner);

    NnGatherJob *job = nn_new_part(l, sizeof(NnGatherJob));
    const int64_t line = out.strides[node->axis];
    job->in = nn_make_dense(l, &operand, inner).place;
    job->indices = nn_make_dense(l, &indices, 0).place;
    job->out = out.place;
    job->in_length = operand.shape.dims[node->axis];
    job->out_length = shape.dims[node->axis];
    job->partition = cut_slabs(nn_shape_count(&shape) / line, line, 1);
    job->job = (NnJob){nn_gather_kernel, nn_partition_count(&job->partition)};
    nn_emit(l, &job->job);
    nn_array_reshape(&out, &node->shape, &l->values[value].array);
}

/* The step along `axes` in a dense array, or 0 if they do not lie together. */
static int64_t joint_stride(const NnShape *shape, NnAxes inner, NnAxes axes)
{
    const NnArray array = nn_array_dense(NULL, shape, inner);
    int64_t stride = nn_shape_count(shape), span = 0;
    for (int i = 0; i < shape->rank; i++) {
        if (axes & NN_AXIS(i) && shape->dims[i] > 1) {
            stride = MIN(stride, array.strides[i]);
            span = MAX(span, array.strides[i] * shape->dims[i]);
        }
    }
    return span == 0 || span == stride * nn_shape_product(shape, axes) ? stride : 0;
}

void nn_lower_rows(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    const NnArray operand = nn_operand(l, node->inputs[0]);
    const NnShape *shape = &operand.shape;
    const bool ranks = node->op == NN_OP_TOP_K,
               has_words = nn_type_is_word(operand.place.buffer->type);
    const bool picks = ranks && (node->top_k.k > 1 || has_words); /* with a heap */
    const NnAxes axes = ranks ? NN_AXIS(node->top_k.axis) : node->rows.axes;
    const int64_t length = nn_shape_product(shape, axes), lanes = l->code->kernels->lanes;

    /* Vectors run along a row if it is long enough, or else across rows. */
    NnAxes inner = nn_array_inner(&operand);
    const int64_t rows = nn_shape_product(shape, ~axes);
    int64_t stride = joint_stride(shape, inner, axes);
    if (stride == 0 || stride < lanes) {
        inner = length >= lanes || picks ? axes : ~axes;
        stride = inner == axes ? 1 : rows;
    }

    NnRowsJob *job = nn_new_part(l, sizeof(NnRowsJob));
    l->values[value].array =
        nn_new_typed_array(l, NN_BUFFER_PLANNED, nn_wide_type(node->type), &node->shape, inner);
    *job = (NnRowsJob){
        .node = node,
        .in = nn_make_dense(l, &operand, inner).place,
        .out = l->values[value].array.place,
        .length = length,
        .partition = cut_slabs(rows / stride, stride, length),
    };
    NnKernel *kernel = has_words ? nn_reduce_words_kernel : l->code->kernels->rows;
    job->job = (NnJob){picks ? nn_top_k_kernel : kernel, nn_partition_count(&job->partition),
                       picks ? 2 * node->top_k.k : 0};
    nn_emit(l, &job->job);
}

static NnArray find_range(NnLowering *l, NnValue value)
{
    NnArray *range = &l->values[value].range;
    if (!range->place.buffer) {
        const NnArray in = nn_operand(l, value);
        NnRangeJob *job = nn_new_part(l, sizeof(NnRangeJob));
        nn_walk_freely(&job->walk, &in, 1);
        const int64_t columns = job->walk.axes[0].size;
        job->partition = cut_slabs(nn_shape_count(&in.shape) / columns, columns, 1);
        job->job = (NnJob){l->code->kernels->range, nn_partition_count(&job->partition)};
        *range = nn_new_array(l, NN_BUFFER_PLANNED, &NN_SHAPE(2, job->job.tasks), 0);
        job->out = range->place;
        nn_emit(l, &job->job);
    }
    range->place.buffer->last_use = l->step;
    return *range;
}

/* The least and the greatest of all elements share one pass, which all threads take part in. */
void nn_lower_reduce(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    const bool greatest = node->rows.reduction == NN_REDUCE_MAX;
    if (nn_shape_count(&node->shape) > 1 || nn_type_is_word(node->type) ||
        !(greatest || node->rows.reduction == NN_REDUCE_MIN)) {
        nn_lower_rows(l, value);
        return;
    }
    const NnArray range = find_range(l, node->inputs[0]);
    const NnPlace slabs = nn_array_slice(&range, 0, greatest, 1).place;
    if (range.shape.dims[1] == 1) {
        l->values[value].array = (NnArray){slabs, node->shape};
        return;
    }
    l->values[value].array = nn_new_array(l, NN_BUFFER_PLANNED, &node->shape, 0);
    NnRowsJob *job = nn_new_part(l, sizeof(NnRowsJob));
    *job =
        (NnRowsJob){{l->code->kernels->rows, 1}, node,        slabs, l->values[value].array.place,
                    range.shape.dims[1],         {1, 1, 1, 1}};
    nn_emit(l, &job->job);
}

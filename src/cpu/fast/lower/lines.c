/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Nodes that work along one axis of a dense array, in whatever order its axes already have. */
#include "cpu/fast/lower/lowering.h"

/* Tiles of a matrix whose elements each take `work`. */
static NnTiling cut_tiles(int64_t rows, int64_t columns, int64_t work)
{
    const int64_t elements = nn_div_up(NN_TASK_ELEMENTS, work);
    return (NnTiling){rows, columns, nn_div_up(elements, columns), nn_round_up(elements, NN_SLACK)};
}

static const int32_t *resolve_taps(NnLowering *l, const NnTensor *taps, int64_t length)
{
    int32_t *resolved =
        (int32_t *) nn_new_array(l, NN_BUFFER_CONSTANT, &taps->shape, 0).place.buffer->data;
    for (int64_t i = 0, count = nn_tensor_count(taps); resolved && i < count; i++) {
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
    const NnArray out = nn_new_array(l, NN_BUFFER_PLANNED, &shape, inner);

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
    job->tiling = cut_tiles(nn_shape_count(&shape) / job->inner, job->inner, job->n_taps);
    job->job = (NnJob){l->code->kernels->resample, nn_tiling_count(&job->tiling)};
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
    const bool picks = node->op == NN_OP_TOP_K;
    const NnAxes axes = picks ? NN_AXIS(node->top_k.axis) : node->rows.axes;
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
    l->values[value].array = nn_new_array(l, NN_BUFFER_PLANNED, &node->shape, inner);
    *job = (NnRowsJob){
        .node = node,
        .in = nn_make_dense(l, &operand, inner).place,
        .out = l->values[value].array.place,
        .length = length,
        .tiling = cut_tiles(rows / stride, stride, length),
    };
    job->job = (NnJob){picks ? nn_top_k_kernel : l->code->kernels->rows,
                       nn_tiling_count(&job->tiling), picks ? 2 * node->top_k.k : 0};
    nn_emit(l, &job->job);
}

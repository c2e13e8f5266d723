/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Depthwise convolution and pooling of bytes. Floats hold their sums exactly. */
#include "cpu/fast/kernels/bytes/bytes.h"

/* The slab's rows are lines of one picture. */
static Picture widen_lines(const NnByteWindowJob *job, int64_t picture, NnSlab slab, float *floats)
{
    const NnScan *scan = &job->window.scan;
    const NnPixels *in = &scan->in;
    const int64_t first = MAX(window_origin(&scan->window, 0, slab.row), 0);
    const int64_t end = MIN(first + nn_lines_under(scan, slab.rows), in->height);
    const int64_t line = in->width * slab.columns;
    uint8_t *bytes = nn_place_bytes(job->window.in) + picture * in->batch_stride + slab.column;
    for (int64_t y = first; y < end; y++)
        nn_widen_block(
            &(Block){floats + (y - first) * line, slab.columns, 1},
            &(ByteBlock){bytes + y * in->y_stride, in->x_stride, 1, job->window.in.buffer->type},
            in->width, slab.columns, *nn_place_data(job->zero));
    return (Picture){floats, -first * line, line, slab.columns};
}

void ISA(byte_window)(const void *data, int64_t task, float *scratch)
{
    const NnByteWindowJob *job = data;
    const NnPixels *out = &job->window.scan.out;
    const int64_t slabs = nn_partition_count(&job->window.partition), picture = task / slabs;
    const NnSlab slab = nn_partition_slab(&job->window.partition, task % slabs);
    const Block sums = {scratch, slab.columns, 1};
    const Picture in =
        widen_lines(job, picture, slab, scratch + nn_round_up(out->width * slab.columns, NN_SLACK));

    const int64_t top = (picture * out->height + slab.row) * out->width;
    for (int64_t i = 0; i < slab.rows; i++) {
        nn_slide_line(&job->window, &in, slab.row + i, slab, sums);
        nn_finish(&job->finish, &sums, NN_FLOAT32,
                  &(NnSlab){top + i * out->width, out->width, slab.column, slab.columns});
    }
    if (job->finish.formula)
        nn_run_formula(job->finish.formula,
                       (NnSlab){top, slab.rows * out->width, slab.column, slab.columns}, scratch);
}

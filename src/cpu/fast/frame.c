/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The filters that scale a frame's region onto a tensor's. */
#include "cpu/fast/frame.h"

#include <math.h>
#include <stdlib.h>

#define LINES_PER_TASK 8

/* Each target pixel is the mean of the source over an interval of `width`, kept inside it. */
static bool make_filter(NnFilter *filter, int source, int target, NnInterpolation interpolation,
                        GError **error)
{
    const double scale = (double) source / target;
    const double width = interpolation == NN_INTERPOLATION_AREA ? MAX(scale, 1) : 1;
    const bool on_grid = source == target || (width > 1 && source % target == 0);
    filter->taps = MIN((int) ceil(width) + !on_grid, source);
    filter->stride = (int) nn_round_up(target, NN_SLACK);
    filter->weights = nn_floats_new((int64_t) filter->stride * (filter->taps + 1), true, error);
    if (!filter->weights)
        return false;
    filter->first = (int32_t *) (filter->weights + (int64_t) filter->stride * filter->taps);

    for (int i = 0; i < target; i++) {
        const double low = CLAMP((i + 0.5) * scale - width / 2, 0, source - width);
        filter->first[i] = MIN((int) low, source - filter->taps);
        for (int64_t t = 0; t < filter->taps; t++) {
            const double pixel = (double) (filter->first[i] + t);
            const double covered = MIN(low + width, pixel + 1) - MAX(low, pixel);
            filter->weights[t * filter->stride + i] = (float) (MAX(covered, 0) / width);
        }
    }
    return true;
}

static void mirror(NnPackJob *job, int64_t *stride, int size)
{
    job->out += (size - 1) * *stride;
    *stride = -*stride;
}

bool nn_pack_job_prepare(NnPackJob *job, const NnArray *to, NnImageLayout layout, GError **error)
{
    const int rank = to->shape.rank, y = layout == NN_IMAGE_CHW ? rank - 2 : rank - 3;
    const int channel = layout == NN_IMAGE_CHW ? rank - 3 : rank - 1;
    const NnTurn turn = job->packing->warped ? NN_TURN_NONE : job->packing->turn;
    const int swaps = (turn & NN_TURN_TRANSPOSE) != 0, down = y + swaps, across = y + !swaps;
    const int width = (int) to->shape.dims[across], height = (int) to->shape.dims[down];
    const NnRect *source = &job->packing->source, *target = &job->target;
    const NnInterpolation interpolation = job->packing->interpolation;

    job->target = nn_turn_part(turn, job->packing->target, (int) to->shape.dims[y + 1],
                               (int) to->shape.dims[y]);
    job->out = nn_place_data(to->place);
    job->channels = to->shape.dims[channel];
    job->channel_stride = to->strides[channel];
    job->y_stride = to->strides[down];
    job->x_stride = to->strides[across];
    if (turn & NN_TURN_FLIP_X)
        mirror(job, &job->x_stride, width);
    if (turn & NN_TURN_FLIP_Y)
        mirror(job, &job->y_stride, height);

    job->partition = (NnPartition){height, width, LINES_PER_TASK, width};
    job->job.tasks = nn_partition_count(&job->partition);
    job->job.scratch = 6 * nn_pack_plane_size(source->width) + 3 * nn_pack_plane_size(width);
    if (job->packing->warped)
        return true;
    return make_filter(&job->filters[0], source->height, target->height, interpolation, error) &&
           make_filter(&job->filters[1], source->width, target->width, interpolation, error);
}

void nn_pack_job_clear(NnPackJob *job)
{
    free(job->filters[0].weights);
    free(job->filters[1].weights);
}

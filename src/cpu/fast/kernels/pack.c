/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames into tensors. For each line of the tensor, the source's lines become RGB and are summed;
 * that sum is then scaled across. Lines in the scratch memory hold three planes. */
#include "cpu/fast/kernels/bytes/bytes.h"
#include "cpu/fast/kernels/functions.h"

typedef struct Planes {
    float *data[3];
} Planes;

static Planes take_planes(float **scratch, int64_t width)
{
    Planes planes;
    for (int i = 0; i < 3; i++, *scratch += nn_pack_plane_size(width))
        planes.data[i] = *scratch;
    return planes;
}

/* Each lane's lowest bytes are those at a step of its own. It may read up to the next step. */
INLINE Ints load_steps(const uint8_t *from, int step)
{
    typedef uint16_t Shorts __attribute__((vector_size(2 * LANES), aligned(1), may_alias));
    typedef Ints Words __attribute__((aligned(1), may_alias));
    if (step == 1)
        return load_bytes(from);
    if (step == 2)
        return __builtin_convertvector(*(const Shorts *) from, Ints);
    if (step == 4)
        return *(const Words *) from;
    Ints words = {0};
    UNROLL
    for (int64_t i = 0; i < LANES; i++) {
        int32_t word;
        memcpy(&word, from + 3 * i, sizeof(word));
        words[i] = word;
    }
    return words;
}

/* Each lane of one half, twice. */
INLINE Vec stretch(Vec x, int half)
{
    Vec both = x;
    UNROLL
    for (int i = 0; i < LANES; i++)
        both[i] = x[(half * LANES + i) / 2];
    return both;
}

/* Gives the start of the pixels, which may follow others that share their chroma sample. A frame
 * has no slack, so no vector takes the last sample. */
static const float *read_component(const NnFrame *frame, int index, const NnRect *source, int y,
                                   float *to)
{
    const NnComponent *c = &frame->format.components[index];
    const int size = nn_sample_size(&frame->format), step = c->step, shift = c->x_shift;
    const int first = source->x >> shift;
    const int64_t samples = ((source->x + source->width - 1) >> shift) - first + 1;
    const uint8_t *from = nn_frame_row(frame, c, y >> c->y_shift) + (size_t) first * step;
    const bool usual = G_BYTE_ORDER == G_LITTLE_ENDIAN && step <= 4 && shift <= 1;
    int64_t i = 0;
    for (; usual && i + LANES < samples; i += LANES) {
        const Ints words = load_steps(from + i * step, step);
        const Vec x = __builtin_convertvector(words & (size == 2 ? 0xffff : 0xff), Vec);
        if (shift) {
            store(to + 2 * i, stretch(x, 0));
            store(to + 2 * i + LANES, stretch(x, 1));
        } else {
            store(to + i, x);
        }
    }
    for (i <<= shift; i < samples << shift; i++)
        to[i] = (float) nn_sample_load(from + (i >> shift) * step, size);
    return to + source->x - (first << shift);
}

static void add_line(const NnPackJob *job, int y, float weight, Planes samples, Planes sums)
{
    const NnRect *source = &job->packing->source;
    const NnColorMatrix to_rgb = job->frame->to_rgb;
    const float *in[3];
    for (int i = 0; i < 3; i++)
        in[i] = read_component(job->frame, i, source, source->y + y, samples.data[i]);

    for (int64_t x = 0, width = source->width; x < width; x += LANES) {
        const Vec pixels[3] = {load(in[0] + x), load(in[1] + x), load(in[2] + x)};
        UNROLL
        for (int i = 0; i < 3; i++)
            store(sums.data[i] + x,
                  load(sums.data[i] + x) +
                      weight * clamp(transform_color(&to_rgb, i, pixels), 0, 255));
    }
}

static void scale_across(NnFilter filter, Planes sums, Planes line, int64_t start, int64_t width)
{
    for (int64_t x = 0; x < width; x += LANES) {
        Vec rgb[3] = {{0}};
        for (int64_t t = 0; t < filter.taps; t++) {
            UNROLL
            for (int i = 0; i < 3; i++) {
                Vec picked = {0};
                UNROLL
                for (int lane = 0; lane < LANES; lane++)
                    picked[lane] = sums.data[i][filter.first[x + lane] + t];
                rgb[i] += picked * load(filter.weights + t * filter.stride + x);
            }
        }
        UNROLL
        for (int i = 0; i < 3; i++)
            store_some(line.data[i] + start + x, rgb[i], width - x);
    }
}

static void extend_line(Planes line, const NnRect *target, int64_t width)
{
    const int64_t end = target->x + target->width;
    for (int i = 0; i < 3; i++) {
        for (int64_t x = 0; x < target->x; x++)
            line.data[i][x] = line.data[i][target->x];
        for (int64_t x = end; x < width; x++)
            line.data[i][x] = line.data[i][end - 1];
    }
}

/* From RGB to the values that the tensor's type can hold. */
static void finish_line(const NnPackJob *job, Planes line)
{
    const NnColorMatrix to_tensor = job->packing->to_tensor;
    const NnType type = job->type;
    const float low = (float) nn_types[type].min, high = (float) nn_types[type].max;
    for (int64_t x = 0; x < job->partition.columns; x += LANES) {
        const Vec rgb[3] = {load(line.data[0] + x), load(line.data[1] + x), load(line.data[2] + x)};
        for (int i = 0; i < 3; i++) {
            Vec value = transform_color(&to_tensor, i, rgb);
            if (type == NN_FLOAT16)
                value = round_to_half(value);
            else if (type == NN_BOOL)
                value = truth(round_even(value) != 0);
            else if (!nn_type_is_float(type))
                value = clamp(round_even(value), low, high) + 0;
            store(line.data[i] + x, value);
        }
    }
}

void ISA(pack)(const void *data, int64_t task, float *scratch)
{
    const NnPackJob *job = data;
    const NnRect *source = &job->packing->source, *target = &job->target;
    const NnFilter *down = &job->filters[0];
    const NnSlab slab = nn_partition_slab(&job->partition, task);
    const Planes samples = take_planes(&scratch, source->width);
    const Planes sums = take_planes(&scratch, source->width);
    const Planes line = take_planes(&scratch, slab.columns);

    for (int64_t row = slab.row; row < slab.row + slab.rows; row++) {
        for (int i = 0; i < 3; i++) {
            for (int64_t x = 0; x < slab.columns; x += LANES)
                store(line.data[i] + x, splat(job->packing->pad[i]));
        }
        int64_t y = row - target->y;
        if (job->packing->extend)
            y = CLAMP(y, 0, target->height - 1);
        const bool in_target = y >= 0 && y < target->height;
        if (in_target && job->packing->warped) {
            nn_warp_line(job->frame, job->packing, target->y + y, line.data);
        } else if (in_target) {
            memset(sums.data[0], 0, 3 * nn_pack_plane_size(source->width) * sizeof(float));
            for (int t = 0; t < down->taps; t++) {
                const float weight = down->weights[(int64_t) t * down->stride + y];
                if (weight != 0)
                    add_line(job, down->first[y] + t, weight, samples, sums);
            }
            scale_across(job->filters[1], sums, line, target->x, target->width);
        }
        if (job->packing->extend)
            extend_line(line, target, slab.columns);
        finish_line(job, line);

        const Block to = {job->out + row * job->y_stride, job->x_stride, job->channel_stride};
        const Block from = {line.data[0], 1, nn_pack_plane_size(slab.columns)};
        nn_copy_block(&to, &from, slab.columns, job->channels);
    }
}

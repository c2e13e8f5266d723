/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The left matrix of a product of bytes, as rows of the words that dot() takes. */
#include "cpu/fast/kernels/bytes/bytes.h"

/* Operands are copied this many bytes at a time, so both sides need slack. */
#define CHUNK (LANES > 4 ? 32 : 16)

typedef uint8_t Chunk __attribute__((vector_size(CHUNK), aligned(1), may_alias));
typedef uint8_t HalfChunk __attribute__((vector_size(CHUNK / 2), aligned(1), may_alias));
typedef int16_t WideChunk __attribute__((vector_size(CHUNK), aligned(1), may_alias));

/* Gives the end of the copy. */
READS_AHEAD uint8_t *copy_operands(uint8_t *to, const uint8_t *from, int64_t count,
                                   OperandForm form)
{
    int64_t i = 0;
    if (form.wide) {
        do {
            *(WideChunk *) (to + 2 * i) =
                __builtin_convertvector(*(const HalfChunk *) (from + i) ^ form.flip, WideChunk);
        } while ((i += CHUNK / 2) < count);
        return to + 2 * count;
    }
    do {
        *(Chunk *) (to + i) = *(const Chunk *) (from + i) ^ form.flip;
    } while ((i += CHUNK) < count);
    return to + count;
}

/* The patches of neighbouring pixels whose windows lie wholly inside the input. Each copy runs over
 * into the next one's place, so they go in order. */
static void gather_inside(const NnByteProductJob *job, OperandForm form, const uint8_t *in,
                          int64_t pixels, uint8_t *patches)
{
    const NnScan scan = *job->patches;
    const NnWindow *w = &scan.window;
    const int64_t y_step = w->dilation[0] * scan.in.y_stride, stride = job->words * 4;
    const int64_t x_step = w->dilation[1] * scan.in.x_stride;
    const int64_t line = w->size[1] * scan.in.channels;
    for (int64_t p = 0; p < pixels; p++) {
        const uint8_t *corner = in + p * w->stride[1] * scan.in.x_stride;
        uint8_t *to = patches + p * stride;
        if (x_step == scan.in.channels) {
            for (int ky = 0; ky < w->size[0]; ky++)
                to = copy_operands(to, corner + ky * y_step, line, form);
            continue;
        }
        for (int ky = 0; ky < w->size[0]; ky++) {
            for (int kx = 0; kx < w->size[1]; kx++)
                to = copy_operands(to, corner + ky * y_step + kx * x_step, scan.in.channels, form);
        }
    }
}

/* `corner` is the offset of the window's first tap. Taps outside the input read `padding`. */
static void gather_at_edge(const NnByteProductJob *job, OperandForm form, const uint8_t *in,
                           int64_t corner, const NnSpan *down, const NnSpan *across,
                           const uint8_t *padding, uint8_t *patch)
{
    const NnPixels *pixels = &job->patches->in;
    const NnWindow *w = &job->patches->window;
    for (int64_t ky = 0; ky < w->size[0]; ky++) {
        for (int64_t kx = 0; kx < w->size[1]; kx++) {
            const bool inside = ky >= down->first_tap && ky < down->end_tap &&
                                kx >= across->first_tap && kx < across->end_tap;
            const int64_t at = corner + ky * w->dilation[0] * pixels->y_stride +
                               kx * w->dilation[1] * pixels->x_stride;
            patch = copy_operands(patch, inside ? in + at : padding, pixels->channels, form);
        }
    }
}

static void gather_patches(const NnByteProductJob *job, OperandForm form, const uint8_t *in,
                           NnSlab slab, uint8_t *padding, uint8_t *patches)
{
    const NnScan *scan = job->patches;
    const NnWindow *w = &scan->window;
    memset(padding, (int) *nn_place_data(job->zero), scan->in.channels);
    for (int64_t done = 0, pixels; done < slab.rows; done += pixels) {
        const int64_t line = (slab.row + done) / scan->out.width;
        const int64_t x = (slab.row + done) % scan->out.width, y = line % scan->out.height;
        const int64_t corner = line / scan->out.height * scan->in.batch_stride +
                               window_origin(w, 0, y) * scan->in.y_stride +
                               window_origin(w, 1, x) * scan->in.x_stride;
        const NnSpan *down = find_span(scan->spans[0], y), *across = find_span(scan->spans[1], x);
        uint8_t *to = patches + done * job->words * 4;
        pixels = MIN(across->end - x, slab.rows - done);
        if (down->end_tap - down->first_tap == w->size[0] &&
            across->end_tap - across->first_tap == w->size[1]) {
            gather_inside(job, form, in + corner, pixels, to);
            continue;
        }
        for (int64_t p = 0; p < pixels; p++)
            gather_at_edge(job, form, in, corner + p * w->stride[1] * scan->in.x_stride, down,
                           across, padding, to + p * job->words * 4);
    }
}

Rows nn_find_rows(const NnByteProductJob *job, OperandForm form, int64_t group, const NnSlab *slab,
                  float *scratch)
{
    const int64_t channels = job->patches ? job->patches->in.channels : job->depth;
    const int64_t stride = job->words * 4;
    uint8_t *in = nn_place_bytes(job->in) + group * channels;
    uint8_t *copy = (uint8_t *) (scratch + nn_round_up(job->words, NN_SLACK));
    if (job->patches) {
        gather_patches(job, form, in, *slab, (uint8_t *) scratch, copy);
    } else if (job->depth == stride && !form.flip && !job->halves_rows) {
        return (Rows){in + slab->row * job->in_stride, job->in_stride, slab->rows};
    } else {
        for (int64_t r = 0; r < slab->rows; r++)
            copy_operands(copy + r * stride, in + (slab->row + r) * job->in_stride, job->depth,
                          form);
    }
    return (Rows){copy, stride, slab->rows};
}

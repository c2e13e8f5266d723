/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/host.h"

#include <math.h>
#include <string.h>

#include "draw/color.h"

/* Four neighbouring cells of a blur's grid, and their weights. */
typedef struct Spline {
    int cells[4];
    float weights[4];
} Spline;

/* One mark on its way to one component. */
typedef struct Brush {
    const NnMark *mark;
    const NnFrame *frame, *canvas;
    const NnComponent *component;
    int first, count; /* the samples of a row that the mark touches */
    float color;
    float cells[NN_BLUR_MAX_CELLS][NN_BLUR_MAX_CELLS];
    Spline *splines; /* one a sample */
    float *ink;      /* a row of samples */
} Brush;

static float saturate(float value)
{
    return value > 0 ? MIN(value, 1) : 0;
}

static float mix(float from, float to, float share)
{
    return from + (to - from) * share;
}

static void blend_byte(uint8_t *at, float ink, float share)
{
    *at = (uint8_t) (int) (mix(*at, ink, share) + 0.5f);
}

/* Rounds to what the format can hold. */
static void blend_word(const NnFrameFormat *format, uint8_t *at, float ink, float share)
{
    if (share <= 0)
        return;
    const float value = mix((float) nn_sample_load(at, 2), ink, share);
    const int rounded = (int) (value / (float) (1 << format->shift) + 0.5f) << format->shift;
    const int word = MIN(rounded, nn_sample_max(format));
    at[0] = (uint8_t) word;
    at[1] = (uint8_t) (word >> 8);
}

static void cover_box(const NnMark *mark, int y, float *coverage)
{
    const float dy = (float) y + 0.5f - mark->centre.y, sharpness = 1 / mark->softness;
    for (int i = 0; i < mark->clip.width; i++) {
        const float dx = (float) (mark->clip.x + i) + 0.5f - mark->centre.x;
        const float u =
            fabsf(dx * mark->axis.x + dy * mark->axis.y) - mark->half_size.x + mark->radius;
        const float v =
            fabsf(dy * mark->axis.x - dx * mark->axis.y) - mark->half_size.y + mark->radius;
        float distance = (u > 0 && v > 0 ? sqrtf(u * u + v * v) : MAX(u, v)) - mark->radius;
        if (mark->stroke > 0)
            distance = fabsf(distance) - mark->stroke / 2;
        coverage[i] = saturate(0.5f - distance * sharpness);
    }
}

/* Where a pixel's centre falls among `size` values that are stretched over a box. */
static float stencil_position(int pixel, float centre, float half_size, int size)
{
    const float scale = (float) size / (2 * half_size);
    const float position = ((float) pixel + 0.5f - centre + half_size) * scale - 0.5f;
    return position > 0 ? MIN(position, (float) (size - 1)) : 0;
}

static void cover_stencil(const NnMark *mark, const uint8_t *stencils, int y, float *coverage)
{
    const NnStencil *stencil = &mark->stencil;
    const float v = stencil_position(y, mark->centre.y, mark->half_size.y, stencil->height);
    const int top = (int) v;
    const uint8_t *above = stencils + stencil->offset + (size_t) top * stencil->width;
    const uint8_t *below = top + 1 < stencil->height ? above + stencil->width : above;

    for (int i = 0; i < mark->clip.width; i++) {
        const float u =
            stencil_position(mark->clip.x + i, mark->centre.x, mark->half_size.x, stencil->width);
        const int left = (int) u, right = MIN(left + 1, stencil->width - 1);
        const float value = mix(mix(above[left], above[right], u - (float) left),
                                mix(below[left], below[right], u - (float) left), v - (float) top);
        coverage[i] = saturate((value * (1.0f / 255) - 0.5f) * stencil->gain + 0.5f);
    }
}

/* No two taps of a cell share a row or a column, so that stripes do not alias. */
static int tap_position(int cell, int major, int minor, int cells, int pixels)
{
    const int tap = (cell * NN_BLUR_TAPS + major) * NN_BLUR_TAPS + minor;
    return (int) (((int64_t) tap * 2 + 1) * pixels /
                  ((int64_t) cells * 2 * NN_BLUR_TAPS * NN_BLUR_TAPS));
}

static float cell_mean(const Brush *brush, int column, int row)
{
    const NnMark *mark = brush->mark;
    int sum = 0;
    for (int j = 0; j < NN_BLUR_TAPS; j++) {
        for (int i = 0; i < NN_BLUR_TAPS; i++) {
            const int x =
                mark->clip.x + tap_position(column, i, j, mark->columns, mark->clip.width);
            const int y = mark->clip.y + tap_position(row, j, i, mark->rows, mark->clip.height);
            sum += nn_frame_sample(brush->frame, brush->component, x, y);
        }
    }
    return (float) sum / (NN_BLUR_TAPS * NN_BLUR_TAPS);
}

static Spline spline_at(int sample, int shift, int start, int pixels, int cells, bool blocky)
{
    const float centre = ((float) sample + 0.5f) * (float) (1 << shift) - (float) start;
    const float position = centre * (float) cells / (float) pixels - 0.5f;
    if (blocky)
        return (Spline){{CLAMP((int) (position + 0.5f), 0, cells - 1)}, {1}};

    const float base = floorf(position), t = position - base, s = 1 - t;
    Spline spline = {.weights = {s * s * s / 6, 2.0f / 3 - t * t * (1 - t / 2),
                                 2.0f / 3 - s * s * (1 - s / 2), t * t * t / 6}};
    for (int i = 0; i < 4; i++)
        spline.cells[i] = CLAMP((int) base - 1 + i, 0, cells - 1);
    return spline;
}

static void prepare_blur(Brush *brush)
{
    const NnMark *mark = brush->mark;
    for (int row = 0; row < mark->rows; row++) {
        for (int column = 0; column < mark->columns; column++)
            brush->cells[column][row] = cell_mean(brush, column, row);
    }
    for (int i = 0; i < brush->count; i++)
        brush->splines[i] = spline_at(brush->first + i, brush->component->x_shift, mark->clip.x,
                                      mark->clip.width, mark->columns, mark->ink.blocky);
}

static float spline_apply(const Spline *spline, const float *values)
{
    float sum = 0;
    for (int i = 0; i < 4; i++)
        sum += spline->weights[i] * values[spline->cells[i]];
    return sum;
}

static void load_blur(Brush *brush, int row)
{
    const NnMark *mark = brush->mark;
    const Spline down = spline_at(row, brush->component->y_shift, mark->clip.y, mark->clip.height,
                                  mark->rows, mark->ink.blocky);
    float columns[NN_BLUR_MAX_CELLS];
    for (int column = 0; column < mark->columns; column++)
        columns[column] = spline_apply(&down, brush->cells[column]);
    for (int i = 0; i < brush->count; i++)
        brush->ink[i] = spline_apply(&brush->splines[i], columns);
}

static void load_ink(Brush *brush, int row)
{
    const NnInkKind kind = brush->mark->ink.kind;
    if (kind == NN_INK_BLUR) {
        load_blur(brush, row);
        return;
    }
    const uint8_t *samples = nn_frame_row(brush->frame, brush->component, row);
    const size_t step = brush->component->step;
    const int size = nn_sample_size(&brush->frame->format), count = brush->count;
    float *restrict ink = brush->ink;
    if (kind == NN_INK_COLOR) {
        for (int i = 0; i < count; i++)
            ink[i] = brush->color;
        return;
    }
    for (int i = 0; i < count; i++)
        ink[i] = (float) nn_sample_load(samples + (brush->first + i) * step, size);
}

/* `coverage` is a sum over the pixels of each sample; the frame's edge may cut the last short. */
static void blend_row(Brush *brush, int row, const float *coverage)
{
    const NnComponent *component = brush->component;
    const int across = 1 << component->x_shift, down = 1 << component->y_shift;
    const int rows = MIN(down, brush->frame->height - row * down);
    const int last_columns =
        MIN(across, brush->frame->width - (brush->first + brush->count - 1) * across);
    const float weight = brush->mark->ink.opacity / (float) (rows * across);
    const float last_weight = brush->mark->ink.opacity / (float) (rows * last_columns);

    load_ink(brush, row);
    const size_t step = component->step;
    const NnFrameFormat *format = &brush->canvas->format;
    const int count = brush->count;
    const float *ink = brush->ink;
    uint8_t *sample = (uint8_t *) nn_frame_row(brush->canvas, component, row) + brush->first * step;
    if (format->word_bits) {
        for (int i = 0; i < count; i++, sample += step)
            blend_word(format, sample, ink[i],
                       coverage[i] * (i + 1 < count ? weight : last_weight));
    } else {
        for (int i = 0; i < count; i++, sample += step)
            blend_byte(sample, ink[i], coverage[i] * (i + 1 < count ? weight : last_weight));
    }
}

typedef struct Painter {
    const NnDrawing *drawing;
    NnColorMatrix to_samples;
    int n_components;
    Brush brushes[3];
    float *coverage; /* of a row of pixels */
    float *sums[3];  /* of a row of samples that are shared by several pixels */
} Painter;

static void start_mark(Painter *painter, const NnMark *mark)
{
    float rgb[3], color[3];
    nn_color_unpack(mark->ink.rgb, rgb);
    nn_color_apply(&painter->to_samples, rgb, color);

    for (int c = 0; c < painter->n_components; c++) {
        Brush *brush = &painter->brushes[c];
        const int shift = brush->component->x_shift;
        brush->mark = mark;
        brush->first = mark->clip.x >> shift;
        brush->count = ((mark->clip.x + mark->clip.width - 1) >> shift) - brush->first + 1;
        brush->color = CLAMP(color[c], 0, (float) nn_sample_max(&brush->frame->format));
        if (mark->ink.kind == NN_INK_BLUR)
            prepare_blur(brush);
    }
}

static void paint_row(Painter *painter, int c, int y)
{
    Brush *brush = &painter->brushes[c];
    const NnRect *clip = &brush->mark->clip;
    const int x_shift = brush->component->x_shift, y_shift = brush->component->y_shift;
    if (!x_shift && !y_shift) {
        blend_row(brush, y, painter->coverage);
        return;
    }

    float *sums = painter->sums[c];
    for (int i = 0; i < clip->width; i++)
        sums[((clip->x + i) >> x_shift) - brush->first] += painter->coverage[i];
    if (y + 1 == clip->y + clip->height || (y + 1) >> y_shift != y >> y_shift) {
        blend_row(brush, y >> y_shift, sums);
        memset(sums, 0, brush->count * sizeof *sums);
    }
}

static void paint_mark(Painter *painter, const NnMark *mark)
{
    start_mark(painter, mark);
    for (int y = mark->clip.y; y < mark->clip.y + mark->clip.height; y++) {
        if (mark->stencil.width)
            cover_stencil(mark, painter->drawing->stencils->data, y, painter->coverage);
        else
            cover_box(mark, y, painter->coverage);
        for (int c = 0; c < painter->n_components; c++)
            paint_row(painter, c, y);
    }
}

void nn_host_paint(const NnDrawing *drawing, const NnFrame *frame, const NnFrame *canvas)
{
    const size_t width = drawing->width;
    g_autofree Painter *painter = g_new(Painter, 1);
    g_autofree Spline *splines = g_new(Spline, 3 * width);
    g_autofree float *rows = g_new0(float, 5 * width);

    painter->drawing = drawing;
    painter->to_samples = nn_color_to_samples(frame);
    painter->n_components = nn_color_components(&frame->format);
    painter->coverage = rows + 3 * width;
    for (int c = 0; c < 3; c++) {
        Brush *brush = &painter->brushes[c];
        brush->frame = frame;
        brush->canvas = canvas;
        brush->component = &frame->format.components[c];
        brush->splines = splines + c * width;
        brush->ink = rows + 4 * width;
        painter->sums[c] = rows + c * width;
    }
    for (guint i = 0; i < drawing->marks->len; i++)
        paint_mark(painter, &g_array_index(drawing->marks, NnMark, i));
}

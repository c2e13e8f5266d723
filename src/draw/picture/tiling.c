/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/picture/tiling.h"

#include <math.h>

/* Ramps that stay at 1 and at 0 over any frame. */
static const NnRamp passed = {-2, 1}, never = {G_MAXINT, 1};

typedef struct Axis {
    int frame, input, picture;
    int count, fade;
} Axis;

/* A tile along one axis. */
typedef struct Span {
    int start, length; /* in the frame */
    int first, end;    /* in the output */
    NnRamp in, out;
} Span;

static Axis cut_axis(int frame, int input, int picture, int margin)
{
    margin = MIN(margin, input / 6);
    Axis axis = {frame, input, picture, .count = 1, .fade = margin / 2};
    const int step = input - 2 * margin - axis.fade;
    if (frame > input)
        axis.count += (frame - input + step - 1) / step;
    return axis;
}

static int to_output(const Axis *axis, int position)
{
    const double scaled = round((double) position * axis->picture / axis->input);
    return (int) MIN(scaled, G_MAXINT);
}

static int start_of(const Axis *axis, int i)
{
    return i ? (int) ((int64_t) i * (axis->frame - axis->input) / (axis->count - 1)) : 0;
}

/* In the middle of what tile i shares with the one before. */
static NnRamp seam_before(const Axis *axis, int i)
{
    const int start = (start_of(axis, i) + start_of(axis, i - 1) + axis->input - axis->fade) / 2;
    return (NnRamp){(float) to_output(axis, start), (float) to_output(axis, axis->fade)};
}

static Span span_of(const Axis *axis, int i)
{
    Span span = {start_of(axis, i),
                 MIN(axis->frame, axis->input),
                 0,
                 MAX(to_output(axis, axis->frame), 1),
                 passed,
                 never};
    if (i > 0) {
        span.in = seam_before(axis, i);
        span.first = (int) span.in.start;
    }
    if (i + 1 < axis->count) {
        span.out = seam_before(axis, i + 1);
        span.end = (int) (span.out.start + span.out.length);
    }
    return span;
}

bool nn_tiling_init(NnTiling *tiling, NnSize frame, NnSize input, NnSize picture, int margin,
                    GError **error)
{
    const Axis across = cut_axis(frame.width, input.width, picture.width, margin);
    const Axis down = cut_axis(frame.height, input.height, picture.height, margin);
    if ((across.count > 1 && picture.width % input.width) ||
        (down.count > 1 && picture.height % input.height))
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "the model turns %dx%d into %dx%d, which is not a whole multiple, so its "
                       "tiles cannot be joined; set tile=false to scale the frame to the model",
                       input.width, input.height, picture.width, picture.height);

    *tiling =
        (NnTiling){frame,
                   {span_of(&across, across.count - 1).end, span_of(&down, down.count - 1).end},
                   g_array_new(FALSE, FALSE, sizeof(NnTile))};
    for (int row = 0; row < down.count; row++) {
        for (int column = 0; column < across.count; column++) {
            const Span x = span_of(&across, column), y = span_of(&down, row);
            const NnTile tile = {
                .source = {x.start, y.start, x.length, y.length},
                .target = {0, 0, x.length, y.length},
                .area = {(float) to_output(&across, x.start), (float) to_output(&down, y.start),
                         (float) picture.width, (float) picture.height},
                .clip = {x.first, y.first, x.end - x.first, y.end - y.first},
                .left = x.in,
                .top = y.in,
                .right = x.out,
            };
            g_array_append_val(tiling->tiles, tile);
        }
    }
    return true;
}

void nn_tiling_init_stretched(NnTiling *tiling, NnSize frame, NnSize input, NnSize output)
{
    const NnTile tile = {
        .source = {0, 0, frame.width, frame.height},
        .target = {0, 0, input.width, input.height},
        .area = {0, 0, (float) output.width, (float) output.height},
        .clip = {0, 0, output.width, output.height},
        .left = passed,
        .top = passed,
        .right = never,
    };
    *tiling = (NnTiling){frame, output, g_array_new(FALSE, FALSE, sizeof(NnTile))};
    g_array_append_val(tiling->tiles, tile);
}

void nn_tiling_clear(NnTiling *tiling)
{
    g_clear_pointer(&tiling->tiles, g_array_unref);
}

static float ramp_at(NnRamp ramp, int pixel)
{
    const float along = (float) pixel + 0.5f - ramp.start;
    if (along <= 0)
        return 0;
    return along < ramp.length ? along / ramp.length : 1;
}

float nn_tile_opacity(const NnTile *tile, int x, int y)
{
    const float down = ramp_at(tile->top, y), kept = down * (1 - ramp_at(tile->right, x));
    return ramp_at(tile->left, x) * kept / (1 - down + kept);
}

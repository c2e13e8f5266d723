/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "palette.h"

#define COLORS 256

static int distance(guint32 a, guint32 b)
{
    int sum = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        const int difference = (int) (a >> shift & 0xff) - (int) (b >> shift & 0xff);
        sum += difference * difference;
    }
    return sum;
}

static guint8 nearest(const guint32 *palette, guint32 color)
{
    int best = 0, least = G_MAXINT;
    for (int i = 0; i < COLORS; i++) {
        const int away = distance(palette[i], color);
        best = away < least ? i : best;
        least = MIN(least, away);
    }
    return best;
}

static guint8 *row_of(const GstVideoFrame *frame, int y)
{
    return (guint8 *) frame->data[0] + (size_t) y * frame->info.stride[0];
}

void nn_palette_pack(const GstVideoFrame *argb, const GstVideoFrame *original, NnRect visible,
                     GstVideoFrame *target)
{
    guint32 palette[COLORS];
    memcpy(palette, original->data[1], sizeof palette);
    memcpy(target->data[1], palette, sizeof palette);

    /* Painted pixels come in runs. */
    guint32 last = palette[0];
    guint8 last_index = 0;
    for (int y = 0; y < visible.height; y++) {
        const guint8 *colors = row_of(argb, y),
                     *before = row_of(original, visible.y + y) + visible.x;
        guint8 *after = row_of(target, y);
        for (size_t x = 0; x < (size_t) visible.width; x++) {
            const guint32 color = GST_READ_UINT32_BE(colors + 4 * x);
            const bool changed = color != palette[before[x]];
            if (changed && color != last) {
                last = color;
                last_index = nearest(palette, color);
            }
            after[x] = changed ? last_index : before[x];
        }
    }
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/drawing.h"

#include <math.h>

#include "vision/geometry.h"

NnDrawing *nn_drawing_new(void)
{
    NnDrawing *drawing = g_new0(NnDrawing, 1);
    drawing->marks = g_array_new(FALSE, FALSE, sizeof(NnMark));
    drawing->stencils = g_byte_array_new();
    return drawing;
}

void nn_drawing_free(NnDrawing *drawing)
{
    g_array_unref(drawing->marks);
    g_byte_array_unref(drawing->stencils);
    g_free(drawing);
}

void nn_drawing_reset(NnDrawing *drawing, int width, int height)
{
    drawing->width = width;
    drawing->height = height;
    g_array_set_size(drawing->marks, 0);
    g_byte_array_set_size(drawing->stencils, 0);
}

static NnArea grow(NnArea area, float by)
{
    return (NnArea){area.x - by, area.y - by, area.width + 2 * by, area.height + 2 * by};
}

static NnMark box_mark(NnArea area, float radius, NnInk ink)
{
    const NnPoint half = {area.width / 2, area.height / 2};
    return (NnMark){.centre = {area.x + half.x, area.y + half.y},
                    .half_size = half,
                    .axis = {1, 0},
                    .radius = MIN(radius, MIN(half.x, half.y)),
                    .softness = 1,
                    .ink = ink};
}

/* The first pixel whose centre lies at or after `position`. */
static int pixel_from(float position, int size)
{
    return (int) CLAMP(ceilf(position - 0.5f), 0, (float) size);
}

/* Empty unless `area` is finite and holds the centre of a pixel. */
static NnRect pixels_in(const NnDrawing *drawing, NnArea area)
{
    const float right = area.x + area.width, bottom = area.y + area.height;
    if (!isfinite(right) || !isfinite(bottom))
        return (NnRect){0};
    const int x = pixel_from(area.x, drawing->width), y = pixel_from(area.y, drawing->height);
    return (NnRect){x, y, pixel_from(right, drawing->width) - x,
                    pixel_from(bottom, drawing->height) - y};
}

static int cells_across(int pixels, float cell)
{
    return (int) CLAMP(roundf((float) pixels / MAX(cell, 1)), 1, NN_BLUR_MAX_CELLS);
}

static bool add(NnDrawing *drawing, NnMark mark, NnRect clip)
{
    if (clip.width <= 0 || clip.height <= 0)
        return false;
    mark.clip = clip;
    if (mark.ink.kind == NN_INK_BLUR) {
        mark.columns = cells_across(clip.width, mark.ink.cell);
        mark.rows = cells_across(clip.height, mark.ink.cell);
    }
    g_array_append_val(drawing->marks, mark);
    return true;
}

void nn_draw_fill(NnDrawing *drawing, NnArea area, float radius, NnInk ink)
{
    add(drawing, box_mark(area, radius, ink), pixels_in(drawing, grow(area, 0.5f)));
}

void nn_draw_outline(NnDrawing *drawing, NnArea area, float radius, float stroke, NnInk ink)
{
    NnMark mark = box_mark(area, radius, ink);
    mark.stroke = stroke;
    const float reach = (stroke + mark.softness) / 2;
    const NnRect all = pixels_in(drawing, grow(area, reach));
    const NnRect hole = pixels_in(drawing, grow(area, -reach - mark.radius));
    if (hole.width <= 0 || hole.height <= 0) {
        add(drawing, mark, all);
        return;
    }

    /* Four strips, so that a painter never visits the inside of a large box. */
    const int right = hole.x + hole.width, bottom = hole.y + hole.height;
    add(drawing, mark, (NnRect){all.x, all.y, all.width, hole.y - all.y});
    add(drawing, mark, (NnRect){all.x, hole.y, hole.x - all.x, hole.height});
    add(drawing, mark, (NnRect){right, hole.y, all.x + all.width - right, hole.height});
    add(drawing, mark, (NnRect){all.x, bottom, all.width, all.y + all.height - bottom});
}

void nn_draw_line(NnDrawing *drawing, NnPoint from, NnPoint to, float stroke, NnInk ink)
{
    const float dx = to.x - from.x, dy = to.y - from.y, length = hypotf(dx, dy);
    if (!isnormal(length))
        return;
    const NnArea bounds = {MIN(from.x, to.x), MIN(from.y, to.y), fabsf(dx), fabsf(dy)};
    NnMark mark = box_mark(bounds, 0, ink);
    mark.half_size = (NnPoint){(length + stroke) / 2, stroke / 2};
    mark.axis = (NnPoint){dx / length, dy / length};
    mark.radius = stroke / 2;
    add(drawing, mark, pixels_in(drawing, grow(bounds, mark.radius + 0.5f)));
}

void nn_draw_disc(NnDrawing *drawing, NnPoint centre, float radius, NnInk ink)
{
    nn_draw_fill(drawing, grow((NnArea){centre.x, centre.y, 0, 0}, radius), radius, ink);
}

void nn_draw_patch(NnDrawing *drawing, NnArea area, float feather, NnInk ink)
{
    feather = MAX(feather, 1);
    NnMark mark = box_mark(grow(area, feather / 2), feather / 2, ink);
    mark.softness = feather;
    add(drawing, mark, pixels_in(drawing, grow(area, feather)));
}

static int by_cell(gconstpointer first, gconstpointer second)
{
    const NnMark *a = first, *b = second;
    return (a->ink.cell > b->ink.cell) - (a->ink.cell < b->ink.cell);
}

void nn_drawing_sort_blurs(NnDrawing *drawing)
{
    g_array_sort(drawing->marks, by_cell);
}

uint8_t *nn_draw_stencil(NnDrawing *drawing, NnArea area, NnArea within, int width, int height,
                         float gain, NnInk ink)
{
    const int offset = (int) drawing->stencils->len;
    g_return_val_if_fail(width > 0 && height > 0 && width <= (G_MAXINT - offset) / height, NULL);

    NnMark mark = box_mark(area, 0, ink);
    mark.stencil = (NnStencil){offset, width, height, gain};
    if (!add(drawing, mark,
             nn_rect_intersect(pixels_in(drawing, area), pixels_in(drawing, within))))
        return NULL;
    return g_byte_array_set_size(drawing->stencils, offset + width * height)->data + offset;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "scene.h"

#include "gst/nn/private.h"

#define BYTE_VALUES 256

static NnCoverage coverage_by(const GstNnMask *mask, const uint8_t *coverage_of)
{
    gsize size;
    const uint8_t *data = g_bytes_get_data(mask->data, &size);
    uint8_t *cells = g_malloc(size);
    for (gsize i = 0; i < size; i++)
        cells[i] = coverage_of[data[i]];
    return (NnCoverage){gst_nn_box_corners(&mask->box), mask->width, mask->height, cells};
}

NnCoverage nn_scene_foreground(const NnScene *scene, const GstNnMask *mask)
{
    uint8_t coverage_of[BYTE_VALUES];
    for (int value = 0; value < BYTE_VALUES; value++)
        coverage_of[value] = mask->kind == GST_NN_MASK_ALPHA ? value : 0;
    for (guint i = 0; i < mask->classes->len; i++) {
        const GstNnClass *class = mask->classes->pdata[i];
        if (class->class_id < BYTE_VALUES && nn_scene_selects_in_mask(scene, class))
            coverage_of[class->class_id] = UINT8_MAX;
    }
    return coverage_by(mask, coverage_of);
}

NnCoverage nn_scene_class(const GstNnMask *mask, int class_id)
{
    uint8_t coverage_of[BYTE_VALUES];
    for (int value = 0; value < BYTE_VALUES; value++)
        coverage_of[value] = value == class_id ? UINT8_MAX : 0;
    return coverage_by(mask, coverage_of);
}

/* The part that has any coverage, with a border for the interpolation to fade into. */
static NnRect covered_part(const NnCoverage *coverage)
{
    const uint8_t *row = coverage->cells;
    int left = coverage->width, right = -1, top = coverage->height, bottom = -1;
    for (int y = 0; y < coverage->height; y++, row += coverage->width) {
        for (int x = 0; x < coverage->width; x++) {
            if (!row[x])
                continue;
            left = MIN(left, x);
            right = MAX(right, x);
            top = MIN(top, y);
            bottom = y;
        }
    }
    if (right < 0)
        return (NnRect){0};
    left = MAX(left - 1, 0);
    top = MAX(top - 1, 0);
    return (NnRect){left, top, MIN(right + 2, coverage->width) - left,
                    MIN(bottom + 2, coverage->height) - top};
}

void nn_scene_draw_coverage(const NnScene *scene, NnCoverage coverage, NnArea within, float gain,
                            NnInk ink)
{
    g_autofree uint8_t *cells = coverage.cells;
    const NnRect part = covered_part(&coverage);
    if (!part.width)
        return;

    const NnArea whole = nn_area_of_box(coverage.box);
    const float scale_x = whole.width / (float) coverage.width;
    const float scale_y = whole.height / (float) coverage.height;
    const NnArea area = {whole.x + (float) part.x * scale_x, whole.y + (float) part.y * scale_y,
                         (float) part.width * scale_x, (float) part.height * scale_y};
    uint8_t *out =
        nn_draw_stencil(scene->drawing, area, within, part.width, part.height, gain, ink);
    for (size_t y = 0; out && y < (size_t) part.height; y++)
        memcpy(out + y * part.width, cells + (part.y + y) * coverage.width + part.x, part.width);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "scene.h"

#define BYTE_VALUES 256

bool nn_scene_selects(const NnScene *scene, const char *label, int class_id)
{
    const char *const *labels = (const char *const *) scene->style->labels;
    char number[16];
    g_snprintf(number, sizeof number, "%d", class_id);
    return !labels || (label && g_strv_contains(labels, label)) || g_strv_contains(labels, number);
}

/* The part of a mask that has any coverage, with a border for the interpolation to fade into. */
static NnRect covered_part(const GstNnMask *mask, const uint8_t *coverage_of)
{
    const uint8_t *row = g_bytes_get_data(mask->data, NULL);
    int left = mask->width, right = -1, top = mask->height, bottom = -1;
    for (int y = 0; y < mask->height; y++, row += mask->width) {
        for (int x = 0; x < mask->width; x++) {
            if (!coverage_of[row[x]])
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
    return (NnRect){left, top, MIN(right + 2, mask->width) - left,
                    MIN(bottom + 2, mask->height) - top};
}

static void draw_mask(const NnScene *scene, const GstNnMask *mask, const uint8_t *coverage_of,
                      NnArea within, float gain, NnInk ink)
{
    const NnRect part = covered_part(mask, coverage_of);
    if (!part.width)
        return;

    const float scale_x = mask->box.width / (float) mask->width;
    const float scale_y = mask->box.height / (float) mask->height;
    const NnArea area = {mask->box.x + (float) part.x * scale_x,
                         mask->box.y + (float) part.y * scale_y, (float) part.width * scale_x,
                         (float) part.height * scale_y};
    uint8_t *out =
        nn_draw_stencil(scene->drawing, area, within, part.width, part.height, gain, ink);
    const uint8_t *data = g_bytes_get_data(mask->data, NULL);
    for (int y = part.y; out && y < part.y + part.height; y++) {
        for (int x = part.x; x < part.x + part.width; x++)
            *out++ = coverage_of[data[(size_t) y * mask->width + x]];
    }
}

void nn_scene_draw_foreground(const NnScene *scene, const GstNnMask *mask, NnArea within,
                              float gain, NnInk ink)
{
    uint8_t coverage_of[BYTE_VALUES];
    for (int value = 0; value < BYTE_VALUES; value++)
        coverage_of[value] = mask->kind == GST_NN_MASK_ALPHA ? value : 0;
    for (guint i = 0; i < mask->classes->len; i++) {
        const GstNnClass *class = mask->classes->pdata[i];
        if (class->class_id > 0 && class->class_id < BYTE_VALUES &&
            nn_scene_selects(scene, class->label, class->class_id))
            coverage_of[class->class_id] = UINT8_MAX;
    }
    draw_mask(scene, mask, coverage_of, within, gain, ink);
}

void nn_scene_draw_class(const NnScene *scene, const GstNnMask *mask, int class_id, NnArea within,
                         float gain, NnInk ink)
{
    uint8_t coverage_of[BYTE_VALUES];
    for (int value = 0; value < BYTE_VALUES; value++)
        coverage_of[value] = value == class_id ? UINT8_MAX : 0;
    draw_mask(scene, mask, coverage_of, within, gain, ink);
}

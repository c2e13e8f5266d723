/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How results look: boxes, masks, keypoints and their tags. */
#include <math.h>
#include <string.h>

#include "scene.h"

#define WHITE 0xffffff
#define DARK 0x14171c
#define MASK_OPACITY 0.42f
#define MASK_GAIN 3.0f
#define MIN_KEYPOINT_SCORE 0.3f
#define MESH_POINTS 33 /* more than a body has joints */

/* All are light, so that dark text reads on them, and neighbours differ in hue. */
static const uint32_t palette[] = {0x3ddc97, 0xffc53d, 0x4cc2ff, 0xff7eb6, 0xb69cff, 0xff9152,
                                   0xb5e853, 0x45e0e0, 0xff7a7a, 0x8fa8ff, 0xf2e85c, 0xe58cff};

typedef struct Pen {
    const NnScene *scene;
    NnDrawing *drawing;
    float stroke;
    int font_size;
    float list_bottom; /* of the tags that are stacked in the frame's corner */
} Pen;

static NnInk ink(uint32_t rgb, float opacity)
{
    return (NnInk){.rgb = rgb, .opacity = opacity};
}

static uint32_t color_of(uint64_t index)
{
    return palette[index % G_N_ELEMENTS(palette)];
}

static uint32_t object_color(const GstNnObject *object)
{
    return color_of(object->track_id ? object->track_id - 1 : (uint64_t) MAX(object->class_id, 0));
}

static void append_name(GString *text, const char *label, int class_id)
{
    if (label)
        g_string_append(text, label);
    else if (class_id >= 0)
        g_string_append_printf(text, "class %d", class_id);
}

static void append_score(const Pen *pen, GString *text, float score)
{
    if (pen->scene->style->show_scores && score > 0)
        g_string_append_printf(text, " %.0f%%", 100 * MIN(score, 1));
}

/* Text on a plate whose left edge is at `x`, and whose top (`rise` 0) or bottom (1) is at `y`,
 * moved to lie inside the frame. Gives the plate's height. */
static float draw_tag(const Pen *pen, const char *text, NnPoint anchor, float rise, NnInk plate,
                      uint32_t rgb)
{
    const NnArea frame = nn_scene_frame(pen->scene);
    const float pad_x = roundf((float) pen->font_size * 0.35f),
                pad_y = roundf((float) pen->font_size * 0.1f);
    if (!pen->scene->style->show_labels)
        return 0;
    const NnTextImage *image =
        nn_typeset(pen->scene->typesetter, text, pen->font_size, (int) (frame.width - 2 * pad_x));
    if (!image)
        return 0;

    NnArea area = {.width = (float) image->width + 2 * pad_x,
                   .height = (float) image->height + 2 * pad_y};
    area.x = roundf(MAX(MIN(anchor.x, frame.width - area.width), 0));
    area.y = roundf(MAX(MIN(anchor.y - rise * area.height, frame.height - area.height), 0));
    nn_draw_fill(pen->drawing, area, 1.5f * pen->stroke, plate);

    const NnArea letters = {area.x + pad_x, area.y + pad_y, (float) image->width,
                            (float) image->height};
    uint8_t *coverage =
        nn_draw_stencil(pen->drawing, letters, frame, image->width, image->height, 1, ink(rgb, 1));
    if (coverage)
        memcpy(coverage, image->coverage, (size_t) image->width * image->height);
    return area.height;
}

static void list_tag(Pen *pen, const char *text, NnInk plate, uint32_t rgb)
{
    if (pen->list_bottom >= (float) pen->drawing->height - 2 * (float) pen->font_size)
        return;
    const NnPoint anchor = {4 * pen->stroke, pen->list_bottom};
    pen->list_bottom += draw_tag(pen, text, anchor, 0, plate, rgb) + 1.5f * pen->stroke;
}

static bool is_shown(const Pen *pen, const GstNnClass *mask_class)
{
    return mask_class->class_id > 0 &&
           nn_scene_selects(pen->scene, mask_class->label, mask_class->class_id);
}

static void draw_masks(const Pen *pen, const GstNnDetails *details, NnArea within, uint32_t rgb)
{
    for (guint m = 0; m < details->masks->len; m++) {
        const GstNnMask *mask = details->masks->pdata[m];
        if (mask->kind == GST_NN_MASK_ALPHA)
            nn_scene_draw_foreground(pen->scene, mask, within, MASK_GAIN, ink(rgb, MASK_OPACITY));
        for (guint i = 0; i < mask->classes->len; i++) {
            const GstNnClass *class = mask->classes->pdata[i];
            if (is_shown(pen, class))
                nn_scene_draw_class(pen->scene, mask, class->class_id, within, 1,
                                    ink(color_of(class->class_id), MASK_OPACITY));
        }
    }
}

static void list_details(Pen *pen, const GstNnDetails *details)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < details->classes->len; i++) {
        const GstNnClass *class = details->classes->pdata[i];
        append_name(g_string_truncate(text, 0), class->label, class->class_id);
        append_score(pen, text, class->score);
        list_tag(pen, text->str, i ? ink(DARK, 0.7f) : ink(color_of(0), 1), i ? WHITE : DARK);
    }
    for (guint m = 0; m < details->masks->len; m++) {
        const GstNnMask *mask = details->masks->pdata[m];
        for (guint i = 0; i < mask->classes->len; i++) {
            const GstNnClass *class = mask->classes->pdata[i];
            append_name(g_string_truncate(text, 0), class->label, class->class_id);
            if (is_shown(pen, class))
                list_tag(pen, text->str, ink(color_of(class->class_id), 1), DARK);
        }
    }
    if (details->text)
        list_tag(pen, details->text, ink(DARK, 0.7f), WHITE);
}

static void draw_object_masks(const Pen *pen, const GstNnObject *object)
{
    draw_masks(pen, object->details, nn_scene_area(&object->box), object_color(object));
}

static void draw_box(const Pen *pen, const GstNnObject *object)
{
    const NnArea area = nn_scene_area(&object->box);
    /* The faint dark edge keeps a box visible against its own colour. */
    nn_draw_outline(pen->drawing, area, pen->stroke, pen->stroke + 2, ink(DARK, 0.25f));
    nn_draw_outline(pen->drawing, area, pen->stroke, pen->stroke, ink(object_color(object), 1));
}

static bool find_keypoint(const GstNnObject *object, guint index, NnPoint *point)
{
    if (index >= object->keypoints->len)
        return false;
    const GstNnKeypoint *keypoint = &g_array_index(object->keypoints, GstNnKeypoint, index);
    *point = (NnPoint){keypoint->x, keypoint->y};
    return keypoint->score >= MIN_KEYPOINT_SCORE;
}

static void draw_keypoints(const Pen *pen, const GstNnObject *object)
{
    const uint32_t rgb = object_color(object);
    const bool mesh = object->keypoints->len > MESH_POINTS;
    const float size = sqrtf(object->box.width * object->box.height);
    const float wanted = mesh ? MIN(size / 150, pen->stroke) : MIN(size / 28, 2 * pen->stroke);
    const float radius = MAX(wanted, mesh ? 0.7f : 1.2f);

    const guint16 *ends = (const guint16 *) object->skeleton->data;
    NnPoint from, to;
    for (guint i = 0; i + 1 < object->skeleton->len; i += 2) {
        if (find_keypoint(object, ends[i], &from) && find_keypoint(object, ends[i + 1], &to))
            nn_draw_line(pen->drawing, from, to, MAX(radius * 0.6f, 1), ink(rgb, 0.9f));
    }
    for (guint i = 0; i < object->keypoints->len; i++) {
        if (!find_keypoint(object, i, &to))
            continue;
        nn_draw_disc(pen->drawing, to, radius, ink(rgb, 1));
        if (!mesh && radius >= 2.5f)
            nn_draw_disc(pen->drawing, to, radius / 2, ink(WHITE, 1));
    }
}

static void draw_object_tag(const Pen *pen, const GstNnObject *object)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_name(text, object->label, object->class_id);
    if (object->track_id)
        g_string_append_printf(text, " #%" G_GUINT64_FORMAT, object->track_id);
    append_score(pen, text, object->score);
    if (object->details->classes->len) {
        const GstNnClass *best = object->details->classes->pdata[0];
        append_name(g_string_append(text, " · "), best->label, best->class_id);
    }
    if (object->details->text)
        g_string_append_printf(text, " · %s", object->details->text);

    const NnPoint anchor = {object->box.x - pen->stroke / 2, object->box.y + pen->stroke / 2};
    draw_tag(pen, text->str, anchor, 1, ink(object_color(object), 1), DARK);
}

void nn_scene_annotate(const NnScene *scene)
{
    static void (*const layers[])(const Pen *, const GstNnObject *) = {
        draw_object_masks, draw_box, draw_keypoints, draw_object_tag};

    const NnArea frame = nn_scene_frame(scene);
    const float size = sqrtf(frame.width * frame.height), scale = scene->style->scale;
    Pen pen = {.scene = scene,
               .drawing = scene->drawing,
               .stroke = MAX(roundf(MAX(size / 360, 2) * scale), 1),
               .font_size = (int) MAX(roundf(MAX(size / 56, 11) * scale), 1)};
    pen.list_bottom = 4 * pen.stroke;

    if (scene->details)
        draw_masks(&pen, scene->details, frame, color_of(0));
    for (size_t layer = 0; layer < G_N_ELEMENTS(layers); layer++) {
        for (guint i = scene->objects->len; i-- > 0;) {
            const GstNnObject *object = scene->objects->pdata[i];
            if (nn_scene_selects(scene, object->label, object->class_id))
                layers[layer](&pen, object);
        }
    }
    if (scene->details)
        list_details(&pen, scene->details);
}

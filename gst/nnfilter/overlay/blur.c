/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "scene.h"

/* Cells along the longer side. Five leave too little of a face to recognise, whatever its size. */
#define OBJECT_CELLS 5.0f
#define BACKGROUND_CELLS 48.0f

/* Shares of an object's size: boxes are tight, and lag behind what moves. */
#define MARGIN 0.08f
#define FEATHER 0.12f

/* Firms up a mask's unsure edge, but leaves it soft enough for hair. */
#define FOREGROUND_GAIN 1.6f

static NnInk blur_ink(const NnScene *scene, NnArea area, float cells)
{
    const float cell = MAX(area.width, area.height) / cells * scene->style->blur_strength;
    return (NnInk){.kind = NN_INK_BLUR, .opacity = 1, .cell = cell};
}

static void cover_object(const NnScene *scene, const GstNnBox *box, NnInk ink)
{
    const float dx = box->width * MARGIN, dy = box->height * MARGIN;
    const NnArea area = {box->x - dx, box->y - dy, box->width + 2 * dx, box->height + 2 * dy};
    nn_draw_patch(scene->drawing, area, MIN(box->width, box->height) * FEATHER, ink);
}

/* A segmentation model has no boxes: its objects are what its mask marks. */
static bool draw_masks(const NnScene *scene, const GstNnDetails *details, NnArea within, NnInk ink)
{
    for (guint i = 0; details && i < details->masks->len; i++)
        nn_scene_draw_foreground(scene, details->masks->pdata[i], within, FOREGROUND_GAIN, ink);
    return details && details->masks->len;
}

void nn_scene_blur_objects(const NnScene *scene)
{
    const NnArea frame = nn_scene_frame(scene);
    draw_masks(scene, scene->details, frame, blur_ink(scene, frame, 2 * OBJECT_CELLS));

    for (guint i = 0; i < scene->objects->len; i++) {
        const GstNnObject *object = scene->objects->pdata[i];
        if (nn_scene_selects(scene, object->label, object->class_id))
            cover_object(scene, &object->box,
                         blur_ink(scene, nn_scene_area(&object->box), OBJECT_CELLS));
    }
}

void nn_scene_blur_background(const NnScene *scene)
{
    const NnArea frame = nn_scene_frame(scene);
    const NnInk sharp = {.kind = NN_INK_FRAME, .opacity = 1};
    nn_draw_fill(scene->drawing, frame, 0, blur_ink(scene, frame, BACKGROUND_CELLS));
    if (draw_masks(scene, scene->details, frame, sharp))
        return;

    for (guint i = 0; i < scene->objects->len; i++) {
        const GstNnObject *object = scene->objects->pdata[i];
        if (nn_scene_selects(scene, object->label, object->class_id) &&
            !draw_masks(scene, object->details, nn_scene_area(&object->box), sharp))
            cover_object(scene, &object->box, sharp);
    }
}

void nn_scene_hide(const NnScene *scene)
{
    nn_draw_fill(scene->drawing, nn_scene_frame(scene), 0, (NnInk){.rgb = 0x000000, .opacity = 1});
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a frame's results to a drawing. */
#pragma once

#include <gst/nn/gstnnresults.h>

#include "draw/drawing.h"
#include "draw/text.h"

typedef struct NnSceneStyle {
    bool show_labels, show_scores;
    float scale; /* of lines and text */
    float blur_strength;
    char **labels; /* of the objects and mask classes to treat; NULL is all */
} NnSceneStyle;

typedef struct NnScene {
    NnDrawing *drawing;
    NnTypesetter *typesetter;
    const NnSceneStyle *style;
    GPtrArray *objects;          /* of GstNnObject, the most important first */
    const GstNnDetails *details; /* of the frame; may be NULL */
} NnScene;

void nn_scene_annotate(const NnScene *scene);
void nn_scene_blur_objects(const NnScene *scene);
void nn_scene_blur_background(const NnScene *scene);

/* Paints the whole frame black. */
void nn_scene_hide(const NnScene *scene);

/* For the scene's own files: */

bool nn_scene_selects(const NnScene *scene, const char *label, int class_id);

static inline NnArea nn_scene_area(const GstNnBox *box)
{
    return (NnArea){box->x, box->y, box->width, box->height};
}

static inline NnArea nn_scene_frame(const NnScene *scene)
{
    return (NnArea){0, 0, (float) scene->drawing->width, (float) scene->drawing->height};
}

/* Paints an alpha mask's foreground, or the selected classes of a class mask but for class 0. */
void nn_scene_draw_foreground(const NnScene *scene, const GstNnMask *mask, NnArea within,
                              float gain, NnInk ink);

void nn_scene_draw_class(const NnScene *scene, const GstNnMask *mask, int class_id, NnArea within,
                         float gain, NnInk ink);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a frame's results to a drawing. */
#pragma once

#include "../results/object-class.h"
#include "draw/drawing.h"
#include "draw/hiding/coverage.h"
#include "style.h"
#include "text.h"
#include "trust.h"

typedef struct NnScene {
    NnDrawing *drawing;
    NnTypesetter *typesetter;
    const NnStyle *style;
    const NnObjectClass *object_class;

    GstBuffer *frame;
    const GstNnResultsMeta *results; /* may be NULL */
    GPtrArray *objects;              /* those and foreign regions, the most important first */
    const NnTrust *trust;            /* which has judged this frame */
    NnTurn turn;                     /* how upright text lies in the frame */
} NnScene;

void nn_scene_annotate(const NnScene *scene);

/* For the scene's own files: */

static inline bool nn_scene_selects(const NnScene *scene, const char *label, int class_id)
{
    return nn_object_class_has(scene->object_class, label, class_id);
}

/* Class 0 is the background, which counts only if it is named. */
static inline bool nn_scene_selects_in_mask(const NnScene *scene, const GstNnClass *class)
{
    return class->class_id >= (scene->object_class ? 0 : 1) &&
           nn_scene_selects(scene, class->label, class->class_id);
}

static inline NnArea nn_scene_area(const GstNnBox *box)
{
    return (NnArea){box->x, box->y, box->width, box->height};
}

static inline NnArea nn_scene_frame(const NnScene *scene)
{
    return (NnArea){0, 0, (float) scene->drawing->width, (float) scene->drawing->height};
}

static inline NnArea nn_area_of_box(NnBox box)
{
    return (NnArea){box.x1, box.y1, box.x2 - box.x1, box.y2 - box.y1};
}

static inline NnBox nn_box_of_area(NnArea area)
{
    return (NnBox){area.x, area.y, area.x + area.width, area.y + area.height};
}

/* An alpha mask's foreground, or the selected classes of a class mask. */
NnCoverage nn_scene_foreground(const NnScene *scene, const GstNnMask *mask);
NnCoverage nn_scene_class(const GstNnMask *mask, int class_id);

/* Takes the coverage's cells. */
void nn_scene_draw_coverage(const NnScene *scene, NnCoverage coverage, NnArea within, float gain,
                            NnInk ink);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nnoverlay's properties. */
#pragma once

#include <gst/gst.h>
#include <stdbool.h>

typedef enum NnOverlayMode {
    NN_OVERLAY_DRAW,
    NN_OVERLAY_BLUR_OBJECTS,
    NN_OVERLAY_BLUR_BACKGROUND,
} NnOverlayMode;

typedef enum NnHideStyle {
    NN_HIDE_BLUR,
    NN_HIDE_PIXELATE,
    NN_HIDE_FILL,
} NnHideStyle;

typedef struct NnStyle {
    NnOverlayMode mode;
    char *object_class;
    bool object_class_changed; /* set by each change */

    bool show_labels, show_scores;
    float scale; /* of lines and text */

    NnHideStyle hide_style;
    float blur_strength;
    double object_margin;
    GstClockTime hold_time;
} NnStyle;

void nn_style_install(GObjectClass *klass);
void nn_style_set(NnStyle *style, guint id, const GValue *value);
void nn_style_get(const NnStyle *style, guint id, GValue *value);

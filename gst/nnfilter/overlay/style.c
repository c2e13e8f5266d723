/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "style.h"

enum {
    PROP_MODE = 1,
    PROP_OBJECT_CLASS,
    PROP_SHOW_LABELS,
    PROP_SHOW_SCORES,
    PROP_SCALE,
    PROP_BLUR_STRENGTH,
    PROP_HIDE_STYLE,
    PROP_OBJECT_MARGIN,
    PROP_HOLD_TIME,
};

void nn_style_install(GObjectClass *klass)
{
    static const GEnumValue modes[] = {
        {NN_OVERLAY_DRAW, "Draw boxes, labels, keypoints and masks", "draw"},
        {NN_OVERLAY_BLUR_OBJECTS, "Hide what was found; black unless the results are whole",
         "blur-objects"},
        {NN_OVERLAY_BLUR_BACKGROUND, "Hide all but what was found", "blur-background"},
        {0},
    };
    static const GEnumValue hide_styles[] = {
        {NN_HIDE_BLUR, "A smooth blur", "blur"},
        {NN_HIDE_PIXELATE, "Large flat squares", "pixelate"},
        {NN_HIDE_FILL, "Black", "fill"},
        {0},
    };
    const GType mode_type = g_enum_register_static("GstNnOverlayMode", modes);
    const GType style_type = g_enum_register_static("GstNnHideStyle", hide_styles);
    gst_type_mark_as_plugin_api(mode_type, 0);
    gst_type_mark_as_plugin_api(style_type, 0);

    const GParamFlags flags =
        G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;
    GParamSpec *specs[] = {
        [PROP_MODE] = g_param_spec_enum("mode", "Mode", "What to do with the results", mode_type,
                                        NN_OVERLAY_DRAW, flags),
        [PROP_OBJECT_CLASS] =
            g_param_spec_string("object-class", "Object class",
                                "Only these labels or class numbers, split by commas", NULL, flags),
        [PROP_SHOW_LABELS] =
            g_param_spec_boolean("show-labels", "Show labels", "Draw text", TRUE, flags),
        [PROP_SHOW_SCORES] = g_param_spec_boolean("show-scores", "Show scores",
                                                  "Put scores in the labels", TRUE, flags),
        [PROP_SCALE] = g_param_spec_float("scale", "Scale",
                                          "Of lines and text, which also follow the frame's size",
                                          0.25f, 8, 1, flags),
        [PROP_BLUR_STRENGTH] = g_param_spec_float(
            "blur-strength", "Blur strength", "A factor on the blur's radius", 0.25f, 8, 1, flags),
        [PROP_HIDE_STYLE] = g_param_spec_enum("hide-style", "Hide style", "How things are hidden",
                                              style_type, NN_HIDE_BLUR, flags),
        [PROP_OBJECT_MARGIN] = g_param_spec_double(
            "object-margin", "Object margin",
            "What is treated on each side of a box, as a share of its size", 0, 4, 0.08, flags),
        [PROP_HOLD_TIME] = g_param_spec_uint64(
            "hold-time", "Hold time",
            "Nanoseconds for which a place stays hidden after its object was last found", 0,
            3600 * GST_SECOND, GST_SECOND / 2, flags),
    };
    for (guint id = PROP_MODE; id < G_N_ELEMENTS(specs); id++)
        g_object_class_install_property(klass, id, specs[id]);
}

void nn_style_set(NnStyle *style, guint id, const GValue *value)
{
    switch (id) {
    case PROP_MODE:
        style->mode = g_value_get_enum(value);
        break;
    case PROP_OBJECT_CLASS:
        g_free(style->object_class);
        style->object_class = g_value_dup_string(value);
        style->object_class_changed = true;
        break;
    case PROP_SHOW_LABELS:
        style->show_labels = g_value_get_boolean(value);
        break;
    case PROP_SHOW_SCORES:
        style->show_scores = g_value_get_boolean(value);
        break;
    case PROP_SCALE:
        style->scale = g_value_get_float(value);
        break;
    case PROP_BLUR_STRENGTH:
        style->blur_strength = g_value_get_float(value);
        break;
    case PROP_HIDE_STYLE:
        style->hide_style = g_value_get_enum(value);
        break;
    case PROP_OBJECT_MARGIN:
        style->object_margin = g_value_get_double(value);
        break;
    case PROP_HOLD_TIME:
        style->hold_time = g_value_get_uint64(value);
        break;
    }
}

void nn_style_get(const NnStyle *style, guint id, GValue *value)
{
    switch (id) {
    case PROP_MODE:
        g_value_set_enum(value, (int) style->mode);
        break;
    case PROP_OBJECT_CLASS:
        g_value_set_string(value, style->object_class);
        break;
    case PROP_SHOW_LABELS:
        g_value_set_boolean(value, style->show_labels);
        break;
    case PROP_SHOW_SCORES:
        g_value_set_boolean(value, style->show_scores);
        break;
    case PROP_SCALE:
        g_value_set_float(value, style->scale);
        break;
    case PROP_BLUR_STRENGTH:
        g_value_set_float(value, style->blur_strength);
        break;
    case PROP_HIDE_STYLE:
        g_value_set_enum(value, (int) style->hide_style);
        break;
    case PROP_OBJECT_MARGIN:
        g_value_set_double(value, style->object_margin);
        break;
    case PROP_HOLD_TIME:
        g_value_set_uint64(value, style->hold_time);
        break;
    }
}

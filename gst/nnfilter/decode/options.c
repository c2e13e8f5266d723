/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options.h"

#define MODELS_OWN (-1.0)
#define MOST_DETECTIONS 10000
#define DEFAULT_TOP_K 5

/* A property's id is where its field is, plus 1. */
#define ID(field) (offsetof(GstNnDecodeOptions, field) + 1)

void gst_nn_decode_options_install(GObjectClass *klass)
{
    const GParamFlags flags =
        G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;
    const struct {
        guint id;
        GParamSpec *spec;
    } properties[] = {
        {ID(threshold), g_param_spec_double("threshold", "Threshold",
                                            "The score that a result must pass (-1 = the model's)",
                                            MODELS_OWN, 1, MODELS_OWN, flags)},
        {ID(iou_threshold),
         g_param_spec_double(
             "iou-threshold", "IoU threshold",
             "The overlap past which the weaker box of a class is dropped (-1 = the model's)",
             MODELS_OWN, 1, MODELS_OWN, flags)},
        {ID(max_detections),
         g_param_spec_int("max-detections", "Maximum detections",
                          "The most objects from one run; results that it cuts are partial", 1,
                          MOST_DETECTIONS, MOST_DETECTIONS, flags)},
        {ID(top_k), g_param_spec_int("top-k", "Top k", "The most classes from a classifier", 1,
                                     G_MAXINT, DEFAULT_TOP_K, flags)},
        {ID(labels_file),
         g_param_spec_string(
             "labels-file", "Labels file",
             "Labels in place of the model's own: lines of text, JSON, YAML or a label map", NULL,
             flags)},
        {ID(post_messages),
         g_param_spec_boolean("post-messages", "Post messages",
                              "Post an nn-results message for each frame with a new result", FALSE,
                              flags)},
        {ID(object_class), g_param_spec_string("object-class", "Object class",
                                               "The classes to keep, each with a threshold if "
                                               "wanted, as \"person:0.4,car\" (default: all)",
                                               NULL, flags)},
        {ID(class_agnostic), g_param_spec_boolean("class-agnostic", "Class agnostic",
                                                  "Remove overlaps across classes", FALSE, flags)},
        {ID(min_size),
         g_param_spec_string(
             "min-size", "Minimum size",
             "The least width and height of an object in frame pixels, as \"20x40\"", NULL, flags)},
        {ID(max_size), g_param_spec_string(
                           "max-size", "Maximum size",
                           "The most width and height of an object in frame pixels, as \"400x600\"",
                           NULL, flags)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++)
        g_object_class_install_property(klass, properties[i].id, properties[i].spec);
}

void gst_nn_decode_options_set(GstNnDecodeOptions *options, guint id, const GValue *value)
{
    gpointer field = G_STRUCT_MEMBER_P(options, id - 1);
    if (G_VALUE_HOLDS_DOUBLE(value)) {
        *(gdouble *) field = g_value_get_double(value);
    } else if (G_VALUE_HOLDS_STRING(value)) {
        g_free(*(gchar **) field);
        *(gchar **) field = g_value_dup_string(value);
    } else {
        *(gint *) field =
            G_VALUE_HOLDS_INT(value) ? g_value_get_int(value) : g_value_get_boolean(value);
    }
    options->changed = TRUE;
    options->labels_changed |= id == ID(labels_file);
}

void gst_nn_decode_options_get(const GstNnDecodeOptions *options, guint id, GValue *value)
{
    gconstpointer field = G_STRUCT_MEMBER_P(options, id - 1);
    if (G_VALUE_HOLDS_DOUBLE(value))
        g_value_set_double(value, *(const gdouble *) field);
    else if (G_VALUE_HOLDS_STRING(value))
        g_value_set_string(value, *(gchar *const *) field);
    else if (G_VALUE_HOLDS_INT(value))
        g_value_set_int(value, *(const gint *) field);
    else
        g_value_set_boolean(value, *(const gboolean *) field);
}

void gst_nn_decode_options_init(GstNnDecodeOptions *options)
{
    *options = (GstNnDecodeOptions){MODELS_OWN, MODELS_OWN, MOST_DETECTIONS, DEFAULT_TOP_K};
}

GstNnDecodeOptions gst_nn_decode_options_copy(const GstNnDecodeOptions *options)
{
    GstNnDecodeOptions copy = *options;
    copy.labels_file = g_strdup(options->labels_file);
    copy.object_class = g_strdup(options->object_class);
    copy.min_size = g_strdup(options->min_size);
    copy.max_size = g_strdup(options->max_size);
    return copy;
}

void gst_nn_decode_options_clear(GstNnDecodeOptions *options)
{
    g_free(options->labels_file);
    g_free(options->object_class);
    g_free(options->min_size);
    g_free(options->max_size);
}

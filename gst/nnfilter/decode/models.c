/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "models.h"

#include "../results/decoding.h"

/* More than one pipeline has at a time; those that were swapped out fall off the end. */
#define MOST_MODELS 16

static void model_free(gpointer data)
{
    GstNnKnownModel *model = data;
    gst_nn_model_info_unref(model->info);
    nn_settings_free(model->settings);
    g_clear_pointer(&model->names, g_ptr_array_unref);
    g_clear_pointer(&model->classes, g_ptr_array_unref);
    g_free(model);
}

/* A meta that came from another process has a new info on each frame. */
static gint compare_info(gconstpointer model, gconstpointer info)
{
    const GstNnModelInfo *known = ((const GstNnKnownModel *) model)->info;
    return known != info &&
           !(g_str_equal(gst_nn_model_info_get_name(known), gst_nn_model_info_get_name(info)) &&
             gst_structure_is_equal(gst_nn_model_info_get_description(known),
                                    gst_nn_model_info_get_description(info)));
}

static void report_assumed_labels(GstNnKnownModels *models, const GstNnModelInfo *info,
                                  const NnSettings *settings)
{
    g_autofree gchar *labels = nn_settings_describe_labels(settings);
    /* gst-launch-1.0 prints only the details of such a message. */
    g_autofree gchar *text =
        g_strdup_printf("%s has no labels, so it gets %s; set labels-file if these are wrong",
                        gst_nn_model_info_get_name(info), labels);
    GST_ELEMENT_INFO(models->element, STREAM, DECODE, ("%s", text), ("%s", text));
}

GstNnKnownModel *gst_nn_known_models_find(GstNnKnownModels *models, GstNnModelInfo *info,
                                          GError **error)
{
    GList *link = g_queue_find_custom(&models->list, info, compare_info);
    if (link) {
        g_queue_unlink(&models->list, link);
        g_queue_push_head_link(&models->list, link);
        return link->data;
    }

    g_autoptr(NnSettings) settings =
        gst_nn_decoding_parse(gst_nn_model_info_get_description(info), error);
    if (!settings ||
        (models->labels &&
         !nn_settings_set(settings, NN_SETTING_LABELS, models->labels, NN_SOURCE_PROPERTY, error)))
        return NULL;
    if (models->threshold >= 0)
        settings->threshold = (float) models->threshold;
    if (models->iou_threshold >= 0)
        settings->iou_threshold = (float) models->iou_threshold;

    if (settings->labels_assumed)
        report_assumed_labels(models, info, settings);

    GstNnKnownModel *model = g_new(GstNnKnownModel, 1);
    *model = (GstNnKnownModel){gst_nn_model_info_ref(info), g_steal_pointer(&settings)};
    g_queue_push_head(&models->list, model);
    if (models->list.length > MOST_MODELS)
        model_free(g_queue_pop_tail(&models->list));
    return model;
}

void gst_nn_known_models_forget(GstNnKnownModels *models)
{
    g_queue_clear_full(&models->list, model_free);
}

void gst_nn_known_models_learn(GstNnKnownModels *models, GstNnKnownModel *model, GPtrArray *classes,
                               gboolean locates)
{
    if (!model->names) {
        model->names = classes ? classes : g_ptr_array_new_with_free_func(g_free);
        for (int i = 0; !classes && i < model->settings->n_labels; i++)
            g_ptr_array_add(model->names, g_strdup(model->settings->labels[i]));
        models->unchecked = TRUE;
    }
    if (!locates || model->classes)
        return;

    /* An element that is asked to hide a class must not believe that it is looked for. */
    model->classes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < model->names->len; i++) {
        const gchar *label = model->names->pdata[i];
        g_ptr_array_add(
            model->classes,
            g_strdup(nn_object_class_has(models->object_class, label, (int) i) ? label : ""));
    }
}

gboolean gst_nn_known_models_check(GstNnKnownModels *models, GError **error)
{
    if (!models->unchecked)
        return TRUE;
    g_autoptr(GPtrArray) lists = g_ptr_array_new();
    for (const GList *link = models->list.head; link; link = link->next) {
        const GstNnKnownModel *model = link->data;
        if (model->names)
            g_ptr_array_add(lists, model->names);
    }
    models->unchecked = !nn_object_class_check_among(models->object_class, lists, error);
    return !models->unchecked;
}

void gst_nn_known_models_warn(GstNnKnownModels *models, GstNnKnownModel *model, const gchar *text)
{
    if (text && !model->warned)
        GST_ELEMENT_WARNING(models->element, STREAM, DECODE,
                            ("%s: %s", gst_nn_model_info_get_name(model->info), text), (NULL));
    model->warned |= text != NULL;
}

void gst_nn_known_models_doubt(GstNnKnownModels *models, GstNnKnownModel *model, const gchar *doubt)
{
    if (doubt && !model->doubted)
        GST_ELEMENT_WARNING(models->element, STREAM, DECODE,
                            ("%s: %s, so its results as family=%s are wrong; check nnfilter's "
                             "family, mean, std and precision",
                             gst_nn_model_info_get_name(model->info), doubt,
                             model->settings->text[NN_SETTING_FAMILY]),
                            (NULL));
    model->doubted |= doubt != NULL;
}

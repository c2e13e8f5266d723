/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "../gstnnmodelinfo.h"

struct GstNnModelInfo {
    gchar *name;
    GstStructure *description;
};

G_DEFINE_BOXED_TYPE(GstNnModelInfo, gst_nn_model_info, gst_nn_model_info_ref,
                    gst_nn_model_info_unref)

/**
 * gst_nn_model_info_new:
 * @name: the model's path or URI
 * @description: (transfer full): its family, labels, thresholds and metadata
 *
 * Returns: (transfer full): the info
 */
GstNnModelInfo *gst_nn_model_info_new(const gchar *name, GstStructure *description)
{
    g_return_val_if_fail(name && description, NULL);

    GstNnModelInfo *info = g_atomic_rc_box_new(GstNnModelInfo);
    *info = (GstNnModelInfo){g_strdup(name), description};
    return info;
}

/**
 * gst_nn_model_info_ref:
 * @info: a model's info
 *
 * Returns: (transfer full): @info
 */
GstNnModelInfo *gst_nn_model_info_ref(GstNnModelInfo *info)
{
    return g_atomic_rc_box_acquire(info);
}

static void clear(gpointer data)
{
    GstNnModelInfo *info = data;
    g_free(info->name);
    gst_structure_free(info->description);
}

/**
 * gst_nn_model_info_unref:
 * @info: (transfer full): a model's info
 */
void gst_nn_model_info_unref(GstNnModelInfo *info)
{
    g_atomic_rc_box_release_full(info, clear);
}

/**
 * gst_nn_model_info_get_name:
 * @info: a model's info
 *
 * Returns: the model's path or URI, or the name of the property that held it in memory
 */
const gchar *gst_nn_model_info_get_name(const GstNnModelInfo *info)
{
    return info->name;
}

/**
 * gst_nn_model_info_get_description:
 * @info: a model's info
 *
 * Returns: (transfer none): the model's family, labels, thresholds and metadata
 */
const GstStructure *gst_nn_model_info_get_description(const GstNnModelInfo *info)
{
    return info->description;
}

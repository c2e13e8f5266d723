/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "message.h"

static GValue list_new(void)
{
    GValue list = G_VALUE_INIT;
    g_value_init(&list, GST_TYPE_ARRAY);
    return list;
}

static void list_take(GValue *list, GstStructure *structure)
{
    GValue item = G_VALUE_INIT;
    g_value_take_boxed(g_value_init(&item, GST_TYPE_STRUCTURE), structure);
    gst_value_array_append_and_take_value(list, &item);
}

static GstStructure *describe_class(const gchar *name, const gchar *label, gint class_id,
                                    gdouble score)
{
    GstStructure *structure =
        gst_structure_new(name, "class", G_TYPE_INT, class_id, "score", G_TYPE_DOUBLE, score, NULL);
    if (label)
        gst_structure_set(structure, "label", G_TYPE_STRING, label, NULL);
    return structure;
}

static void add_details(GstStructure *structure, const GstNnDetails *details)
{
    if (details->text)
        gst_structure_set(structure, "text", G_TYPE_STRING, details->text, "text-score",
                          G_TYPE_DOUBLE, details->text_score, NULL);
    if (!details->classes->len)
        return;

    GValue classes = list_new();
    for (guint i = 0; i < details->classes->len; i++) {
        const GstNnClass *class = details->classes->pdata[i];
        list_take(&classes, describe_class("class", class->label, class->class_id, class->score));
    }
    gst_structure_take_value(structure, "classes", &classes);
}

static void add_corners(GstStructure *structure, const GArray *corners)
{
    if (!corners)
        return;
    GValue points = list_new();
    for (guint i = 0; i + 1 < corners->len; i += 2)
        list_take(&points, gst_structure_new("corner", "x", G_TYPE_DOUBLE,
                                             g_array_index(corners, gfloat, i), "y", G_TYPE_DOUBLE,
                                             g_array_index(corners, gfloat, i + 1), NULL));
    gst_structure_take_value(structure, "corners", &points);
}

static GstStructure *describe_object(const GstNnObject *object)
{
    GstStructure *structure =
        describe_class("object", object->label, object->class_id, object->score);
    const GstNnBox *box = &object->box;
    gst_structure_set(structure, "id", G_TYPE_INT, object->id, "x", G_TYPE_DOUBLE, box->x, "y",
                      G_TYPE_DOUBLE, box->y, "width", G_TYPE_DOUBLE, box->width, "height",
                      G_TYPE_DOUBLE, box->height, NULL);
    if (object->parent_id != GST_NN_NO_PARENT)
        gst_structure_set(structure, "parent", G_TYPE_INT, object->parent_id, NULL);
    if (object->track_id)
        gst_structure_set(structure, "track", G_TYPE_UINT64, object->track_id, NULL);
    add_details(structure, object->details);
    add_corners(structure, object->corners);
    if (!object->keypoints->len)
        return structure;

    GValue points = list_new();
    for (guint i = 0; i < object->keypoints->len; i++) {
        const GstNnKeypoint *point = &g_array_index(object->keypoints, GstNnKeypoint, i);
        list_take(&points,
                  gst_structure_new("keypoint", "x", G_TYPE_DOUBLE, point->x, "y", G_TYPE_DOUBLE,
                                    point->y, "score", G_TYPE_DOUBLE, point->score, NULL));
    }
    gst_structure_take_value(structure, "keypoints", &points);
    return structure;
}

GstStructure *gst_nn_results_structure(const GstNnResultsMeta *results, GstClockTime pts,
                                       gboolean partial)
{
    GstStructure *structure = gst_structure_new(
        "nn-results", "pts", G_TYPE_UINT64, pts, "source-pts", G_TYPE_UINT64, results->source_pts,
        "width", G_TYPE_INT, results->width, "height", G_TYPE_INT, results->height, NULL);
    if (partial)
        gst_structure_set(structure, "partial", G_TYPE_BOOLEAN, TRUE, NULL);
    GValue objects = list_new();
    for (guint i = 0; i < results->objects->len; i++)
        list_take(&objects, describe_object(results->objects->pdata[i]));
    gst_structure_take_value(structure, "objects", &objects);
    add_details(structure, results->details);
    return structure;
}

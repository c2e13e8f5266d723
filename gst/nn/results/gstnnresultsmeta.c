/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "../gstnnresultsmeta.h"

#include "../following/following.h"
#include "../stored/stored.h"

GType gst_nn_results_meta_api_get_type(void)
{
    static GType type;
    if (g_once_init_enter(&type))
        g_once_init_leave(&type, gst_nn_meta_api_register("GstNnResultsMetaAPI"));
    return type;
}

static gboolean meta_init(GstMeta *meta, gpointer params, GstBuffer *buffer)
{
    *(GstNnResultsMeta *) meta = (GstNnResultsMeta){
        .meta = *meta,
        .source_pts = GST_CLOCK_TIME_NONE,
        .objects = g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_object_free),
        .details = gst_nn_details_new(),
        .events = g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_event_free),
        .zones = g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_zone_free),
    };
    return TRUE;
}

static void meta_free(GstMeta *meta, GstBuffer *buffer)
{
    GstNnResultsMeta *self = (GstNnResultsMeta *) meta;
    g_ptr_array_unref(self->objects);
    gst_nn_details_free(self->details);
    g_ptr_array_unref(self->events);
    g_ptr_array_unref(self->zones);
}

static gboolean meta_transform(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                               gpointer data)
{
    const GstNnResultsMeta *self = (GstNnResultsMeta *) meta;
    GstNnChange change;
    if (!gst_nn_change_read(&change, to, type, data, self->width, self->height))
        return FALSE;

    /* A mixer brings the results of several frames, and only the first's are kept. */
    GstNnResultsMeta *present = gst_buffer_get_nn_results_meta(to);
    if (present) {
        present->partial |= change.kind != GST_NN_CHANGE_NONE;
        return TRUE;
    }

    GstNnResultsMeta *copy = gst_buffer_add_nn_results_meta(to, self->width, self->height);
    if (!copy)
        return FALSE;
    copy->source_pts = self->source_pts;
    copy->detections = self->detections;
    copy->partial = self->partial || change.kind == GST_NN_CHANGE_UNKNOWN;
    copy->stretch = self->stretch;
    for (guint i = 0; i < self->events->len; i++)
        g_ptr_array_add(copy->events, gst_nn_event_copy(self->events->pdata[i]));
    if (change.kind == GST_NN_CHANGE_UNKNOWN)
        return TRUE;

    for (guint i = 0; i < self->objects->len; i++)
        g_ptr_array_add(copy->objects, gst_nn_object_copy(self->objects->pdata[i]));
    for (guint i = 0; i < self->zones->len; i++)
        g_ptr_array_add(copy->zones, gst_nn_zone_copy(self->zones->pdata[i]));
    gst_nn_details_merge(copy->details, self->details);
    if (change.kind == GST_NN_CHANGE_KNOWN)
        gst_nn_results_meta_follow(copy, &change);
    return TRUE;
}

const GstMetaInfo *gst_nn_results_meta_get_info(void)
{
    static const GstMetaInfo *info;
    if (g_once_init_enter(&info)) {
        const GstMetaInfo *made =
            gst_nn_meta_register(GST_NN_RESULTS_META_API_TYPE, "GstNnResultsMeta",
                                 sizeof(GstNnResultsMeta), meta_init, meta_free, meta_transform);
        g_once_init_leave(&info, made);
    }
    return info;
}

/**
 * gst_buffer_add_nn_results_meta:
 * @buffer: a writable buffer that has no results
 * @width: the frame's width
 * @height: the frame's height
 *
 * Returns: (transfer none): the new meta, with no objects and no details
 */
GstNnResultsMeta *gst_buffer_add_nn_results_meta(GstBuffer *buffer, gint width, gint height)
{
    GstNnResultsMeta *self =
        (GstNnResultsMeta *) gst_buffer_add_meta(buffer, gst_nn_results_meta_get_info(), NULL);
    if (self) {
        self->width = width;
        self->height = height;
    }
    return self;
}

/**
 * gst_buffer_get_nn_results_meta:
 * @buffer: a buffer
 *
 * Returns: (transfer none) (nullable): its results
 */
GstNnResultsMeta *gst_buffer_get_nn_results_meta(GstBuffer *buffer)
{
    return (GstNnResultsMeta *) gst_buffer_get_meta(buffer, GST_NN_RESULTS_META_API_TYPE);
}

/**
 * gst_buffer_get_nn_completeness:
 * @buffer: a buffer
 *
 * Results are partial if they or one of their objects say so, or if the buffer has a tensor meta
 * that was not decoded.
 *
 * Returns: how much of what the models have to say is in the buffer's results
 */
GstNnCompleteness gst_buffer_get_nn_completeness(GstBuffer *buffer)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    if (!results)
        return GST_NN_COMPLETENESS_NONE;

    gboolean partial = results->partial;
    for (guint i = 0; i < results->objects->len; i++)
        partial |= ((const GstNnObject *) results->objects->pdata[i])->partial;
    gpointer state = NULL;
    for (const GstNnTensorMeta *meta; (meta = gst_buffer_iterate_nn_tensor_meta(buffer, &state));)
        partial |= !meta->decoded;
    return partial ? GST_NN_COMPLETENESS_PARTIAL : GST_NN_COMPLETENESS_WHOLE;
}

/**
 * gst_nn_results_meta_scale:
 * @self: the results of a writable buffer
 * @width: the new frame's width
 * @height: its height
 *
 * Makes all coordinates refer to the same picture at another size.
 */
void gst_nn_results_meta_scale(GstNnResultsMeta *self, gint width, gint height)
{
    if (width == self->width && height == self->height)
        return;

    const GstNnBox from = {0, 0, (gfloat) self->width, (gfloat) self->height};
    const GstNnBox to = {0, 0, (gfloat) width, (gfloat) height};
    for (guint i = 0; i < self->objects->len; i++)
        gst_nn_object_move(self->objects->pdata[i], &from, &to);
    gst_nn_details_move(self->details, &from, &to);
    const NnMapping mapping =
        nn_mapping_between(gst_nn_box_corners(&from), gst_nn_box_corners(&to), NN_TURN_NONE);
    gst_nn_zones_map(self->zones, &mapping);
    self->width = width;
    self->height = height;
}

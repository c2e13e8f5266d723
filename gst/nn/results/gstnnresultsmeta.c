/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "../gstnnresultsmeta.h"

#include <gst/video/video.h>

#include "../following.h"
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
    };
    return TRUE;
}

static void meta_free(GstMeta *meta, GstBuffer *buffer)
{
    GstNnResultsMeta *self = (GstNnResultsMeta *) meta;
    g_ptr_array_unref(self->objects);
    gst_nn_details_free(self->details);
}

static gboolean meta_transform(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                               gpointer data)
{
    const gboolean scales = GST_VIDEO_META_TRANSFORM_IS_SCALE(type);
    if (!scales && !GST_META_TRANSFORM_IS_COPY(type))
        return FALSE;
    if (gst_buffer_get_nn_results_meta(to))
        return TRUE;

    const GstNnResultsMeta *self = (GstNnResultsMeta *) meta;
    GstNnResultsMeta *copy = gst_buffer_add_nn_results_meta(to, self->width, self->height);
    if (!copy)
        return FALSE;
    copy->source_pts = self->source_pts;
    copy->detections = self->detections;
    for (guint i = 0; i < self->objects->len; i++)
        g_ptr_array_add(copy->objects, gst_nn_object_copy(self->objects->pdata[i]));
    gst_nn_details_merge(copy->details, self->details);

    if (scales) {
        const GstVideoInfo *frame = gst_nn_meta_scaled_frame(data);
        gst_nn_results_meta_scale(copy, frame->width, frame->height);
    }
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
    self->width = width;
    self->height = height;
}

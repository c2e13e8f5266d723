/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "following.h"

GType gst_nn_meta_api_register(const gchar *name)
{
    static const gchar *tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                  GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};
    return gst_meta_api_type_register(name, tags);
}

static gdouble display_aspect(const GstVideoInfo *info)
{
    return (gdouble) info->width * info->par_n / info->height / info->par_d;
}

const GstVideoInfo *gst_nn_meta_scaled_frame(const GstVideoMetaTransform *scaling)
{
    if (ABS(display_aspect(scaling->out_info) / display_aspect(scaling->in_info) - 1) > 0.02)
        GST_WARNING("The picture's proportions changed; if it got borders, results are off");
    return scaling->out_info;
}

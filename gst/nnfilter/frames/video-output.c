/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "video-output.h"

#include "memory.h"

void nn_propose_allocation(GstQuery *query)
{
    GstCaps *caps;
    gst_query_parse_allocation(query, &caps, NULL);
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    if (caps && nn_caps_are_gl(caps, 0))
        gst_query_add_allocation_meta(query, GST_GL_SYNC_META_API_TYPE, NULL);
}

bool nn_decide_allocation(GstQuery *query, GstGLContext *context)
{
    GstCaps *caps;
    GstVideoInfo info;
    gst_query_parse_allocation(query, &caps, NULL);
    if (!caps || !gst_video_info_from_caps(&info, caps))
        return false;

    guint min = 0;
    if (gst_query_get_n_allocation_pools(query))
        gst_query_parse_nth_allocation_pool(query, 0, NULL, NULL, &min, NULL);
    while (gst_query_get_n_allocation_pools(query))
        gst_query_remove_nth_allocation_pool(query, 0);
    while (gst_query_get_n_allocation_params(query))
        gst_query_remove_nth_allocation_param(query, 0);

    g_autoptr(GstBufferPool) pool =
        context ? gst_gl_buffer_pool_new(context) : gst_video_buffer_pool_new();
    GstStructure *config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_set_params(config, caps, info.size, min, 0);
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    if (context)
        gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_GL_SYNC_META);
    else
        gst_buffer_pool_config_set_allocator(config, NULL,
                                             &(GstAllocationParams){.padding = NN_VIDEO_SLACK});
    gst_query_add_allocation_pool(query, pool, info.size, min, 0);
    return gst_buffer_pool_set_config(pool, config);
}

bool nn_meta_describes_picture(const GstMeta *meta)
{
    static const char *const harmless[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                           GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};

    const GType api = meta->info->api;
    if (api == GST_GL_SYNC_META_API_TYPE || api == GST_PARENT_BUFFER_META_API_TYPE)
        return false;
    for (const char *const *tag = gst_meta_api_type_get_tags(api); tag && *tag; tag++) {
        if (!g_strv_contains(harmless, *tag))
            return false;
    }
    return true;
}

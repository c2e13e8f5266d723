/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "video-output.h"

#include <gst/gl/gstglfuncs.h>

bool nn_caps_are_gl(const GstCaps *caps, guint index)
{
    return gst_caps_features_contains(gst_caps_get_features(caps, index),
                                      GST_CAPS_FEATURE_MEMORY_GL_MEMORY);
}

void nn_caps_append_converted(GstCaps **to, const GstCaps *from, guint index, const char *allowed)
{
    GstStructure *structure = gst_structure_copy(gst_caps_get_structure(from, index));
    gst_structure_remove_fields(structure, "format", "colorimetry", "chroma-site", "texture-target",
                                NULL);
    g_autoptr(GstCaps) kept = gst_caps_new_empty();
    gst_caps_append_structure_full(kept, structure, gst_caps_features_new_any());
    g_autoptr(GstCaps) formats = gst_caps_from_string(allowed);
    *to = gst_caps_merge(*to, gst_caps_intersect_full(formats, kept, GST_CAPS_INTERSECT_FIRST));
}

GstCaps *nn_caps_filter(GstCaps *caps, GstCaps *filter)
{
    if (!filter)
        return caps;
    GstCaps *filtered = gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST);
    gst_caps_unref(caps);
    return filtered;
}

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

typedef struct Rendering {
    GstBuffer *buffer;
    NnRenderFunc render;
    void *data;
    GError **error;
    bool done;
} Rendering;

/* The first of GL's errors. It clears them, but a lost context may never stop reporting. */
static GLenum take_error(GstGLContext *context)
{
    const GLenum first = context->gl_vtable->GetError();
    for (int i = 0; first != GL_NO_ERROR && i < 8; i++)
        context->gl_vtable->GetError();
    return first;
}

/* A call that GL refuses does nothing, which would leave an old picture, or a face unblurred. */
static bool render_checked(GstGLContext *context, unsigned texture, const Rendering *rendering)
{
    take_error(context); /* other elements leave theirs behind */
    const bool done = rendering->render(context, texture, rendering->data, rendering->error);
    const GLenum code = take_error(context);
    return done && (code == GL_NO_ERROR ||
                    nn_fail(rendering->error, NN_ERROR_DEVICE,
                            "the GL driver reported error 0x%x%s while drawing", code,
                            code == GL_OUT_OF_MEMORY ? " (out of memory)" : ""));
}

static void render_on_gl_thread(GstGLContext *context, gpointer data)
{
    Rendering *rendering = data;
    GstMemory *memory = gst_buffer_peek_memory(rendering->buffer, 0);
    GstMapInfo map;
    if (!gst_is_gl_memory(memory) || !gst_memory_map(memory, &map, GST_MAP_WRITE | GST_MAP_GL)) {
        g_set_error(rendering->error, NN_ERROR, NN_ERROR_DEVICE, "cannot map the output texture");
        return;
    }
    rendering->done = render_checked(context, ((GstGLMemory *) memory)->tex_id, rendering);
    gst_memory_unmap(memory, &map);

    GstGLSyncMeta *sync = gst_buffer_get_gl_sync_meta(rendering->buffer);
    if (sync)
        gst_gl_sync_meta_set_sync_point(sync, context);
}

bool nn_render_to_buffer(GstGLContext *context, GstBuffer *buffer, NnRenderFunc render, void *data,
                         GError **error)
{
    Rendering rendering = {buffer, render, data, error};
    gst_gl_context_thread_add(context, render_on_gl_thread, &rendering);
    return rendering.done;
}

int nn_alpha_channel(const GstVideoInfo *info)
{
    return GST_VIDEO_INFO_HAS_ALPHA(info)
               ? (int) GST_VIDEO_INFO_COMP_POFFSET(info, GST_VIDEO_COMP_A)
               : -1;
}

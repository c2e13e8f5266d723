/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "textures.h"

#include <gst/gl/gstglfuncs.h>

GstGLMemory *nn_texture_of(GstBuffer *buffer, guint plane)
{
    GstMemory *memory =
        plane < gst_buffer_n_memory(buffer) ? gst_buffer_peek_memory(buffer, plane) : NULL;
    return memory && gst_is_gl_memory(memory) ? (GstGLMemory *) memory : NULL;
}

bool nn_texture_is_imported(const GstGLMemory *texture)
{
    return gst_memory_is_type(GST_MEMORY_CAST(texture), "GLMemoryEGL");
}

void nn_mark_for_download(GstBuffer *buffer)
{
    for (guint i = 0; nn_texture_of(buffer, i); i++) {
        GstMemory *memory = gst_buffer_peek_memory(buffer, i);
        if (nn_texture_is_imported(nn_texture_of(buffer, i)) &&
            !GST_MEMORY_FLAG_IS_SET(memory, GST_GL_BASE_MEMORY_TRANSFER_NEED_UPLOAD))
            GST_MINI_OBJECT_FLAG_SET(memory, GST_GL_BASE_MEMORY_TRANSFER_NEED_DOWNLOAD);
    }
}

void nn_wait_for_fence(GstBuffer *buffer, GstGLContext *context)
{
    GstGLSyncMeta *sync = gst_buffer_get_gl_sync_meta(buffer);
    if (sync)
        gst_gl_sync_meta_wait(sync, context);
}

static void finish(GstGLContext *context, gpointer unused)
{
    context->gl_vtable->Finish();
}

void nn_finish_gl(GstGLContext *context)
{
    gst_gl_context_thread_add(context, finish, NULL);
}

typedef struct Rendering {
    GstGLMemory *texture;
    GstGLSyncMeta *sync; /* or NULL */
    NnRenderFunc render;
    void *data;
    GError **error;
    bool done;
} Rendering;

/* A lost context may never stop reporting. */
unsigned nn_take_gl_error(GstGLContext *context)
{
    const GLenum first = context->gl_vtable->GetError();
    for (int i = 0; first != GL_NO_ERROR && i < 8; i++)
        context->gl_vtable->GetError();
    return first;
}

/* A call that GL refuses does nothing, which would leave an old picture, or a face unblurred. */
static bool render_checked(GstGLContext *context, unsigned texture, const Rendering *rendering)
{
    nn_take_gl_error(context); /* other elements leave theirs behind */
    const bool done = rendering->render(context, texture, rendering->data, rendering->error);
    const GLenum code = nn_take_gl_error(context);
    return done && (code == GL_NO_ERROR ||
                    nn_fail(rendering->error, NN_ERROR_DEVICE,
                            "the GL driver reported error 0x%x%s while drawing", code,
                            code == GL_OUT_OF_MEMORY ? " (out of memory)" : ""));
}

static void render_on_gl_thread(GstGLContext *context, gpointer data)
{
    Rendering *rendering = data;
    GstMemory *memory = GST_MEMORY_CAST(rendering->texture);
    GstMapInfo map;
    if (!memory || !gst_memory_map(memory, &map, GST_MAP_WRITE | GST_MAP_GL)) {
        g_set_error(rendering->error, NN_ERROR, NN_ERROR_DEVICE, "cannot map the output texture");
        return;
    }
    rendering->done = render_checked(context, rendering->texture->tex_id, rendering);
    gst_memory_unmap(memory, &map);

    if (rendering->sync)
        gst_gl_sync_meta_set_sync_point(rendering->sync, context);
}

bool nn_render_to_plane(GstGLContext *context, GstBuffer *buffer, guint plane, NnRenderFunc render,
                        void *data, GError **error)
{
    Rendering rendering = {nn_texture_of(buffer, plane), gst_buffer_get_gl_sync_meta(buffer),
                           render, data, error};
    gst_gl_context_thread_add(context, render_on_gl_thread, &rendering);
    return rendering.done;
}

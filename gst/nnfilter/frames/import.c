/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import.h"

#if GST_GL_HAVE_DMABUF && GST_GL_HAVE_PLATFORM_EGL

#include <gst/allocators/allocators.h>
#include <gst/gl/egl/egl.h>
#include <gst/gl/gstglfuncs.h>

#include "format.h"
#include "textures.h"

typedef struct Import {
    GstGLContext *context;
    GstVideoInfo info; /* with the plane's stride, and its offset in the DMA-buf */
    guint plane;
    int fd;
    GstMemory *texture; /* or NULL */
} Import;

/* Elements after a tee meet the same memory at once. */
G_LOCK_DEFINE_STATIC(imports);

static void clear_import(gpointer data)
{
    Import *import = data;
    g_clear_pointer(&import->texture, gst_memory_unref);
    gst_object_unref(import->context);
}

static void unref_import(gpointer import)
{
    g_atomic_rc_box_release_full(import, clear_import);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Import, unref_import)

static GstMemory *wrap_image(const Import *import, GstEGLImage *image)
{
    GstVideoInfo tight;
    gst_video_info_set_format(&tight, GST_VIDEO_INFO_FORMAT(&import->info), import->info.width,
                              import->info.height);
    gst_gl_memory_egl_init_once();
    g_autoptr(GstAllocator) allocator = gst_allocator_find(GST_GL_MEMORY_EGL_ALLOCATOR_NAME);
    GstGLVideoAllocationParams *params = gst_gl_video_allocation_params_new_wrapped_gl_handle(
        import->context, NULL, &tight, import->plane, NULL, GST_GL_TEXTURE_TARGET_2D, image->format,
        image, NULL, NULL);
    GstGLBaseMemory *texture =
        gst_gl_base_memory_alloc(GST_GL_BASE_MEMORY_ALLOCATOR(allocator), &params->parent);
    gst_gl_allocation_params_free(&params->parent);
    return GST_MEMORY_CAST(texture);
}

static void make_texture(GstGLContext *context, gpointer data)
{
    Import *import = data;
    const GstGLFuncs *gl = context->gl_vtable;
    if (!gl->EGLImageTargetTexture2D ||
        !gst_gl_context_check_feature(context, "EGL_EXT_image_dma_buf_import"))
        return;
    GstEGLImage *image =
        gst_egl_image_from_dmabuf(context, import->fd, &import->info, (int) import->plane,
                                  import->info.offset[import->plane]);
    if (!image)
        return;

    nn_take_gl_error(context);
    import->texture = wrap_image(import, image);
    gst_egl_image_unref(image);
    gl->BindTexture(GL_TEXTURE_2D, 0);
    gl->ActiveTexture(GL_TEXTURE0);
    /* A driver may make the image, and then refuse it as a 2D texture. */
    if (nn_take_gl_error(context) != GL_NO_ERROR)
        g_clear_pointer(&import->texture, gst_memory_unref);
}

static bool serves(const Import *import, const Import *wanted)
{
    const GstVideoInfo *a = &import->info, *b = &wanted->info;
    const guint plane = wanted->plane;
    return a->finfo == b->finfo && a->width == b->width && a->height == b->height &&
           a->stride[plane] == b->stride[plane] && a->offset[plane] == b->offset[plane] &&
           (import->context == wanted->context ||
            gst_gl_context_can_share(import->context, wanted->context));
}

static Import *find_import(GstMemory *memory, const Import *wanted)
{
    static const char *const keys[GST_VIDEO_MAX_PLANES] = {"nn-import-0", "nn-import-1",
                                                           "nn-import-2", "nn-import-3"};
    GstMiniObject *holder = GST_MINI_OBJECT(memory);
    const GQuark key = g_quark_from_static_string(keys[wanted->plane]);
    G_LOCK(imports);
    Import *found = gst_mini_object_get_qdata(holder, key);
    g_autoptr(Import) known = found ? g_atomic_rc_box_acquire(found) : NULL;
    G_UNLOCK(imports);
    if (known && serves(known, wanted))
        return g_steal_pointer(&known);

    Import *import = g_atomic_rc_box_new(Import);
    *import = *wanted;
    gst_gl_context_thread_add(gst_object_ref(import->context), make_texture, import);

    /* Freeing one waits for a GL thread, so that happens outside the lock. */
    G_LOCK(imports);
    Import *replaced = gst_mini_object_steal_qdata(holder, key);
    gst_mini_object_set_qdata(holder, key, g_atomic_rc_box_acquire(import), unref_import);
    G_UNLOCK(imports);
    g_clear_pointer(&replaced, unref_import);
    return import;
}

static GstMemory *import_plane(GstBuffer *buffer, Import wanted)
{
    gsize *offset = &wanted.info.offset[wanted.plane], skip;
    const gsize span = nn_plane_span(&wanted.info, wanted.plane);
    guint index, count;
    if (!span || !gst_buffer_find_memory(buffer, *offset, 1, &index, &count, &skip))
        return NULL;
    GstMemory *memory = gst_buffer_peek_memory(buffer, index);
    if (!gst_is_dmabuf_memory(memory) || span > memory->size - skip)
        return NULL;

    *offset = memory->offset + skip;
    wanted.fd = gst_dmabuf_memory_get_fd(memory);
    g_autoptr(Import) import = find_import(memory, &wanted);
    return import->texture ? gst_memory_ref(import->texture) : NULL;
}

static bool follow_meta(GstVideoInfo *info, const GstVideoMeta *meta)
{
    if (meta->n_planes != GST_VIDEO_INFO_N_PLANES(info) || (int) meta->width < info->width ||
        (int) meta->height < info->height)
        return false;
    info->width = (int) meta->width;
    info->height = (int) meta->height;
    memcpy(info->offset, meta->offset, sizeof info->offset);
    memcpy(info->stride, meta->stride, sizeof info->stride);
    return true;
}

GstBuffer *nn_import_frame(GstBuffer *buffer, const GstVideoInfo *info, GstGLContext *context)
{
    if (!gst_buffer_n_memory(buffer) || !gst_is_dmabuf_memory(gst_buffer_peek_memory(buffer, 0)) ||
        gst_gl_context_get_gl_platform(context) != GST_GL_PLATFORM_EGL)
        return NULL;
    Import wanted = {context, *info};
    const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    if (meta && !follow_meta(&wanted.info, meta))
        return NULL;

    g_autoptr(GstBuffer) textures = gst_buffer_new();
    for (; wanted.plane < GST_VIDEO_INFO_N_PLANES(info); wanted.plane++) {
        GstMemory *texture = import_plane(buffer, wanted);
        if (!texture)
            return NULL;
        gst_buffer_append_memory(textures, texture);
    }
    return g_steal_pointer(&textures);
}

#else

GstBuffer *nn_import_frame(GstBuffer *buffer, const GstVideoInfo *info, GstGLContext *context)
{
    return NULL;
}

#endif

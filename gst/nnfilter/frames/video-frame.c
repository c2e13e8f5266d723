/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "video-frame.h"

#include <gst/allocators/allocators.h>

#include "format.h"
#include "import.h"
#include "memory.h"
#include "redraw.h"
#include "textures.h"

NnPicture nn_picture_of(const GstVideoInfo *info, GstBuffer *buffer)
{
    NnPicture picture = {
        .frame = {0, 0, info->width, info->height},
        .visible = {0, 0, info->width, info->height},
        .pixel_aspect = info->par_n > 0 && info->par_d > 0 ? (double) info->par_n / info->par_d : 1,
    };
    const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(buffer);
    if (!crop || !crop->width || !crop->height)
        return picture;

    const GstVideoMeta *layout = gst_buffer_get_video_meta(buffer);
    const NnRect whole =
        layout ? nn_rect_from_unsigned(0, 0, layout->width, layout->height) : picture.frame;
    picture.visible = nn_rect_intersect(
        whole, nn_rect_from_unsigned(crop->x, crop->y, crop->width, crop->height));

    /* Decoders and videocrop put the cropped size in the caps. The crop then is the frame. */
    if (picture.visible.width == info->width && picture.visible.height == info->height)
        picture.frame = picture.visible;
    return picture;
}

/* Where the driver cannot upload words, gst-gl still makes such textures, and they stay empty. */
static bool holds_words(const GstGLMemory *texture)
{
    const GstGLFormat kind = texture->tex_format;
    GstGLContext *context = texture->mem.context;
    return (kind == GST_GL_R16 || kind == GST_GL_RG16 || kind == GST_GL_RGBA16) &&
           (nn_texture_is_imported(texture) ||
            !(gst_gl_context_get_gl_api(context) & GST_GL_API_GLES2) ||
            gst_gl_context_check_feature(context, "GL_EXT_texture_norm16"));
}

/* gst-gl keeps GRAY16 as pairs of bytes, and at an odd width cuts off YUY2's last chroma sample. */
static bool holds_samples(const GstGLMemory *texture, const NnFrameFormat *format)
{
    return (!format->word_bits || holds_words(texture)) &&
           texture->tex_width % nn_texel_place(format, &format->components[1]).step == 0;
}

static bool can_sample(const GstVideoInfo *info, GstBuffer *buffer, GstGLContext *reader)
{
    NnFrameFormat format;
    if (!reader || !nn_describe_format(info->finfo, &format))
        return false;
    for (guint i = 0; i < GST_VIDEO_INFO_N_PLANES(info); i++) {
        const GstGLMemory *texture = nn_texture_of(buffer, i);
        if (!texture || !holds_samples(texture, &format) ||
            (texture->mem.context != reader &&
             !gst_gl_context_can_share(texture->mem.context, reader)))
            return false;
    }
    return true;
}

static void wait_for_writer(void *data)
{
    const NnMappedFrame *mapped = data;
    nn_wait_for_fence(mapped->fence ? mapped->fence : mapped->textures, mapped->reader);
}

/* Mapping and unmapping are a trip each to the GL thread, and matter only if they upload. */
static bool upload(GstGLMemory *texture)
{
    GstMemory *memory = GST_MEMORY_CAST(texture);
    GstMapInfo map;
    if (!GST_MEMORY_FLAG_IS_SET(memory, GST_GL_BASE_MEMORY_TRANSFER_NEED_UPLOAD))
        return true;
    if (!gst_memory_map(memory, &map, GST_MAP_READ | GST_MAP_GL))
        return false;
    gst_memory_unmap(memory, &map);
    return true;
}

static bool map_textures(NnMappedFrame *mapped, const GstVideoInfo *info, GstBuffer *buffer,
                         GError **error)
{
    NnFrame *frame = &mapped->frame;
    GstGLMemory *first = nn_texture_of(buffer, 0);
    mapped->textures = gst_buffer_ref(buffer);
    *frame = nn_describe_frame(info);
    frame->width = gst_gl_memory_get_texture_width(first);
    frame->height = gst_gl_memory_get_texture_height(first);
    frame->format.memory = first->tex_target == GST_GL_TEXTURE_TARGET_RECTANGLE
                               ? NN_FRAME_TEXTURE_RECTANGLE
                               : NN_FRAME_TEXTURE_2D;
    for (guint i = 0; i < GST_VIDEO_INFO_N_PLANES(info); i++) {
        if (!upload(nn_texture_of(buffer, i)))
            return nn_fail(error, NN_ERROR_DEVICE, "a frame cannot be uploaded");
        frame->planes[i].texture = nn_texture_of(buffer, i)->tex_id;
    }
    frame->acquire = wait_for_writer;
    frame->acquire_data = mapped;

    /* Whoever copies the buffer replaces its fence, on the owner's thread, so only that thread may
     * wait for it. Others get a fence of their own, which also covers an upload. */
    GstGLContext *owner = first->mem.context;
    if (owner != mapped->reader) {
        nn_wait_for_fence(buffer, owner);
        mapped->fence = gst_buffer_new();
        gst_gl_sync_meta_set_sync_point(gst_buffer_add_gl_sync_meta(owner, mapped->fence), owner);
    }
    return true;
}

static bool unpack(NnMappedFrame *mapped, GError **error)
{
    mapped->packed = mapped->video;
    mapped->video = (GstVideoFrame){0};
    return nn_video_new_unpacked(&mapped->video, &mapped->packed.info, error) &&
           nn_video_convert(&mapped->packed, &mapped->video, error);
}

static bool is_dmabuf(GstBuffer *buffer)
{
    return gst_buffer_n_memory(buffer) && gst_is_dmabuf_memory(gst_buffer_peek_memory(buffer, 0));
}

static bool map_host(NnMappedFrame *mapped, const GstVideoInfo *info, GstBuffer *buffer,
                     GError **error)
{
    GstVideoFrame *video = &mapped->video;
    if (!nn_video_map(video, info, buffer, error)) {
        if (is_dmabuf(buffer))
            g_prefix_error(error, "a DMA-buf was neither imported nor mapped (try video/x-raw or "
                                  "glupload in front): ");
        else if (nn_texture_of(buffer, 0))
            g_prefix_error(error, "a texture was not downloaded (try RGBA, from glcolorconvert): ");
        return false;
    }
    if (!nn_describe_format(info->finfo, &mapped->frame.format) && !unpack(mapped, error))
        return false;

    mapped->frame = nn_describe_frame(&video->info);
    for (guint i = 0; i < NN_MAX_PLANES; i++)
        mapped->frame.planes[i] =
            (NnPlane){.data = video->data[i], .stride = video->info.stride[i]};
    return true;
}

static bool download(NnMappedFrame *mapped, const GstVideoInfo *info, GstBuffer *buffer,
                     GError **error)
{
    GstGLContext *owner = nn_texture_of(buffer, 0)->mem.context;
    const bool drawable = can_sample(info, buffer, owner);
    nn_mark_for_download(buffer);
    if (map_host(mapped, info, buffer, drawable ? NULL : error))
        return true;
    if (!drawable)
        return false;

    g_auto(NnMappedFrame) textures = {.reader = owner};
    GstVideoInfo rgba;
    g_autoptr(GstBuffer) drawn = map_textures(&textures, info, buffer, error)
                                     ? nn_redraw_as_rgba(&textures.frame, owner, &rgba, error)
                                     : NULL;
    return drawn && map_host(mapped, &rgba, drawn, error);
}

/* The frame itself, or the parent that glupload's textures of a DMA-buf keep; or NULL. */
static GstBuffer *dmabuf_behind(GstBuffer *buffer)
{
    const GstParentBufferMeta *parent = gst_buffer_get_parent_buffer_meta(buffer);
    if (is_dmabuf(buffer))
        return buffer;
    return parent && is_dmabuf(parent->buffer) ? parent->buffer : NULL;
}

bool nn_mapped_frame_map(NnMappedFrame *mapped, const GstVideoInfo *info, GstBuffer *buffer,
                         GstGLContext *reader, GError **error)
{
    const GstGLMemory *texture = nn_texture_of(buffer, 0);
    GstVideoInfo source_info = *info;
    g_autoptr(GstBuffer) stand_in = NULL;
    if (texture && texture->tex_target == GST_GL_TEXTURE_TARGET_EXTERNAL_OES) {
        stand_in = nn_redraw_external(buffer, &source_info, error);
        if (!stand_in)
            return false;
    } else if (texture && nn_texture_is_imported(texture) &&
               GST_VIDEO_FORMAT_INFO_IS_TILED(info->finfo) && dmabuf_behind(buffer)) {
        /* glupload's textures lack the last row of tiles, unless that is a whole one. */
        mapped->reader = reader;
        mapped->copied = true;
        return map_host(mapped, info, dmabuf_behind(buffer), error);
    } else if (reader && is_dmabuf(buffer) &&
               nn_describe_format(info->finfo, &mapped->frame.format)) {
        stand_in = nn_import_frame(buffer, info, reader);
        if (stand_in && !can_sample(info, stand_in, reader))
            gst_clear_buffer(&stand_in);
    }

    GstBuffer *source = stand_in ? stand_in : buffer;
    const bool sampled = can_sample(&source_info, source, reader);
    mapped->reader = reader;
    mapped->copied = !sampled && (reader || texture);
    mapped->borrowed = sampled && dmabuf_behind(buffer);
    return (sampled   ? map_textures
            : texture ? download
                      : map_host)(mapped, &source_info, source, error);
}

/* The owner must not draw its next frame to the textures while the reader's work is queued. */
static void hand_back(NnMappedFrame *mapped)
{
    GstGLSyncMeta *sync = gst_buffer_get_gl_sync_meta(mapped->fence);
    gst_gl_sync_meta_set_sync_point(sync, mapped->reader);
    gst_gl_sync_meta_wait(sync, sync->context);
    gst_clear_buffer(&mapped->fence);
}

void nn_mapped_frame_clear(NnMappedFrame *mapped)
{
    if (mapped->borrowed)
        nn_finish_gl(mapped->reader);
    if (mapped->fence)
        hand_back(mapped);
    gst_clear_buffer(&mapped->textures);
    gst_video_frame_unmap(&mapped->video);
    gst_video_frame_unmap(&mapped->packed);
    *mapped = (NnMappedFrame){0};
}

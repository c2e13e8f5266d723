/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "video-frame.h"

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

static NnColorMatrix matrix_to_rgb(const GstVideoInfo *info)
{
    int offset[GST_VIDEO_MAX_COMPONENTS], scale[GST_VIDEO_MAX_COMPONENTS];
    GstVideoColorRange range = info->colorimetry.range;
    if (range == GST_VIDEO_COLOR_RANGE_UNKNOWN && !GST_VIDEO_INFO_IS_YUV(info))
        range = GST_VIDEO_COLOR_RANGE_0_255;
    gst_video_color_range_offsets(range, info->finfo, offset, scale);

    double kr, kb;
    if (!gst_video_color_matrix_get_Kr_Kb(info->colorimetry.matrix, &kr, &kb))
        gst_video_color_matrix_get_Kr_Kb(GST_VIDEO_COLOR_MATRIX_BT601, &kr, &kb);
    const double kg = 1 - kr - kb;
    const double from_yuv[3][3] = {
        {1, 0, 2 * (1 - kr)},
        {1, -2 * kb * (1 - kb) / kg, -2 * kr * (1 - kr) / kg},
        {1, 2 * (1 - kb), 0},
    };

    NnColorMatrix matrix = {0};
    for (int row = 0; row < 3; row++) {
        for (int i = 0; i < 3; i++) {
            const int c = GST_VIDEO_INFO_IS_GRAY(info) ? 0 : i;
            const double share = GST_VIDEO_INFO_IS_YUV(info) ? from_yuv[row][i] : row == i;
            const double weight = share * 255 / scale[c];
            matrix.m[row][i] = (float) weight;
            matrix.m[row][3] -= (float) (weight * offset[c]);
        }
    }
    return matrix;
}

static NnComponent component_of(const GstVideoFormatInfo *format, int i)
{
    const int c = GST_VIDEO_FORMAT_INFO_IS_GRAY(format) ? 0 : i;
    return (NnComponent){(int) format->plane[c], (int) format->poffset[c], format->pixel_stride[c],
                         (int) format->w_sub[c], (int) format->h_sub[c]};
}

static GstGLMemory *texture_of(GstBuffer *buffer, guint plane)
{
    GstMemory *memory =
        plane < gst_buffer_n_memory(buffer) ? gst_buffer_peek_memory(buffer, plane) : NULL;
    return memory && gst_is_gl_memory(memory) ? (GstGLMemory *) memory : NULL;
}

static bool can_sample(const GstVideoInfo *info, GstBuffer *buffer, GstGLContext *reader)
{
    const guint planes = GST_VIDEO_INFO_N_PLANES(info);
    if (!reader || (GST_VIDEO_INFO_IS_YUV(info) && planes == 1))
        return false;
    for (guint i = 0; i < planes; i++) {
        const GstGLMemory *texture = texture_of(buffer, i);
        if (!texture || (texture->mem.context != reader &&
                         !gst_gl_context_can_share(texture->mem.context, reader)))
            return false;
    }
    return true;
}

static void wait_for_fence(GstBuffer *buffer, GstGLContext *context)
{
    GstGLSyncMeta *sync = gst_buffer_get_gl_sync_meta(buffer);
    if (sync)
        gst_gl_sync_meta_wait(sync, context);
}

static void wait_for_writer(void *data)
{
    const NnMappedFrame *mapped = data;
    wait_for_fence(mapped->fence ? mapped->fence : mapped->video.buffer, mapped->reader);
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
    GstGLMemory *first = texture_of(buffer, 0);
    mapped->video.buffer = gst_buffer_ref(buffer);
    frame->width = gst_gl_memory_get_texture_width(first);
    frame->height = gst_gl_memory_get_texture_height(first);
    frame->format.memory =
        first->tex_target == GST_GL_TEXTURE_TARGET_EXTERNAL_OES ? NN_FRAME_TEXTURE_EXTERNAL
        : first->tex_target == GST_GL_TEXTURE_TARGET_RECTANGLE  ? NN_FRAME_TEXTURE_RECTANGLE
                                                                : NN_FRAME_TEXTURE_2D;
    for (guint i = 0; i < GST_VIDEO_INFO_N_PLANES(info); i++) {
        if (!upload(texture_of(buffer, i)))
            return nn_fail(error, NN_ERROR_DEVICE, "a frame cannot be uploaded");
        frame->planes[i].texture = texture_of(buffer, i)->tex_id;
    }
    frame->acquire = wait_for_writer;
    frame->acquire_data = mapped;

    /* Whoever copies the buffer replaces its fence, on the owner's thread, so only that thread may
     * wait for it. Others get a fence of their own, which also covers an upload. */
    GstGLContext *owner = first->mem.context;
    if (owner != mapped->reader) {
        wait_for_fence(buffer, owner);
        mapped->fence = gst_buffer_new();
        gst_gl_sync_meta_set_sync_point(gst_buffer_add_gl_sync_meta(owner, mapped->fence), owner);
    }
    return true;
}

/* GStreamer believes a video meta's strides, even where they lead out of the buffer. */
static bool describe_host_planes(NnMappedFrame *mapped, GError **error)
{
    const GstVideoFrame *video = &mapped->video;
    NnFrame *frame = &mapped->frame;
    for (int i = 0; i < 3; i++) {
        const NnComponent *c = &frame->format.components[i];
        const GstMapInfo *map = &video->map[video->meta ? c->plane : 0];
        const guint8 *data = video->data[c->plane];
        const gint64 stride = video->info.stride[c->plane];
        const gint64 in_row = (gint64) ((frame->width - 1) >> c->x_shift) * c->step + c->offset;
        const gint64 last = ((frame->height - 1) >> c->y_shift) * stride + in_row;
        if (stride <= in_row || last >= map->data + map->size - data)
            return nn_fail(error, NN_ERROR_INPUT, "plane %d of the frame does not fit its buffer",
                           c->plane);
        frame->planes[c->plane] = (NnPlane){.data = data, .stride = stride};
    }
    return true;
}

static bool map_host(NnMappedFrame *mapped, const GstVideoInfo *info, GstBuffer *buffer,
                     GError **error)
{
    GstVideoFrame video;
    if (!gst_video_frame_map(&video, info, buffer, GST_MAP_READ))
        return nn_fail(error, NN_ERROR_INPUT, "a buffer cannot be read as a %dx%d %s frame",
                       info->width, info->height, GST_VIDEO_INFO_NAME(info));
    mapped->video = video;
    mapped->frame.width = video.info.width;
    mapped->frame.height = video.info.height;
    return describe_host_planes(mapped, error);
}

bool nn_mapped_frame_map(NnMappedFrame *mapped, const GstVideoInfo *info, GstBuffer *buffer,
                         GstGLContext *reader, GError **error)
{
    const bool textures = can_sample(info, buffer, reader);
    mapped->reader = reader;
    mapped->copied = !textures && (reader || texture_of(buffer, 0));
    mapped->frame = (NnFrame){.to_rgb = matrix_to_rgb(info)};
    for (int i = 0; i < 3; i++)
        mapped->frame.format.components[i] = component_of(info->finfo, i);
    return (textures ? map_textures : map_host)(mapped, info, buffer, error);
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
    if (mapped->fence)
        hand_back(mapped);
    if (mapped->frame.format.memory != NN_FRAME_HOST)
        gst_buffer_unref(mapped->video.buffer);
    else if (mapped->video.buffer)
        gst_video_frame_unmap(&mapped->video);
    *mapped = (NnMappedFrame){0};
}

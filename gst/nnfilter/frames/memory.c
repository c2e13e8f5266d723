/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory.h"

#include "format.h"

/* A reference to the buffer, or to one with the same memory whose meta names `info`'s format. */
static GstBuffer *with_named_format(GstBuffer *buffer, const GstVideoInfo *info)
{
#if GST_CHECK_VERSION(1, 24, 0)
    const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    if (meta && meta->format == GST_VIDEO_FORMAT_DMA_DRM) {
        GstBuffer *named = gst_buffer_copy(buffer);
        gst_buffer_get_video_meta(named)->format = GST_VIDEO_INFO_FORMAT(info);
        return named;
    }
#endif
    return gst_buffer_ref(buffer);
}

static bool meta_agrees(const GstVideoMeta *meta, const GstVideoInfo *info)
{
    return !meta || (meta->format == GST_VIDEO_INFO_FORMAT(info) &&
                     meta->n_planes == GST_VIDEO_INFO_N_PLANES(info) &&
                     (int) meta->width >= info->width && (int) meta->height >= info->height);
}

/* GStreamer believes a video meta's strides, even where they lead out of the buffer. A decoder that
 * maps its own surfaces, as vaapi's and msdk's do, tells no size, and must be believed. */
static bool fits(const GstVideoFrame *frame, guint plane)
{
    const GstMapInfo *map = &frame->map[frame->meta ? plane : 0];
    const guint8 *data = frame->data[plane];
    const size_t span = nn_plane_span(&frame->info, plane);
    if (!span || !data)
        return false;
    return !map->data || (data >= map->data && (size_t) (data - map->data) + span <= map->size);
}

bool nn_video_map(GstVideoFrame *frame, const GstVideoInfo *info, GstBuffer *buffer, GError **error)
{
    g_autoptr(GstBuffer) named = with_named_format(buffer, info);
    GstVideoFrame mapped = {0};
    if (!meta_agrees(gst_buffer_get_video_meta(named), info) ||
        !gst_video_frame_map(&mapped, info, named, GST_MAP_READ))
        return nn_fail(error, NN_ERROR_INPUT, "a buffer cannot be read as a %dx%d %s frame",
                       info->width, info->height, GST_VIDEO_INFO_NAME(info));

    for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(info); plane++) {
        if (!fits(&mapped, plane)) {
            gst_video_frame_unmap(&mapped);
            return nn_fail(error, NN_ERROR_INPUT, "plane %u of the frame does not fit its buffer",
                           plane);
        }
    }
    *frame = mapped;
    return true;
}

bool nn_video_new_unpacked(GstVideoFrame *frame, const GstVideoInfo *info, GError **error)
{
    /* Some tables name a format of packed bits, which itself unpacks to words. */
    const GstVideoFormat format =
        gst_video_format_get_info(info->finfo->unpack_format)->unpack_format;
    GstVideoInfo unpacked;
    void *pixels = gst_video_info_set_format(&unpacked, format, info->width, info->height)
                       ? g_try_malloc0(unpacked.size)
                       : NULL;
    if (!pixels)
        return nn_fail(error, NN_ERROR_LIMIT, "out of memory for converting a %dx%d %s frame",
                       info->width, info->height, GST_VIDEO_INFO_NAME(info));

    unpacked.colorimetry = info->colorimetry;
    if (GST_VIDEO_INFO_IS_GRAY(info) && info->colorimetry.range == GST_VIDEO_COLOR_RANGE_UNKNOWN)
        unpacked.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
    g_autoptr(GstBuffer) buffer = gst_buffer_new_wrapped(pixels, unpacked.size);
    return gst_video_frame_map(frame, &unpacked, buffer, GST_MAP_READWRITE);
}

/* With nothing but its format, size and planes: the converter then has no colours to change, and
 * reads fields as one picture, as we do. */
static GstVideoFrame bare(const GstVideoFrame *frame)
{
    GstVideoFrame copy = *frame;
    gst_video_info_set_format(&copy.info, GST_VIDEO_FRAME_FORMAT(frame), frame->info.width,
                              frame->info.height);
    memcpy(copy.info.stride, frame->info.stride, sizeof copy.info.stride);
    copy.flags = GST_VIDEO_FRAME_FLAG_NONE;
    return copy;
}

/* Points the frame at copies of its planes that have slack, and gives those. */
static GPtrArray *add_slack(GstVideoFrame *frame)
{
    GPtrArray *planes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES(frame); i++) {
        const size_t span = nn_plane_span(&frame->info, i);
        frame->data[i] = memcpy(g_malloc0(span + NN_VIDEO_SLACK), frame->data[i], span);
        g_ptr_array_add(planes, frame->data[i]);
    }
    return planes;
}

bool nn_video_convert(const GstVideoFrame *from, const GstVideoFrame *to, GError **error)
{
    GstVideoFrame in = bare(from), out = bare(to);
    const bool overreads = in.info.width % 2 && !GST_VIDEO_FRAME_COMP_PSTRIDE(&in, 0);
    g_autoptr(GPtrArray) copies = overreads ? add_slack(&in) : NULL;
    /* clang-format off */
    GstStructure *config = gst_structure_new("options",
        GST_VIDEO_CONVERTER_OPT_CHROMA_MODE, GST_TYPE_VIDEO_CHROMA_MODE, GST_VIDEO_CHROMA_MODE_NONE,
        GST_VIDEO_CONVERTER_OPT_MATRIX_MODE, GST_TYPE_VIDEO_MATRIX_MODE, GST_VIDEO_MATRIX_MODE_NONE,
        GST_VIDEO_CONVERTER_OPT_DITHER_METHOD, GST_TYPE_VIDEO_DITHER_METHOD, GST_VIDEO_DITHER_NONE,
        NULL);
    /* clang-format on */
    GstVideoConverter *converter = gst_video_converter_new(&in.info, &out.info, config);
    if (!converter)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "GStreamer cannot convert %s to %s; ask upstream for another format",
                       GST_VIDEO_INFO_NAME(&in.info), GST_VIDEO_INFO_NAME(&out.info));
    gst_video_converter_frame(converter, &in, &out);
    gst_video_converter_free(converter);
    return true;
}

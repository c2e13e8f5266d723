/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format.h"

static NnColorMatrix matrix_to_rgb(const GstVideoInfo *info, int shift)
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
            matrix.m[row][i] = (float) (weight / (1 << shift));
            matrix.m[row][3] -= (float) (weight * offset[c]);
        }
    }
    return matrix;
}

/* GStreamer's table has VYUY's chroma swapped, counts P010's offsets in words, and has none for the
 * packed formats of words. */
static GstVideoFormatInfo corrected(const GstVideoFormatInfo *info)
{
    GstVideoFormatInfo right = *info;
    switch (info->format) {
    case GST_VIDEO_FORMAT_VYUY:
        memcpy(right.poffset, (guint[]){1, 2, 0, 0}, sizeof right.poffset);
        break;
    case GST_VIDEO_FORMAT_P010_10LE:
    case GST_VIDEO_FORMAT_P012_LE:
    case GST_VIDEO_FORMAT_P016_LE:
        memcpy(right.poffset, (guint[]){0, 0, 2, 0}, sizeof right.poffset);
        break;
    case GST_VIDEO_FORMAT_Y210:
    case GST_VIDEO_FORMAT_Y212_LE:
        memcpy(right.poffset, (guint[]){0, 2, 6, 0}, sizeof right.poffset);
        right.flags |= GST_VIDEO_FORMAT_FLAG_LE;
        right.shift[0] = 16 - right.depth[0];
        break;
    case GST_VIDEO_FORMAT_Y412_LE:
        memcpy(right.poffset, (guint[]){2, 0, 4, 6}, sizeof right.poffset);
        break;
    default:
        break;
    }
    return right;
}

static NnComponent component_of(const GstVideoFormatInfo *info, guint c)
{
    return (NnComponent){(int) info->plane[c], (int) info->poffset[c], info->pixel_stride[c],
                         (int) info->w_sub[c], (int) info->h_sub[c]};
}

/* Fields of bits share an offset. */
static bool has_own_samples(const GstVideoFormatInfo *info, guint c)
{
    for (guint other = 0; other < c; other++) {
        if (info->plane[other] == info->plane[c] && info->poffset[other] == info->poffset[c])
            return false;
    }
    return info->pixel_stride[c] > 0 && info->poffset[c] % (info->depth[c] > 8 ? 2 : 1) == 0 &&
           info->depth[c] == info->depth[0];
}

bool nn_describe_format(const GstVideoFormatInfo *table, NnFrameFormat *format)
{
    const GstVideoFormatInfo right = corrected(table), *info = &right;
    const int depth = (int) info->depth[0];
    const bool words = depth > 8 && GST_VIDEO_FORMAT_INFO_IS_LE(info);
    if ((depth != 8 && !words) ||
        (info->flags & (GST_VIDEO_FORMAT_FLAG_COMPLEX | GST_VIDEO_FORMAT_FLAG_PALETTE)))
        return false;

    *format = (NnFrameFormat){.word_bits = words ? depth : 0, .shift = (int) info->shift[0]};
    for (guint i = 0; i < MAX(info->n_components, 3); i++) {
        const guint c = GST_VIDEO_FORMAT_INFO_IS_GRAY(info) ? 0 : i;
        if (!has_own_samples(info, c))
            return false;
        format->components[i] = component_of(info, c);
    }
    return true;
}

NnFrame nn_describe_frame(const GstVideoInfo *info)
{
    NnFrame frame = {.width = info->width, .height = info->height};
    nn_describe_format(info->finfo, &frame.format);
    frame.to_rgb = matrix_to_rgb(info, frame.format.shift);
    return frame;
}

/* The stride that GStreamer would choose; 0 if the frame is too large for it. */
static int usual_stride(const GstVideoInfo *info, guint plane)
{
    GstVideoInfo usual;
    return gst_video_info_set_format(&usual, GST_VIDEO_INFO_FORMAT(info), info->width, info->height)
               ? usual.stride[plane]
               : 0;
}

NnPlaneExtent nn_plane_extent(const GstVideoInfo *info, guint plane)
{
    const GstVideoFormatInfo *format = info->finfo;
    if (GST_VIDEO_FORMAT_INFO_HAS_PALETTE(format) && plane == 1)
        return (NnPlaneExtent){1, 256 * sizeof(guint32)};

    NnPlaneExtent extent = {0};
    for (guint c = 0; c < format->n_components; c++) {
        const size_t bytes = (size_t) GST_VIDEO_INFO_COMP_WIDTH(info, c) * format->pixel_stride[c];
        if (format->plane[c] == plane)
            extent = (NnPlaneExtent){GST_VIDEO_INFO_COMP_HEIGHT(info, c), MAX(extent.bytes, bytes)};
    }
    if (!extent.bytes)
        extent.bytes = usual_stride(info, plane);
    return extent;
}

/* The stride counts tiles, across and down. In a Z order they come in pairs. */
static size_t tiled_span(const GstVideoInfo *info, guint plane)
{
    const int stride = info->stride[plane], usual = usual_stride(info, plane);
    const int across = GST_VIDEO_TILE_X_TILES(stride), down = GST_VIDEO_TILE_Y_TILES(stride);
    const bool paired =
        GST_VIDEO_FORMAT_INFO_TILE_MODE(info->finfo) == GST_VIDEO_TILE_MODE_ZFLIPZ_2X2;
    if (usual <= 0 || across < GST_VIDEO_TILE_X_TILES(usual) ||
        down < GST_VIDEO_TILE_Y_TILES(usual) || (paired && across % 2))
        return 0;
    return (size_t) across * down * GST_VIDEO_FORMAT_INFO_TILE_SIZE(info->finfo, plane);
}

size_t nn_plane_span(const GstVideoInfo *info, guint plane)
{
    if (GST_VIDEO_FORMAT_INFO_IS_TILED(info->finfo))
        return tiled_span(info, plane);

    const NnPlaneExtent extent = nn_plane_extent(info, plane);
    const gint64 stride = info->stride[plane];
    if (!extent.bytes || (extent.rows > 1 && stride < (gint64) extent.bytes))
        return 0;
    const guint64 span = (guint64) (extent.rows - 1) * stride + extent.bytes;
    return span <= G_MAXSSIZE ? span : 0;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "oracle.h"

#include <math.h>

#include "rig.h"

static Image *image_new(int width, int height)
{
    Image *image = g_new(Image, 1);
    *image = (Image){width, height, g_malloc0_n((gsize) width * height, sizeof *image->pixels)};
    return image;
}

void image_free(Image *image)
{
    g_free(image->pixels);
    g_free(image);
}

GstBuffer *noise_frame(const GstVideoInfo *info, gboolean padded)
{
    GstVideoInfo layout = *info;
    GstVideoAlignment padding = {
        .padding_top = 2, .padding_bottom = 4, .padding_left = 8, .padding_right = 22};
    if (padded && !GST_VIDEO_FORMAT_INFO_IS_TILED(info->finfo) && info->finfo->pixel_stride[0])
        gst_video_info_align(&layout, &padding);

    /* GStreamer's own routines overrun an odd row of UYVP. */
    guint8 *bytes = g_malloc0(layout.size + (info->finfo->pixel_stride[0] ? 0 : 16));
    g_autoptr(GRand) random = g_rand_new_with_seed(layout.size);
    for (gsize i = 0; i < layout.size; i++)
        bytes[i] = g_rand_int(random);
    GstBuffer *frame = gst_buffer_new_wrapped(bytes, layout.size);
    gst_buffer_add_video_meta_full(frame, 0, GST_VIDEO_INFO_FORMAT(info), info->width, info->height,
                                   GST_VIDEO_INFO_N_PLANES(info), layout.offset, layout.stride);
    return frame;
}

static void yuv_to_rgb(const GstVideoColorimetry *colors, const double yuv[3], double rgb[3])
{
    const gboolean full = colors->range == GST_VIDEO_COLOR_RANGE_0_255;
    const double y = full ? yuv[0] : (yuv[0] - 16) * 255.0 / 219;
    const double u = (yuv[1] - 128) * (full ? 1 : 255.0 / 224);
    const double v = (yuv[2] - 128) * (full ? 1 : 255.0 / 224);
    const gboolean hd = colors->matrix == GST_VIDEO_COLOR_MATRIX_BT709;
    rgb[0] = y + (hd ? 1.5748 : 1.402) * v;
    rgb[1] = y - (hd ? 0.187324 : 0.344136) * u - (hd ? 0.468124 : 0.714136) * v;
    rgb[2] = y + (hd ? 1.8556 : 1.772) * u;
    for (int c = 0; c < 3; c++)
        rgb[c] = CLAMP(rgb[c], 0, 255);
}

static gboolean is_deep(const GstVideoInfo *info)
{
    return gst_video_format_get_info(info->finfo->unpack_format)->bits > 8;
}

/* Of a row that GStreamer has unpacked, from 0 to 255. Deep video has its levels in the top byte.
 */
static double unpacked_sample(const GstVideoInfo *info, const void *row, int index)
{
    if (!is_deep(info))
        return ((const guint8 *) row)[index];
    return ((const guint16 *) row)[index] / (GST_VIDEO_INFO_IS_YUV(info) ? 256.0 : 257.0);
}

Image *image_from_frame(const GstVideoInfo *info, GstBuffer *frame)
{
    GstVideoFrame video;
    fail_unless(gst_video_frame_map(&video, info, frame, GST_MAP_READ));
    Image *image = image_new(video.info.width, video.info.height);
    g_autofree void *row = g_malloc_n(image->width + 8, 8);
    for (int y = 0; y < image->height; y++) {
        info->finfo->unpack_func(info->finfo, 0, row, video.data, video.info.stride, 0, y,
                                 image->width);
        for (int x = 0; x < image->width; x++) {
            double samples[3], *rgb = image->pixels[y * image->width + x];
            for (int c = 0; c < 3; c++)
                rgb[c] = samples[c] =
                    unpacked_sample(info, row, 4 * x + 1 + (GST_VIDEO_INFO_IS_GRAY(info) ? 0 : c));
            if (GST_VIDEO_INFO_IS_YUV(info))
                yuv_to_rgb(&info->colorimetry, samples, rgb);
        }
    }
    gst_video_frame_unmap(&video);
    return image;
}

Image *image_gradient(int width, int height)
{
    Image *image = image_new(width, height);
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            double *rgb = image->pixels[y * width + x];
            rgb[0] = 250 - x;
            rgb[1] = 30 + y;
            rgb[2] = 90 + (x + y) / 2.0;
        }
    }
    return image;
}

Image *image_noise(int width, int height)
{
    Image *image = image_new(width, height);
    g_autoptr(GRand) random = g_rand_new_with_seed(width);
    for (int i = 0; i < 3 * width * height; i++)
        image->pixels[i / 3][i % 3] = g_rand_double_range(random, 0, 255);
    return image;
}

static void rgb_to_samples(const GstVideoInfo *info, const double rgb[3], double samples[3])
{
    const gboolean hd = info->colorimetry.matrix == GST_VIDEO_COLOR_MATRIX_BT709;
    const gboolean full =
        GST_VIDEO_INFO_IS_GRAY(info) || info->colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255;
    const double red = hd ? 0.2126 : 0.299, blue = hd ? 0.0722 : 0.114;
    const double y = red * rgb[0] + (1 - red - blue) * rgb[1] + blue * rgb[2];
    samples[0] = full ? y : 16 + y * 219 / 255;
    samples[1] = 128 + (rgb[2] - y) / (2 - 2 * blue) * (full ? 1 : 224.0 / 255);
    samples[2] = 128 + (rgb[0] - y) / (2 - 2 * red) * (full ? 1 : 224.0 / 255);
    if (GST_VIDEO_INFO_IS_RGB(info))
        memcpy(samples, rgb, 3 * sizeof *rgb);
}

static void pack_row(const Image *image, int y, GstVideoFrame *video)
{
    const GstVideoInfo *info = &video->info;
    g_autofree void *row = g_malloc0_n(image->width + 8, 8);
    for (int x = 0; x < image->width; x++) {
        double samples[4] = {255};
        rgb_to_samples(info, image->pixels[y * image->width + x], samples + 1);
        for (int c = 0; c < 4; c++) {
            if (is_deep(info))
                ((guint16 *) row)[4 * x + c] =
                    lround(samples[c] * (c && GST_VIDEO_INFO_IS_YUV(info) ? 256 : 257));
            else
                ((guint8 *) row)[4 * x + c] = lround(MIN(samples[c], 255));
        }
    }
    info->finfo->pack_func(info->finfo, 0, row, 0, video->data, info->stride, 0, y, image->width);
}

GstBuffer *frame_from_image(const GstVideoInfo *info, const Image *image, gboolean padded)
{
    GstBuffer *frame = noise_frame(info, padded);
    GstVideoFrame video;
    fail_unless(gst_video_frame_map(&video, info, frame, GST_MAP_WRITE));
    for (int y = 0; y < image->height; y++)
        pack_row(image, y, &video);
    gsize size;
    const void *palette = gst_video_format_get_palette(GST_VIDEO_INFO_FORMAT(info), &size);
    if (palette)
        memcpy(video.data[1], palette, size);
    gst_video_frame_unmap(&video);
    return frame;
}

Image *image_from_input(const GstNnTensorMeta *meta)
{
    GstNnTensor *input = gst_nn_tensor_meta_find_tensor(meta, "image");
    guint rank;
    const gint64 *dims = gst_nn_tensor_get_dims(input, &rank);
    Image *image = image_new((int) dims[3], (int) dims[2]);
    const int pixels = image->width * image->height;
    for (int i = 0; i < 3 * pixels; i++)
        image->pixels[i % pixels][i / pixels] = tensor_value(input, i);
    return image;
}

Image *image_from_output(GstHarness *harness, GstBuffer *frame)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(harness->sinkpad);
    GstVideoInfo info;
    fail_unless(gst_video_info_from_caps(&info, caps));
    return image_from_frame(&info, frame);
}

double image_distance(const Image *a, const Image *b, const Box *part)
{
    fail_unless(a->width == b->width && a->height == b->height);
    const Box box = part ? *part : (Box){0, 0, a->width, a->height};
    double sum = 0;
    for (int i = 0; i < 3 * box.width * box.height; i++) {
        const int pixel = (box.y + i / 3 / box.width) * a->width + box.x + i / 3 % box.width;
        sum += fabs(a->pixels[pixel][i % 3] - b->pixels[pixel][i % 3]);
    }
    return sum / (3 * box.width * box.height);
}

static double at(const Image *image, Box box, int x, int y, int c)
{
    x = box.x + CLAMP(x, 0, box.width - 1);
    y = box.y + CLAMP(y, 0, box.height - 1);
    return image->pixels[y * image->width + x][c];
}

static double bilinear(const Image *image, Box from, Box to, int x, int y, int c)
{
    const double sx = (x + 0.5) * from.width / to.width - 0.5;
    const double sy = (y + 0.5) * from.height / to.height - 0.5;
    const int x0 = (int) floor(sx), y0 = (int) floor(sy);
    const double fx = sx - x0, fy = sy - y0;
    return (1 - fy) *
               ((1 - fx) * at(image, from, x0, y0, c) + fx * at(image, from, x0 + 1, y0, c)) +
           fy * ((1 - fx) * at(image, from, x0, y0 + 1, c) +
                 fx * at(image, from, x0 + 1, y0 + 1, c));
}

/* Only for whole ratios. */
static double block_mean(const Image *image, Box from, Box to, int x, int y, int c)
{
    const int across = from.width / to.width, down = from.height / to.height;
    double sum = 0;
    for (int i = 0; i < across * down; i++)
        sum += at(image, from, x * across + i % across, y * down + i / across, c);
    return sum / (across * down);
}

Image *image_resize(const Image *image, Resize resize)
{
    Image *out = image_new(resize.width, resize.height);
    const Box to = resize.target;
    for (int i = 0; i < resize.width * resize.height; i++) {
        const int x = i % resize.width - to.x, y = i / resize.width - to.y;
        for (int c = 0; c < 3; c++) {
            if (x < 0 || y < 0 || x >= to.width || y >= to.height)
                out->pixels[i][c] = resize.pad >> (16 - 8 * c) & 0xff;
            else
                out->pixels[i][c] =
                    (resize.area ? block_mean : bilinear)(image, resize.source, to, x, y, c);
        }
    }
    return out;
}

void assert_input_is(const GstNnTensorMeta *meta, const Image *image, Resize resize)
{
    GstNnTensor *input = gst_nn_tensor_meta_get_tensor(meta, meta->tensors->len - 1);
    guint rank;
    const gint64 *dims = gst_nn_tensor_get_dims(input, &rank);
    const gint64 expected_dims[] = {1, 3, resize.height, resize.width};
    assert_equals_string(gst_nn_tensor_get_name(input), "image");
    g_assert_cmpmem(dims, rank * sizeof *dims, expected_dims, sizeof expected_dims);

    g_autoptr(Image) expected = image_resize(image, resize);
    const int pixels = resize.width * resize.height;
    for (int i = 0; i < 3 * pixels; i++) {
        const double got = tensor_value(input, i),
                     wanted = expected->pixels[i % pixels][i / pixels];
        if (!(fabs(got - wanted) <= 0.05))
            fail("channel %d of (%d, %d) is %g, not %g", i / pixels, i % resize.width,
                 i % pixels / resize.width, got, wanted);
    }
}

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
    if (padded)
        gst_video_info_align(&layout, &padding);

    guint8 *bytes = g_malloc(layout.size);
    g_autoptr(GRand) random = g_rand_new_with_seed(layout.size);
    for (gsize i = 0; i < layout.size; i++)
        bytes[i] = g_rand_int(random);
    GstBuffer *frame = gst_buffer_new_wrapped(bytes, layout.size);
    gst_buffer_add_video_meta_full(frame, 0, GST_VIDEO_INFO_FORMAT(info), info->width, info->height,
                                   GST_VIDEO_INFO_N_PLANES(info), layout.offset, layout.stride);
    return frame;
}

static void yuv_to_rgb(const GstVideoColorimetry *colors, const guint8 yuv[3], double rgb[3])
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

Image *image_from_frame(const GstVideoInfo *info, GstBuffer *frame)
{
    GstVideoFrame video;
    fail_unless(gst_video_frame_map(&video, info, frame, GST_MAP_READ));
    Image *image = image_new(video.info.width, video.info.height);
    g_autofree guint8 *row = g_malloc_n(image->width + 1, 4);
    for (int y = 0; y < image->height; y++) {
        info->finfo->unpack_func(info->finfo, 0, row, video.data, video.info.stride, 0, y,
                                 image->width);
        for (int x = 0; x < image->width; x++) {
            const guint8 *samples = &row[4 * x + 1];
            double *rgb = image->pixels[y * image->width + x];
            for (int c = 0; c < 3; c++)
                rgb[c] = samples[GST_VIDEO_INFO_IS_GRAY(info) ? 0 : c];
            if (GST_VIDEO_INFO_IS_YUV(info))
                yuv_to_rgb(&info->colorimetry, samples, rgb);
        }
    }
    gst_video_frame_unmap(&video);
    return image;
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

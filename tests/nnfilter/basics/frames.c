/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every kind of frame becomes the tensor that an independent conversion gives. */
#include "support/oracle.h"
#include "support/rig.h"

#define WIDTH 37
#define HEIGHT 23

static const char *const formats[] = {"RGBA", "BGRA", "RGBx", "BGRx",  "ARGB", "ABGR", "xRGB",
                                      "xBGR", "RGB",  "BGR",  "GRAY8", "NV12", "NV21", "I420",
                                      "YV12", "Y42B", "Y444", "YUY2",  "UYVY"};
#define N_TEXTURE_FORMATS (G_N_ELEMENTS(formats) - 2)

static Rig *stretching_rig(const char *before, const char *backend)
{
    return rig_new("%s nnfilter name=nn backend=%s model=%s attach-input=true " RAW_PIXELS, before,
                   backend, model_plain(WIDTH, HEIGHT));
}

static void check_noise(Rig *rig, gboolean padded)
{
    GstBuffer *frame = noise_frame(&rig->info, padded);
    g_autoptr(Image) image = image_from_frame(&rig->info, frame);
    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    const Box whole = {0, 0, image->width, image->height};
    assert_input_is(first_meta(out), image, (Resize){WIDTH, HEIGHT, whole, {0, 0, WIDTH, HEIGHT}});
}

/* One element meets them all, so this also renegotiates at each step. */
static void check_formats(Rig *rig, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const GstVideoFormat format = gst_video_format_from_string(formats[i]);
        rig_set_format(rig, format, 642, 481);
        check_noise(rig, FALSE);
        rig_set_format(rig, format, 26, 18);
        check_noise(rig, TRUE);
    }
}

GST_START_TEST(formats_in_system_memory)
{
    g_autoptr(Rig) rig = stretching_rig("", BACKEND);
    check_formats(rig, G_N_ELEMENTS(formats));
    assert_equals_int(rig_is_copying(rig), __i__);
}
GST_END_TEST

GST_START_TEST(formats_in_textures)
{
    g_autoptr(Rig) rig = stretching_rig("glupload !", BACKEND);
    check_formats(rig, N_TEXTURE_FORMATS);
    assert_equals_int(rig_is_copying(rig), !READS_TEXTURES);
}
GST_END_TEST

GST_START_TEST(odd_sizes_and_one_pixel)
{
    g_autoptr(Rig) rig = stretching_rig("", BACKEND);
    static const GstVideoFormat subsampled[] = {GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_I420,
                                                GST_VIDEO_FORMAT_YUY2};
    for (size_t i = 0; i < G_N_ELEMENTS(subsampled); i++) {
        rig_set_format(rig, subsampled[i], 33, 17);
        check_noise(rig, FALSE);
        rig_set_format(rig, subsampled[i], 1, 1);
        check_noise(rig, FALSE);
    }
}
GST_END_TEST

GST_START_TEST(colour_matrix_and_range)
{
    g_autoptr(Rig) rig = stretching_rig("", BACKEND);
    for (int i = 0; i < 4; i++) {
        GstVideoInfo info;
        gst_video_info_set_format(&info, GST_VIDEO_FORMAT_NV12, 64, 48);
        info.colorimetry.matrix =
            i & 1 ? GST_VIDEO_COLOR_MATRIX_BT709 : GST_VIDEO_COLOR_MATRIX_BT601;
        info.colorimetry.range = i & 2 ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
        rig_set_info(rig, &info);
        check_noise(rig, FALSE);
    }
}
GST_END_TEST

static void check_crop(Rig *rig, int caps_width, int caps_height, int expected_x)
{
    const Box box = {10, 6, 40, 30};
    GstVideoInfo whole;
    gst_video_info_set_format(&whole, GST_VIDEO_FORMAT_I420, 64, 48);
    GstBuffer *frame = noise_frame(&whole, FALSE);
    g_autoptr(Image) image = image_from_frame(&whole, frame);
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(frame);
    *crop = (GstVideoCropMeta){crop->meta, box.x, box.y, box.width, box.height};

    rig_set_format(rig, GST_VIDEO_FORMAT_I420, caps_width, caps_height);
    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    const GstNnTensorMeta *meta = first_meta(out);
    assert_input_is(meta, image, (Resize){WIDTH, HEIGHT, box, {0, 0, WIDTH, HEIGHT}});
    assert_equals_int(meta->frame_width, caps_width);
    assert_near(meta->mapping.offset_x, expected_x, 1e-9);
}

GST_START_TEST(crop_meta)
{
    g_autoptr(Rig) rig = stretching_rig("", BACKEND);
    check_crop(rig, 40, 30, 0);
    check_crop(rig, 64, 48, 10);
}
GST_END_TEST

GST_START_TEST(frames_pass_untouched_and_uncopied)
{
    g_autoptr(Rig) rig = stretching_rig("", BACKEND);
    rig_set_format(rig, GST_VIDEO_FORMAT_NV12, 64, 48);
    g_autoptr(GstBuffer) held = noise_frame(&rig->info, FALSE);
    g_autoptr(GstBuffer) twin = noise_frame(&rig->info, FALSE);

    /* As after a tee, the buffer is not writable. */
    assert_equals_int(gst_harness_push(rig->harness, gst_buffer_ref(held)), GST_FLOW_OK);
    g_autoptr(GstBuffer) out = gst_harness_pull(rig->harness);
    fail_unless(gst_buffer_peek_memory(out, 0) == gst_buffer_peek_memory(held, 0));
    fail_unless(gst_buffer_get_nn_tensor_meta(out, 0));
    fail_if(gst_buffer_get_nn_tensor_meta(held, 0));

    GstMapInfo map;
    fail_unless(gst_buffer_map(twin, &map, GST_MAP_READ));
    assert_equals_int(gst_buffer_memcmp(out, 0, map.data, map.size), 0);
    gst_buffer_unmap(twin, &map);
}
GST_END_TEST

typedef struct InputKind {
    NnType type;
    gboolean planar;
    int channels;
    double tolerance;
} InputKind;

static void check_input_kind(const char *backend, InputKind kind)
{
    const NnShape shape =
        kind.planar ? NN_SHAPE(1, kind.channels, 12, 16) : NN_SHAPE(1, 12, 16, kind.channels);
    g_autoptr(Rig) rig =
        rig_new("nnfilter name=nn backend=%s model=%s attach-input=true " RAW_PIXELS, backend,
                model_summary(kind.type, shape));
    rig_set_format(rig, GST_VIDEO_FORMAT_RGB, 40, 30);
    GstBuffer *frame = noise_frame(&rig->info, FALSE);
    g_autoptr(Image) image = image_from_frame(&rig->info, frame);
    g_autoptr(Image) small = image_resize(image, (Resize){16, 12, {0, 0, 40, 30}, {0, 0, 16, 12}});

    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    GstNnTensor *input = gst_nn_tensor_meta_find_tensor(first_meta(out), "image");
    assert_equals_int(gst_nn_tensor_get_element_type(input), kind.type);
    for (int i = 0; i < 16 * 12 * kind.channels; i++) {
        const int pixel = i / kind.channels, c = i % kind.channels;
        const double *rgb = small->pixels[pixel];
        const double expected =
            kind.channels == 3 ? rgb[c] : 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2];
        assert_near(tensor_value(input, kind.planar ? c * 16 * 12 + pixel : i), expected,
                    kind.tolerance);
    }
}

GST_START_TEST(layout_channels_and_type_come_from_the_model)
{
    static const InputKind kinds[] = {
        {NN_FLOAT32, FALSE, 3, 0.01}, {NN_FLOAT32, TRUE, 1, 0.01}, {NN_FLOAT32, FALSE, 1, 0.01},
        {NN_FLOAT16, TRUE, 3, 0.07},  {NN_UINT8, FALSE, 3, 0.501}, {NN_INT32, FALSE, 3, 0.501},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        check_input_kind(BACKEND, kinds[i]);
}
GST_END_TEST

void add_frame_tests(TCase *tcase)
{
    add_test_on_backends(tcase, formats_in_system_memory);
    add_test_on_backends(tcase, formats_in_textures);
    add_test_on_backends(tcase, odd_sizes_and_one_pixel);
    add_test_on_backends(tcase, colour_matrix_and_range);
    add_test_on_backends(tcase, crop_meta);
    add_test_on_backends(tcase, frames_pass_untouched_and_uncopied);
    add_test_on_backends(tcase, layout_channels_and_type_come_from_the_model);
}

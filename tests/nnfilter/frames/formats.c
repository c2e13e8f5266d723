/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every raw format that GStreamer has, in all three elements that read frames. */
#include "support/camera.h"
#include "support/oracle.h"

#define WIDTH 96
#define HEIGHT 64

/* Formats that cannot hold the picture are compared with what they do hold. */
static gboolean holds_colors(const GstVideoFormatInfo *format)
{
    return !GST_VIDEO_FORMAT_INFO_IS_GRAY(format) && !GST_VIDEO_FORMAT_INFO_HAS_PALETTE(format) &&
           format->depth[0] >= 8;
}

/* GStreamer's own routines for MediaTek's formats drop a last tile that is not whole. */
static int width_for(GstVideoFormat format, int width)
{
    return g_str_has_prefix(gst_video_format_to_string(format), "MT2110") ? GST_ROUND_UP_16(width)
                                                                          : width;
}

typedef void (*Check)(Rig *rig, GstVideoFormat format);

static void for_each_format(Rig *rig, const char *formats, Check check)
{
    g_auto(GValue) list = G_VALUE_INIT;
    fail_unless(gst_value_deserialize(g_value_init(&list, GST_TYPE_LIST), formats));
    for (guint i = 0; i < gst_value_list_get_size(&list); i++)
        check(rig,
              gst_video_format_from_string(g_value_get_string(gst_value_list_get_value(&list, i))));
}

static Rig *filter_rig(const char *before, const char *backend)
{
    return rig_new("%s nnfilter name=nn backend=%s model=%s attach-input=true " RAW_PIXELS, before,
                   backend, model_plain(WIDTH, HEIGHT));
}

static Image *seen_in(Rig *rig, GstBuffer *frame)
{
    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    return image_from_input(first_meta(out));
}

static void check_picture_is_seen(Rig *rig, GstVideoFormat format)
{
    const char *name = gst_video_format_to_string(format);
    rig_set_format(rig, format, WIDTH, HEIGHT);
    g_autoptr(Image) picture = image_gradient(WIDTH, HEIGHT);
    GstBuffer *frame = frame_from_image(&rig->info, picture, FALSE);
    g_autoptr(Image) held = image_from_frame(&rig->info, frame);
    g_autoptr(Image) seen = seen_in(rig, frame);
    assert_alike(name, seen, held, NULL, 0.3);
    if (holds_colors(rig->info.finfo))
        assert_alike(name, seen, picture, NULL, 3);
}

/* Noise shows a sample that is read from the wrong place. */
static void check_odd_crop_is_seen(Rig *rig, GstVideoFormat format)
{
    const Box box = {5, 3, WIDTH, HEIGHT};
    GstVideoInfo whole;
    gst_video_info_set_format(&whole, format, width_for(format, box.x + WIDTH + 2), box.y + HEIGHT);
    g_autoptr(Image) noise = image_noise(whole.width, whole.height);
    g_autoptr(GstBuffer) frame = frame_from_image(&whole, noise, TRUE);
    g_autoptr(Image) held = image_from_frame(&whole, frame);
    g_autoptr(Image) cropped =
        image_resize(held, (Resize){WIDTH, HEIGHT, box, {0, 0, WIDTH, HEIGHT}});
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(frame);
    *crop = (GstVideoCropMeta){crop->meta, box.x, box.y, box.width, box.height};

    g_autoptr(GstBuffer) out = rig_process(rig, gst_buffer_ref(frame));
    g_autoptr(Image) seen = image_from_input(first_meta(out));
    assert_alike(gst_video_format_to_string(format), seen, cropped, NULL, 0.3);
    fail_unless(gst_buffer_peek_memory(out, 0) == gst_buffer_peek_memory(frame, 0));
}

static void check_is_seen(Rig *rig, GstVideoFormat format)
{
    check_picture_is_seen(rig, format);
    check_odd_crop_is_seen(rig, format);
}

GST_START_TEST(the_model_sees_any_format)
{
    g_autoptr(Rig) rig = filter_rig("", BACKEND);
    for_each_format(rig, GST_VIDEO_FORMATS_ALL, check_is_seen);
}
GST_END_TEST

GST_START_TEST(the_model_sees_any_texture)
{
    g_autoptr(Rig) rig = filter_rig("glupload !", BACKEND);
    for_each_format(rig, GST_GL_MEMORY_VIDEO_FORMATS_STR, check_picture_is_seen);
}
GST_END_TEST

static void check_is_read_in_place(Rig *rig, GstVideoFormat format)
{
    rig_set_format(rig, format, WIDTH, HEIGHT);
    g_autoptr(Image) noise = image_noise(WIDTH, HEIGHT);
    GstBuffer *frame = frame_from_image(&rig->info, noise, FALSE);
    g_autoptr(Image) held = image_from_frame(&rig->info, frame);
    g_autoptr(Image) seen = seen_in(rig, frame);
    assert_alike(gst_video_format_to_string(format), seen, held, NULL, 0.3);
    assert_equals_int(rig_is_copying(rig), !gpu_reads_textures());
}

GST_START_TEST(common_textures_stay_on_the_gpu)
{
    g_autoptr(Rig) rig = filter_rig("glupload !", tested_gpu());
    for_each_format(rig, "{ YUY2, UYVY, NV16, P010_10LE, Y210, Y412_LE, ARGB64, A420, GBR, VUYA }",
                    check_is_read_in_place);
}
GST_END_TEST

/* What GStreamer itself reads back. That is not always the picture: 1.28 draws Y210 wrongly. */
static Image *image_after(const char *drawing, const Image *picture)
{
    g_autoptr(Rig) rig =
        rig_new("%s glcolorconvert ! video/x-raw(memory:GLMemory),format=RGBA ! gldownload name=nn",
                drawing);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, WIDTH, HEIGHT);
    g_autoptr(GstBuffer) out = rig_process(rig, frame_from_image(&rig->info, picture, FALSE));
    return image_from_frame(&rig->info, out);
}

/* These have no copy in system memory, and OpenGL ES downloads only some kinds of texture. */
GST_START_TEST(the_model_sees_textures_that_were_drawn)
{
    static const char *const formats[] = {"YUY2", "NV12", "Y210", "Y410", "BGR10A2_LE"};
    g_autoptr(Image) picture = image_gradient(WIDTH, HEIGHT);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autofree char *before = g_strdup_printf(
            "glupload ! glcolorconvert ! video/x-raw(memory:GLMemory),format=%s,colorimetry=%s !",
            formats[i], *formats[i] == 'B' ? "sRGB" : "bt601");
        g_autoptr(Rig) rig = filter_rig(before, BACKEND);
        rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, WIDTH, HEIGHT);
        g_autoptr(Image) seen = seen_in(rig, frame_from_image(&rig->info, picture, FALSE));
        g_autoptr(Image) drawn = image_after(before, picture);
        assert_alike(formats[i], seen, drawn, NULL, 3);
    }
}
GST_END_TEST

static void check_sizes(Rig *rig, GstVideoFormat format)
{
    static const int sizes[][2] = {{1, 1}, {7, 5}, {35, 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        const int width = width_for(format, sizes[i][0]), height = sizes[i][1];
        rig_set_format(rig, format, width, height);
        g_autoptr(Image) noise = image_noise(width, height);
        GstBuffer *frame = frame_from_image(&rig->info, noise, FALSE);
        g_autoptr(Image) held = image_from_frame(&rig->info, frame);
        gst_buffer_add_nn_results_meta(frame, width, height);
        g_autoptr(GstBuffer) out = rig_process(rig, frame);
        g_autoptr(Image) shown = image_from_output(rig->harness, out);
        /* At some odd widths, a row of UYVP has no room for its last sample. */
        const Box held_whole = {0, 0, width - (format == GST_VIDEO_FORMAT_UYVP), height};
        if (held_whole.width)
            assert_alike(gst_video_format_to_string(format), shown, held, &held_whole, 0);
    }
}

GST_START_TEST(tiny_and_odd_frames_are_copied_exactly)
{
    g_autoptr(Rig) rig = rig_new("nnoverlay name=nn");
    for_each_format(rig, GST_VIDEO_FORMATS_ALL, check_sizes);
}
GST_END_TEST

GST_START_TEST(interlaced_frames_are_one_picture)
{
    static const GstVideoFormat formats[] = {GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_v210,
                                             GST_VIDEO_FORMAT_P010_10BE};
    g_autoptr(Rig) rig = filter_rig("nnoverlay !", "cpu");
    g_autoptr(Image) picture = image_gradient(WIDTH, HEIGHT);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        GstVideoInfo info;
        gst_video_info_set_interlaced_format(&info, formats[i],
                                             GST_VIDEO_INTERLACE_MODE_INTERLEAVED, WIDTH, HEIGHT);
        rig_set_info(rig, &info);
        g_autoptr(Image) seen = seen_in(rig, frame_from_image(&info, picture, FALSE));
        assert_alike(info.finfo->name, seen, picture, NULL, 3);
    }
}
GST_END_TEST

static void assert_refused(Rig *rig, GstBuffer *frame)
{
    assert_equals_int(gst_harness_push(rig->harness, frame), GST_FLOW_ERROR);
    g_autofree char *text = pop_text(rig->bus, GST_MESSAGE_ERROR);
    assert_contains(text, "does not fit its buffer");
}

static void check_bounds(Rig *rig, GstVideoFormat format)
{
    rig_set_format(rig, format, 128, 128);
    const GstVideoFormatInfo *info = rig->info.finfo;
    for (guint plane = 0; plane < info->n_planes - GST_VIDEO_FORMAT_INFO_HAS_PALETTE(info);
         plane++) {
        const int strides[] = {G_MAXINT, 1, -rig->info.stride[plane]};
        for (size_t i = 0; i < G_N_ELEMENTS(strides); i++) {
            GstBuffer *frame = noise_frame(&rig->info, FALSE);
            gst_buffer_get_video_meta(frame)->stride[plane] = strides[i];
            assert_refused(rig, frame);
        }
    }
    GstBuffer *frame = noise_frame(&rig->info, FALSE);
    gst_buffer_get_video_meta(frame)->offset[info->n_planes - 1] = rig->info.size - 8;
    assert_refused(rig, frame);
}

GST_START_TEST(no_plane_leads_out_of_its_buffer)
{
    g_autoptr(Rig) rig = filter_rig("", "cpu");
    for_each_format(rig, GST_VIDEO_FORMATS_ALL, check_bounds);
}
GST_END_TEST

static void check_is_shown(Rig *rig, GstVideoFormat format)
{
    rig_set_format(rig, format, WIDTH, HEIGHT);
    g_autoptr(Image) picture = image_gradient(WIDTH, HEIGHT);
    GstBuffer *frame = frame_from_image(&rig->info, picture, FALSE);
    g_autoptr(Image) held = image_from_frame(&rig->info, frame);
    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    g_autoptr(Image) shown = image_from_output(rig->harness, out);
    assert_alike(gst_video_format_to_string(format), shown, held, NULL, 0.6);
}

/* The model gives the brightness, and the colour is read from the frame again. */
GST_START_TEST(nnvideo_takes_any_format)
{
    g_autoptr(Rig) rig =
        rig_new("nnvideo name=nn backend=%s model=%s mean=0 std=255 ! capsfilter caps=video/x-raw",
                BACKEND, model_luma());
    for_each_format(rig, GST_VIDEO_FORMATS_ALL, check_is_shown);
}
GST_END_TEST

GST_START_TEST(nnoverlay_takes_any_texture)
{
    g_autoptr(Rig) rig = rig_new("glupload ! nnoverlay name=nn");
    for_each_format(rig, GST_GL_MEMORY_VIDEO_FORMATS_STR, check_is_shown);
}
GST_END_TEST

static Image *hidden_in(Rig *rig, GstBuffer *frame, Box box)
{
    gst_buffer_add_video_region_of_interest_meta(frame, "face", box.x, box.y, box.width,
                                                 box.height);
    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    assert_equals_int(gst_buffer_get_video_meta(out)->format, GST_VIDEO_INFO_FORMAT(&rig->info));
    return image_from_output(rig->harness, out);
}

static void check_hides(Rig *rig, GstVideoFormat format)
{
    const char *name = gst_video_format_to_string(format);
    const Box face = {52, 16, 32, 32}, beside = {0, 0, 16, HEIGHT}, middle = {60, 24, 16, 16};
    rig_set_format(rig, format, WIDTH, HEIGHT);
    g_autoptr(Image) noise = image_noise(WIDTH, HEIGHT);
    GstBuffer *frame = frame_from_image(&rig->info, noise, TRUE);
    g_autoptr(Image) held = image_from_frame(&rig->info, frame);
    g_autoptr(Image) shown = hidden_in(rig, frame, face);
    assert_alike(name, shown, held, &beside, 0);
    /* Neighbours in this noise differ by 50 levels or more. */
    g_autoptr(Image) shifted = image_resize(
        shown,
        (Resize){WIDTH, HEIGHT, {1, 1, WIDTH - 1, HEIGHT - 1}, {0, 0, WIDTH - 1, HEIGHT - 1}});
    assert_alike(name, shown, shifted, &face, 10);

    /* A blur leaves an even slope as it is. */
    g_autoptr(Image) picture = image_gradient(WIDTH, HEIGHT);
    g_autoptr(Image) blurred = hidden_in(rig, frame_from_image(&rig->info, picture, FALSE), face);
    if (holds_colors(rig->info.finfo))
        assert_alike(name, blurred, picture, &middle, 3);
}

GST_START_TEST(nnoverlay_hides_in_any_format_and_keeps_the_rest)
{
    g_autoptr(Rig) rig = rig_new("nnoverlay name=nn mode=blur-objects");
    for_each_format(rig, GST_VIDEO_FORMATS_ALL, check_hides);
}
GST_END_TEST

static void check_is_black(Rig *rig, GstVideoFormat format)
{
    const int width = width_for(format, 35);
    rig_set_format(rig, format, width, 17);
    g_autoptr(Image) noise = image_noise(width, 17);
    g_autoptr(Image) black = image_resize(noise, (Resize){width, 17});
    g_autoptr(GstBuffer) out = rig_process(rig, frame_from_image(&rig->info, noise, FALSE));
    g_autoptr(Image) shown = image_from_output(rig->harness, out);
    assert_alike(gst_video_format_to_string(format), shown, black, NULL, 0.3);
}

GST_START_TEST(nnoverlay_blacks_out_any_format)
{
    g_autoptr(Rig) rig = rig_new("nnoverlay name=nn mode=blur-objects");
    for_each_format(rig, GST_VIDEO_FORMATS_ALL, check_is_black);
    g_autofree char *warning = pop_text(rig->bus, GST_MESSAGE_WARNING);
    assert_contains(warning, "hidden");
}
GST_END_TEST

static void note_caps(GstPad *pad, GParamSpec *spec, char **format)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    if (caps && !*format)
        *format = g_strdup(gst_structure_get_string(gst_caps_get_structure(caps, 0), "format"));
}

/* videotestsrc would rather give 16 bits and alpha. */
GST_START_TEST(a_source_with_a_choice_gives_a_usual_format)
{
    static const char *const elements[] = {"nnfilter backend=cpu family=none",
                                           "nnvideo backend=cpu"};
    g_autofree char *element =
        __i__ / 2 < 2 ? g_strdup_printf("%s model=%s", elements[__i__ / 2], model_picture(-1))
                      : g_strdup("nnoverlay");
    g_autoptr(GstElement) pipeline =
        pipeline_new("videotestsrc num-buffers=1 ! %s %s name=nn ! fakesink",
                     __i__ % 2 ? "glupload !" : "", element);
    g_autoptr(GstElement) nn = gst_bin_get_by_name(GST_BIN(pipeline), "nn");
    g_autoptr(GstPad) pad = gst_element_get_static_pad(nn, "sink");
    g_autofree char *format = NULL;
    g_signal_connect(pad, "notify::caps", G_CALLBACK(note_caps), &format);
    fail_if(pipeline_run(pipeline));
    const GstVideoFormatInfo *info =
        gst_video_format_get_info(gst_video_format_from_string(format));
    fail_unless(GST_VIDEO_FORMAT_INFO_IS_RGB(info) && info->pixel_stride[0] == 4 && info->bits == 8,
                "%s", format);
}
GST_END_TEST

void add_format_tests(TCase *tcase)
{
    add_test_on_backends(tcase, the_model_sees_any_format);
    add_test_on_backends(tcase, the_model_sees_any_texture);
    add_test_on_backends(tcase, the_model_sees_textures_that_were_drawn);
    tcase_add_test(tcase, common_textures_stay_on_the_gpu);
    tcase_add_test(tcase, tiny_and_odd_frames_are_copied_exactly);
    tcase_add_test(tcase, interlaced_frames_are_one_picture);
    tcase_add_test(tcase, no_plane_leads_out_of_its_buffer);
    add_test_on_backends(tcase, nnvideo_takes_any_format);
    tcase_add_test(tcase, nnoverlay_takes_any_texture);
    tcase_add_test(tcase, nnoverlay_hides_in_any_format_and_keeps_the_rest);
    tcase_add_test(tcase, nnoverlay_blacks_out_any_format);
    tcase_add_loop_test(tcase, a_source_with_a_choice_gives_a_usual_format, 0, 6);
}

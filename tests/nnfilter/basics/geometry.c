/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the frame lands in the tensor, and that the meta's mapping leads back. */
#include "support/oracle.h"
#include "support/rig.h"

typedef struct Case {
    const char *properties;
    int model_size; /* of its square input, or -1 */
    int frame_width, frame_height, pixel_aspect;
    Resize expected;
} Case;

static const Case cases[] = {
    {"resize-mode=stretch", 32, 96, 48, 1, {32, 32, {0, 0, 96, 48}, {0, 0, 32, 32}}},
    {"resize-mode=letterbox pad-color=0x1080f0",
     32,
     96,
     48,
     1,
     {32, 32, {0, 0, 96, 48}, {0, 8, 32, 16}, 0x1080f0}},
    {"resize-mode=letterbox pad-color=0", 32, 45, 96, 1, {32, 32, {0, 0, 45, 96}, {8, 0, 15, 32}}},
    {"resize-mode=letterbox-top-left pad-color=0x727272",
     32,
     96,
     48,
     1,
     {32, 32, {0, 0, 96, 48}, {0, 0, 32, 16}, 0x727272}},
    {"resize-mode=crop", 32, 96, 48, 1, {32, 32, {24, 0, 48, 48}, {0, 0, 32, 32}}},
    {"resize-mode=crop", 32, 48, 96, 1, {32, 32, {0, 24, 48, 48}, {0, 0, 32, 32}}},
    {"resize-mode=letterbox pad-color=0", 32, 400, 2, 1, {32, 32, {0, 0, 400, 2}, {0, 15, 32, 1}}},
    {"interpolation=area", 32, 128, 96, 1, {32, 32, {0, 0, 128, 96}, {0, 0, 32, 32}, .area = TRUE}},
    {"interpolation=linear", 32, 128, 96, 1, {32, 32, {0, 0, 128, 96}, {0, 0, 32, 32}}},

    /* Pixels that are twice as wide as high. */
    {"resize-mode=letterbox pad-color=0", 32, 48, 48, 2, {32, 32, {0, 0, 48, 48}, {0, 8, 32, 16}}},
    {"resize-mode=crop", 32, 48, 48, 2, {32, 32, {12, 0, 24, 48}, {0, 0, 32, 32}}},
    {"", -1, 20, 24, 2, {40, 24, {0, 0, 20, 24}, {0, 0, 40, 24}}},

    {"roi=10,6,40,30", 32, 96, 48, 1, {32, 32, {10, 6, 40, 30}, {0, 0, 32, 32}}},
    {"roi=80,40,100,100", 32, 96, 48, 1, {32, 32, {80, 40, 16, 8}, {0, 0, 32, 32}}},
    {"roi=10,6,40,30", -1, 96, 48, 1, {40, 30, {10, 6, 40, 30}, {0, 0, 40, 30}}},

    {"", -1, 50, 34, 1, {50, 34, {0, 0, 50, 34}, {0, 0, 50, 34}}},
    {"input-width=24", -1, 96, 48, 1, {24, 12, {0, 0, 96, 48}, {0, 0, 24, 12}}},
    {"input-height=20", -1, 96, 48, 1, {40, 20, {0, 0, 96, 48}, {0, 0, 40, 20}}},
    {"input-width=24 input-height=20", -1, 96, 48, 1, {24, 20, {0, 0, 96, 48}, {0, 0, 24, 20}}},
};

static void assert_mapping(const GstNnMapping *mapping, Resize resize)
{
    const Box from = resize.source, to = resize.target;
    assert_equals_int(mapping->input_width, resize.width);
    assert_equals_int(mapping->input_height, resize.height);
    assert_near(to.x * mapping->scale_x + mapping->offset_x, from.x, 1e-9);
    assert_near(to.y * mapping->scale_y + mapping->offset_y, from.y, 1e-9);
    assert_near(to.width * mapping->scale_x, from.width, 1e-9);
    assert_near(to.height * mapping->scale_y, from.height, 1e-9);
    assert_near(mapping->region_x, from.x, 0);
    assert_near(mapping->region_height, from.height, 0);
}

static void check_frame(Rig *rig, Resize expected)
{
    GstBuffer *frame = noise_frame(&rig->info, FALSE);
    g_autoptr(Image) image = image_from_frame(&rig->info, frame);
    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    assert_input_is(first_meta(out), image, expected);
    assert_mapping(&first_meta(out)->mapping, expected);
}

GST_START_TEST(frame_fits_the_input)
{
    const Case *c = &cases[__i__ / 2];
    g_autoptr(Rig) rig =
        rig_new("nnfilter name=nn backend=%s model=%s attach-input=true %s " RAW_PIXELS, BACKEND,
                model_plain(c->model_size, c->model_size), c->properties);
    GstVideoInfo info;
    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_NV12, c->frame_width, c->frame_height);
    info.par_n = c->pixel_aspect;
    rig_set_info(rig, &info);
    check_frame(rig, c->expected);
}
GST_END_TEST

GST_START_TEST(free_size_follows_new_caps)
{
    g_autoptr(Rig) rig =
        rig_new("glupload ! nnfilter name=nn backend=%s model=%s attach-input=true " RAW_PIXELS,
                BACKEND, model_plain(-1, -1));
    static const Box sizes[] = {{0, 0, 32, 24}, {0, 0, 18, 40}, {0, 0, 32, 24}};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, sizes[i].width, sizes[i].height);
        check_frame(rig, (Resize){sizes[i].width, sizes[i].height, sizes[i], sizes[i]});
    }
}
GST_END_TEST

GST_START_TEST(packing_and_roi_change_at_the_next_frame)
{
    g_autoptr(Rig) rig =
        rig_new("nnfilter name=nn backend=%s model=%s attach-input=true " RAW_PIXELS, BACKEND,
                model_plain(32, 32));
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 96, 48);
    check_frame(rig, (Resize){32, 32, {0, 0, 96, 48}, {0, 0, 32, 32}});
    gst_util_set_object_arg(G_OBJECT(rig->filter), "resize-mode", "crop");
    check_frame(rig, (Resize){32, 32, {24, 0, 48, 48}, {0, 0, 32, 32}});
    g_object_set(rig->filter, "roi", "4, 2, 20, 20", NULL);
    check_frame(rig, (Resize){32, 32, {4, 2, 20, 20}, {0, 0, 32, 32}});

    g_object_set(rig->filter, "roi", "left half", NULL);
    check_frame(rig, (Resize){32, 32, {4, 2, 20, 20}, {0, 0, 32, 32}});
    g_autofree char *malformed = pop_text(rig->bus, GST_MESSAGE_WARNING);
    assert_contains(malformed, "x,y,width,height");

    g_object_set(rig->filter, "roi", "500,0,10,10", NULL);
    for (int i = 0; i < 2; i++) {
        g_autoptr(GstBuffer) out = rig_process_flat(rig, 0);
        fail_if(gst_buffer_get_nn_tensor_meta(out, 0));
    }
    g_autofree char *outside = pop_text(rig->bus, GST_MESSAGE_WARNING);
    assert_contains(outside, "outside the 96x48 frame");
}
GST_END_TEST

void add_geometry_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, frame_fits_the_input, 0, 2 * G_N_ELEMENTS(cases));
    add_test_on_backends(tcase, free_size_follows_new_caps);
    add_test_on_backends(tcase, packing_and_roi_change_at_the_next_frame);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What nnoverlay does to pixels. With the argument "gl", frames are textures. */
#include <math.h>

#include "shot.h"

#define ALL 0, 0, 161, 121

static bool gl;

static const char *const formats[] = {"RGBA", "BGRA", "RGBx",  "BGRx", "ARGB", "ABGR", "xRGB",
                                      "xBGR", "RGB",  "BGR",   "NV12", "NV21", "I420", "YV12",
                                      "Y42B", "Y444", "GRAY8", "YUY2", "UYVY"};

static void attach_box(GstBuffer *buffer, int width, int height)
{
    add_object(gst_buffer_add_nn_results_meta(buffer, width, height), "cat", 0,
               (GstNnBox){40, 40, 80, 60});
}

static void attach_nothing_found(GstBuffer *buffer, int width, int height)
{
    gst_buffer_add_nn_results_meta(buffer, width, height);
}

static void assert_color(const Shot *shot, int x, int y, guint32 rgb, int tolerance)
{
    for (int c = 0; c < 3; c++)
        g_assert_cmpint(ABS(pixel_at(shot, x, y)[c] - (int) (rgb >> (16 - 8 * c) & 0xff)), <=,
                        tolerance);
}

static void test_format(gconstpointer data)
{
    const char *format = data;
    Setup setup = {
        .format = format, .gl = gl, .properties = "show-labels=false scale=4", .flat = GREY};
    g_autoptr(Shot) plain = shoot(setup);
    setup.attach = attach_box;
    g_autoptr(Shot) drawn = shoot(setup);

    /* In system memory the box shares the frame's way back to RGB, which videoconvert truncates. */
    g_autoptr(Shot) swatch = shoot((Setup){.format = gl ? NULL : format, .flat = FIRST_COLOR});
    const guint32 color = GST_READ_UINT24_BE(pixel_at(swatch, 80, 60));
    const int edges[][2] = {{40, 70}, {119, 70}, {80, 40}, {80, 99}};
    for (size_t i = 0; i < G_N_ELEMENTS(edges); i++)
        assert_color(drawn, edges[i][0], edges[i][1], color, 4);
    assert_color(plain, 160, 120, GREY, 3);
    g_assert_cmpint(difference(plain, drawn, 50, 50, 60, 40), ==, 0);
    g_assert_cmpint(difference(plain, drawn, 0, 0, 161, 30), ==, 0);
    g_assert_cmpint(difference(plain, drawn, 130, 0, 31, 121), ==, 0);

    setup = (Setup){.format = format,
                    .gl = gl,
                    .properties = "mode=blur-objects",
                    .attach = attach_nothing_found};
    g_autoptr(Shot) sharp = shoot(setup);
    setup.attach = attach_box;
    g_autoptr(Shot) blurred = shoot(setup);
    g_assert_cmpint(detail(sharp, 40, 40, 80, 60), >, 100);
    g_assert_cmpint(detail(blurred, 40, 40, 80, 60), <=, 6);
    g_assert_cmpint(difference(sharp, blurred, 0, 0, 22, 121), ==, 0);
    /* The pattern's mean at the centre. */
    assert_color(blurred, 80, 70, g_str_equal(format, "GRAY8") ? 0x6b6b6b : 0x825a88, 8);
}

static void test_hidden_before_a_result(void)
{
    for (int i = 0; i < 2; i++) {
        g_autoptr(Shot) shot = shoot(
            (Setup){.format = i ? "NV12" : "RGBx", .gl = gl, .properties = "mode=blur-objects"});
        assert_color(shot, 0, 0, 0x000000, 1);
        g_assert_cmpint(detail(shot, ALL), <=, 1);
    }
}

static void attach_alpha_mask(GstBuffer *buffer, int width, int height)
{
    add_half_mask(gst_buffer_add_nn_results_meta(buffer, width, height)->details, GST_NN_MASK_ALPHA,
                  (GstNnBox){ALL}, 255);
}

static void attach_class_mask(GstBuffer *buffer, int width, int height)
{
    add_half_mask(gst_buffer_add_nn_results_meta(buffer, width, height)->details,
                  GST_NN_MASK_CLASSES, (GstNnBox){ALL}, 12);
}

/* The mask spans the frame, but counts only inside the box. */
static void attach_object_mask(GstBuffer *buffer, int width, int height)
{
    GstNnObject *object = add_object(gst_buffer_add_nn_results_meta(buffer, width, height), "cat",
                                     0, (GstNnBox){40, 40, 80, 60});
    add_half_mask(object->details, GST_NN_MASK_ALPHA, (GstNnBox){ALL}, 255);
}

static void test_masks(void)
{
    const AttachFunc masks[] = {attach_alpha_mask, attach_class_mask, attach_object_mask};
    g_autoptr(Shot) plain = shoot((Setup){.gl = gl});
    for (size_t i = 0; i < G_N_ELEMENTS(masks); i++) {
        g_autoptr(Shot) drawn = shoot((Setup){.gl = gl, .flat = GREY, .attach = masks[i]});
        assert_color(drawn, 60, 70, 0x64a78a, 1); /* 42% of the first colour over grey */
        assert_color(drawn, 100, 70, GREY, 0);
        assert_color(drawn, 20, 70, masks[i] == attach_object_mask ? GREY : 0x64a78a, 1);

        g_autoptr(Shot) call = shoot((Setup){
            .gl = gl, .properties = "mode=blur-background blur-strength=2", .attach = masks[i]});
        g_assert_cmpint(difference(plain, call, 40, 40, 34, 60), ==, 0);
        g_assert_cmpint(detail(call, 88, 0, 73, 121), <=, 8);
    }

    g_autoptr(Shot) hidden =
        shoot((Setup){.gl = gl, .properties = "mode=blur-objects", .attach = attach_alpha_mask});
    g_assert_cmpint(detail(hidden, 0, 0, 74, 121), <=, 8);
    g_assert_cmpint(difference(plain, hidden, 88, 0, 73, 121), ==, 0);
}

static void attach_skeleton(GstBuffer *buffer, int width, int height)
{
    const GstNnKeypoint points[] = {{30, 30, 0, 1}, {90, 90, 0, 1}, {130, 30, 0, 0.1f}};
    const guint16 bones[] = {0, 1, 1, 2, 1, 500};
    GstNnObject *object = add_object(gst_buffer_add_nn_results_meta(buffer, width, height), NULL, 0,
                                     (GstNnBox){5, 5, 150, 110});
    g_array_append_vals(object->keypoints, points, G_N_ELEMENTS(points));
    g_array_append_vals(object->skeleton, bones, G_N_ELEMENTS(bones));
}

static void test_keypoints(void)
{
    g_autoptr(Shot) shot = shoot((Setup){.gl = gl, .flat = GREY, .attach = attach_skeleton});
    assert_color(shot, 90, 90, 0xffffff, 0);
    assert_color(shot, 60, 60, FIRST_COLOR, 10);
    assert_color(shot, 66, 60, GREY, 0);
    /* The unsure point and its bone. */
    assert_color(shot, 130, 30, GREY, 0);
    assert_color(shot, 110, 60, GREY, 0);
}

static void test_object_class(void)
{
    g_autoptr(Shot) plain = shoot((Setup){.gl = gl});
    g_autoptr(Shot) all = shoot((Setup){.gl = gl, .attach = attach_box});
    g_autoptr(Shot) cats =
        shoot((Setup){.gl = gl, .properties = "object-class=\"dog, cat\"", .attach = attach_box});
    g_autoptr(Shot) first =
        shoot((Setup){.gl = gl, .properties = "object-class=0", .attach = attach_box});
    g_autoptr(Shot) dogs =
        shoot((Setup){.gl = gl, .properties = "object-class=dog", .attach = attach_box});
    g_assert_cmpint(difference(all, plain, ALL), >, 100);
    g_assert_cmpint(difference(all, cats, ALL), ==, 0);
    g_assert_cmpint(difference(all, first, ALL), ==, 0);
    g_assert_cmpint(difference(plain, dogs, ALL), ==, 0);
}

static void attach_region(GstBuffer *buffer, int width, int height)
{
    gst_buffer_add_video_region_of_interest_meta(buffer, "cat", 40, 40, 80, 60);
}

static void attach_at_twice_the_size(GstBuffer *buffer, int width, int height)
{
    add_object(gst_buffer_add_nn_results_meta(buffer, 2 * width, 2 * height), "cat", 0,
               (GstNnBox){80, 80, 160, 120});
}

/* A region with a negative corner, and the id of one of our objects. */
static void attach_stray_region(GstBuffer *buffer, int width, int height)
{
    add_object(gst_buffer_add_nn_results_meta(buffer, width, height), "cat", 0,
               (GstNnBox){120, 90, 20, 20});
    gst_buffer_add_video_region_of_interest_meta(buffer, "cat", 120, 90, 20, 20);
    gst_buffer_add_video_region_of_interest_meta(buffer, "face", (guint) -10, (guint) -10, 60, 60);
}

static void test_stray_region(void)
{
    g_autoptr(Shot) shot =
        shoot((Setup){.gl = gl, .properties = "mode=blur-objects", .attach = attach_stray_region});
    g_assert_cmpint(detail(shot, 0, 0, 50, 50), <, 10);
    g_assert_cmpint(detail(shot, 70, 0, 40, 50), >, 100);
}

static void test_other_sources(void)
{
    const char *const modes[] = {"show-scores=false", "mode=blur-objects"};
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        g_autoptr(Shot) own =
            shoot((Setup){.gl = gl, .properties = modes[i], .attach = attach_box});
        g_autoptr(Shot) region =
            shoot((Setup){.gl = gl, .properties = modes[i], .attach = attach_region});
        g_autoptr(Shot) scaled =
            shoot((Setup){.gl = gl, .properties = modes[i], .attach = attach_at_twice_the_size});
        g_assert_cmpint(difference(own, region, ALL), ==, 0);
        g_assert_cmpint(difference(own, scaled, ALL), ==, 0);
    }
}

static const char *label;

static void attach_label(GstBuffer *buffer, int width, int height)
{
    add_object(gst_buffer_add_nn_results_meta(buffer, width, height), label, 0,
               (GstNnBox){10, 60, 20, 20});
}

/* Of the plate above the box. */
static int label_width(const char *text)
{
    label = text;
    g_autoptr(Shot) shot = shoot(
        (Setup){.gl = gl, .properties = "show-scores=false", .flat = GREY, .attach = attach_label});
    int width = 0;
    for (int x = 0; x < shot->width; x++)
        width += pixel_at(shot, x, 52)[0] != 128;
    return width;
}

static void test_labels_are_plain_text(void)
{
    if (!HAS_TEXT) {
        g_assert_cmpint(label_width("cat"), ==, 0);
        return;
    }
    g_autofree char *endless = g_strnfill(100000, 'w');
    const int one = label_width("x");
    g_assert_cmpint(one, >, 8);
    g_assert_cmpint(label_width("<i>x</i>"), >, 3 * one);
    g_assert_cmpint(label_width("%s%n&"), >, 2 * one);
    g_assert_cmpint(label_width("кошка قطة"), >, 3 * one);
    g_assert_cmpint(label_width("a\nb\xff"), >, one);
    g_assert_cmpint(label_width(endless), >, 140);
}

static void attach_twins(GstBuffer *buffer, int width, int height)
{
    attach_box(buffer, width, height);
    add_object(gst_buffer_get_nn_results_meta(buffer), "lynx", 1, (GstNnBox){40, 40, 80, 60});
}

static void test_tags_keep_apart(void)
{
    g_autoptr(Shot) one = shoot((Setup){.gl = gl, .flat = GREY, .attach = attach_box});
    g_autoptr(Shot) two = shoot((Setup){.gl = gl, .flat = GREY, .attach = attach_twins});
    g_assert_cmpint(difference(one, two, 0, 0, 161, 37), ==, 0);
    assert_color(two, 41, 107, HAS_TEXT ? 0xffc53d : GREY, 0);
}

static void attach_nonsense(GstBuffer *buffer, int width, int height)
{
    const float values[] = {NAN, INFINITY, -INFINITY, 3e38f, -1e9f, -5, 0, 1e-30f, 7};
    GstNnResultsMeta *results = gst_buffer_add_nn_results_meta(buffer, width, height);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(values); j++) {
            const GstNnBox box = {values[i], values[i], values[j], values[j]};
            const GstNnKeypoint points[] = {{values[i], values[j], 0, 1}, {values[j], 1, 0, 1}};
            GstNnObject *object = add_object(results, NULL, -1, box);
            object->score = values[j];
            g_array_append_vals(object->keypoints, points, 2);
            g_array_append_vals(object->skeleton, ((guint16[]){0, 1}), 2);
            add_half_mask(object->details, GST_NN_MASK_ALPHA, box, 255);
        }
    }
}

static void test_nonsense(void)
{
    const char *const modes[] = {"mode=draw", "mode=blur-objects", "mode=blur-background"};
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        for (int side = 1; side < 40; side += 32) {
            g_autoptr(Shot) shot =
                shoot((Setup){"I420", gl, modes[i], side, side, .attach = attach_nonsense});
            g_assert_cmpint(pixel_at(shot, 0, 0)[3], ==, 255);
        }
    }
}

/* More marks than one draw call takes, and more stencils than one row of their texture. */
static void attach_crowd(GstBuffer *buffer, int width, int height)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    GstNnResultsMeta *results = gst_buffer_add_nn_results_meta(buffer, width, height);
    g_ptr_array_add(results->details->classes, gst_nn_class_new("street", 1, 0.5f));
    for (int i = 0; i < 40; i++) {
        float v[4];
        for (int j = 0; j < 4; j++)
            v[j] = (float) g_rand_double(random);
        const GstNnBox box = {v[0] * 640 - 20, v[1] * 480 - 20, 8 + v[2] * 90, 8 + v[3] * 90};
        const GstNnKeypoint points[] = {{box.x, box.y + 9, 0, 1},
                                        {box.x + 31, box.y + v[0] * 50, 0, 1}};
        GstNnObject *object = add_object(results, "thing", i, box);
        g_array_append_vals(object->keypoints, points, 2);
        g_array_append_vals(object->skeleton, ((guint16[]){0, 1}), 2);
        if (i % 2)
            add_half_mask(object->details, GST_NN_MASK_ALPHA, box, 200);
    }
}

static void test_painters_agree(void)
{
    const char *const modes[] = {"mode=draw", "mode=blur-objects", "mode=blur-background"};
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        Setup setup = {.properties = modes[i], .width = 642, .height = 481, .attach = attach_crowd};
        g_autoptr(Shot) host = shoot(setup);
        setup.gl = true;
        g_autoptr(Shot) device = shoot(setup);
        /* GL rounds a blur's cells, and blends in 8 bits. */
        g_assert_cmpint(difference(host, device, 0, 0, 642, 481), <=, 3);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    gst_init(NULL, NULL);
    gl = argc > 1 && g_str_equal(argv[1], "gl");

    /* Packed YUV, the last two, does not come in textures. */
    for (size_t i = 0; i < G_N_ELEMENTS(formats) - (gl ? 2 : 0); i++) {
        g_autofree char *path = g_strconcat("/format/", formats[i], NULL);
        g_test_add_data_func(path, formats[i], test_format);
    }
    g_test_add_func("/hidden-before-a-result", test_hidden_before_a_result);
    g_test_add_func("/masks", test_masks);
    g_test_add_func("/keypoints", test_keypoints);
    g_test_add_func("/object-class", test_object_class);
    g_test_add_func("/other-sources", test_other_sources);
    g_test_add_func("/stray-region", test_stray_region);
    g_test_add_func("/labels-are-plain-text", test_labels_are_plain_text);
    g_test_add_func("/tags-keep-apart", test_tags_keep_apart);
    g_test_add_func("/nonsense", test_nonsense);
    if (gl)
        g_test_add_func("/painters-agree", test_painters_agree);
    return g_test_run();
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How nnoverlay treats buffers, metas and caps. */
#include <gst/gl/gl.h>

#include "shot.h"

static GstBuffer *grey_frame(int width, int height)
{
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, (size_t) width * height, NULL);
    gst_buffer_memset(buffer, 0, 128, (size_t) width * height);
    return buffer;
}

static void set_size(GstHarness *harness, int width, int height)
{
    g_autofree char *caps = g_strdup_printf(
        "video/x-raw,format=GRAY8,width=%d,height=%d,framerate=30/1", width, height);
    gst_harness_set_src_caps_str(harness, caps);
}

static guint8 byte_at(GstBuffer *buffer, size_t offset)
{
    guint8 value;
    g_assert_cmpuint(gst_buffer_extract(buffer, offset, &value, 1), ==, 1);
    return value;
}

static void test_input_stays_and_metas_follow(void)
{
    GstHarness *harness = gst_harness_new("nnoverlay");
    for (int side = 64; side <= 128; side += 64) {
        set_size(harness, side, side);
        g_autoptr(GstBuffer) in = grey_frame(side, side);
        GST_BUFFER_PTS(in) = side;
        add_object(gst_buffer_add_nn_results_meta(in, side, side), "cat", 0,
                   (GstNnBox){20, 20, 30, 30});
        gst_buffer_add_video_region_of_interest_meta(in, "cat", 20, 20, 30, 30);

        g_autoptr(GstBuffer) out = gst_harness_push_and_pull(harness, gst_buffer_ref(in));
        g_assert_cmpuint(byte_at(out, 40 * side + 20), ==, 0xa5);
        g_assert_cmpuint(byte_at(in, 40 * side + 20), ==, 128);
        g_assert_cmpuint(GST_BUFFER_PTS(out), ==, side);
        g_assert_cmpuint(gst_buffer_get_nn_results_meta(out)->objects->len, ==, 1);
        g_assert_nonnull(gst_buffer_get_video_region_of_interest_meta(out));
    }
    gst_harness_teardown(harness);
}

static void test_stride_and_crop(void)
{
    GstHarness *harness = gst_harness_new("nnoverlay");
    set_size(harness, 32, 32);
    GstBuffer *in = grey_frame(100, 60);
    gst_buffer_memset(in, 9 * 100 + 7, 1, 1);
    gst_buffer_add_video_meta_full(in, 0, GST_VIDEO_FORMAT_GRAY8, 64, 60, 1, (gsize[4]){0},
                                   (gint[4]){100});
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(in);
    crop->x = 7;
    crop->y = 9;
    crop->width = crop->height = 32;

    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(harness, in);
    g_assert_cmpuint(gst_buffer_get_size(out), ==, 32 * 32);
    g_assert_cmpuint(byte_at(out, 0), ==, 1);
    g_assert_cmpuint(byte_at(out, 32 * 32 - 1), ==, 128);
    g_assert_null(gst_buffer_get_video_crop_meta(out));
    gst_harness_teardown(harness);
}

static void test_short_buffer(void)
{
    GstHarness *harness = gst_harness_new("nnoverlay");
    set_size(harness, 32, 32);
    g_assert_cmpint(gst_harness_push(harness, grey_frame(32, 8)), ==, GST_FLOW_ERROR);
    gst_harness_teardown(harness);
}

static bool is_only_on_gpu(GstBuffer *buffer)
{
    GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
    return gst_is_gl_memory(memory) &&
           GST_MEMORY_FLAG_IS_SET(memory, GST_GL_BASE_MEMORY_TRANSFER_NEED_DOWNLOAD);
}

static GstPadProbeReturn keep_input(GstPad *pad, GstPadProbeInfo *info, gpointer kept)
{
    info->data = gst_buffer_make_writable(info->data);
    add_object(gst_buffer_add_nn_results_meta(info->data, 64, 64), "cat", 0,
               (GstNnBox){20, 20, 30, 30});
    gst_buffer_replace(kept, info->data);
    return GST_PAD_PROBE_OK;
}

static void test_textures(gconstpointer data)
{
    const char *const *caps = data;
    g_autofree char *line = g_strdup_printf("gltestsrc pattern=blue num-buffers=1 ! glcolorconvert "
                                            "! video/x-raw(memory:GLMemory),width=64,height=64,%s "
                                            "! nnoverlay ! capsfilter caps=\"%s\"",
                                            caps[0], caps[1]);
    GstHarness *harness = gst_harness_new_empty();
    GstBuffer *in = NULL;
    gst_harness_add_parse(harness, line);
    gst_harness_add_probe(harness, "nnoverlay", "sink", GST_PAD_PROBE_TYPE_BUFFER, keep_input, &in,
                          NULL);
    gst_harness_play(harness);

    GstBuffer *out = gst_harness_pull(harness);
    g_assert_true(is_only_on_gpu(in));
    g_assert_true(is_only_on_gpu(out));
    g_assert_cmpuint(byte_at(out, (40 * 64 + 20) * 4 + 1), ==, FIRST_COLOR >> 8 & 0xff);
    g_assert_cmpuint(byte_at(out, (40 * 64 + 30) * 4 + 2), >, 250);
    gst_buffer_unref(in);
    gst_buffer_unref(out);
    gst_harness_teardown(harness);
}

int main(int argc, char **argv)
{
    static const char *const rgba[] = {"format=RGBA", "video/x-raw(memory:GLMemory)"};
    static const char *const nv12[] = {"format=NV12", "video/x-raw(memory:GLMemory),format=RGBA"};
    static const char *const rectangle[] = {"format=RGBA,texture-target=rectangle",
                                            "video/x-raw(memory:GLMemory)"};
    static const char *const to_memory[] = {"format=RGBA", "video/x-raw"};

    g_test_init(&argc, &argv, NULL);
    gst_init(NULL, NULL);
    g_test_add_func("/input-stays-and-metas-follow", test_input_stays_and_metas_follow);
    g_test_add_func("/stride-and-crop", test_stride_and_crop);
    g_test_add_func("/short-buffer", test_short_buffer);
    g_test_add_data_func("/textures/rgba", rgba, test_textures);
    g_test_add_data_func("/textures/nv12", nv12, test_textures);
    g_test_add_data_func("/textures/rectangle", rectangle, test_textures);
    g_test_add_data_func("/textures/to-memory", to_memory, test_textures);
    return g_test_run();
}

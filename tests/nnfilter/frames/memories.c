/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames in the memory of cameras and decoders. Where the driver imports no DMA-bufs, these test
 * the way round; .ci/steps/65-dmabuf runs them on one that does. */
#include <gst/allocators/allocators.h>

#include "support/camera.h"
#include "support/oracle.h"

#define WIDTH 96
#define HEIGHT 64

typedef enum Source {
    SURFACE,
    DMABUF_UNDER_PLAIN_CAPS,
    DMABUF,
    DMABUF_FOR_EACH_PLANE, /* as DMA_DRM */
    UPLOADED_DMABUF,
    SOURCES,
} Source;

#define SOURCE ((Source) (__i__ / 2))
#define add_test_on_sources(tcase, test) tcase_add_loop_test(tcase, test, 0, 2 * SOURCES)

static const struct {
    GstVideoFormat format;
    const char *colorimetry;
} kinds[] = {
    {GST_VIDEO_FORMAT_YUY2, "bt601"},   {GST_VIDEO_FORMAT_YUY2, "bt709"},
    {GST_VIDEO_FORMAT_UYVY, "1:4:7:1"}, {GST_VIDEO_FORMAT_NV12, "bt709"},
    {GST_VIDEO_FORMAT_I420, "1:3:5:1"}, {GST_VIDEO_FORMAT_RGBA, "sRGB"},
    {GST_VIDEO_FORMAT_BGRx, "sRGB"},    {GST_VIDEO_FORMAT_P010_10LE, "bt709"},
};

static const char *head_of(Source source)
{
    return source == UPLOADED_DMABUF ? "glupload ! video/x-raw(memory:GLMemory) !" : "";
}

static void set_kind(Rig *rig, Source source, size_t kind)
{
    gst_video_info_set_format(&rig->info, kinds[kind].format, WIDTH, HEIGHT);
    fail_unless(gst_video_colorimetry_from_string(&rig->info.colorimetry, kinds[kind].colorimetry));
    if (source == DMABUF || source == DMABUF_FOR_EACH_PLANE ||
        (source == UPLOADED_DMABUF && GST_CHECK_VERSION(1, 24, 0)))
        rig_set_dmabuf_caps(rig, source != DMABUF);
    else
        rig_set_info(rig, &rig->info);
}

static GstBuffer *frame_from(Rig *rig, Source source, const Image *picture)
{
    GstBuffer *frame = frame_from_image(&rig->info, picture, FALSE);
    return source == SURFACE ? in_surface(frame)
                             : in_dmabuf(frame, source == DMABUF_FOR_EACH_PLANE);
}

static Rig *filter_rig(Source source, const char *backend, const char *properties)
{
    return rig_new("%s nnfilter name=nn backend=%s model=%s attach-input=true %s " RAW_PIXELS,
                   head_of(source), backend, model_plain(WIDTH, HEIGHT), properties);
}

static void assert_copying_is_told(Rig *rig, Source source, gboolean on_gpu)
{
    /* OpenGL ES need not have textures of words. */
    if (rig->info.finfo->bits > 8 &&
        gst_gl_context_get_gl_api(shared_context()) == GST_GL_API_GLES2)
        return;
    const gboolean in_textures =
        source == UPLOADED_DMABUF || (on_gpu && source != SURFACE && driver_imports());
    const gboolean in_place = on_gpu ? in_textures && gpu_reads_textures() : !in_textures;
    fail_unless(rig_is_copying(rig) != in_place, "%s", rig->info.finfo->name);
}

GST_START_TEST(the_model_sees_the_picture)
{
    g_autoptr(Image) picture = image_gradient(WIDTH, HEIGHT);
    for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
        g_autoptr(Rig) rig = filter_rig(SOURCE, BACKEND, "");
        set_kind(rig, SOURCE, kind);
        g_autoptr(GstBuffer) frame = frame_from(rig, SOURCE, picture);
        g_autoptr(GstBuffer) out = rig_process(rig, gst_buffer_ref(frame));
        g_autoptr(Image) seen = image_from_input(first_meta(out));
        assert_alike(rig->info.finfo->name, seen, picture, NULL, 1.5);
        assert_copying_is_told(rig, SOURCE, __i__ % 2);

        GstMemory *passed = gst_buffer_peek_memory(out, 0);
        if (SOURCE != UPLOADED_DMABUF)
            fail_unless(passed == gst_buffer_peek_memory(frame, 0));
        else if (kind == 0 && driver_imports() &&
                 gst_gl_context_get_gl_api(shared_context()) == GST_GL_API_GLES2)
            assert_equals_int(((GstGLMemory *) passed)->tex_target,
                              GST_GL_TEXTURE_TARGET_EXTERNAL_OES);
    }
}
GST_END_TEST

/* Its height is no whole number of tiles. */
GST_START_TEST(and_a_tiled_picture_that_was_uploaded)
{
    g_autoptr(Image) picture = image_gradient(160, 112);
    g_autoptr(Rig) rig =
        rig_new("%s nnfilter name=nn backend=%s model=%s attach-input=true " RAW_PIXELS,
                head_of(UPLOADED_DMABUF), BACKEND, model_plain(160, 112));
    rig_set_format(rig, GST_VIDEO_FORMAT_NV12_16L32S, 160, 112);
    g_autoptr(GstBuffer) out = rig_process(rig, frame_from(rig, UPLOADED_DMABUF, picture));
    g_autoptr(Image) seen = image_from_input(first_meta(out));
    assert_alike("tiled", seen, picture, NULL, 1.5);
}
GST_END_TEST

GST_START_TEST(and_asynchronously)
{
    g_autoptr(Image) picture = image_gradient(WIDTH, HEIGHT);
    g_autoptr(Rig) rig = filter_rig(SOURCE, BACKEND, "async=true");
    set_kind(rig, SOURCE, 0);
    for (;;) {
        g_autoptr(GstBuffer) out = rig_process(rig, frame_from(rig, SOURCE, picture));
        if (first_meta(out)->freshness != GST_NN_FRESHNESS_PENDING) {
            g_autoptr(Image) seen = image_from_input(first_meta(out));
            assert_alike("async", seen, picture, NULL, 1.5);
            return;
        }
        g_usleep(1000);
    }
}
GST_END_TEST

/* Metas are added after glupload, which would drop them. */
static GstPadProbeReturn add_crop_and_object(GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
    info->data = gst_buffer_make_writable(info->data);
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(info->data);
    *crop = (GstVideoCropMeta){crop->meta, 48, 0, 48, HEIGHT};
    gst_buffer_add_video_region_of_interest_meta(info->data, "face", 24, 32, 48, 32);
    return GST_PAD_PROBE_OK;
}

GST_START_TEST(and_a_cropped_object)
{
    g_autoptr(Image) picture = image_gradient(WIDTH, HEIGHT);
    g_autoptr(Rig) rig =
        filter_rig(SOURCE, BACKEND, "inference-region=objects resize-mode=stretch pad-color=0");
    g_autoptr(GstPad) pad = gst_element_get_static_pad(rig->filter, "sink");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, add_crop_and_object, NULL, NULL);
    set_kind(rig, SOURCE, 0);
    g_autoptr(GstBuffer) out = rig_process(rig, frame_from(rig, SOURCE, picture));
    g_autoptr(Image) seen = image_from_input(first_meta(out));
    g_autoptr(Image) object =
        image_resize(picture, (Resize){WIDTH, HEIGHT, {48, 32, 24, 32}, {48, 0, 48, HEIGHT}});
    assert_alike("object", seen, object, NULL, 1.5);
}
GST_END_TEST

static void check_is_shown(Source source, const char *element, const char *after)
{
    g_autoptr(Image) picture = image_gradient(WIDTH, HEIGHT);
    for (size_t kind = 1; kind < G_N_ELEMENTS(kinds); kind += 2) {
        g_autoptr(Rig) rig = rig_new("%s %s name=nn %s", head_of(source), element, after);
        set_kind(rig, source, kind);
        g_autoptr(GstBuffer) out = rig_process(rig, frame_from(rig, source, picture));
        g_autoptr(Image) shown = image_from_output(rig->harness, out);
        assert_alike(rig->info.finfo->name, shown, picture, NULL, 1.5);
    }
}

GST_START_TEST(nnvideo_shows_the_picture)
{
    g_autofree char *element =
        g_strdup_printf("nnvideo backend=%s model=%s mean=0 std=255", BACKEND, model_luma());
    check_is_shown(SOURCE, element, "! capsfilter caps=video/x-raw");
}
GST_END_TEST

GST_START_TEST(nnoverlay_shows_the_picture)
{
    const gboolean to_texture = __i__ % 2 && SOURCE >= DMABUF;
    check_is_shown(SOURCE, "nnoverlay",
                   to_texture ? "! capsfilter caps=video/x-raw(memory:GLMemory)" : "");
}
GST_END_TEST

GST_START_TEST(nnoverlay_draws_a_dmabuf_where_downstream_prefers)
{
    g_autoptr(Rig) rig = rig_new("nnoverlay name=nn %s", __i__ ? "! glupload" : "");
    set_kind(rig, DMABUF_FOR_EACH_PLANE, 3);
    gst_buffer_unref(rig_process(rig, in_dmabuf(noise_frame(&rig->info, FALSE), FALSE)));
    g_autoptr(GstPad) pad = gst_element_get_static_pad(rig->filter, "src");
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    assert_equals_int(gst_caps_features_contains(gst_caps_get_features(caps, 0),
                                                 GST_CAPS_FEATURE_MEMORY_GL_MEMORY),
                      __i__);
    assert_equals_string(gst_structure_get_string(gst_caps_get_structure(caps, 0), "format"),
                         __i__ ? "RGBA" : "NV12");
}
GST_END_TEST

/* A camera fills the same buffer again as soon as it is back, perhaps in another layout. */
GST_START_TEST(a_buffer_is_read_before_it_is_filled_again)
{
    g_autoptr(Rig) rig = filter_rig(DMABUF, tested_gpu(), "");
    set_kind(rig, DMABUF, 3);
    g_autoptr(GstBuffer) frame = in_dmabuf(noise_frame(&rig->info, TRUE), FALSE);
    g_autoptr(GPtrArray) outs = g_ptr_array_new_with_free_func((GDestroyNotify) gst_buffer_unref);
    g_autoptr(GPtrArray) pictures = g_ptr_array_new_with_free_func((GDestroyNotify) image_free);
    for (int i = 0; i < 16; i++) {
        gst_buffer_memset(frame, i * 64, 15 * i, rig->info.size);
        gst_buffer_get_video_meta(frame)->offset[1] -= i == 12 ? 64 : 0;
        g_ptr_array_add(pictures, image_from_frame(&rig->info, frame));
        GstBuffer *out = gst_buffer_make_writable(rig_process(rig, gst_buffer_ref(frame)));
        gst_buffer_remove_all_memory(out);
        g_ptr_array_add(outs, out);
        assert_copying_is_told(rig, DMABUF, TRUE);
    }
    for (guint i = 0; i < outs->len; i++) {
        g_autoptr(Image) seen = image_from_input(first_meta(outs->pdata[i]));
        assert_alike("refilled", seen, pictures->pdata[i], NULL, 0.05);
    }
}
GST_END_TEST

GST_START_TEST(a_short_dmabuf_is_refused)
{
    g_autoptr(Rig) rig = filter_rig(DMABUF, BACKEND, "");
    set_kind(rig, DMABUF, 3);
    GstBuffer *frame = in_dmabuf(noise_frame(&rig->info, FALSE), FALSE);
    gst_buffer_get_video_meta(frame)->stride[1] *= 2;
    assert_equals_int(gst_harness_push(rig->harness, frame), GST_FLOW_ERROR);
    g_autofree char *text = pop_text(rig->bus, GST_MESSAGE_ERROR);
    assert_contains(text, "plane 1 of the frame does not fit");
}
GST_END_TEST

/* As a fakesink does. */
static GstPadProbeReturn answer_no_allocation(GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
    return GST_QUERY_TYPE(info->data) == GST_QUERY_ALLOCATION ? GST_PAD_PROBE_DROP
                                                              : GST_PAD_PROBE_OK;
}

/* Decoders insist on it. In plain memory it would bring strides that downstream cannot read. */
GST_START_TEST(dmabufs_are_offered_a_video_meta)
{
    g_autoptr(Rig) rig = filter_rig(DMABUF, "cpu", "");
    g_autoptr(GstPad) ours = gst_element_get_static_pad(rig->filter, "src");
    gst_pad_add_probe(ours, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, answer_no_allocation, NULL, NULL);
    set_kind(rig, __i__ ? DMABUF_FOR_EACH_PLANE : DMABUF_UNDER_PLAIN_CAPS, 3);
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(rig->harness->srcpad);
    g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
    const gboolean answered = gst_pad_peer_query(rig->harness->srcpad, query);
    assert_equals_int(
        answered && gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL), __i__);
}
GST_END_TEST

GST_START_TEST(all_elements_link_in_a_row)
{
    g_autoptr(Rig) rig =
        rig_new("nnfilter name=nn backend=cpu model=%s family=boxes mean=0 std=255 ! nndecode ! "
                "nntrack ! nnlog location=/dev/null ! nnoverlay",
                model_detector());
    set_kind(rig, __i__ ? DMABUF_FOR_EACH_PLANE : DMABUF, 3);
    g_autoptr(GstBuffer) out = rig_process(rig, in_dmabuf(noise_frame(&rig->info, FALSE), __i__));
    assert_equals_int(gst_buffer_get_nn_results_meta(out)->objects->len, 1);
}
GST_END_TEST

#if GST_CHECK_VERSION(1, 24, 0)
GST_START_TEST(a_tiled_modifier_is_never_negotiated)
{
    static const char *const names[] = {"nnfilter", "nnvideo", "nnoverlay"};
    g_autoptr(GstElement) element =
        gst_object_ref_sink(gst_element_factory_make(names[__i__], NULL));
    g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "sink");
    g_autoptr(GstCaps) offered =
        gst_caps_from_string("video/x-raw(memory:DMABuf), format=DMA_DRM, width=64, height=64, "
                             "framerate=1/1, drm-format={ NV12:0x0100000000000002, NV12 }");
    g_autoptr(GstCaps) taken = gst_pad_query_caps(pad, offered);
    fail_unless(gst_caps_is_fixed(taken));
    assert_equals_string(gst_structure_get_string(gst_caps_get_structure(taken, 0), "drm-format"),
                         "NV12");
    g_autoptr(GstCaps) tiled = gst_caps_fixate(gst_caps_ref(offered));
    fail_if(gst_pad_query_accept_caps(pad, tiled));
}
GST_END_TEST

GST_START_TEST(a_meta_may_say_dma_drm)
{
    g_autoptr(Image) picture = image_gradient(WIDTH, HEIGHT);
    g_autoptr(Rig) rig = filter_rig(DMABUF, BACKEND, "");
    set_kind(rig, DMABUF_FOR_EACH_PLANE, 3);
    GstBuffer *frame = frame_from(rig, DMABUF, picture);
    gst_buffer_get_video_meta(frame)->format = GST_VIDEO_FORMAT_DMA_DRM;
    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    g_autoptr(Image) seen = image_from_input(first_meta(out));
    assert_alike("DMA_DRM", seen, picture, NULL, 1.5);
}
GST_END_TEST
#endif

void add_memory_tests(TCase *tcase)
{
    add_test_on_sources(tcase, the_model_sees_the_picture);
    add_test_on_sources(tcase, and_asynchronously);
    add_test_on_sources(tcase, and_a_cropped_object);
    add_test_on_backends(tcase, and_a_tiled_picture_that_was_uploaded);
    add_test_on_sources(tcase, nnvideo_shows_the_picture);
    add_test_on_sources(tcase, nnoverlay_shows_the_picture);
    tcase_add_loop_test(tcase, nnoverlay_draws_a_dmabuf_where_downstream_prefers, 0, 2);
    tcase_add_test(tcase, a_buffer_is_read_before_it_is_filled_again);
    add_test_on_backends(tcase, a_short_dmabuf_is_refused);
    tcase_add_loop_test(tcase, dmabufs_are_offered_a_video_meta, 0, 2);
    tcase_add_loop_test(tcase, all_elements_link_in_a_row, 0, 2);
#if GST_CHECK_VERSION(1, 24, 0)
    tcase_add_loop_test(tcase, a_tiled_modifier_is_never_negotiated, 0, 3);
    add_test_on_backends(tcase, a_meta_may_say_dma_drm);
#endif
}

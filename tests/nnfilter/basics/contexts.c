/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sharing GL with the pipeline and the application, and doing without a display. */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <gst/gl/egl/egl.h>
#include <gst/gl/egl/gsteglimage.h>
#include <gst/gl/gstglfuncs.h>

#include "gl/gl.h"
#include "support/textures.h"

#define TEXTURE_EXTERNAL 0x8d65

static GstGLContext *context_of_filter(GstElement *filter)
{
    g_autoptr(GstPad) pad = gst_element_get_static_pad(filter, "sink");
    g_autoptr(GstQuery) query = gst_query_new_context("gst.gl.local_context");
    GstContext *answer;
    GstGLContext *context = NULL;
    fail_unless(gst_pad_query(pad, query));
    gst_query_parse_context(query, &answer);
    gst_structure_get(gst_context_get_structure(answer), "context", GST_TYPE_GL_CONTEXT, &context,
                      NULL);
    return context;
}

GST_START_TEST(only_the_cpu_downloads_frames)
{
    g_autoptr(Rig) rig =
        rig_new("glupload ! glcolorconvert ! video/x-raw(memory:GLMemory),format=RGBA ! nnfilter "
                "name=nn backend=%s model=%s " RAW_PIXELS,
                BACKEND, model_plain(8, 8));
    rig_set_format(rig, GST_VIDEO_FORMAT_BGRA, 64, 48);
    g_autoptr(GstBuffer) out = rig_process_flat(rig, 99);
    assert_near(result_of(first_meta(out), "mean"), 99, 1e-3);

    const GstMemory *rendered = gst_buffer_peek_memory(out, 0);
    assert_equals_int(GST_MEMORY_FLAG_IS_SET(rendered, GST_GL_BASE_MEMORY_TRANSFER_NEED_DOWNLOAD),
                      READS_TEXTURES);
    assert_equals_int(((const GstGLBaseMemory *) rendered)->data == NULL, READS_TEXTURES);
    assert_equals_int(rig_is_copying(rig), !READS_TEXTURES);
}
GST_END_TEST

static Rig *rig_on_display(GstGLDisplay *display, GstGLContext *application, const char *head)
{
    g_autofree char *description =
        g_strdup_printf("%s nnfilter name=nn backend=%s model=%s attach-input=true " RAW_PIXELS,
                        head, tested_gpu(), model_plain(20, 12));
    g_autoptr(GstElement) bin =
        gst_object_ref_sink(gst_parse_bin_from_description(description, TRUE, NULL));
    give_display(bin, display);
    if (application) {
        g_autoptr(GstContext) given = gst_context_new("gst.gl.app_context", TRUE);
        gst_structure_set(gst_context_writable_structure(given), "context", GST_TYPE_GL_CONTEXT,
                          application, NULL);
        gst_element_set_context(bin, given);
    }
    Rig *rig = rig_new_for_bin(bin);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 32, 24);
    return rig;
}

static void assert_was_seen(GstBuffer *out, const Image *image)
{
    assert_input_is(first_meta(out), image, (Resize){20, 12, {0, 0, 32, 24}, {0, 0, 20, 12}});
}

static void assert_sees(Rig *rig, GstBuffer *frame, const Image *image)
{
    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    assert_was_seen(out, image);
}

static void assert_sees_noise(Rig *rig)
{
    GstBuffer *frame = noise_frame(&rig->info, FALSE);
    g_autoptr(Image) image = image_from_frame(&rig->info, frame);
    assert_sees(rig, frame, image);
}

static GstGLContext *context_on_new_display(GstGLAPI api)
{
    const guintptr handle = gst_gl_display_get_handle(shared_context()->display);
    g_autoptr(GstGLDisplay) display =
        GST_GL_DISPLAY(gst_gl_display_egl_new_with_egl_display((gpointer) handle));
    gst_gl_display_filter_gl_api(display, api);
    return nn_gl_context_new(display, NULL, NULL);
}

GST_START_TEST(shares_with_the_applications_context)
{
    g_autoptr(GstGLContext) application = context_on_new_display(GST_GL_API_ANY);
    g_autoptr(Rig) rig =
        rig_on_display(application->display, application, __i__ ? "glupload !" : "");
    assert_sees_noise(rig);

    g_autoptr(GstGLContext) ours = context_of_filter(rig->filter);
    fail_unless(ours != application && gst_gl_context_can_share(ours, application));
    assert_equals_int(rig_is_copying(rig), !__i__);
}
GST_END_TEST

GST_START_TEST(uses_the_context_of_its_neighbours)
{
    g_autoptr(Rig) rig = rig_on_display(shared_context()->display, NULL, __i__ ? "glupload !" : "");
    assert_sees_noise(rig);
    g_autoptr(GstGLContext) ours = context_of_filter(rig->filter);
    fail_unless(ours == shared_context());
}
GST_END_TEST

GST_START_TEST(rectangle_textures)
{
    g_autoptr(GstGLContext) desktop = context_on_new_display(GST_GL_API_OPENGL3);
    g_autoptr(Rig) rig =
        rig_on_display(desktop->display, NULL,
                       "glupload ! video/x-raw(memory:GLMemory),texture-target=rectangle !");
    assert_sees_noise(rig);
    fail_if(rig_is_copying(rig));
}
GST_END_TEST

/* As an import from a decoder does, this makes the second texture a view of the first. */
static void alias_texture(GstGLContext *context, gpointer data)
{
    GstBuffer **frames = data;
    GstMapInfo map;
    g_assert_true(gst_buffer_map(frames[0], &map, GST_MAP_READ | GST_MAP_GL));
    guintptr keep_pixels[] = {EGL_IMAGE_PRESERVED_KHR, EGL_TRUE, EGL_NONE};
    GstEGLImage *image =
        gst_egl_image_from_texture(context, (GstGLMemory *) map.memory, keep_pixels);
    context->gl_vtable->BindTexture(TEXTURE_EXTERNAL,
                                    ((GstGLMemory *) gst_buffer_peek_memory(frames[1], 0))->tex_id);
    context->gl_vtable->EGLImageTargetTexture2D(TEXTURE_EXTERNAL, gst_egl_image_get_image(image));
    gst_egl_image_unref(image);
    gst_buffer_unmap(frames[0], &map);
}

/* Sets the rig's caps for it. `storage` must outlive it. */
static GstBuffer *external_view(Rig *rig, GstGLContext *context, GstBuffer *storage)
{
    GstBuffer *external = texture_frame(context, &rig->info, GST_GL_TEXTURE_TARGET_EXTERNAL_OES);
    gst_gl_context_thread_add(context, alias_texture, (GstBuffer *[]){storage, external});
    rig_set_texture_caps(rig, "external-oes");
    return external;
}

/* nnfilter reads them where they are, and nnoverlay turns them into 2D. */
GST_START_TEST(external_textures)
{
    g_autoptr(GstGLContext) context = context_on_new_display(GST_GL_API_GLES2);
    GST_OBJECT_LOCK(context->display); /* where a decoder lists its context, too */
    gst_gl_display_add_context(context->display, context);
    GST_OBJECT_UNLOCK(context->display);

    g_autoptr(Rig) rig = rig_on_display(context->display, NULL, __i__ ? "nnoverlay !" : "");
    g_autoptr(Image) image = NULL;
    g_autoptr(GstBuffer) storage = noise_texture(context, &rig->info, &image);
    g_autoptr(GstBuffer) out = rig_process(rig, external_view(rig, context, storage));
    assert_was_seen(out, image);
    fail_if(rig_is_copying(rig));
    assert_equals_int(((GstGLMemory *) gst_buffer_peek_memory(out, 0))->tex_target,
                      __i__ ? GST_GL_TEXTURE_TARGET_2D : GST_GL_TEXTURE_TARGET_EXTERNAL_OES);
    if (__i__) {
        g_autofree guint8 *expected = g_malloc(rig->info.size);
        gst_buffer_extract(storage, 0, expected, rig->info.size);
        fail_unless(gst_buffer_memcmp(out, 0, expected, rig->info.size) == 0);
    }
}
GST_END_TEST

GST_START_TEST(textures_of_other_contexts)
{
    g_autoptr(Rig) rig = rig_on_display(shared_context()->display, NULL, "");
    assert_sees_noise(rig);
    rig_set_texture_caps(rig, "2D");

    const gboolean shares = __i__;
    g_autoptr(GstGLContext) other =
        nn_gl_context_new(shared_context()->display, shares ? shared_context() : NULL, NULL);
    g_autoptr(Image) image = NULL;
    GstBuffer *frame = noise_texture(other, &rig->info, &image);
    assert_sees(rig, frame, image);
    assert_equals_int(rig_is_copying(rig), !shares);
}
GST_END_TEST

static void note_waiter(GstGLSyncMeta *sync, GstGLContext *context)
{
    *(GstGLContext **) sync->data = context;
}

/* Copying a buffer deletes its fence and sets another, on the thread of the fence's context. */
GST_START_TEST(a_fence_is_waited_for_where_it_may_be_replaced)
{
    g_autoptr(Rig) rig = rig_on_display(shared_context()->display, NULL, "");
    assert_sees_noise(rig);
    rig_set_texture_caps(rig, "2D");

    g_autoptr(GstGLContext) other =
        nn_gl_context_new(shared_context()->display, shared_context(), NULL);
    g_autoptr(Image) image = NULL;
    GstBuffer *frame = noise_texture(other, &rig->info, &image);
    GstGLContext *waiter = NULL;
    GstGLSyncMeta *sync = gst_buffer_add_gl_sync_meta(other, frame);
    sync->data = &waiter;
    sync->wait_gl = note_waiter;
    sync->free_gl = note_waiter;

    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    fail_unless(waiter == other);
    assert_was_seen(out, image);
}
GST_END_TEST

GST_START_TEST(one_pipeline_ends_and_another_goes_on)
{
    g_autofree char *description = g_strdup_printf(
        "videotestsrc num-buffers=1 ! glupload ! nnfilter backend=gl model=%s ! fakesink",
        model_plain(8, 8));
    g_autoptr(Rig) rig = rig_on_display(shared_context()->display, NULL, "glupload !");
    for (int i = 0; i < 3; i++) {
        assert_sees_noise(rig);
        g_autoptr(GstElement) with_its_own_display = gst_parse_launch(description, NULL);
        assert_equals_string(pipeline_run(with_its_own_display), NULL);
    }

    /* A swap makes a new context. */
    g_object_set(rig->filter, "model", model_plain(8, 8), NULL);
    gst_buffer_unref(rig_await_model(rig, model_plain(8, 8), 0));
}
GST_END_TEST

/* Runs gst-launch-1.0, and gives its stderr if it fails. */
static char *launch(gboolean with_driver, const char *head, const char *backend, const char *tail)
{
    g_auto(GStrv) environment = g_get_environ();

    environment = g_environ_setenv(environment, "ASAN_OPTIONS", "detect_leaks=0", TRUE);
    /* If it came late, with the plugin, it would own only some of the driver's allocations. */
    if (g_getenv("SANITIZER_RUNTIME"))
        environment =
            g_environ_setenv(environment, "LD_PRELOAD", g_getenv("SANITIZER_RUNTIME"), TRUE);
    if (!with_driver)
        environment = g_environ_setenv(environment, "__EGL_VENDOR_LIBRARY_FILENAMES", "none", TRUE);

    g_autofree char *command =
        g_strdup_printf("gst-launch-1.0 -q videotestsrc num-buffers=2 ! %s nnfilter family=none "
                        "backend=%s model=%s ! %s fakesink",
                        head, backend, model_plain(8, 8), tail);
    g_auto(GStrv) arguments = NULL;
    g_autofree char *messages = NULL;
    int status;
    fail_unless(g_shell_parse_argv(command, NULL, &arguments, NULL));
    fail_unless(g_spawn_sync(NULL, arguments, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL,
                             &messages, &status, NULL));
    return status ? g_steal_pointer(&messages) : NULL;
}

GST_START_TEST(gives_gl_elements_a_headless_display)
{
    const char *folder = scratch_file(BACKEND, NULL, 0);
    g_autofree char *log = g_strdup_printf("nnlog tensor-dir=%s !", folder);
    g_autofree char *last = g_build_filename(folder, "000001-1.npy", NULL);
    assert_equals_string(launch(TRUE, "glupload !", BACKEND, log), NULL);
    fail_unless(g_file_test(last, G_FILE_TEST_EXISTS));
    assert_equals_string(launch(TRUE, "", BACKEND, "glupload ! glcolorconvert ! gldownload !"),
                         NULL);
}
GST_END_TEST

GST_START_TEST(only_the_gl_back_end_needs_a_driver)
{
    assert_equals_string(launch(FALSE, "", "cpu", ""), NULL);
    assert_equals_string(launch(FALSE, "", "auto", ""), NULL);
    if (on_vulkan())
        assert_equals_string(launch(FALSE, "", "vulkan", ""), NULL);
    g_autofree char *messages = launch(FALSE, "", "gl", "");
    assert_contains(messages, "backend=cpu");
}
GST_END_TEST

void add_context_tests(TCase *tcase)
{
    static const char *const unset[] = {"DISPLAY", "WAYLAND_DISPLAY", "GST_GL_WINDOW",
                                        "GST_GL_PLATFORM", "GST_GL_API"};
    for (size_t i = 0; i < G_N_ELEMENTS(unset); i++)
        g_unsetenv(unset[i]);
    add_test_on_backends(tcase, only_the_cpu_downloads_frames);
    tcase_add_loop_test(tcase, shares_with_the_applications_context, 0, 2);
    tcase_add_loop_test(tcase, uses_the_context_of_its_neighbours, 0, 2);
    tcase_add_test(tcase, rectangle_textures);
    tcase_add_loop_test(tcase, external_textures, 0, 2);
    tcase_add_loop_test(tcase, textures_of_other_contexts, 0, 2);
    tcase_add_test(tcase, a_fence_is_waited_for_where_it_may_be_replaced);
    add_test_on_backends(tcase, gives_gl_elements_a_headless_display);
    tcase_add_test(tcase, one_pipeline_ends_and_another_goes_on);
    tcase_add_test(tcase, only_the_gl_back_end_needs_a_driver);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fixture.h"

#include <glib/gstdio.h>

#include "gl/path.h"
#include "runtime/vulkan.h"
#include "validator.h"

#define MOST_QUEUED 4

static char *cache;
static GstGLDisplay *display;
static GstGLContext *context;
static NnGlDevice *device;
static NnBackend *keeps_vulkan_open;

void fixture_init(int *argc, char ***argv)
{
    g_autoptr(GError) error = NULL;
    /* Our caches start empty, but the driver keeps its own. */
    if (g_getenv("XDG_CACHE_HOME"))
        g_setenv("MESA_SHADER_CACHE_DIR", g_getenv("XDG_CACHE_HOME"), false);
    cache = g_dir_make_tmp("gl-cache-XXXXXX", NULL);
    g_setenv("XDG_CACHE_HOME", cache, true);
    g_setenv("GST_REGISTRY_DISABLE", "yes", true);
    g_test_init(argc, argv, NULL);
    gst_init(NULL, NULL);
    display = nn_gl_display_new(&error);
    g_assert_no_error(error);
    context = nn_gl_context_new(display, NULL, &error);
    g_assert_no_error(error);
    device = nn_gl_device_get(context, &error);
    g_assert_no_error(error);
    validator_watch(device);
    if (on_vulkan())
        keeps_vulkan_open = fixture_backend("");
}

static void remove_tree(const char *path)
{
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        remove_tree(child);
    }
    g_remove(path);
}

int fixture_run(void)
{
    const int status = g_test_run();
    g_assert_cmpint(nn_gpu_objects_alive(), ==, 0);
    g_clear_pointer(&keeps_vulkan_open, nn_backend_unref);
    nn_gl_device_unref(device);
    gst_object_unref(context);
    gst_object_unref(display);
    remove_tree(cache);
    g_free(cache);
    return validator_finish() ? status : 1;
}

GstGLContext *fixture_context(void)
{
    return context;
}

NnGlDevice *fixture_device(void)
{
    return device;
}

/* The context is the one that the environment asks for, and only "compute=0" changes the path. */
static void assert_path(NnBackend *backend, const char *changes)
{
    const char *api = g_getenv("GST_GL_API"), *path = nn_gl_backend_path(backend);
    const bool draws = g_getenv("MESA_GLES_VERSION_OVERRIDE") ||
                       g_getenv("MESA_GL_VERSION_OVERRIDE") || strstr(changes, "compute=0");
    g_assert_cmpint(g_str_has_suffix(path, "-fragment"), ==, draws);
    if (api)
        g_assert_cmpint(g_str_has_prefix(path, "es-"), ==, g_str_equal(api, "gles2"));
}

NnBackend *fixture_backend(const char *changes)
{
    g_autoptr(GError) error = NULL;
    NnBackend *backend = on_vulkan() ? nn_vulkan_backend_new(context, false, &error)
                                     : nn_gl_backend_new(context, NULL, &error);
    g_assert_no_error(error);
    nn_gpu_backend_caps(backend)->poison = true;
    nn_shader_caps_change(nn_gpu_backend_caps(backend), changes, &error);
    g_assert_no_error(error);
    g_assert_cmpint(backend->reads_textures, ==, gpu_reads_textures());
    if (!on_vulkan())
        assert_path(backend, changes);
    return backend;
}

void assert_objects_alive(int expected)
{
    const int alive = nn_gpu_objects_alive();
    g_assert_cmpint(alive, >=, expected);
    g_assert_cmpint(alive, <=, expected + (on_vulkan() ? MOST_QUEUED : 0));
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "census.h"

#include <gst/gl/gl.h>
#include <gst/gl/gstglfuncs.h>
#include <malloc.h>
#include <unistd.h>

#include "gpu/testing.h"
#include "rig.h"

/* A driver gives out the lowest free name or the next after its highest, so those in use end soon
 * after a new one. */
#define SPARE_NAMES 256

static gpointer find_function(const char *verb, const char *kind, const char *plural)
{
    g_autofree char *name = g_strconcat(verb, kind, plural, NULL);
    return gst_gl_context_get_proc_address(shared_context(), name);
}

static int count_kind(const char *kind)
{
    void (*generate)(GLsizei, GLuint *) = find_function("glGen", kind, "s");
    void (*destroy)(GLsizei, const GLuint *) = find_function("glDelete", kind, "s");
    GLboolean (*exists)(GLuint) = find_function("glIs", kind, "");
    GLuint last;
    generate(1, &last);
    destroy(1, &last);
    int count = 0;
    for (GLuint name = 1; name < last + SPARE_NAMES; name++)
        count += exists(name);
    return count;
}

static void count_shared_objects(GstGLContext *context, gpointer data)
{
    const GstGLFuncs *gl = context->gl_vtable;
    int *count = data;
    /* Draws that are still queued hold memory in the driver. */
    gl->Finish();
    *count = count_kind("Texture") + count_kind("Buffer") + count_kind("Framebuffer") +
             count_kind("VertexArray");

    const GLuint last = gl->CreateProgram();
    gl->DeleteProgram(last);
    for (GLuint name = 1; name < last + SPARE_NAMES; name++)
        *count += gl->IsProgram(name) + gl->IsShader(name);
}

static int count_descriptors(void)
{
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    int count = 0;
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *link = g_build_filename("/proc/self/fd", name, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        /* Mesa writes its cache from a thread of its own, whenever that gets a turn. */
        count += target && !strstr(target, "/mesa_shader_cache");
    }
    return count;
}

static void count_line(GstDebugCategory *category, GstDebugLevel level, const char *file,
                       const char *function, int line, GObject *object, GstDebugMessage *message,
                       gpointer count)
{
    *(int *) count += g_str_has_prefix(gst_debug_message_get(message), "object-alive");
}

/* The tracer's other way to ask, get-live-objects, takes the objects away from their owners. */
static int count_gst_objects(void)
{
    GList *tracers = gst_tracing_get_active_tracers();
    assert_equals_int(tracers != NULL, g_getenv("GST_TRACERS") != NULL);
    if (!tracers)
        return 0;

    int count = 0;
    gst_debug_remove_log_function(gst_debug_log_default);
    gst_debug_add_log_function(count_line, &count, NULL);
    gst_debug_set_threshold_for_name("GST_TRACER", GST_LEVEL_TRACE);
    g_signal_emit_by_name(tracers->data, "log-live-objects");
    gst_debug_unset_threshold_for_name("GST_TRACER");
    gst_debug_remove_log_function(count_line);
    g_list_free_full(tracers, gst_object_unref);

    /* The shared GL context, if nothing else, is alive. */
    fail_unless(count > 0);
    return count;
}

static gsize resident_bytes(void)
{
    g_autofree char *text = NULL;
    fail_unless(g_file_get_contents("/proc/self/statm", &text, NULL, NULL));
    return g_ascii_strtoull(strchr(text, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

Census take_census(void)
{
    /* A stopped task is freed by its own thread, a moment later. */
    gst_task_cleanup_all();
    int shared_objects;
    gst_gl_context_thread_add(shared_context(), count_shared_objects, &shared_objects);
    const struct mallinfo2 heap = mallinfo2();
    return (Census){nn_gpu_objects_alive(),      shared_objects,
                    count_descriptors(),         count_gst_objects(),
                    heap.uordblks + heap.hblkhd, resident_bytes()};
}

void assert_no_growth(Census before)
{
    const Census after = take_census();
    assert_equals_int(after.gl_objects, before.gl_objects);
    assert_equals_int(after.shared_objects, before.shared_objects);
    assert_equals_int(after.descriptors, before.descriptors);
    assert_equals_int(after.gst_objects, before.gst_objects);
}

int rounds(const char *variable, int otherwise)
{
    const char *text = g_getenv(variable);
    return text ? (int) g_ascii_strtoll(text, NULL, 10) : otherwise;
}

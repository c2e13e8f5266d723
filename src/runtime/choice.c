/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/choice.h"

#include "cpu/fast/fast.h"
#include "cpu/reference/reference.h"
#include "gl/gl.h"
#include "gpu/backend.h"
#include "runtime/vulkan.h"

/* The table in shader/caps.c gives batches this large to the GPUs of PCs. They have more arithmetic
 * than the processor beside them, and a timing could only go wrong, as when they are busy. */
#define DESKTOP_BATCH_FLOPS 4e9

const char *const nn_backend_kind_names[NN_BACKEND_KIND_COUNT] = {
    [NN_BACKEND_AUTO] = "auto",
    [NN_BACKEND_GL] = "gl",
    [NN_BACKEND_CPU] = "cpu",
    [NN_BACKEND_VULKAN] = "vulkan",
    [NN_BACKEND_REFERENCE] = "reference",
};

static GstGLContext *find_context(const NnBackendRequest *request, GError **error)
{
    if (request->context)
        return gst_object_ref(request->context);
    if (!request->may_create_context) {
        g_set_error(error, NN_ERROR, NN_ERROR_DEVICE, "there is no GL context");
        return NULL;
    }
    if (!gst_init_check(NULL, NULL, error))
        return NULL;
    g_autoptr(GstGLDisplay) display = nn_gl_display_new(error);
    return display ? nn_gl_display_get_context(display, NULL, error) : NULL;
}

static bool open_gl(NnChoice *choice, const NnBackendRequest *request, GError **error)
{
    g_autoptr(GstGLContext) context = find_context(request, error);
    g_autoptr(NnBackend) gl = context ? nn_gl_backend_new(context, request->loader, error) : NULL;
    if (!gl)
        return false;
    if (request->kind == NN_BACKEND_AUTO && nn_gpu_caps_of(gl)->software)
        return nn_fail(error, NN_ERROR_DEVICE, "the GL renderer, %s, runs in software",
                       gl->renderer);
    gl->host = nn_cpu_backend_new(request->threads);
    choice->kind = NN_BACKEND_GL;
    choice->backend = g_steal_pointer(&gl);
    choice->context = g_steal_pointer(&context);
    return true;
}

static bool open_vulkan(NnChoice *choice, const NnBackendRequest *request, GError **error)
{
    NnBackend *vulkan =
        nn_vulkan_backend_new(request->context, request->kind == NN_BACKEND_AUTO, error);
    if (!vulkan)
        return false;
    vulkan->host = nn_cpu_backend_new(request->threads);
    choice->kind = NN_BACKEND_VULKAN;
    choice->backend = vulkan;
    choice->context = vulkan->reads_textures ? gst_object_ref(request->context) : NULL;
    return true;
}

/* Why Vulkan is the better of the two, or NULL. `gl` is NULL if that has no GPU. A run that crosses
 * from one driver to the other loses more time than Vulkan gains, unless it has matrix units. */
static const char *case_for_vulkan(const NnBackend *vulkan, const NnBackend *gl,
                                   const NnBackendRequest *request)
{
    if (!gl)
        return vulkan->batch_flops < DESKTOP_BATCH_FLOPS ? NULL : "only Vulkan has a hardware GPU";
    if (!nn_gpu_caps_of(vulkan)->prefers_vulkan || (request->is_near_gl && !vulkan->reads_textures))
        return NULL;
    if (request->precision == NN_PRECISION_FP16 && nn_gpu_caps_of(vulkan)->subgroup)
        return "Vulkan reaches this GPU's matrix units";
    return request->is_near_gl ? NULL : "Vulkan is faster on this GPU, for data from system memory";
}

static void prefer_vulkan(NnChoice *choice, const NnBackendRequest *request)
{
    const NnBackend *gl = choice->kind == NN_BACKEND_GL ? choice->backend : NULL;
    g_auto(NnChoice) other = {0};
    if ((gl && (request->keeps_to_gl || !nn_gpu_caps_of(gl)->prefers_vulkan ||
                (request->is_near_gl && request->precision != NN_PRECISION_FP16))) ||
        !open_vulkan(&other, request, NULL))
        return;
    other.reason = g_strdup(case_for_vulkan(other.backend, gl, request));
    if (other.reason) {
        const NnChoice loser = *choice;
        *choice = other;
        other = loser;
    }
}

static void choose_automatically(NnChoice *choice, const NnBackendRequest *request)
{
    g_autoptr(GError) why_not = NULL;
    if (open_gl(choice, request, &why_not)) {
        choice->provisional = choice->backend->batch_flops < DESKTOP_BATCH_FLOPS;
        choice->reason =
            g_strdup(choice->provisional ? "there is a hardware GPU, not timed against the CPU"
                                         : "there is a hardware GPU, of a desktop's class");
    } else {
        choice->kind = NN_BACKEND_CPU;
        choice->backend = nn_cpu_backend_new(request->threads);
        choice->reason = g_strdup(why_not ? why_not->message : "GL failed to start");
    }
}

bool nn_choose_backend(NnChoice *choice, const NnBackendRequest *request, GError **error)
{
    if (request->kind == NN_BACKEND_AUTO) {
        choose_automatically(choice, request);
        prefer_vulkan(choice, request);
        return true;
    }
    if (request->kind == NN_BACKEND_CPU) {
        choice->backend = nn_cpu_backend_new(request->threads);
    } else if (request->kind == NN_BACKEND_REFERENCE) {
        choice->backend = nn_reference_backend();
    } else if (request->kind == NN_BACKEND_VULKAN) {
        if (!open_vulkan(choice, request, error)) {
            g_prefix_error(error, "the vulkan back end cannot start (gl and cpu need no Vulkan): ");
            return false;
        }
    } else if (!open_gl(choice, request, error)) {
        g_prefix_error(error, "the gl back end cannot start (the cpu back end needs no GL): ");
        return false;
    }
    choice->kind = request->kind;
    choice->reason = g_strdup(NN_REASON_ASKED_FOR);
    return true;
}

void nn_choice_clear(NnChoice *choice)
{
    nn_backend_unref(choice->backend);
    gst_clear_object(&choice->context);
    g_free(choice->reason);
    *choice = (NnChoice){0};
}

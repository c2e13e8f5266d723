/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/vulkan.h"

#include <dlfcn.h>
#include <gmodule.h>

#include "gl/gl.h"
#include "vulkan/module.h"

static const char module_name[] = "libnnengine-vulkan-1.0.so.0";

typedef struct Module {
    NnVkOpen *open;
    char *why_not;
} Module;

/* It lies beside this library, whose private symbols it uses. */
static void *load(void *unused)
{
    static Module module;
    Dl_info library = {""};
    dladdr(module_name, &library);
    g_autofree char *folder = g_path_get_dirname(library.dli_fname);
    g_autofree char *path = g_build_filename(folder, module_name, NULL);
    GModule *opened = g_module_open(path, G_MODULE_BIND_LOCAL);
    if (!opened || !g_module_symbol(opened, "nn_vk_backend_new", (gpointer *) &module.open))
        module.why_not = g_strdup(g_module_error());
    return &module;
}

NnBackend *nn_vulkan_backend_new(GstGLContext *context, bool hardware, GError **error)
{
    static GOnce once = G_ONCE_INIT;
    const Module *module = g_once(&once, load, NULL);
    if (module->open)
        return module->open(context ? nn_gl_bridge_new(context) : NULL, hardware, error);
    g_set_error(error, NN_ERROR, NN_ERROR_UNSUPPORTED,
                "%s; install gst-nnfilter-vulkan, or libvulkan-dev and glslang-dev and build "
                "with -Dvulkan=enabled",
                module->why_not);
    return NULL;
}

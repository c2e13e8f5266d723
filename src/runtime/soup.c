/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/soup.h"

#include <dlfcn.h>
#include <gmodule.h>

#include "engine/error.h"

/* The one that the process already has, or else the newer. GStreamer chooses in the same way. */
static GModule *open_library(void)
{
    static const char *const names[] = {"libsoup-3.0.so.0", "libsoup-2.4.so.1"};
    const bool has_older = dlopen(names[1], RTLD_LAZY | RTLD_NOLOAD);

    /* Its constructor takes GModule's lock, which others take before the loader's: so no dlopen().
     */
    GModule *library = NULL;
    for (size_t i = has_older; !library && i < G_N_ELEMENTS(names); i++)
        library = g_module_open(names[i], G_MODULE_BIND_LOCAL);
    return library;
}

static void *load(void *unused)
{
    static NnSoup soup;
    GModule *library = open_library();
#define FIND(name) g_module_symbol(library, "soup_" #name, (gpointer *) &soup.name)
    const bool found = library && FIND(session_new_with_options) && FIND(session_send) &&
                       FIND(message_new) && FIND(message_set_flags) &&
                       FIND(message_headers_get_one) && FIND(status_get_phrase);
#undef FIND
    return found ? &soup : NULL;
}

const NnSoup *nn_soup_get(GError **error)
{
    static GOnce once = G_ONCE_INIT;
    const NnSoup *soup = g_once(&once, load, NULL);
    if (!soup)
        g_set_error(error, NN_ERROR, NN_ERROR_UNSUPPORTED,
                    "downloading needs libsoup 3 or 2.4, which comes with gst-plugins-good");
    return soup;
}

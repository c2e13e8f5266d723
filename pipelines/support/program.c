/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "program.h"

#include <dlfcn.h>
#include <gst/nn/nn.h>
#include <locale.h>
#include <signal.h>

void program_init(void)
{
    setlocale(LC_CTYPE, "");
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    gst_init(NULL, NULL);

    /* The plugin's folder is beside the library, which any of its constants leads to. */
    Dl_info library;
    if (gst_registry_check_feature_version(gst_registry_get(), "nnfilter", 0, 0, 0) ||
        !dladdr(gst_nn_event_type_get_name(GST_NN_EVENT_APPEAR), &library))
        return;
    g_autofree char *folder = g_path_get_dirname(library.dli_fname);
    g_autofree char *path = g_build_filename(folder, "gstreamer-1.0", "libgstnnfilter.so", NULL);
    g_autoptr(GstPlugin) plugin = gst_plugin_load_file(path, NULL);
    if (!plugin)
        program_say("The plugin nnfilter was not found. Set GST_PLUGIN_PATH to its folder");
}

bool program_heeds_hangup(void)
{
    struct sigaction action;
    return sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
}

void program_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GRegex) uri = g_regex_new("://(.*@)?\\S*", 0, 0, NULL);
    g_autofree char *line = g_regex_replace_literal(uri, valid, -1, 0, "://...", 0, NULL);
    g_printerr("%s\n", line);
}

GstElement *program_append(GstBin *bin, GstPad *source, const char *line, GError **error)
{
    GstElement *added =
        gst_parse_bin_from_description_full(line, TRUE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
    if (!added)
        return NULL;
    gst_bin_add(bin, added);
    g_autoptr(GstPad) sink = gst_element_get_static_pad(added, "sink");
    if (gst_pad_link(source, sink) == GST_PAD_LINK_OK)
        return added;
    (void) fail(error, "a stream does not fit \"%s\"", line);
    return NULL;
}

void program_probe(GstElement *bin, const char *name, const char *pad, GstPadProbeType type,
                   GstPadProbeCallback callback, void *data)
{
    g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(bin), name);
    g_autoptr(GstPad) found = gst_element_get_static_pad(element, pad);
    gst_pad_add_probe(found, type, callback, data, NULL);
}

void program_post(GstElement *element, GError *error)
{
    gst_element_post_message(element, gst_message_new_error(GST_OBJECT(element), error, NULL));
}

bool program_caps_are(const GstCaps *caps, const char *prefix)
{
    return caps && gst_caps_get_size(caps) &&
           g_str_has_prefix(gst_structure_get_name(gst_caps_get_structure(caps, 0)), prefix);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the recorder and the anonymiser share. */
#pragma once

#include <gst/gst.h>
#include <stdbool.h>

/* Sets `error` and is false, for `return fail(...)`. */
#define fail(error, ...) \
    (g_set_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED, __VA_ARGS__), false)

/* Starts GStreamer, and finds the plugin also under a prefix that GStreamer does not search. */
void program_init(void);

/* False under nohup, where the end of the terminal must not end the program. */
bool program_heeds_hangup(void);

/* A line on standard error, without any URI, since that may hold a password. */
void program_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Adds the elements of a gst-launch line to `bin`, and links them after `source`. Gives their own
 * bin, which `bin` owns. */
GstElement *program_append(GstBin *bin, GstPad *source, const char *line, GError **error);

/* Sets a property of the element of that name in `bin`. No text of a user's goes into a line. */
#define program_set(bin, name, ...)                                            \
    do {                                                                       \
        g_autoptr(GstElement) named = gst_bin_get_by_name(GST_BIN(bin), name); \
        g_object_set(named, __VA_ARGS__, NULL);                                \
    } while (0)

void program_probe(GstElement *bin, const char *name, const char *pad, GstPadProbeType type,
                   GstPadProbeCallback callback, void *data);

/* Posts an error from any thread. */
void program_post(GstElement *element, GError *error);

/* Whether the caps' name starts so, as with "video/". */
bool program_caps_are(const GstCaps *caps, const char *prefix);

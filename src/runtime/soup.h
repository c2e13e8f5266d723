/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* libsoup, loaded at the first download. Its versions 2 and 3 abort a process that has both, so we
 * cannot link to either. What is here is the same in both. */
#pragma once

#include <gio/gio.h>

#define NN_SOUP_MESSAGE_NO_REDIRECT (1 << 1)

typedef struct NnSoup {
    GObject *(*session_new_with_options)(const char *first_property, ...);
    GInputStream *(*session_send)(GObject *session, GObject *message, GCancellable *cancellable,
                                  GError **error);
    GObject *(*message_new)(const char *method, const char *uri);
    void (*message_set_flags)(GObject *message, unsigned flags);
    const char *(*message_headers_get_one)(void *headers, const char *name);
    const char *(*status_get_phrase)(unsigned status);
} NnSoup;

const NnSoup *nn_soup_get(GError **error);

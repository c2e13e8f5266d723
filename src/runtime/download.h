/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fetches an http: or https: URI. It does without souphttpsrc, which logs its URI, secrets and all.
 * No error quotes the URI, a redirect or the server's words. */
#pragma once

#include <gio/gio.h>

/* As lenient as a browser, which takes an '@' in a password. `base` may be NULL. */
GUri *nn_uri_parse(GUri *base, const char *text);

/* `uri` must parse. Failures of the server or the network are in the domain GST_RESOURCE_ERROR. */
GBytes *nn_download(const char *uri, GCancellable *cancellable, GError **error);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a model is: a path, or a file:, resource:, http: or https: URI. Errors name the cause; the
 * caller adds nn_location_name(). */
#pragma once

#include <gio/gio.h>
#include <gst/gst.h>

#include "import/model.h"

/* The path of a location on this machine's file system, else NULL. */
char *nn_location_path(const char *location);

/* What to call it wherever others can read: a URI has no user, password, query or fragment. */
char *nn_location_name(const char *location);

/* Whether reading it takes as long as a server likes. */
bool nn_location_is_remote(const char *location);

/* All the bytes, within the limit on files. A download ends with NN_ERROR_CANCELLED once the
 * optional `cancellable` fires. */
GBytes *nn_location_read(const char *location, GCancellable *cancellable, GError **error);

/* These give the same NnModel for the same content, external data included, wherever it comes from
 * and for as long as anybody holds it. So a model does not know its location. Only one on the file
 * system may have external data. */
NnModel *nn_location_load_model(const char *location, GCancellable *cancellable, GError **error);
NnModel *nn_bytes_load_model(GBytes *bytes, GCancellable *cancellable, GError **error);

/* A file that the model at `location` names. Like external data, it must be in the model's folder.
 * `location` is NULL for a model from bytes, which has none. */
GBytes *nn_location_read_beside(const char *location, const char *name, GError **error);

/* The code under which an element posts an error: missing and forbidden files have their own. */
GstResourceError nn_resource_error_of(const GError *error);

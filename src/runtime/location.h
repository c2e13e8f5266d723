/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a model is: a path, or a file:, resource:, http: or https: URI. Errors name the cause; the
 * caller adds the location. */
#pragma once

#include <gio/gio.h>

#include "engine/model.h"

/* The path of a location on this machine's file system, else NULL. */
char *nn_location_path(const char *location);

/* Whether reading it takes as long as a server likes. */
bool nn_location_is_remote(const char *location);

/* All the bytes, within the limit on files. A download goes through GStreamer's source elements,
 * and ends with NN_ERROR_CANCELLED once the optional `cancellable` fires. */
GBytes *nn_location_read(const char *location, GCancellable *cancellable, GError **error);

/* Only a model on the file system may have external data. */
NnModel *nn_location_load_model(const char *location, GCancellable *cancellable, GError **error);

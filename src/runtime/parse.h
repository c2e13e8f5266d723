/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Small pieces of text that users type. */
#pragma once

#include "engine/error.h"
#include "engine/shape.h"

/* "1x3x640x640"; the empty string is a scalar's shape. */
bool nn_parse_shape(const char *text, NnShape *shape, GError **error);

/* Splits "NAME=VALUE" at its last '='. Gives the name, to be freed, or NULL if there is no '=';
 * `value` points into `text`, and is then all of it. */
char *nn_parse_assignment(const char *text, const char **value);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Label files, in the forms that data sets and training tools write. */
#pragma once

#include <json-glib/json-glib.h>
#include <stdbool.h>

/* The label of each class, or "" where the numbering has a gap. `name` is the file's, for its
 * extension. */
char **nn_labels_parse(const char *text, const char *name, GError **error);

/* The same, from a list, a table of numbers and names, or an object that holds one. */
char **nn_labels_from_json(JsonNode *node, GError **error);

JsonNode *nn_json_parse(const char *text, GError **error);

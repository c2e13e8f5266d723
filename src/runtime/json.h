/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <json-glib/json-glib.h>

/* json_to_string(), on one line, and valid whatever control characters its strings hold. */
char *nn_json_to_string(JsonNode *node);

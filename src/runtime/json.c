/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/json.h"

char *nn_json_to_string(JsonNode *node)
{
    /* The one control character that json-glib 1.6 leaves bare. */
    g_autofree char *text = json_to_string(node, FALSE);
    g_auto(GStrv) parts = g_strsplit_set(text, "\x1f", -1);
    return g_strjoinv("\\u001f", parts);
}

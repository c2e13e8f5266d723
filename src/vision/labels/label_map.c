/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* TensorFlow's label_map.pbtxt: item { id: 1 name: "/m/01g317" display_name: "person" }. */
#include <string.h>

#include "vision/labels/private.h"

static void keep(char **field, const char *value)
{
    g_free(*field);
    *field = g_strdup(value);
}

/* From past its opening brace. It may hold others, for keypoints, with ids of their own. */
static bool read_item(GPtrArray *labels, GScanner *scanner, GError **error)
{
    const guint line = g_scanner_cur_line(scanner);
    g_autofree char *key = NULL, *id = NULL, *name = NULL, *shown = NULL;
    for (int depth = 1; depth;) {
        const GTokenType token = g_scanner_get_next_token(scanner);
        if (token == G_TOKEN_EOF || token == G_TOKEN_ERROR)
            return nn_fail(error, NN_ERROR_INVALID, "the item on line %u has no end", line);
        depth += (token == G_TOKEN_LEFT_CURLY) - (token == G_TOKEN_RIGHT_CURLY);
        if (token == G_TOKEN_IDENTIFIER) {
            keep(&key, scanner->value.v_identifier);
        } else if (depth == 1 && token == G_TOKEN_INT && !g_strcmp0(key, "id")) {
            g_free(id);
            id = g_strdup_printf("%lu", scanner->value.v_int);
        } else if (depth == 1 && token == G_TOKEN_STRING && !g_strcmp0(key, "name")) {
            keep(&name, scanner->value.v_string);
        } else if (depth == 1 && token == G_TOKEN_STRING && !g_strcmp0(key, "display_name")) {
            keep(&shown, scanner->value.v_string);
        }
    }
    if (!id || (!name && !shown))
        return nn_fail(error, NN_ERROR_INPUT, "the item on line %u has no id, or no quoted name",
                       line);
    return nn_labels_put(labels, id, shown ? shown : name, error);
}

bool nn_labels_read_label_map(GPtrArray *labels, const char *text, GError **error)
{
    g_autoptr(GScanner) scanner = g_scanner_new(NULL);
    scanner->config->scan_octal = FALSE;
    g_scanner_input_text(scanner, text, (guint) strlen(text));
    for (GTokenType token; (token = g_scanner_get_next_token(scanner)) != G_TOKEN_EOF;) {
        if (token == G_TOKEN_LEFT_CURLY && !read_item(labels, scanner, error))
            return false;
    }
    return true;
}

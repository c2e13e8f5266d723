/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/fallbacks.h"

#include <string.h>

#define LEFT_TO_REFERENCE " (reference: "

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, 0, G_REGEX_MATCH_ANCHORED);
}

static bool is_listed(const char *test, const char *backend, const char *node)
{
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(FALLBACKS_FILE, &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", 4);
        if (g_strv_length(fields) == 4 && matches(fields[0], backend) && matches(fields[1], test) &&
            matches(fields[2], node))
            return true;
    }
    return false;
}

static GStrv nodes_by_reference(const char *backend, const char *step_backend, const char *kernel)
{
    const char *list = strstr(kernel, LEFT_TO_REFERENCE);
    if (list) {
        list += strlen(LEFT_TO_REFERENCE);
        g_autofree char *nodes = g_strndup(list, strlen(list) - 1);
        return g_strsplit(nodes, ", ", -1);
    }
    const bool is_own = g_str_equal(step_backend, backend) && !g_str_equal(kernel, "tail");
    return g_strdupv((char *[]){is_own ? NULL : (char *) kernel, NULL});
}

bool check_step(const char *test, const char *backend, const char *step_backend, const char *kernel,
                GError **error)
{
    g_auto(GStrv) nodes = nodes_by_reference(backend, step_backend, kernel);
    for (char **node = nodes; *node; node++) {
        if (!is_listed(test, backend, *node))
            return nn_fail(error, NN_ERROR_INVALID, "%s left '%s' to the reference in %s", backend,
                           *node, test);
    }
    return true;
}

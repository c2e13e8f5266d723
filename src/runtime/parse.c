/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/parse.h"

#include <string.h>

bool nn_parse_shape(const char *text, NnShape *shape, GError **error)
{
    g_auto(GStrv) sizes = g_strsplit(text, "x", -1);
    *shape = (NnShape){0};
    for (; sizes[shape->rank]; shape->rank++) {
        if (shape->rank == NN_MAX_RANK ||
            !g_ascii_string_to_signed(sizes[shape->rank], 10, 0, INT32_MAX,
                                      &shape->dims[shape->rank], NULL))
            return nn_fail(error, NN_ERROR_INPUT, "'%s' is not a shape such as 1x3x640x640", text);
    }
    return true;
}

char *nn_parse_assignment(const char *text, const char **value)
{
    const char *sign = strrchr(text, '=');
    *value = sign ? sign + 1 : text;
    return sign ? g_strndup(text, sign - text) : NULL;
}

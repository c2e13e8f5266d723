/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/list.h"

char **nn_list_split(const char *text)
{
    g_auto(GStrv) items = g_strsplit_set(text ? text : "", ",;", -1);
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **item = items; *item; item++) {
        if (*g_strstrip(*item))
            g_strv_builder_add(kept, *item);
    }
    return g_strv_builder_end(kept);
}

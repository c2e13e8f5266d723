/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "validator.h"

#include <glib/gstdio.h>
#include <string.h>

static void (*shader_source)(GLuint, GLsizei, const char *const *, const GLint *);
static GHashTable *sources;
G_LOCK_DEFINE_STATIC(sources);

static void keep_source(GLuint shader, GLsizei count, const char *const *text, const GLint *lengths)
{
    G_LOCK(sources);
    if (!strstr(text[0], "#extension GL_NV_")) /* which glslang does not know */
        g_hash_table_add(sources, g_strdup(text[0]));
    G_UNLOCK(sources);
    shader_source(shader, count, text, lengths);
}

void validator_watch(NnGlDevice *device)
{
    sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    shader_source = device->gl.ShaderSource;
    device->gl.ShaderSource = keep_source;
}

static const char *stage_of(const char *source)
{
    return strstr(source, "local_size_x")  ? "comp"
           : strstr(source, "gl_Position") ? "vert"
                                           : "frag";
}

bool validator_finish(void)
{
    g_autofree char *folder = g_dir_make_tmp("shaders-XXXXXX", NULL);
    g_autoptr(GPtrArray) command = g_ptr_array_new_null_terminated(0, g_free, true);
    g_ptr_array_add(command, g_strdup("glslangValidator"));
    g_ptr_array_add(command, g_strdup("--quiet"));

    GHashTableIter iter;
    const char *source;
    g_hash_table_iter_init(&iter, sources);
    while (g_hash_table_iter_next(&iter, (void **) &source, NULL)) {
        char *path = g_strdup_printf("%s/%u.%s", folder, command->len, stage_of(source));
        g_assert_true(
            g_file_set_contents_full(path, source, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
        g_ptr_array_add(command, path);
    }
    const guint count = g_hash_table_size(sources);
    g_hash_table_unref(sources);

    g_autoptr(GError) error = NULL;
    g_autofree char *log = NULL;
    int status = 0;
    if (count)
        g_spawn_sync(NULL, (char **) command->pdata, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &log,
                     NULL, &status, &error);
    g_assert_no_error(error);
    if (status != 0) {
        g_printerr("glslang refused shaders in %s:\n%s", folder, log);
        return false;
    }
    g_print("# glslang accepts all %u shaders\n", count);
    for (guint i = command->len - count; i < command->len; i++)
        g_remove(command->pdata[i]);
    g_rmdir(folder);
    return true;
}

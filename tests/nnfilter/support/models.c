/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "models.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>

static char *scratch;

static const char *path_of(const char *name)
{
    g_autofree char *path = g_strconcat(MODEL_FOLDER "/", name, ".onnx", NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        g_error("add %s to make_models.py", name);
    return g_intern_string(path);
}

const char *model_summary(NnType type, NnShape image)
{
    g_autoptr(GString) name = g_string_new(NULL);
    g_string_printf(name, "summary-%s-", nn_types[type].name);
    for (int i = 0; i < image.rank; i++)
        g_string_append_printf(name, "%s%" PRId64, i ? "x" : "", image.dims[i]);
    return path_of(name->str);
}

const char *model_plain(int width, int height)
{
    return model_summary(NN_FLOAT32, NN_SHAPE(1, 3, height, width));
}

const char *model_with_inputs(void)
{
    return path_of("inputs");
}

const char *model_recurrent(void)
{
    return path_of("recurrent");
}

const char *model_unsupported(int size)
{
    g_autofree char *name = g_strdup_printf("unsupported%d", size);
    return path_of(name);
}

const char *model_deep(void)
{
    return path_of("deep");
}

const char *scratch_file(const char *name, const void *contents, gssize size)
{
    g_autoptr(GError) error = NULL;
    scratch = scratch ? scratch : g_dir_make_tmp("nnfilter-XXXXXX", &error);
    g_autofree char *path = g_build_filename(scratch, name, NULL);
    if (contents)
        g_file_set_contents(path, contents, size, &error);
    g_assert_no_error(error);
    return g_intern_string(path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return remove(path);
}

void scratch_remove(void)
{
    if (scratch)
        nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_clear_pointer(&scratch, g_free);
}

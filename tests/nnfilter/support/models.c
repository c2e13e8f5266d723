/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "models.h"

#include <ftw.h>
#include <stdio.h>

#include "common/onnx-text.h"

static char *scratch;

const char *model_from(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_MD5, text, -1);
    const char *path = scratch_file(name, NULL, 0);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        onnx_text_save(text, path);
    return path;
}

const char *model_summary(NnType type, NnShape image)
{
    const NnShapeText shape = nn_shape_text(&image);
    return model_from("input image %s %.*s; Cast image x to=1; ReduceMean x mean; ReduceMax x peak;"
                      "output mean; output peak",
                      nn_types[type].name, (int) strlen(shape.text) - 2, shape.text + 1);
}

const char *model_plain(int width, int height)
{
    return model_summary(NN_FLOAT32, NN_SHAPE(1, 3, height, width));
}

const char *model_with_inputs(void)
{
    return model_from("input gain float32 1; input image float32 1,3,8,8; input bias int64 3;"
                      "ReduceMean image mean keepdims=0; Mul mean,gain scaled;"
                      "Cast bias offset to=1; Add scaled,offset out; output out");
}

const char *model_recurrent(void)
{
    return model_from("input image float32 1,3,?,?; input h:in float32 ?,?,?,?;"
                      "weight decay float32 - 0.75; Mul h:in,decay kept; Sqrt image root;"
                      "Add kept,root h:out; ReduceMean h:out y; output y; output h:out");
}

const char *model_unsupported(bool free_size)
{
    return model_from("input image float32 1,3,%s; ReduceMean image mean; NoSuchOperator image odd;"
                      "output mean; output odd",
                      free_size ? "?,?" : "8,8");
}

const char *model_deep(void)
{
    g_autoptr(GString) layers = g_string_new(NULL);
    for (int i = 0; i < 6; i++)
        g_string_append_printf(layers, "weight w%d float32 %d,%d,2,2 0.01; Conv x%d,w%d x%d;", i,
                               4 + i, 3 + i, i, i, i + 1);
    return model_from("input x0 float32 1,3,16,16; ReduceMean x0 mean; %s output mean; output x6",
                      layers->str);
}

const char *model_picture(int size)
{
    const NnShapeText shape = nn_shape_text(&NN_SHAPE(1, 3, size, size));
    return model_from("input image float32 %.*s; Relu image out; output out",
                      (int) strlen(shape.text) - 2, shape.text + 1);
}

const char *model_detector(void)
{
    return model_from(
        "input image float32 1,3,8,8; ReduceMean image mean keepdims=0;"
        "weight corners float32 1,4 1,1,6,6; Add corners,mean boxes;"
        "weight sure float32 1 0.9; Max sure,mean scores; output boxes; output scores");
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

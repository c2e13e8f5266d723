/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A byte that picks a model, its metadata as "key=value|key=value", a zero, and its sidecar. */
#include <glib/gstdio.h>

#include "target.h"
#include "vision/fake.h"

static const char *const models[] = {
    "images:1,3,32,32 > output0:1,12,21",
    "images:1,3,-1,-1 > output0:1,100,6",
    "images:1,3,32,32 > output0:1,8,21 output1:1,2,8,8",
    "images:1,8,8,1:uint8 > output0:1,3",
    "images:1,3,8,32 > output0:1,8,12",
    "images:1,3,8,8 > output0:1,21,8,8",
    "images:1,3,8,8 > logits:1,4,3 pred_boxes:1,4,4",
};

static char *folder, *sidecar_path;

static void remove_folder(void)
{
    g_unlink(sidecar_path);
    g_rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!folder) {
        folder = g_dir_make_tmp(NULL, NULL);
        sidecar_path = g_build_filename(folder, "m.modelinfo", NULL);
        atexit(remove_folder);
    }
    /* The fuzzer must not choose files to read. */
    g_autofree char *lower = size ? g_memdup2(data, size) : NULL;
    for (size_t i = 0; i < size; i++)
        lower[i] = g_ascii_tolower(lower[i]);
    if (!size || memmem(lower, size, "labels-file", strlen("labels-file")))
        return 0;

    const char *text = (const char *) data + 1;
    const size_t end = strnlen(text, size - 1), start = MIN(end + 1, size - 1);
    g_autofree char *metadata = g_utf8_make_valid(text, (gssize) end);
    g_autofree char *path = start < size - 1 ? g_build_filename(folder, "m.onnx", NULL) : NULL;
    if (path)
        g_assert(g_file_set_contents_full(sidecar_path, text + start, (gssize) (size - 1 - start),
                                          G_FILE_SET_CONTENTS_NONE, 0600, NULL));

    g_autoptr(Fake) fake =
        fake_new(models[data[0] % G_N_ELEMENTS(models)], metadata, &(NnSettingsParams){path});
    g_assert(!fake->settings != !fake->error);
    if (fake->settings && fake->settings->family) {
        fake_fill(fake, 0, 0.9);
        g_assert(!fake_decode(fake) != !fake->error);
    }
    return 0;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Usage: fuzz-seeds FOLDER
 * Writes the importer's test models, and a few arrays, to FOLDER/onnx and FOLDER/npy. */
#include "common/onnx-text.h"
#include "onnx/cases.h"
#include "runtime/npy.h"

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 2);
    for (int i = 0; cases[i].name; i++) {
        g_autofree char *path = g_strdup_printf("%s/onnx/case-%d", argv[1], i);
        onnx_text_save(cases[i].model, path);
    }
    for (NnType type = 0; type < NN_TYPE_COUNT; type++) {
        g_autofree char *path = g_strdup_printf("%s/npy/%s", argv[1], nn_types[type].name);
        g_autoptr(NnTensor) tensor =
            nn_tensor_new(type, &(NnShape){(int) type % 4, {2, 3, 1}}, NULL);
        g_assert_true(nn_npy_write(path, tensor, NULL));
    }
    return 0;
}

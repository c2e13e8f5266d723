/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Usage: fuzz-seeds FOLDER
 * Writes the importer's test models, and a few arrays, to onnx/, stored/ and npy/ there. */
#include "common/onnx-text.h"
#include "cpu/reference/reference.h"
#include "import/stored/stored.h"
#include "onnx/cases.h"
#include "runtime/npy.h"

/* As a stored graph, if it can be one. */
static void store(const char *text, const char *path)
{
    g_autoptr(GBytes) bytes = onnx_from_text(text);
    g_autoptr(NnModel) model = nn_model_new_from_bytes(bytes, NULL);
    const NnModelParams params = {.reference = nn_reference_backend()};
    g_autoptr(NnGraph) graph = model ? nn_model_build(model, &params, NULL) : NULL;
    g_autoptr(GBytes) stored =
        graph && !graph->tail ? nn_graph_store(graph, nn_model_metadata(model), NULL) : NULL;
    if (stored)
        g_assert_true(g_file_set_contents(path, g_bytes_get_data(stored, NULL),
                                          (gssize) g_bytes_get_size(stored), NULL));
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 2);
    for (int i = 0; cases[i].name; i++) {
        g_autofree char *path = g_strdup_printf("%s/onnx/case-%d", argv[1], i);
        g_autofree char *stored = g_strdup_printf("%s/stored/case-%d", argv[1], i);
        onnx_text_save(cases[i].model, path);
        store(cases[i].model, stored);
    }
    for (NnType type = 0; type < NN_TYPE_COUNT; type++) {
        g_autofree char *path = g_strdup_printf("%s/npy/%s", argv[1], nn_types[type].name);
        g_autoptr(NnTensor) tensor =
            nn_tensor_new(type, &(NnShape){(int) type % 4, {2, 3, 1}}, NULL);
        g_assert_true(nn_npy_write(path, tensor, NULL));
    }
    return 0;
}

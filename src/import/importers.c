/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/onnx/onnx.h"
#include "import/ort/ort.h"
#include "import/stored/stored.h"
#include "import/tflite/tflite.h"

static const struct {
    size_t offset;
    const char *magic;
    const NnImporter *importer;
} importers[] = {
    {0, NN_STORED_MAGIC, &nn_stored_importer},
    {4, "ORTM", &nn_ort_importer},
    {4, "TFL3", &nn_tflite_importer},
    {0, NULL, &nn_onnx_importer}, /* it has no magic, so it gets all the rest */
};

const NnImporter *nn_importer_for(GBytes *head)
{
    size_t i = 0;
    while (importers[i].magic && !nn_has_magic(head, importers[i].offset, importers[i].magic))
        i++;
    return importers[i].importer;
}

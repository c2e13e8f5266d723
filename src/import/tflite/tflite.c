/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/tflite/tflite.h"

#include "import/tflite/lower/build.h"
#include "import/tflite/lower/table.h"
#include "import/tflite/metadata/metadata.h"

/* Weights that are only stored as halves are computed with in full. */
static bool is_low_precision(const TflFile *file)
{
    bool low = false;
    for (int i = 0; i < file->n_tensors; i++) {
        const TflTensor *tensor = &file->tensors[i];
        const bool stored =
            tensor->step < 0 ? tensor->data.count : file->steps[tensor->step].code == TFL_DENSIFY;
        low |= tfl_is_quantized(tensor) || (tensor->type == NN_FLOAT16 && !stored);
    }
    return low;
}

static bool read_tflite(NnOrigin *origin, NnContent *content, GError **error)
{
    g_autoptr(GBytes) bytes = nn_origin_read_all(origin, error);
    const TflFile *file = content->data = bytes ? tfl_file_new(bytes, error) : NULL;
    if (!file)
        return false;
    g_array_append_vals(content->inputs, file->inputs.ports->data, file->inputs.ports->len);
    g_array_append_vals(content->outputs, file->outputs.ports->data, file->outputs.ports->len);
    content->low_precision = is_low_precision(file);
    content->metadata = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    tfl_describe_ports(file, content->metadata);
    return tfl_read_metadata(file, content->metadata, error);
}

static NnGraph *build(void *file, const NnModelParams *params, GError **error)
{
    return tfl_build(file, params, error);
}

static char **list_unsupported(const void *file)
{
    return tfl_list_unsupported(file, NULL);
}

const NnImporter nn_tflite_importer = {
    .read = read_tflite,
    .build = build,
    .list_unsupported = list_unsupported,
    .free = (GDestroyNotify) tfl_file_unref,
};

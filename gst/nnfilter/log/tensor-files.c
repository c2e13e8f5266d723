/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tensor-files.h"

#include "../common/tensors.h"
#include "runtime/npy.h"

static bool write_file(const char *directory, guint64 frame, guint index, GstNnTensor *public,
                       GError **error)
{
    g_autofree char *name = g_strdup_printf("%06" G_GUINT64_FORMAT "-%u.npy", frame, index);
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autoptr(NnTensor) tensor = nn_tensor_from_public(public, error);
    return tensor && nn_npy_write(path, tensor, error);
}

bool nn_write_tensor_files(const char *directory, guint64 frame, GstBuffer *buffer, GError **error)
{
    guint index = 0;
    gpointer state = NULL;
    for (const GstNnTensorMeta *meta; (meta = gst_buffer_iterate_nn_tensor_meta(buffer, &state));) {
        for (guint i = 0; i < meta->tensors->len; i++, index++) {
            if (meta->freshness == GST_NN_FRESHNESS_NEW &&
                !write_file(directory, frame, index, meta->tensors->pdata[i], error))
                return false;
        }
    }
    return true;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gio/gio.h>

#include <nnengine/types.h>

G_BEGIN_DECLS

/**
 * NneModel:
 *
 * An ONNX or .ort file that was read, or a graph that was built. It is immutable and reference
 * counted, and any number of sessions and threads may share it.
 */
typedef struct NneModel NneModel;

/**
 * NnePort:
 * @name: its name
 * @type: its element type
 * @shape: -1 for a size that the model leaves free; the length is -1 if it gives no shape at all
 *
 * An input or an output, as the model declares it.
 */
typedef struct {
    const char *name;
    NneType type;
    NneList shape;
} NnePort;

/* `location` is a path, or a file:, resource:, http: or https: URI. Only a model on the file system
 * may have external data. `cancellable`, which may be NULL, stops a download. */
NNE_API NneModel *nne_model_load(const char *location, GCancellable *cancellable, GError **error);
NNE_API NneModel *nne_model_new_from_bytes(GBytes *bytes, GError **error);

NNE_API NneModel *nne_model_ref(NneModel *model);
NNE_API void nne_model_unref(NneModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NneModel, nne_model_unref)

/* What these give belongs to the model. */
NNE_API const NnePort *nne_model_get_inputs(const NneModel *model, int *count);
NNE_API const NnePort *nne_model_get_outputs(const NneModel *model, int *count);
/* NULL if there is no such key. */
NNE_API const char *nne_model_get_metadata(const NneModel *model, const char *key);

/* For nnfilter's model-bytes property, or to be saved as a file that loads as any model does. NULL
 * for a model from nne_model_load(). */
NNE_API GBytes *nne_model_get_bytes(const NneModel *model);

G_END_DECLS

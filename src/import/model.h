/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A model file, parsed but not yet bound to sizes. Immutable and reference counted. */
#pragma once

#include "engine/graph/graph.h"
#include "import/origin.h"

typedef struct NnModel NnModel;

/* An input or output as the file declares it. For an output that is only a hint. */
typedef struct NnPort {
    const char *name;
    NnType type;
    NnShape shape; /* -1 for a free dimension; the rank is -1 if there is no shape */
} NnPort;

/* Each call parses anew; runtime/location.h gives the models that are shared. Only a file may have
 * external data. Errors name the cause; the caller adds which file it was. */
NnModel *nn_model_new(NnOrigin *origin, GError **error);
NnModel *nn_model_new_from_file(const char *path, GError **error);
NnModel *nn_model_new_from_bytes(GBytes *bytes, GError **error);

/* Whether `origin`, which holds what the model's own did, has the same external data beside it. */
bool nn_model_externals_match(const NnModel *model, const NnOrigin *origin);

NnModel *nn_model_ref(NnModel *model);
void nn_model_unref(NnModel *model); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnModel, nn_model_unref)

/* For one watcher, who knows the model without holding it. Until `on_free` has returned, it may try
 * to take a reference, which fails once the last one is gone. */
void nn_model_watch(NnModel *model, GDestroyNotify on_free, void *watcher);
bool nn_model_try_ref(NnModel *model);

/* Without the inputs that have a default in the file. */
const NnPort *nn_model_inputs(const NnModel *model, int *count);
const NnPort *nn_model_outputs(const NnModel *model, int *count);

/* From key to value, both valid UTF-8. */
GHashTable *nn_model_metadata(const NnModel *model);

/* The operators that the importer lacks, NULL-terminated. Free with g_strfreev(). */
char **nn_model_unsupported(const NnModel *model);

/* Whether it computes in float16 or is quantised, so that runtimes differ by more than rounding. */
bool nn_model_is_low_precision(const NnModel *model);

/* What is known about an input when the graph is made. */
typedef struct NnBinding {
    const char *name;
    const NnShape *shape; /* needed where the file leaves sizes free, unless there is a value */
    NnTensor *value;      /* optional; the input is bound to it only if it decides a shape */
    bool fixed;           /* bind it to `value` in any case */
    bool any_size;        /* `shape` holds even where the file fixes another */
    NnImageLayout image;
} NnBinding;

typedef struct NnModelParams {
    const NnBinding *bindings;
    int n_bindings;
    const char *const *outputs; /* NULL-terminated; only what they need is imported. NULL is all */
    NnBackend *reference;
} NnModelParams;

/* The graph's inputs are nn_model_inputs(), in order, and then any with a default that has a
 * binding. A free first dimension that nothing binds is 1. A picture may be bound to a batch of 1
 * though the file fixes a larger one. */
NnGraph *nn_model_build(NnModel *model, const NnModelParams *params, GError **error);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A graph as bytes, so that one made by hand can go wherever a model file can. */
#pragma once

#include "import/importer.h"

#define NN_STORED_MAGIC "NNGRAPH\n"

extern const NnImporter nn_stored_importer;

/* The graph has no tail, state or bound input. `metadata` maps UTF-8 to UTF-8. */
GBytes *nn_graph_store(const NnGraph *graph, GHashTable *metadata, GError **error);

/* The bytes are untrusted, so each node goes through the builder again. Nothing is folded, and the
 * graph is only for nn_stored_graph_bind(). `metadata` takes ownership of what is put in it. */
NnGraph *nn_graph_restore(GBytes *bytes, GHashTable *metadata, GError **error);

/* What nn_model_build() does for a file. */
NnGraph *nn_stored_graph_bind(const NnGraph *graph, const NnModelParams *params, GError **error);

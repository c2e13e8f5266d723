/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Cuts a graph into stages, each of which one back end runs. Most graphs are a single stage. */
#pragma once

#include "engine/backend.h"

typedef struct NnStage {
    NnGraph *graph;
    NnBackend *backend;
    const char *cpu_reason; /* set if this is the reference, standing in */
    NnValue *inputs; /* for each of the stage's inputs and outputs, the whole graph's value */
    NnValue *outputs;
    NnExecutable *executable; /* the caller's to set; freed with the stage */
} NnStage;

/* An array of NnStage, in the order to run them. A state stays within its stage. */
GArray *nn_stages_cut(const NnGraph *graph, NnBackend *backend, GError **error);

/* The same stages, without their executables. */
GArray *nn_stages_copy(const GArray *stages);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One pass over a file's steps, into a builder. */
#pragma once

#include "engine/ops/basic.h"
#include "import/tflite/lower/table.h"

/* What a tensor has become. */
typedef struct TflSlot {
    NnValue value; /* in the file's type */
    bool planar;
    bool late;       /* only the tail can compute it */
    NnValue real[2]; /* dequantised for an earlier reader: in the file's order, and planar */
} TflSlot;

typedef struct TflImport {
    const TflFile *file;
    NnBuilder *b;
    TflSlot *slots;
    GArray *late_steps; /* of int */
    uint64_t weight_bytes;
} TflImport;

TflImport tfl_import_begin(const TflFile *file, NnBackend *reference);
void tfl_import_clear(TflImport *import);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TflImport, tfl_import_clear)

/* Lowers a supported step, or adds it to the late ones. */
void tfl_import_step(TflImport *import, int index);

/* A tensor in the file's type, in either order. Weights are read at their first use. */
NnValue tfl_import_read(TflImport *import, int tensor, bool planar);

/* False, after failing the builder, if the engine cannot hold it. */
bool tfl_import_check(TflImport *import, int tensor);

/* Makes planar what is in the file's order, and has or broadcasts to four axes. */
NnValue tfl_to_planar(NnBuilder *b, NnValue x);
NnValue tfl_from_planar(NnBuilder *b, NnValue x);

/* Gives the graph a tail that runs the late steps, and whose results are those tensors. */
void tfl_import_tail(TflImport *import, TflFile *file, NnBackend *reference, GArray *results);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The operators. Each file under operators/ has a table of its own. */
#pragma once

#include "engine/graph/node.h"
#include "import/tflite/file/file.h"

typedef struct TflCall TflCall;

/* A file's pictures are [N,H,W,C], and the engine's are planar, [N,C,H,W]. A value stays planar for
 * as long as operators let it, so that nothing stands between one convolution and the next. */
typedef enum TflTraits {
    TFL_PLANAR = 1,     /* it takes and gives planar values */
    TFL_ANY_ORDER = 2,  /* it does so if an operand is planar already */
    TFL_SLICES = 4,     /* it works in the file's order, on views that go back to being planar */
    TFL_MOVES = 8,      /* it only moves elements, so quantised ones may stay integers */
    TFL_ON_STORED = 16, /* it ignores scales and zero points */
} TflTraits;

typedef struct TflOperator {
    int code;
    const char *name;
    /* Gives the first output, or NN_NONE if it has set that itself. */
    NnValue (*lower)(TflCall *c);
    unsigned traits;
    int variant;      /* for a function that serves several rows */
    const char *note; /* for the manual */
} TflOperator;

/* Both levels end with zeros. */
extern const TflOperator *const tfl_operator_tables[];

/* NULL if it is not supported. */
const TflOperator *tfl_find_operator(const TflFile *file, const TflStep *step);

/* Of the steps that are `needed`, or with NULL of all. Sorted, and each name once. */
char **tfl_list_unsupported(const TflFile *file, const bool *needed);

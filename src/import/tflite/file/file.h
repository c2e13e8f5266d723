/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A TFLite file's first subgraph, with every index checked. Immutable and reference counted. Its
 * vectors and tables point into the file's bytes. */
#pragma once

#include "import/flatbuffer.h"
#include "import/model.h"

#define TFL_MAX_RANK 8
#define TFL_ABSENT (-1)
#define TFL_DAMAGED "a truncated or damaged TFLite model; download or export it again"

/* The codes of operators that more than their lowering knows. */
enum {
    TFL_CUSTOM = 32,
    TFL_QUANTIZE = 114,
    TFL_DENSIFY = 124
};
#define TFL_DETECTION "TFLite_Detection_PostProcess"

typedef struct TflTensor {
    FlatVector name;
    NnType type;
    const char *unsupported; /* what it holds, if the engine cannot; or NULL */
    bool nibbles;            /* a byte holds two elements */
    NnShape shape;           /* only those of inputs and weights count */
    FlatVector signature;    /* the same, with -1 for free sizes; it may be empty */
    FlatVector data;         /* bytes */
    FlatTable sparsity;
    FlatVector scales, zeros; /* floats and int64s: one, or one for each index on `axis` */
    int axis;
    int step; /* that computes it, or TFL_ABSENT */
} TflTensor;

typedef struct TflStep {
    int code;
    FlatVector custom_name;
    FlatVector inputs, outputs; /* int32s: tensors, or TFL_ABSENT */
    FlatTable options;
    FlatVector custom_options; /* bytes */
} TflStep;

typedef struct TflPorts {
    FlatVector tensors;
    GArray *ports; /* of NnPort */
} TflPorts;

typedef struct TflFile {
    GBytes *bytes;
    FlatBuffer fb; /* whoever reads tables from it takes a copy, since that may mark damage */
    TflTensor *tensors;
    TflStep *steps; /* each after those that it reads from */
    int n_tensors, n_steps;
    TflPorts inputs, outputs;
    FlatVector metadata; /* bytes: a FlatBuffer of its own */
    GStringChunk *names;
} TflFile;

TflFile *tfl_file_new(GBytes *bytes, GError **error);
TflFile *tfl_file_ref(TflFile *file);
void tfl_file_unref(TflFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TflFile, tfl_file_unref)

/* An element of a vector of int32s, or TFL_ABSENT past its end. */
static inline int tfl_index(const TflFile *file, FlatVector vector, size_t i)
{
    return i < vector.count ? (int32_t) flat_element(&file->fb, vector, i, 4) : TFL_ABSENT;
}

/* As UTF-8. A very long one is cut. */
char *tfl_text(const FlatBuffer *fb, FlatVector text);
bool tfl_text_is(const FlatBuffer *fb, FlatVector text, const char *expected);

static inline bool tfl_is_quantized(const TflTensor *tensor)
{
    return tensor->scales.count;
}

static inline float tfl_scale(const TflFile *file, const TflTensor *tensor, size_t channel)
{
    return flat_float(flat_element(&file->fb, tensor->scales, channel, 4));
}

static inline int64_t tfl_zero(const TflFile *file, const TflTensor *tensor, size_t channel)
{
    return (int64_t) flat_element(&file->fb, tensor->zeros, tensor->zeros.count > 1 ? channel : 0,
                                  8);
}

/* Whether their integers mean the same, by one scale and zero point. */
bool tfl_quantized_alike(const TflFile *file, const TflTensor *a, const TflTensor *b);

/* The elements that the file holds for a tensor, dense and a byte or more each. */
NnTensor *tfl_read_weights(const TflFile *file, const TflTensor *tensor, GError **error);

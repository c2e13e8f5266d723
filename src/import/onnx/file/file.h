/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a model file says, whichever format it came in. Nothing here is checked for sense yet. */
#pragma once

#include "engine/tensor.h"

/* The rank that a model's values may have. Lowering needs the rest of NN_MAX_RANK. */
#define ONNX_MAX_RANK 8

/* ONNX's integers of 4 and 2 bits are held a byte each, with their `bits`. For others that is 0. */
typedef struct OnnxType {
    NnType type;
    int bits;
} OnnxType;

typedef struct OnnxConstant {
    const char *name;
    int64_t element;  /* ONNX's number for the type */
    NnTensor *tensor; /* NULL for a type that we refuse, which matters only if it is read */
    int bits;
} OnnxConstant;

typedef struct OnnxGraph OnnxGraph;

/* By ONNX's numbers. */
typedef enum OnnxKind {
    ONNX_REAL = 1,
    ONNX_INTEGER = 2,
    ONNX_TEXT = 3,
    ONNX_TENSOR = 4,
    ONNX_GRAPH = 5,
    ONNX_REALS = 6,
    ONNX_INTEGERS = 7,
    ONNX_TEXTS = 8,
    ONNX_SPARSE = 11, /* readers make it dense */
} OnnxKind;

/* A single value is a list of one. */
typedef struct OnnxAttribute {
    const char *name;
    const char *reference; /* in a function: the caller's attribute that stands here, or NULL */
    int kind;
    int count;
    const float *reals;
    const int64_t *integers;
    const char **texts;
    OnnxConstant constant;
    OnnxGraph *graph;
} OnnxAttribute;

typedef struct OnnxNode {
    const char *name, *domain, *op, *overload;
    int n_inputs, n_outputs, n_attributes;
    const char **inputs, **outputs; /* "" for one that is left out */
    OnnxAttribute *attributes;
} OnnxNode;

typedef struct OnnxPort {
    const char *name;
    int64_t element; /* ONNX's number for the type; 0 if it is no tensor */
    NnShape shape;   /* as in NnPort */
} OnnxPort;

struct OnnxGraph {
    int n_nodes, n_constants, n_inputs, n_outputs;
    OnnxNode *nodes;
    OnnxConstant *constants;
    OnnxPort *inputs, *outputs;
};

typedef struct OnnxOpsets {
    int count;
    struct OnnxOpset {
        const char *domain;
        int64_t version;
    } * list;
} OnnxOpsets;

typedef struct OnnxFunction {
    OnnxNode header; /* its name is `op`, and its attributes are the defaults */
    OnnxGraph body;  /* only nodes */
    OnnxOpsets opsets;
} OnnxFunction;

typedef struct OnnxFile {
    OnnxGraph graph;
    OnnxOpsets opsets;
    int n_functions;
    OnnxFunction *functions;
    GHashTable *metadata;

    /* Everything above points into these. */
    GPtrArray *blocks, *tensors;
    uint64_t bytes, nodes;
    GError *error; /* the first failure sticks */
} OnnxFile;

OnnxFile *onnx_file_new(void);
void onnx_file_free(OnnxFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OnnxFile, onnx_file_free)

/* Is false. */
bool onnx_file_fail(OnnxFile *file, NnError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Count against the limits. False once anything has failed. */
bool onnx_file_spend(OnnxFile *file, uint64_t bytes);
bool onnx_file_count_nodes(OnnxFile *file, uint64_t count);

/* Zeros that live as long as the file. After a failure, `*length` is 0, so that loops need no
 * check. */
void *onnx_file_array(OnnxFile *file, size_t count, size_t size, int *length);
#define ONNX_ARRAY(file, array, length, count) \
    ((array) = onnx_file_array(file, count, sizeof(*(array)), &(length)))

/* A copy in valid UTF-8, where other bytes become \xNN. Never NULL. */
const char *onnx_file_text(OnnxFile *file, const char *text, size_t length);

/* Takes ownership of `tensor`, which may be NULL, and returns it. */
NnTensor *onnx_file_keep(OnnxFile *file, NnTensor *tensor);

bool onnx_file_shape(OnnxFile *file, const int64_t *dims, size_t rank, NnShape *shape);

/* --- Element types and their storage --- */

bool onnx_type_from_number(int64_t number, OnnxType *type, GError **error);

/* Fails for a constant of a type that we refuse. */
bool onnx_constant_check(const OnnxConstant *constant, GError **error);

/* The bytes that `count` elements take in a file. */
size_t onnx_type_stored_size(OnnxType type, int64_t count);

/* From packed little-endian elements. */
NnTensor *onnx_tensor_from_raw(OnnxType type, const NnShape *shape, GBytes *raw, GError **error);

/* Spreads a sparse tensor's values over zeros. `indices` are offsets or rows of coordinates. */
void onnx_file_densify(OnnxFile *file, OnnxConstant *constant, const OnnxConstant *indices,
                       const NnShape *shape);

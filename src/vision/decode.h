/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a model's outputs to what they say, in the pixels of the model's input. */
#pragma once

#include "vision/geometry.h"
#include "vision/quad.h"

typedef struct NnClass {
    int id;
    float score;       /* from 0 to 1 */
    const char *label; /* the settings' own, or NULL */
} NnClass;

typedef struct NnKeypoint {
    float x, y, z, score;
} NnKeypoint;

typedef struct NnMask {
    uint8_t *data; /* NULL if there is no mask */
    int width, height;
    NnBox box;
    GArray *classes; /* of NnClass, scored by their share, if bytes are classes; else NULL */
    bool is_depth;   /* bytes run from the furthest to the nearest, and are no alpha */
} NnMask;

typedef struct NnObject {
    NnBox box;
    NnClass class;
    NnKeypoint *points;
    int n_points;
    NnMask mask;
    bool has_corners;
    NnQuad corners;
} NnObject;

/* Every number in it is finite. */
typedef struct NnResults {
    GArray *objects; /* of NnObject, best first */
    GArray *classes; /* of NnClass, best first */
    NnMask mask;
    char *text;
    float text_score;
    GArray *embedding; /* of float, or NULL */
    bool detects;      /* if not, an object only holds the landmarks of what the model was shown */
    char *warning;     /* what is wrong with the labels, or NULL */
    const char *doubt; /* why the outputs' values cannot be the family's, or NULL */
    bool cut;          /* the list of objects was full, so there may be more */
} NnResults;

/* Which of what a model finds is wanted. Zeros want all. */
typedef struct NnSieve {
    /* Optional: a class's own threshold, negative for the model's, or over 1 to drop the class.
     * None that it gives is under `least_threshold`, which is over 1 if no class has its own. */
    float (*threshold_of)(void *data, const char *label, int class_id);
    void *data;
    float least_threshold;

    bool class_agnostic; /* overlaps are removed across classes */

    /* In the frame, to which `mapping` leads. Zeros are no limit. */
    NnSize min_size, max_size;
    NnMapping mapping;
} NnSieve;

typedef struct NnDecodeParams {
    const NnSettings *settings; /* with a family */
    const char *const *names;
    NnTensor *const *tensors; /* they may be pending */
    int n_tensors;
    int width, height; /* of the model's input */
    NnBox picture;     /* the part of it that is not padding */
    int max_detections, top_k;
    NnSieve sieve;
    uint64_t most_bytes; /* the limit on a tensor's bytes, or 0 to look it up */
} NnDecodeParams;

/* Fails if the tensors do not fit the family, or most of what they say makes no sense in it. */
NnResults *nn_decode(const NnDecodeParams *params, GError **error);

/* The same for what another decoder has read, without tensors or a family. Of the objects, only the
 * box, the class and the points count. Every number must be finite. */
NnResults *nn_decode_given(const NnDecodeParams *params, const NnObject *objects, int n_objects,
                           const NnClass *classes, int n_classes, GError **error);

/* Of a model that finds objects or masks: the label that each class gets, or "". It is empty if the
 * classes are not known. NULL for other models, and if the tensors do not fit the family. */
GPtrArray *nn_decode_classes(const NnDecodeParams *params);

/* Which of the outputs that a family reads nn_decode() would skim, and with what gate; or -1. */
int nn_decode_gate(const NnSettings *settings, const NnPort *outputs, int count, NnSize input,
                   NnGate *gate);

void nn_results_free(NnResults *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnResults, nn_results_free)

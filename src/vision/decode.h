/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a model's outputs to what they say, in the pixels of the model's input. */
#pragma once

#include "vision/box.h"
#include "vision/settings.h"

typedef struct NnClass {
    int id;
    float score;       /* from 0 to 1 */
    const char *label; /* the settings' own, or NULL */
} NnClass;

typedef struct NnPoint {
    float x, y, z, score;
} NnPoint;

typedef struct NnMask {
    uint8_t *data; /* NULL if there is no mask */
    int width, height;
    NnBox box;
    GArray *classes; /* of NnClass, scored by their share, if bytes are classes; NULL for alpha */
} NnMask;

typedef struct NnObject {
    NnBox box;
    NnClass class;
    NnPoint *points;
    int n_points;
    NnMask mask;
} NnObject;

/* Every number in it is finite. */
typedef struct NnResults {
    GArray *objects; /* of NnObject, best first */
    GArray *classes; /* of NnClass, best first */
    NnMask mask;
    char *text;
    GArray *embedding; /* of float, or NULL */
    bool detects;      /* if not, an object only holds the landmarks of what the model was shown */
    char *warning;     /* what is wrong with the labels, or NULL */
    const char *doubt; /* why the outputs' values cannot be the family's, or NULL */
} NnResults;

typedef struct NnDecodeParams {
    const NnSettings *settings; /* with a family */
    const char *const *names;
    NnTensor *const *tensors; /* in host memory */
    int n_tensors;
    int width, height; /* of the model's input */
    NnBox picture;     /* the part of it that is not padding */
    int max_detections, top_k;
} NnDecodeParams;

/* Fails if the tensors do not fit the family. Their values may be anything. */
NnResults *nn_decode(const NnDecodeParams *params, GError **error);

void nn_results_free(NnResults *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnResults, nn_results_free)

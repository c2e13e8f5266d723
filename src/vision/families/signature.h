/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a family is recognised by, and the questions that families ask of it. */
#pragma once

#include "vision/settings.h"

/* What is known of a model at load, beside its outputs. */
typedef struct NnModelFacts {
    const NnPort *inputs, *image;
    int n_inputs;
    GHashTable *metadata;
    const NnGraph *graph;     /* at the signature's size, or NULL */
    const NnScoring *endings; /* or NULL; for each output, NONE if the graph ends in a softmax or
                                    sigmoid, SOFTMAX if it ends in a linear layer, and else AUTO */
} NnModelFacts;

typedef struct NnSignature {
    const NnPort *outputs;
    int n_outputs;
    int width, height; /* of the input that gives these shapes */
    const NnSettings *settings;
    const NnModelFacts *model; /* NULL while decoding */
} NnSignature;

/* The last two axes, where all before them are 1. A size that is free, or no such table's, is -1.
 */
typedef struct NnTable {
    int rows, columns;
} NnTable;

/* A picture with the proportions of the input, in either layout. */
typedef struct NnMap {
    int channels, width, height;      /* 0 if the tensor is no such picture */
    int64_t channel_step, pixel_step; /* in elements */
} NnMap;

NnTable nn_table(const NnShape *shape);
NnMap nn_map(const NnShape *shape, int input_width, int input_height);
/* The size of the one axis that is not 1, or -1. */
int nn_vector(const NnShape *shape);

static inline NnTable nn_output_table(const NnSignature *signature, int output)
{
    return output < 0 ? (NnTable){-1, -1} : nn_table(&signature->outputs[output].shape);
}

static inline NnMap nn_output_map(const NnSignature *signature, int output)
{
    return nn_map(&signature->outputs[output].shape, signature->width, signature->height);
}

/* Whether `text`, which may be NULL, has one of `words` ("box|loc") in it, in any case. */
bool nn_mentions(const char *text, const char *words);

/* Each gives the first such output, or -1. A size of -1 is any; `after` may be -1 too. */
int nn_find_output(const NnSignature *signature, const char *words);
int nn_find_table(const NnSignature *signature, int rows, int columns, int after);
int nn_find_vector(const NnSignature *signature, int size);

/* These know nothing while decoding. */
bool nn_has_input(const NnSignature *signature, const char *words);
const char *nn_metadata(const NnSignature *signature, const char *key);
/* What gives an output its values, before they are moved or scaled to a size; or NULL. */
const NnNode *nn_last_node(const NnSignature *signature, int output);
NnScoring nn_ending(const NnSignature *signature, int output);

/* The cells of a grid over the input. */
int nn_cells(const NnSignature *signature, int stride);
/* The sum of the grids from `stride` up, each twice as coarse as the last. */
int64_t nn_pyramid_cells(const NnSignature *signature, int stride, int levels);
/* How many such grids, two or more from stride 4 to 64, make `count` cells; or 0. Two are weak
 * evidence: at 640x384, strides 32 and 64 make 300, which is also the usual number of detections.
 */
int nn_pyramid_levels(const NnSignature *signature, int64_t count);

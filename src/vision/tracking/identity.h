/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a track has learnt of its object, beside its motion: its class and its looks. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define NN_IDENTITY_VOTES 4

typedef struct NnVote {
    int class_id;
    char *label; /* or NULL */
    double weight;
} NnVote;

/* It starts as zeros. */
typedef struct NnIdentity {
    NnVote votes[NN_IDENTITY_VOTES]; /* the winner first */
    GArray *looks;                   /* the running mean of its embeddings, or NULL */
} NnIdentity;

/* The usual cosine distances between a stream's embeddings, since each model has its own. */
typedef struct NnLikeness {
    double same, other;
} NnLikeness;

void nn_identity_clear(NnIdentity *identity);

void nn_identity_vote(NnIdentity *identity, int class_id, const char *label, float score);
bool nn_identity_has_class(const NnIdentity *identity, int class_id, const char *label);

/* An embedding is an array of floats. Here and below it may be NULL. */
void nn_identity_see(NnIdentity *identity, const GArray *embedding, NnLikeness *likeness);

NnLikeness nn_likeness_initial(void);

/* From two objects of one frame. */
void nn_likeness_contrast(NnLikeness *likeness, const GArray *a, const GArray *b);

/* From 1, as alike as one object's embeddings are, to -1, as two objects'. 0 if it cannot tell. */
double nn_likeness_judge(const NnLikeness *likeness, const GArray *a, const GArray *b);

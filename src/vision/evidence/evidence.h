/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Works out a detector's layout from its graph. */
#pragma once

#include "vision/layout/columns.h"

typedef struct NnEvidence {
    GPtrArray *layouts; /* of strings: those that fit. None if the box is all that made sense */
    const char *agreed; /* the one of them that is the claim's, but perhaps for its units */
    bool box_agrees;    /* with the claim's, where no layout fits */
    GString *reasons;   /* a line for each finding */
    bool fractions;
    bool off_scale; /* the boxes are in units that no layout has; none is then given */
    bool dense;     /* there is a row for every anchor, so overlaps are still to be removed */
    bool sided;     /* the head has a distribution for each side of a box */
    bool one_layer; /* gives box and scores, so the usual shapes of the families do not apply */
} NnEvidence;

/* NULL if no output has boxes. `claim` is a family's match, or NULL. */
NnEvidence *nn_evidence_new(const NnSignature *signature, const NnMatch *claim);
void nn_evidence_free(NnEvidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnEvidence, nn_evidence_free)

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The steps from a sheet to its layouts. Each names columns in a reading, and where the evidence
 * leaves a choice, it adds a reading for the other way. */
#pragma once

#include "vision/evidence/evidence.h"
#include "vision/evidence/sheet.h"

/* Fewer rows than this show no distribution. */
#define NN_FEWEST_ROWS 24

typedef struct NnInquiry {
    const NnSignature *signature;
    NnHead *head;
    NnTrial trial;
    int choice; /* of the rows' axis */
    NnSheet *sheet;
    int n_given;           /* its columns, with those that repeat others */
    bool whole;            /* no rows are in outputs that it leaves out */
    int prototypes, count; /* outputs, or -1 */
    bool glimpse;          /* the rows are few or fixed, so only their ranges count */

    GPtrArray *readings; /* each an NnField for each column */
    NnEvidence *evidence;
} NnInquiry;

/* Adds the sheet's present fields as a reading. */
void nn_inquiry_keep(NnInquiry *inquiry);
void nn_inquiry_note(NnInquiry *inquiry, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* "column 4 of "output"". */
char *nn_inquiry_name(const NnInquiry *inquiry, const NnColumn *column);

/* Another run, laid out as the sheet is; or NULL. It takes `outputs`. */
NnSheet *nn_inquiry_repeat(const NnInquiry *inquiry, GPtrArray *outputs);

/* Each keeps a reading for each way to see a box and its points, if there is any. */
void nn_find_boxes(NnInquiry *inquiry);
void nn_glimpse_boxes(NnInquiry *inquiry);

/* Whether the rows lie on a grid that spans neither the input's pixels nor 0 to 1. */
bool nn_is_off_scale(NnInquiry *inquiry);

/* Keeps a reading for each way to name the columns that are left. */
void nn_find_scores(NnInquiry *inquiry);

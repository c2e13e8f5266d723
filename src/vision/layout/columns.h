/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A detector's layout: what each column of its outputs is. As text it has a word for each column,
 * and a semicolon between outputs, as in "x1,y1,x2,y2;background,classes:20". */
#pragma once

#include "vision/families/signature.h"

#define NN_MAX_ROLES 16

typedef enum NnField {
    NN_FIELD_UNUSED,
    NN_FIELD_BATCH,

    /* Any two for an axis make a box. Each y follows its x. */
    NN_FIELD_X1,
    NN_FIELD_Y1,
    NN_FIELD_X2,
    NN_FIELD_Y2,
    NN_FIELD_CX,
    NN_FIELD_CY,
    NN_FIELD_W,
    NN_FIELD_H,
    NN_FIELD_ANGLE, /* in radians, clockwise */

    NN_FIELD_OBJECTNESS, /* multiplies the score */
    NN_FIELD_SCORE,
    NN_FIELD_CLASS,
    NN_FIELD_BACKGROUND, /* beside the classes. If it is before them, it is class 0 */
    NN_FIELD_CLASSES,
    NN_FIELD_LOGITS, /* for a softmax if there is a background, and else for a sigmoid */
    NN_FIELD_POINTS,
    NN_FIELD_SCORED_POINTS,
    NN_FIELD_CORNERS, /* four points, in any order */
    NN_FIELD_MASK,    /* coefficients that mix the prototypes */

    /* These are whole outputs. */
    NN_FIELD_PROTOTYPES,
    NN_FIELD_COUNT, /* of the rows that hold an object */

    /* These take no column. With neither, the values tell. */
    NN_FIELD_PIXELS,
    NN_FIELD_FRACTIONS,
    NN_FIELDS,
} NnField;

typedef struct NnFieldPlace {
    int role, first, width; /* the width is 0 if the layout has no such field */
} NnFieldPlace;

/* A layout, laid over outputs. */
typedef struct NnColumns {
    int rows; /* -1 if it depends on data */
    NnFieldPlace at[NN_FIELDS];
    bool transposed[NN_MAX_ROLES]; /* its rows run along the last axis */
    int widths[NN_MAX_ROLES];
} NnColumns;

typedef struct NnMatch {
    int outputs[NN_MAX_ROLES]; /* for each of the family's roles, its output or -1 */
    int n_classes;             /* 0 if the shapes do not tell */
    int unlabelled;            /* so many labels may lack: first class 0's, then the last ones */
    int variant;               /* the family's own note to its decoder */
    bool limited;              /* the model gives only its best rows, however many it finds */
    NnColumns columns;         /* zeros, unless the outputs have a layout */
} NnMatch;

static inline bool nn_has_field(const NnColumns *columns, NnField field)
{
    return columns->at[field].width > 0;
}

static inline bool nn_has_layout(const NnMatch *match)
{
    return nn_has_field(&match->columns, NN_FIELD_X2) || nn_has_field(&match->columns, NN_FIELD_W);
}

static inline bool nn_field_is_of_box(NnField field)
{
    return field >= NN_FIELD_X1 && field <= NN_FIELD_ANGLE;
}

/* How many columns one of it takes. */
int nn_field_width(NnField field);
/* Appends its word, for a field of so many columns. */
void nn_field_write(GString *text, NnField field, int width);

bool nn_columns_check(const char *layout, GError **error);

/* Lays each of the layout's groups over the output that has that role, if one has. A word without
 * a number takes the match's classes, or else what is left. False if the shapes do not fit. */
bool nn_columns_bind(const NnSignature *signature, NnMatch *match, const char *layout);

/* The same for a layout whose groups are the outputs in order, which also fills in the rest. */
bool nn_columns_match(const NnSignature *signature, NnMatch *match, const char *layout);

NnField nn_columns_field(const NnMatch *match, int output, int column);

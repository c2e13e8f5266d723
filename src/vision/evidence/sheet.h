/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The outputs of one run, side by side as one table, and what its columns' values are like. */
#pragma once

#include <math.h>

#include "vision/evidence/head.h"
#include "vision/layout/columns.h"

typedef struct NnColumn {
    int output, index;
    const float *data;
    int64_t step;

    /* Over the live rows. */
    float least, most, mean;
    bool whole;
    bool banded; /* each value fires or is faint, and some fire */

    NnField field; /* what it is taken for */
} NnColumn;

typedef struct NnSheet {
    GPtrArray *tensors; /* as floats */
    int n_rows, n_columns, n_live;
    NnColumn *columns;
    int *live; /* the rows that are no padding */
} NnSheet;

/* Takes `outputs`, which may be NULL, and gives NULL if they make no table. The rows are the
 * `choice`th longest axis, and outputs without such an axis are left out. */
NnSheet *nn_sheet_new(const NnSignature *signature, GPtrArray *outputs, int choice);
void nn_sheet_free(NnSheet *sheet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnSheet, nn_sheet_free)

static inline float nn_cell(const NnColumn *column, int row)
{
    return column->data[row * column->step];
}

static inline float nn_live_cell(const NnSheet *sheet, const NnColumn *column, int i)
{
    return nn_cell(column, sheet->live[i]);
}

static inline bool nn_column_is_blank(const NnColumn *column)
{
    return column->least == 0 && column->most == 0;
}

/* Quantised scores are off by a little. */
static inline bool nn_column_is_share(const NnColumn *column)
{
    return column->least > -0.02f && column->most < 1.02f;
}

/* Whether it holds a layer's made-up values as they were. */
static inline bool nn_column_is_raw(const NnColumn *column)
{
    const float slack = 0.1f; /* quantisation rounds them either way */
    return fabsf(column->least - NN_RAW_LOW) < slack && fabsf(column->most - NN_RAW_HIGH) < slack;
}

double nn_sheet_correlation(const NnSheet *sheet, const NnColumn *a, const NnColumn *b);

/* Whether its values lie evenly from 0 to about `extent`. */
bool nn_sheet_spreads(const NnSheet *sheet, const NnColumn *column, float extent);

/* Which of two coordinates is x, 0 or 1, if the rows run along a grid's lines; else -1. */
int nn_sheet_grid_x(const NnSheet *sheet, const NnColumn *a, const NnColumn *b);

/* How many unnamed columns from `first` are of its output, and pass the test. */
int nn_sheet_run(const NnSheet *sheet, int first, bool (*test)(const NnColumn *));

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Nearly all of a detector's rows hold nothing. A gate tells a device which to hand over. */
#pragma once

#define NN_GATE_FLOOR 0.05f

/* Of an output that is a table of float32. A row passes if any of `width` columns from `first` on
 * is over the floor, or is NaN. Row 0 and the `witness` always pass. Zeros are no gate. */
typedef struct NnGate {
    int rows, columns;
    int transposed; /* its rows run along the last axis */
    int first, width;
    int witness;
} NnGate;

/* The rows that passed, in their order. They lie row by row, even if the table is transposed. */
typedef struct NnExcerpt {
    int count;
    int *numbers;
    float *values;
} NnExcerpt;

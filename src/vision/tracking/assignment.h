/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pairs rows with columns so that the sum of the gains is greatest. Either may stay alone. */
#pragma once

typedef struct NnPairing {
    int row, column;
    float gain; /* over 0 */
} NnPairing;

/* `pairings` are in the order of their rows. Writes each row's column, or -1. The answer is exact
 * unless a row competes with dozens of others, where the search is cut short to bound its time. */
void nn_assign(const NnPairing *pairings, int count, int n_rows, int n_columns, int *column_of);

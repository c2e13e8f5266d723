/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The Hungarian method on a sparse graph. Rows join one at a time, each by the cheapest chain of
 * exchanges; a price on each column keeps the costs positive for Dijkstra's search. */
#include "vision/tracking/assignment.h"

#include <glib.h>
#include <stdbool.h>

#define LONGEST_SEARCH 48

typedef struct Column {
    const NnPairing *held; /* or NULL */
    double price;

    /* In the search of the row `searched_by` - 1. */
    int searched_by;
    const NnPairing *offer;
    double cost;
    bool settled;
} Column;

typedef struct Market {
    const NnPairing *end;
    const NnPairing **first; /* of each row */
    Column *columns;
    int *column_of;
    GPtrArray *reached;
} Market;

/* `row` has no column, at a cost of `base`, and bids for the others. */
static void bid(Market *market, int root, int row, double base)
{
    for (const NnPairing *p = market->first[row]; p < market->end && p->row == row; p++) {
        Column *column = &market->columns[p->column];
        const double cost = base + column->price - p->gain;
        if (column->searched_by != root + 1) {
            *column = (Column){column->held, column->price, root + 1, p, cost};
            g_ptr_array_add(market->reached, column);
        } else if (!column->settled && cost < column->cost) {
            column->offer = p;
            column->cost = cost;
        }
    }
}

static Column *cheapest(const Market *market, double limit, bool free_only)
{
    Column *best = NULL;
    for (guint i = 0; i < market->reached->len; i++) {
        Column *column = market->reached->pdata[i];
        if (!column->settled && column->cost < limit && !(free_only && column->held)) {
            best = column;
            limit = column->cost;
        }
    }
    return best;
}

static void exchange(Market *market, Column *column)
{
    while (column && column->offer) {
        const NnPairing *offer = column->offer;
        const int left = market->column_of[offer->row];
        column->held = offer;
        market->column_of[offer->row] = offer->column;
        column = left < 0 ? NULL : &market->columns[left];
    }
}

static void join(Market *market, int root)
{
    g_ptr_array_set_size(market->reached, 0);
    bid(market, root, root, 0);

    /* A chain ends at a free column, or at one whose row goes without. */
    Column *last = NULL, *column;
    double cost = 0;
    for (int step = 0; (column = cheapest(market, cost, step >= LONGEST_SEARCH)); step++) {
        const NnPairing *held = column->held;
        const double base = column->cost + (held ? held->gain - column->price : 0);
        if (base < cost) {
            cost = base;
            last = column;
        }
        if (!held)
            break;
        column->settled = true;
        bid(market, root, held->row, base);
    }

    for (guint i = 0; i < market->reached->len; i++) {
        column = market->reached->pdata[i];
        column->price += column->settled ? MAX(cost - column->cost, 0) : 0;
    }
    if (last && last->held)
        market->column_of[last->held->row] = -1;
    exchange(market, last);
}

void nn_assign(const NnPairing *pairings, int count, int n_rows, int n_columns, int *column_of)
{
    for (int row = 0; row < n_rows; row++)
        column_of[row] = -1;
    if (!count)
        return;

    g_autofree const NnPairing **first = g_new0(const NnPairing *, n_rows);
    g_autofree Column *columns = g_new0(Column, n_columns);
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    Market market = {pairings + count, first, columns, column_of, reached};
    for (int i = 0; i < count; i++) {
        if (first[pairings[i].row])
            continue;
        first[pairings[i].row] = &pairings[i];
        join(&market, pairings[i].row);
    }
}

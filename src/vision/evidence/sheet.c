/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/evidence/sheet.h"

#include <math.h>

#include "vision/families/family.h"

#define MOST_COLUMNS 8192

/* The two axes that are not 1, or zeros. */
static NnTable table_of(const NnTensor *tensor)
{
    const NnShape *shape = &tensor->shape;
    int64_t sizes[2] = {1, 1};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == 1)
            continue;
        if (sizes[0] != 1)
            return (NnTable){0};
        sizes[0] = sizes[1];
        sizes[1] = shape->dims[axis];
    }
    return (NnTable){(int) sizes[0], (int) sizes[1]};
}

static int choose_rows(const GPtrArray *tensors, int choice)
{
    int rows = G_MAXINT;
    for (; choice >= 0; choice--) {
        int longest = 0;
        for (guint i = 0; i < tensors->len; i++) {
            const NnTable table = table_of(tensors->pdata[i]);
            longest = MAX(longest, table.rows < rows ? table.rows : 0);
            longest = MAX(longest, table.columns < rows ? table.columns : 0);
        }
        rows = longest;
    }
    return rows;
}

/* Counts them, and writes them if there is room. */
static void list_columns(NnSheet *sheet)
{
    sheet->n_columns = 0;
    for (guint output = 0; output < MIN(sheet->tensors->len, NN_MAX_ROLES); output++) {
        const NnTensor *tensor = sheet->tensors->pdata[output];
        const NnTable table = table_of(tensor);
        const bool transposed = table.rows != sheet->n_rows;
        const int width = transposed ? table.rows : table.columns;
        if ((transposed && table.columns != sheet->n_rows) || width > MOST_COLUMNS)
            continue;
        for (int i = 0; sheet->columns && i < width; i++)
            sheet->columns[sheet->n_columns + i] =
                (NnColumn){(int) output, i,
                           (float *) tensor->data + (int64_t) i * (transposed ? sheet->n_rows : 1),
                           transposed ? 1 : width};
        sheet->n_columns += width;
    }
}

static void find_live_rows(NnSheet *sheet)
{
    for (int row = 0; row < sheet->n_rows; row++) {
        bool live = false;
        for (int i = 0; !live && i < sheet->n_columns; i++) {
            const float value = nn_cell(&sheet->columns[i], row);
            live = value != floorf(value);
        }
        if (live)
            sheet->live[sheet->n_live++] = row;
    }
}

static void measure(const NnSheet *sheet, NnColumn *column)
{
    float least = INFINITY, most = -INFINITY;
    double sum = 0;
    bool whole = true, between = false;
    for (int i = 0; i < sheet->n_live; i++) {
        const float value = nn_live_cell(sheet, column, i);
        least = MIN(least, value);
        most = MAX(most, value);
        sum += value;
        whole = whole && value == floorf(value);
        between |= value > NN_FAINT && value < NN_FIRING_LOW;
    }
    column->least = isfinite(sum) ? least : -INFINITY;
    column->most = isfinite(sum) ? most : INFINITY;
    column->mean = (float) (sum / MAX(sheet->n_live, 1));
    column->whole = whole;
    column->banded = !between && least >= 0 && most > NN_FIRING_LOW && most < NN_FIRING_HIGH;
}

NnSheet *nn_sheet_new(const NnSignature *signature, GPtrArray *outputs, int choice)
{
    g_autoptr(GPtrArray) given = outputs;
    if (!given)
        return NULL;
    g_autoptr(NnSheet) sheet = g_new0(NnSheet, 1);
    sheet->tensors = g_ptr_array_new_with_free_func((GDestroyNotify) nn_tensor_unref);
    for (guint i = 0; i < given->len; i++) {
        NnTensor *floats = nn_output_as_floats(signature->settings, signature->outputs[i].name,
                                               given->pdata[i], NULL);
        if (!floats)
            return NULL;
        g_ptr_array_add(sheet->tensors, floats);
    }
    if (!(sheet->n_rows = choose_rows(sheet->tensors, choice)))
        return NULL;

    list_columns(sheet);
    sheet->columns = g_try_new(NnColumn, sheet->n_columns);
    sheet->live = g_try_new(int, sheet->n_rows);
    if (!sheet->columns || !sheet->live)
        return NULL;
    list_columns(sheet);
    find_live_rows(sheet);
    for (int i = 0; i < sheet->n_columns; i++)
        measure(sheet, &sheet->columns[i]);
    return g_steal_pointer(&sheet);
}

void nn_sheet_free(NnSheet *sheet)
{
    g_ptr_array_unref(sheet->tensors);
    g_free(sheet->columns);
    g_free(sheet->live);
    g_free(sheet);
}

double nn_sheet_correlation(const NnSheet *sheet, const NnColumn *a, const NnColumn *b)
{
    double aa = 0, ab = 0, bb = 0;
    for (int i = 0; i < sheet->n_live; i++) {
        const double x = nn_live_cell(sheet, a, i) - a->mean,
                     y = nn_live_cell(sheet, b, i) - b->mean;
        aa += x * x;
        ab += x * y;
        bb += y * y;
    }
    return aa * bb > 0 ? ab / sqrt(aa * bb) : 0;
}

int nn_sheet_run(const NnSheet *sheet, int first, bool (*test)(const NnColumn *))
{
    const NnColumn *columns = sheet->columns;
    int end = first;
    while (end < sheet->n_columns && columns[end].output == columns[first].output &&
           !columns[end].field && test(&columns[end]))
        end++;
    return end - first;
}

bool nn_sheet_spreads(const NnSheet *sheet, const NnColumn *column, float extent)
{
    if (!(column->least > -0.7f * extent && column->most < 1.7f * extent) ||
        fabsf(column->mean / extent - 0.5f) > 0.22f)
        return false;
    int thirds[3] = {0};
    for (int i = 0; i < sheet->n_live; i++)
        thirds[CLAMP((int) (3 * nn_live_cell(sheet, column, i) / extent), 0, 2)]++;
    return MIN(thirds[0], MIN(thirds[1], thirds[2])) >= 0.08 * sheet->n_live;
}

/* How far a coordinate moves over a part of a grid's line. */
static double travel(const NnSheet *sheet, const NnColumn *column)
{
    const int lag = (int) ceil(sqrt(sheet->n_live) / 3);
    double sum = 0;
    for (int i = lag; i < sheet->n_live; i++)
        sum += fabsf(nn_live_cell(sheet, column, i) - nn_live_cell(sheet, column, i - lag));
    return sum / (column->most - column->least);
}

int nn_sheet_grid_x(const NnSheet *sheet, const NnColumn *a, const NnColumn *b)
{
    const double ratio = travel(sheet, a) / travel(sheet, b);
    return ratio > 2 ? 0 : ratio < 0.5 ? 1 : -1;
}

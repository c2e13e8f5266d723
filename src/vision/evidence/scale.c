/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Measures the grid of anchors. A graph that resizes its picture gives boxes in the pixels of that
 * copy, and some give them in cells. */
#include "vision/evidence/inquiry.h"

/* More rows than a sparse trial leaves. */
#define SMALLEST_GRID 128

/* The mean of the boxes' centres along an axis, and how far made-up offsets may have moved it. */
typedef struct Middle {
    float at, slack;
} Middle;

static bool measure_boxes(const NnInquiry *inquiry, Middle middles[2])
{
    const NnField *fields = inquiry->readings->pdata[0];
    /* Made-up sides are alike, so they leave a centre at its anchor. */
    const float drift = inquiry->head->has_sides ? 0.25f : 0.6f;
    float means[NN_FIELDS] = {0};
    for (int i = 0; i < inquiry->sheet->n_columns; i++)
        means[fields[i]] = inquiry->sheet->columns[i].mean;
    for (int axis = 0; axis < 2; axis++) {
        const float *of = means + axis;
        const float size = of[NN_FIELD_W] ? of[NN_FIELD_W] : of[NN_FIELD_X2] - of[NN_FIELD_X1];
        middles[axis] =
            (Middle){of[NN_FIELD_CX] ? of[NN_FIELD_CX] : of[NN_FIELD_X1] + size / 2, drift * size};
    }
    return inquiry->evidence->dense;
}

static bool is_even(const NnSheet *sheet, const NnColumn *column)
{
    return !column->whole && !column->banded && !nn_column_is_raw(column) && column->mean > 0 &&
           nn_sheet_spreads(sheet, column, 2 * column->mean);
}

/* Where no box was found, since none spreads over the picture. */
static bool measure_columns(const NnSheet *sheet, Middle middles[2])
{
    for (int i = 0; i + 1 < sheet->n_columns; i++) {
        const NnColumn *pair = &sheet->columns[i];
        const int x = is_even(sheet, pair) && is_even(sheet, pair + 1)
                          ? nn_sheet_grid_x(sheet, pair, pair + 1)
                          : -1;
        if (x < 0)
            continue;
        /* A centre may be offset in units of its box's size, which would come next. */
        const float size = i + 2 < sheet->n_columns ? pair[2].mean : 0;
        for (int axis = 0; axis < 2; axis++)
            middles[axis] = (Middle){pair[axis ^ x].mean, 0.3f * MAX(pair[axis ^ x].mean, size)};
        return true;
    }
    return false;
}

bool nn_is_off_scale(NnInquiry *inquiry)
{
    const NnSignature *signature = inquiry->signature;
    Middle middles[2];
    if (inquiry->sheet->n_live < SMALLEST_GRID ||
        !(inquiry->readings->len ? measure_boxes(inquiry, middles)
                                 : measure_columns(inquiry->sheet, middles)))
        return false;

    int under = 0, over = 0;
    for (int axis = 0; axis < 2; axis++) {
        const float extent = middles[0].at < 1 ? 1 : axis ? signature->height : signature->width;
        const float off = middles[axis].at - extent / 2,
                    slack = 0.02f * extent + middles[axis].slack;
        under += off < -slack;
        over += off > slack;
    }
    /* One that pads its picture to a square has a longer grid on one axis, and the same pixels. */
    if (!under && over < 2)
        return false;
    nn_inquiry_note(inquiry, "the rows lie on a grid of about %.4g by %.4g, but the input is %dx%d",
                    2 * middles[0].at, 2 * middles[1].at, signature->width, signature->height);
    return true;
}

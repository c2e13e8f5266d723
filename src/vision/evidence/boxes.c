/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the box. When everything fires, a coordinate spreads evenly over the picture, and moves
 * with the others of its axis. A size does neither. */
#include <math.h>

#include "vision/evidence/inquiry.h"

#define SAME_AXIS 0.7

typedef struct Search {
    NnInquiry *inquiry;
    NnSheet *sheet;
    int8_t *axes; /* for each column: 1 or 2 if it is a coordinate */
    int n_places;
    NnColumn *low[2], *high[2]; /* for each axis; the second is a far edge, or a size */
    bool sized;
} Search;

static bool is_place(const Search *search, const NnColumn *column)
{
    const NnSignature *signature = search->inquiry->signature;
    if (column->field || column->banded || nn_column_is_raw(column))
        return false;
    return (!column->whole && nn_sheet_spreads(search->sheet, column, 1)) ||
           nn_sheet_spreads(search->sheet, column, signature->width) ||
           nn_sheet_spreads(search->sheet, column, signature->height);
}

/* Class numbers may spread too, but they move with nothing else. */
static bool has_partner(const Search *search, int i)
{
    const NnColumn *columns = search->sheet->columns;
    for (int k = MAX(i - 3, 0); k < MIN(i + 4, search->sheet->n_columns); k++) {
        if (k != i && nn_sheet_correlation(search->sheet, &columns[i], &columns[k]) > SAME_AXIS)
            return true;
    }
    return false;
}

static bool sort_into_axes(Search *search)
{
    const NnSheet *sheet = search->sheet;
    for (int i = 0; i < sheet->n_columns; i++) {
        NnColumn *column = &sheet->columns[i];
        if (!is_place(search, column) || (column->whole && !has_partner(search, i)))
            continue;
        for (int axis = 0; axis < 2 && !search->axes[i]; axis++) {
            if (!search->low[axis])
                search->low[axis] = column;
            if (nn_sheet_correlation(sheet, search->low[axis], column) > SAME_AXIS)
                search->axes[i] = (int8_t) (axis + 1);
        }
    }

    /* A point that a large anchor throws far out of the picture still moves with its box. */
    for (int i = 0; search->low[1] && i < sheet->n_columns; i++) {
        const NnColumn *column = &sheet->columns[i];
        for (int axis = 0; axis < 2 && !search->axes[i] && !column->banded; axis++) {
            if (!column->whole &&
                nn_sheet_correlation(sheet, search->low[axis], column) > SAME_AXIS)
                search->axes[i] = (int8_t) (axis + 1);
        }
        search->n_places += search->axes[i] > 0;
    }
    return search->low[1];
}

static bool is_before(const NnSheet *sheet, const NnColumn *a, const NnColumn *b)
{
    int disordered = 0;
    for (int i = 0; i < sheet->n_live; i++)
        disordered += nn_live_cell(sheet, a, i) > nn_live_cell(sheet, b, i);
    return !disordered && b->mean > a->mean;
}

static bool find_edges(Search *search, int axis)
{
    NnColumn *columns = search->sheet->columns;
    for (int a = 0; a < search->sheet->n_columns; a++) {
        for (int b = MAX(a - 3, 0); b < MIN(a + 4, search->sheet->n_columns); b++) {
            if (search->axes[a] == axis + 1 && search->axes[b] == axis + 1 &&
                is_before(search->sheet, &columns[a], &columns[b])) {
                search->low[axis] = &columns[a];
                search->high[axis] = &columns[b];
                return true;
            }
        }
    }
    return false;
}

/* Ultralytics turns a sigmoid s into an angle as (s - 1/4) pi. */
static bool is_angle(const NnColumn *column)
{
    return column->least > 0.64 * G_PI && column->most < 0.70 * G_PI;
}

static bool may_be_size(const Search *search, int i)
{
    const NnColumn *column = &search->sheet->columns[i];
    return !search->axes[i] && !column->field && !column->whole && !column->banded &&
           !nn_column_is_raw(column) && column->least >= 0 && isfinite(column->most) &&
           !is_angle(column);
}

static bool is_near_place(const Search *search, int i)
{
    bool near = false;
    for (int k = MAX(i - 4, 0); k < MIN(i + 5, search->sheet->n_columns); k++)
        near |= search->axes[k] > 0;
    return near;
}

/* Two that are side by side if there are such. The centre is then the pair nearest to them. */
static bool find_sizes(Search *search)
{
    NnColumn *columns = search->sheet->columns;
    const int count = search->sheet->n_columns;
    int sizes[2] = {-1, -1}, best = -1;
    for (int a = 0; a < count; a++) {
        for (int b = a + 1;
             b < MIN(a + 4, count) && may_be_size(search, a) && is_near_place(search, a); b++) {
            const int merit = 4 * (b == a + 1) + 2 * (a && search->axes[a - 1]) +
                              (b + 1 < count && search->axes[b + 1]);
            if (may_be_size(search, b) && merit > best) {
                best = merit;
                sizes[0] = a;
                sizes[1] = b;
            }
        }
    }
    if (best < 0)
        return false;

    const int first = sizes[0];
    for (int axis = 0; axis < 2; axis++) {
        for (int i = 0; i < count; i++) {
            if (search->axes[i] == axis + 1 &&
                abs(2 * i + 1 - 2 * first) <
                    labs(2 * (search->low[axis] - columns) + 1 - 2 * first))
                search->low[axis] = &columns[i];
        }
    }
    const bool swapped = search->low[1] < search->low[0];
    search->high[swapped] = &columns[first];
    search->high[!swapped] = &columns[sizes[1]];
    return search->sized = true;
}

static float mean_size(const Search *search, int axis)
{
    return search->high[axis]->mean - (search->sized ? 0 : search->low[axis]->mean);
}

static bool makes_tall_boxes(const NnInquiry *inquiry)
{
    return inquiry->head->has_sides || inquiry->trial == NN_TRIAL_QUERIES;
}

/* TensorFlow's detectors give y first, fractions, and the number of rows. */
static int usual_x(const NnInquiry *inquiry)
{
    const NnSignature *signature = inquiry->signature;
    return inquiry->evidence->fractions &&
           ((inquiry->count >= 0 && signature->settings->layout == NN_IMAGE_HWC) ||
            nn_find_output(signature, "detection_boxes|TFLite_Detection") >= 0);
}

/* For a head that picks its rows by their scores. -1 if it does not show. */
static int find_x_by_top(NnInquiry *inquiry, const NnColumn *first, const NnColumn *second)
{
    g_autoptr(NnSheet) top =
        inquiry->head->cuts->len && inquiry->trial != NN_TRIAL_QUERIES
            ? nn_inquiry_repeat(inquiry, nn_head_run(inquiry->head, inquiry->trial, NN_VARIANT_TOP))
            : NULL;
    if (!top || top->n_live < 4)
        return -1;
    const NnColumn *columns[2] = {&top->columns[first - inquiry->sheet->columns],
                                  &top->columns[second - inquiry->sheet->columns]};
    const bool fractions = inquiry->evidence->fractions;
    const float width = fractions ? 1 : inquiry->signature->width,
                height = fractions ? 1 : inquiry->signature->height;
    for (int x = 0; x < 2; x++) {
        const NnColumn *across = columns[x], *down = columns[!x];
        if (down->mean < 0.25f * height && across->mean > 0.3f * width &&
            across->most > 0.6f * width) {
            nn_inquiry_note(inquiry,
                            "y is the axis that stays low when only the top of the picture scores");
            return x;
        }
    }
    return -1;
}

static int find_x(Search *search)
{
    NnInquiry *inquiry = search->inquiry;
    const int faster = nn_sheet_grid_x(search->sheet, search->low[0], search->low[1]);
    inquiry->evidence->dense = faster >= 0;
    if (inquiry->evidence->dense) {
        nn_inquiry_note(inquiry, "the rows run along a grid, in which x changes faster than y");
        return faster;
    }
    const int x = find_x_by_top(inquiry, search->low[0], search->low[1]);
    if (x >= 0)
        return x;
    const double aspect = (double) inquiry->signature->width / inquiry->signature->height;
    if (!inquiry->evidence->fractions && (aspect > 1.6 || aspect < 1 / 1.6)) {
        nn_inquiry_note(inquiry, "x spreads over the input's width, and y over its height");
        return (search->low[0]->mean > search->low[1]->mean) != (aspect > 1);
    }
    if (makes_tall_boxes(inquiry) && !search->sized) {
        nn_inquiry_note(inquiry, "y is the axis that the head's second and fourth sides move");
        return mean_size(search, 0) > mean_size(search, 1);
    }
    nn_inquiry_note(inquiry, "nothing tells x from y, so they are in their usual order");
    return usual_x(inquiry) != (search->low[1] < search->low[0]);
}

/* Where in the box a coordinate lies that comes with a size: about 0 for its centre, and -1/2 for
 * its start. NaN if that cannot be seen. */
static double find_offset(const Search *search, int axis, bool is_x)
{
    NnInquiry *inquiry = search->inquiry;
    const NnSheet *sheet = search->sheet;
    const NnColumn *place = search->low[axis], *size = search->high[axis];
    g_autoptr(NnSheet) grown =
        makes_tall_boxes(inquiry)
            ? nn_inquiry_repeat(inquiry,
                                nn_head_run(inquiry->head, inquiry->trial, NN_VARIANT_GROWN))
            : NULL;
    if (grown) {
        /* Larger boxes suppress others, so only rows that have stayed in their place count. */
        const NnColumn *moved = &grown->columns[place - sheet->columns];
        const NnColumn *larger = &grown->columns[size - sheet->columns];
        for (int i = 0; i < MIN(sheet->n_live, grown->n_live); i++) {
            const double offset = (nn_live_cell(grown, moved, i) - nn_live_cell(sheet, place, i)) /
                                  (nn_live_cell(grown, larger, i) - nn_live_cell(sheet, size, i));
            if (fabs(offset) < 0.04 || fabs(offset + 0.5) < 0.04)
                return offset;
        }
    }
    const NnSignature *signature = inquiry->signature;
    const double extent = inquiry->evidence->fractions ? 1
                          : is_x                       ? signature->width
                                                       : signature->height;
    return inquiry->evidence->dense ? (place->mean - extent / 2) / size->mean : NAN;
}

static void name_points(Search *search, int x)
{
    NnSheet *sheet = search->sheet;
    int first = 0;
    while (first < sheet->n_columns && (sheet->columns[first].field || !search->axes[first]))
        first++;

    int counts[2] = {0};
    for (int each = 2; each <= 3; each++) {
        for (int i = first; i + each <= sheet->n_columns; i += each, counts[each - 2]++) {
            const NnColumn *last = &sheet->columns[i + each - 1];
            if (search->axes[i] != x + 1 || search->axes[i + 1] != 2 - x ||
                sheet->columns[i].field || last->field ||
                last->output != sheet->columns[first].output ||
                (each == 3 && (search->axes[i + 2] || last->whole)))
                break;
        }
    }
    const int each = counts[1] > counts[0] ? 3 : 2, count = counts[each - 2];
    for (int i = 0; i < count * each; i++)
        sheet->columns[first + i].field = each == 3    ? NN_FIELD_SCORED_POINTS
                                          : count == 4 ? NN_FIELD_CORNERS
                                                       : NN_FIELD_POINTS;
    if (count)
        nn_inquiry_note(search->inquiry, "%d further pairs move with the box, so they are points",
                        count);
}

static void name_box(Search *search, int x, NnField low)
{
    for (int axis = 0; axis < 2; axis++) {
        search->low[axis]->field = low + (axis != x);
        search->high[axis]->field = (search->sized ? NN_FIELD_W : NN_FIELD_X2) + (axis != x);
    }
}

static void name_angle(Search *search)
{
    NnColumn *angle = NULL;
    int count = 0;
    for (NnColumn *column = search->sheet->columns;
         column < search->sheet->columns + search->sheet->n_columns; column++) {
        if (!column->field && is_angle(column)) {
            angle = column;
            count++;
        }
    }
    if (count == 1) {
        angle->field = NN_FIELD_ANGLE;
        nn_inquiry_note(search->inquiry, "a sigmoid is scaled to half a turn, so it is an angle");
    }
}

void nn_find_boxes(NnInquiry *inquiry)
{
    g_autofree int8_t *axes = g_new0(int8_t, inquiry->sheet->n_columns);
    Search search = {inquiry, inquiry->sheet, axes};
    if (!sort_into_axes(&search))
        return;
    const bool four = search.n_places == 4 && find_edges(&search, 0) && find_edges(&search, 1);
    if (!four && !find_sizes(&search) && !(find_edges(&search, 0) && find_edges(&search, 1)))
        return;

    inquiry->evidence->fractions = search.low[0]->most < 2;
    g_autofree char *name = nn_inquiry_name(inquiry, MIN(search.low[0], search.low[1]));
    nn_inquiry_note(inquiry, "the box is at %s: it spreads over the picture, in %s, and has %s",
                    name, inquiry->evidence->fractions ? "fractions" : "pixels",
                    search.sized ? "two sizes" : "two corners, which are always in order");
    const int x = find_x(&search);
    if (search.sized && makes_tall_boxes(inquiry) &&
        mean_size(&search, x) > mean_size(&search, !x)) {
        NnColumn *taller = search.high[x];
        search.high[x] = search.high[!x];
        search.high[!x] = taller;
    }

    name_box(&search, x, NN_FIELD_X1);
    name_points(&search, x);
    if (search.sized)
        name_angle(&search);
    const double offset = search.sized ? find_offset(&search, x, true) : -1;
    if (!(offset < -0.15)) {
        name_box(&search, x, NN_FIELD_CX);
        nn_inquiry_keep(inquiry);
    }
    if (!(offset > -0.05)) {
        name_box(&search, x, NN_FIELD_X1);
        nn_inquiry_keep(inquiry);
    }
}

static bool is_plausible(const NnInquiry *inquiry, const NnColumn *box, bool centred,
                         bool fractions)
{
    const NnSheet *sheet = inquiry->sheet;
    const float extent = fractions ? 1 : MAX(inquiry->signature->width, inquiry->signature->height);
    const float slack = extent * (centred ? 0.05f : 0.5f), smallest = fractions ? 0 : 1;
    int good = 0, bad = 0;
    for (int i = 0; i < sheet->n_live; i++) {
        bool fits = true, empty = true;
        for (int axis = 0; axis < 2; axis++) {
            const float a = nn_live_cell(sheet, &box[axis], i),
                        b = nn_live_cell(sheet, &box[axis + 2], i);
            const float low = centred ? a - b / 2 : a, high = centred ? a + b / 2 : b;
            fits &= high - low > smallest && low > -slack && high < extent + slack;
            empty &= a == 0 && b == 0;
        }
        good += fits;
        bad += !fits && !empty;
    }
    return good > 10 * bad;
}

void nn_glimpse_boxes(NnInquiry *inquiry)
{
    NnSheet *sheet = inquiry->sheet;
    for (NnColumn *box = sheet->columns; box + 4 <= sheet->columns + sheet->n_columns; box++) {
        const bool fractions =
            MAX(MAX(box[0].most, box[1].most), MAX(box[2].most, box[3].most)) <= 2;
        /* Four scores may look like fractions, but nothing else looks like pixels. */
        if (box[0].output != box[3].output || box[0].field ||
            (fractions && inquiry->readings->len && !inquiry->evidence->fractions))
            continue;
        const bool cornered = is_plausible(inquiry, box, false, fractions);
        /* What counts its rows has removed overlaps, for which it needed corners. */
        const bool centred =
            !(cornered && inquiry->count >= 0) && is_plausible(inquiry, box, true, fractions);
        if (!cornered && !centred)
            continue;
        if (!fractions && inquiry->evidence->fractions)
            g_ptr_array_set_size(inquiry->readings, 0);
        inquiry->evidence->fractions = fractions;

        const int shown = find_x_by_top(inquiry, &box[0], &box[1]),
                  x = shown < 0 ? usual_x(inquiry) : shown;
        for (int centre = !cornered; centre <= centred; centre++) {
            for (int i = 0; i < 4; i++)
                box[i].field = (centre ? NN_FIELD_CX : NN_FIELD_X1) + (i ^ x);
            nn_inquiry_keep(inquiry);
        }
        for (int i = 0; i < 4; i++)
            box[i].field = NN_FIELD_UNUSED;
    }
    if (inquiry->readings->len)
        nn_inquiry_note(inquiry, "the head gives few rows, in which four columns make a box in %s",
                        inquiry->evidence->fractions ? "fractions" : "pixels");
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Names what a box leaves: scores, which a sigmoid or a softmax keeps from 0 to 1; classes, which
 * are whole numbers; and logits or a mask's coefficients, which are a layer's own values. */
#include <math.h>

#include "vision/evidence/inquiry.h"

#define MOST_CLASSES 5000

/* Neighbouring columns of one output. */
typedef struct Stretch {
    NnColumn *first;
    int width;
} Stretch;

static void name(Stretch stretch, NnField field)
{
    for (int i = 0; i < stretch.width; i++)
        stretch.first[i].field = field;
}

static NnColumn *last_of(Stretch stretch)
{
    return stretch.first + stretch.width - 1;
}

static void note(NnInquiry *inquiry, const NnColumn *column, const char *finding)
{
    g_autofree char *which = nn_inquiry_name(inquiry, column);
    nn_inquiry_note(inquiry, "%s %s", which, finding);
}

static bool is_score(const NnColumn *column)
{
    return nn_column_is_share(column) && !nn_column_is_raw(column) &&
           (!column->whole || column->least == 1);
}

static bool is_score_or_blank(const NnColumn *column)
{
    return nn_column_is_share(column) && !nn_column_is_raw(column);
}

static bool is_real(const NnColumn *column)
{
    return !column->whole && !is_score(column);
}

static int find_stretches(const NnSheet *sheet, bool (*test)(const NnColumn *), Stretch *found,
                          int most)
{
    int count = 0;
    for (int i = 0; i < sheet->n_columns; i++) {
        const Stretch stretch = {&sheet->columns[i], nn_sheet_run(sheet, i, test)};
        bool whole = true;
        for (int k = 0; k < stretch.width; k++)
            whole &= stretch.first[k].whole;
        if (!whole && count++ < most)
            found[count - 1] = stretch;
        i += MAX(stretch.width - 1, 0);
    }
    return count;
}

/* An anchor's index is a whole number too, but runs higher. */
static NnColumn *find_class(const NnSheet *sheet)
{
    NnColumn *best = NULL;
    for (NnColumn *column = sheet->columns; column < sheet->columns + sheet->n_columns; column++) {
        if (column->field || !column->whole || column->least < -1 || column->most > MOST_CLASSES)
            continue;
        if (!best || best->most == 0 || (column->most > 0 && column->most < best->most))
            best = column;
    }
    return best;
}

static bool is_best_of(const NnSheet *sheet, const NnColumn *column, Stretch others)
{
    for (int i = 0; i < MIN(sheet->n_live, 64); i++) {
        float most = 0;
        for (int k = 0; k < others.width; k++)
            most = MAX(most, nn_live_cell(sheet, &others.first[k], i));
        if (most != nn_live_cell(sheet, column, i))
            return false;
    }
    return true;
}

static bool peaks_at_one(const NnSheet *sheet, Stretch stretch)
{
    static const float one = 1;
    return is_best_of(sheet, &(NnColumn){.data = &one}, stretch);
}

/* As a softmax does. A row or two may do so by chance, and then a class at exactly 0 tells. */
static bool sums_to_one(const NnSheet *sheet, Stretch stretch)
{
    for (int k = 0; sheet->n_live < 3 && k < stretch.width; k++) {
        if (nn_column_is_blank(&stretch.first[k]))
            return false;
    }
    for (int i = 0; i < MIN(sheet->n_live, 64); i++) {
        float sum = 0;
        for (int k = 0; k < stretch.width; k++)
            sum += nn_live_cell(sheet, &stretch.first[k], i);
        if (fabsf(sum - 1) > 0.03f)
            return false;
    }
    return true;
}

typedef enum Background {
    BACKGROUND_UNKNOWN,
    BACKGROUND_NONE,
    BACKGROUND_FIRST,
    BACKGROUND_LAST,
} Background;

/* Where nothing is to be seen, a background wins nearly everywhere, and other scores are low. */
static Background judge(const NnSheet *idle, int first, int width, float low)
{
    const NnColumn *columns = idle->columns + first;
    int wins[2] = {0}, quiet = 0;
    for (int row = 0; row < idle->n_rows; row++) {
        int best = 0;
        for (int k = 1; k < width; k++)
            best = nn_cell(&columns[k], row) > nn_cell(&columns[best], row) ? k : best;
        const float top = nn_cell(&columns[best], row);
        const bool loud = top > low;
        quiet += !loud;
        /* Scores that were divided by their best are all 1, and a tie is no win. */
        wins[0] += loud && best == 0 && (width == 1 || nn_cell(&columns[1], row) < top);
        wins[1] += loud && best == width - 1;
    }
    const double most = 0.8 * idle->n_rows;
    return quiet > most     ? BACKGROUND_NONE
           : wins[0] > most ? BACKGROUND_FIRST
           : wins[1] > most ? BACKGROUND_LAST
                            : BACKGROUND_UNKNOWN;
}

/* Which class a layer favours is in its weights, so only the whole model can show it. */
static Background find_background(const NnInquiry *inquiry, Stretch stretch, bool learned,
                                  float low)
{
    const int first = (int) (stretch.first - inquiry->sheet->columns);
    if (!inquiry->head->cuts->len)
        return judge(inquiry->sheet, first, stretch.width, low);
    g_autoptr(NnSheet) idle = nn_inquiry_repeat(
        inquiry, learned ? nn_head_run_model(inquiry->head)
                         : nn_head_run(inquiry->head, NN_TRIAL_EMPTY, NN_VARIANT_PLAIN));
    return idle ? judge(idle, first, stretch.width, low) : BACKGROUND_UNKNOWN;
}

static void keep_classes(NnInquiry *inquiry, Stretch stretch, NnField field, Background background)
{
    name(stretch, field);
    if (background > BACKGROUND_NONE)
        (background == BACKGROUND_FIRST ? stretch.first : last_of(stretch))->field =
            NN_FIELD_BACKGROUND;
    nn_inquiry_keep(inquiry);
}

static void read_logits(NnInquiry *inquiry, Stretch logits)
{
    note(inquiry, logits.first,
         "and those after it pass no sigmoid or softmax, so they are logits");
    Background background = find_background(inquiry, logits, false, 0);
    if (background == BACKGROUND_UNKNOWN || nn_column_is_raw(logits.first))
        background = find_background(inquiry, logits, true, 0);
    for (Background each = BACKGROUND_NONE; each <= BACKGROUND_LAST; each++) {
        if (each == BACKGROUND_NONE ? background <= each || logits.width == 1
                                    : logits.width > 1 && (!background || background == each))
            keep_classes(inquiry, logits, NN_FIELD_LOGITS, each);
    }
}

static bool read_background(NnInquiry *inquiry, Stretch scores)
{
    const bool exclusive = sums_to_one(inquiry->sheet, scores);
    if (!exclusive && scores.first->banded && last_of(scores)->banded)
        return false;
    Background background = find_background(inquiry, scores, exclusive, 0.5f);
    if (background > BACKGROUND_NONE) {
        note(inquiry, background == BACKGROUND_FIRST ? scores.first : last_of(scores),
             "wins where there is nothing to see, so it is the background");
    } else if (!exclusive) {
        return false;
    } else if (inquiry->evidence->dense) {
        note(inquiry, scores.first, "starts a softmax, as an SSD's background does");
        background = BACKGROUND_FIRST;
    }
    if (background != BACKGROUND_LAST)
        keep_classes(inquiry, scores, NN_FIELD_CLASSES, BACKGROUND_FIRST);
    if (background != BACKGROUND_FIRST)
        keep_classes(inquiry, scores, NN_FIELD_CLASSES, BACKGROUND_LAST);
    return true;
}

static NnValue origin_of(const NnInquiry *inquiry, const NnColumn *column)
{
    const NnTensor *tensor = inquiry->sheet->tensors->pdata[column->output];
    return nn_head_origin(inquiry->head, column->output,
                          column->data - (const float *) tensor->data);
}

static const NnColumn *box_of(const NnSheet *sheet)
{
    const NnColumn *column = sheet->columns;
    while (!nn_field_is_of_box(column->field))
        column++;
    return column;
}

static void keep_with_objectness(NnInquiry *inquiry, NnColumn *objectness, Stretch classes)
{
    const bool repeats = classes.width > 1 && is_best_of(inquiry->sheet, objectness, classes);
    if (repeats)
        note(inquiry, objectness, "only repeats the best of the classes' scores");
    objectness->field = repeats ? NN_FIELD_UNUSED : NN_FIELD_OBJECTNESS;
    keep_classes(inquiry, classes, NN_FIELD_CLASSES, BACKGROUND_NONE);
}

/* The first of several scores may be a class, or say whether there is an object at all. */
static void read_classes(NnInquiry *inquiry, Stretch scores)
{
    const Stretch rest = {scores.first + 1, scores.width - 1},
                  front = {scores.first, scores.width - 1};
    const NnValue first = origin_of(inquiry, scores.first), second = origin_of(inquiry, rest.first);
    const NnValue last = origin_of(inquiry, last_of(scores));
    const bool learned = inquiry->head->cuts->len,
               followed = learned && (first != NN_NONE || second != NN_NONE);
    const int n_labels = inquiry->signature->settings->n_labels, rows = inquiry->sheet->n_rows;
    if (followed && first == second && last != origin_of(inquiry, last_of(front))) {
        note(inquiry, last_of(scores), "has a source of its own, so it is the objectness");
        keep_with_objectness(inquiry, last_of(scores), front);
        return;
    }

    bool with = true, without = true;
    if (learned && peaks_at_one(inquiry->sheet, rest)) {
        note(inquiry, scores.first, "is what the scores after it were divided by");
        without = false;
    } else if (followed && first != second) {
        note(inquiry, scores.first, "has a source of its own, so it is the objectness");
        without = false;
    } else if (followed ? first != origin_of(inquiry, box_of(inquiry->sheet))
                        : inquiry->head->has_sides || !scores.first->index) {
        note(inquiry, scores.first,
             "and those after it are one layer's scores, one for each class");
        with = false;
    } else if (n_labels == scores.width || n_labels == rest.width) {
        note(inquiry, scores.first, "may be an objectness; the number of labels tells");
        with = n_labels == rest.width;
        without = !with;
    } else if (rows % 3 == 0 && nn_pyramid_levels(inquiry->signature, rows / 3)) {
        note(inquiry, scores.first, "is the objectness, as in all heads with three anchors a cell");
        without = false;
    } else {
        note(inquiry, scores.first, "may be an objectness or a class");
        inquiry->evidence->one_layer = followed;
    }
    if (without)
        keep_classes(inquiry, scores, NN_FIELD_CLASSES, BACKGROUND_NONE);
    if (with)
        keep_with_objectness(inquiry, scores.first, rest);
}

/* With one score and no class, what is left over may well be the class. */
static void read_single(NnInquiry *inquiry, NnColumn *score, NnColumn *class, Stretch other)
{
    score->field = NN_FIELD_SCORE;
    if (class) {
        class->field = NN_FIELD_CLASS;
        note(inquiry, class, "has whole numbers, so it is the class");
    }
    nn_inquiry_keep(inquiry);
    if (class || !other.width)
        return;
    score->field = other.width > 1 ? NN_FIELD_OBJECTNESS : NN_FIELD_SCORE;
    name(other, other.width > 1 ? NN_FIELD_LOGITS : NN_FIELD_CLASS);
    nn_inquiry_keep(inquiry);
}

/* YOLOv6 has an objectness that is always 1. Beside a lone score, that may be the only class. */
static bool read_ones(NnInquiry *inquiry, Stretch scores)
{
    const bool leads = scores.first->least == 1;
    NnColumn *ones = leads ? scores.first : last_of(scores);
    const Stretch rest = {scores.first + leads, scores.width - 1};
    if (ones->least != 1 || inquiry->glimpse)
        return false;
    note(inquiry, ones, "is always 1");
    if (leads || rest.width > 1)
        keep_with_objectness(inquiry, ones, rest);
    if (rest.width == 1)
        read_single(inquiry, rest.first, ones, (Stretch){0});
    return true;
}

static void name_mask(NnInquiry *inquiry)
{
    NnSheet *sheet = inquiry->sheet;
    const int channels = nn_output_map(inquiry->signature, inquiry->prototypes).channels;
    for (int i = 0; i < sheet->n_columns; i++) {
        const int width = nn_sheet_run(sheet, i, is_real);
        if (width >= channels) {
            name((Stretch){&sheet->columns[i + width - channels], channels}, NN_FIELD_MASK);
            nn_inquiry_note(inquiry, "%d values match the channels of a map, so they mix a mask",
                            channels);
            return;
        }
    }
}

void nn_find_scores(NnInquiry *inquiry)
{
    NnSheet *sheet = inquiry->sheet;
    if (inquiry->prototypes >= 0)
        name_mask(inquiry);
    NnColumn *class = find_class(sheet);
    if (class && class->most > 1 && !inquiry->glimpse)
        class->field = NN_FIELD_CLASS;

    /* Among few rows, a class that never scores is all zeros. */
    Stretch scores[2], other = {0};
    const bool blanks = inquiry->glimpse && (!class || class->most <= 1);
    int n_scores = blanks ? find_stretches(sheet, is_score_or_blank, scores, 2) : 0;
    if (n_scores != 1 || (scores->width == 2 && last_of(*scores)->whole))
        n_scores = find_stretches(sheet, is_score, scores, 2);
    const int n_others = find_stretches(sheet, is_real, &other, 1);
    if (class && n_scores && class >= scores->first && class <= last_of(*scores))
        class = NULL;
    if (class)
        class->field = NN_FIELD_UNUSED;
    if (inquiry->glimpse && n_others && n_scores)
        return;

    const bool classed = class && class->most > 0;
    if (!n_scores && n_others == 1 && !classed && !inquiry->glimpse) {
        read_logits(inquiry, other);
    } else if (n_scores == 1 && scores->width == 1) {
        note(inquiry, scores->first, "stays from 0 to 1, so it is the score");
        read_single(inquiry, scores->first, class, other);
    } else if (n_scores == 1 && scores->width == 2 && classed) {
        scores->first->field = NN_FIELD_OBJECTNESS;
        read_single(inquiry, last_of(*scores), class, other);
    } else if (n_scores == 1) {
        if (!read_ones(inquiry, *scores) && !read_background(inquiry, *scores))
            read_classes(inquiry, *scores);
    } else if (n_scores == 2 && MIN(scores[0].width, scores[1].width) == 1) {
        const int lone = scores[0].width > 1;
        note(inquiry, scores[lone].first,
             "is a score apart from the others, so it is the objectness");
        scores[lone].first->field = NN_FIELD_OBJECTNESS;
        if (scores[!lone].width == 1)
            read_single(inquiry, scores[!lone].first, class, other);
        else
            keep_with_objectness(inquiry, scores[lone].first, scores[!lone]);
    }
}

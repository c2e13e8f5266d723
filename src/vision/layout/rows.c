/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/layout/rows.h"

/* Boxes in pixels reach further than twice the picture does in fractions. */
#define FURTHEST_FRACTION 2
#define CLASS_SLACK 0.02f

/* Where a field's values lie. */
typedef struct Cursor {
    const float *data; /* NULL if the layout has no such field */
    int64_t row, column;
    int width;
} Cursor;

static Cursor cursor_of(const NnDecoder *decoder, NnField field)
{
    const NnColumns *columns = &decoder->match.columns;
    const NnFieldPlace place = columns->at[field];
    if (!place.width)
        return (Cursor){0};
    const bool transposed = columns->transposed[place.role];
    const int64_t step = transposed ? columns->rows : 1;
    return (Cursor){decoder->roles[place.role].data + place.first * step,
                    transposed ? 1 : columns->widths[place.role], step, place.width};
}

static float value_at(const Cursor *cursor, int row, float otherwise)
{
    return cursor->data ? cursor->data[row * cursor->row] : otherwise;
}

typedef struct Reader {
    NnDecoder *decoder;
    Cursor at[NN_FIELD_POINTS];
    const Cursor *classes; /* scores or logits */
    float x_scale, y_scale;
} Reader;

static void read_axis(const Cursor *at, int row, float *low, float *high)
{
    const float size = value_at(&at[NN_FIELD_W], row, 0);
    const float centre = value_at(&at[NN_FIELD_CX], row, 0);
    *low = value_at(&at[NN_FIELD_X1], row, centre - size / 2);
    *high = value_at(&at[NN_FIELD_X2], row, at[NN_FIELD_CX].data ? centre + size / 2 : *low + size);
}

static NnBox read_box(const Reader *reader, int row)
{
    NnBox box;
    read_axis(reader->at, row, &box.x1, &box.x2);
    read_axis(reader->at + 1, row, &box.y1, &box.y2);
    return box;
}

static bool are_fractions(const Reader *reader, int rows)
{
    const NnColumns *columns = &reader->decoder->match.columns;
    if (nn_has_field(columns, NN_FIELD_PIXELS) || nn_has_field(columns, NN_FIELD_FRACTIONS))
        return nn_has_field(columns, NN_FIELD_FRACTIONS);
    /* An anchor that finds nothing may have a wild size, but not a wild start. */
    bool fractions = true;
    for (int row = 0; fractions && row < rows; row++) {
        const NnBox box = read_box(reader, row);
        const float share = reader->at[NN_FIELD_CLASS].data || rows < 1000 ? 1 : 0.5f;
        fractions = !(MAX(box.x1 + (box.x2 - box.x1) * share, box.y1 + (box.y2 - box.y1) * share) >
                      FURTHEST_FRACTION);
    }
    return fractions;
}

static float score_of_logit(const Reader *reader, int row, float logit)
{
    const Cursor *logits = reader->classes, *background = &reader->at[NN_FIELD_BACKGROUND];
    if (!background->data)
        return nn_sigmoid(logit);
    float sum = expf(value_at(background, row, 0) - logit);
    for (int i = 0; i < logits->width; i++)
        sum += expf(logits->data[row * logits->row + i * logits->column] - logit);
    return 1 / sum;
}

static void propose(const Reader *reader, int row)
{
    NnDecoder *decoder = reader->decoder;
    const Cursor *at = reader->at, *classes = reader->classes;
    const float number = value_at(&at[NN_FIELD_CLASS], row, 0);
    NnCandidate candidate = {
        .score = value_at(&at[NN_FIELD_SCORE], row, 1),
        .class_id = nn_class_id(roundf(number)),
        .row = row,
        .angle = value_at(&at[NN_FIELD_ANGLE], row, 0),
    };
    if (classes->data) {
        const float *values = classes->data + row * classes->row;
        const int best = nn_best_class(decoder, values, classes->width, classes->column);
        const float value = values[best * classes->column];
        candidate.score = at[NN_FIELD_LOGITS].data ? score_of_logit(reader, row, value) : value;
        candidate.class_id =
            best + (at[NN_FIELD_BACKGROUND].data && at[NN_FIELD_BACKGROUND].data < classes->data);
    }
    candidate.score *= value_at(&at[NN_FIELD_OBJECTNESS], row, 1);
    if (!nn_may_pass(decoder, candidate.score))
        return;

    candidate.box = nn_box_scale(read_box(reader, row), reader->x_scale, reader->y_scale);
    if (fabsf(number - roundf(number)) > CLASS_SLACK)
        nn_contradict(decoder, "its classes are not whole numbers");
    else
        nn_propose(decoder, candidate);
}

/* Reads the scores in the order in which they lie, and looks closer only at the few that pass. */
static void scan_columns(const Reader *reader, int rows)
{
    g_autofree int *passes = nn_decoder_alloc(reader->decoder, rows, sizeof *passes);
    const Cursor classes = *reader->classes;
    const float bar = reader->decoder->threshold;
    for (int class = 0; passes && class < classes.width; class += 2) {
        /* Two at a time halve the stores. An odd last one pairs with itself. */
        const float *a = classes.data + class * classes.column;
        const float *b = class + 1 < classes.width ? a + classes.column : a;
        for (int i = 0; i < rows; i++)
            passes[i] |= ~(-(a[i] <= bar) & -(b[i] <= bar));
    }
    for (int row = 0; passes && row < rows; row++) {
        if (passes[row])
            propose(reader, row);
    }
}

static void scan(const Reader *reader, int rows)
{
    const NnDecoder *decoder = reader->decoder;
    const Cursor *at = reader->at, classes = at[NN_FIELD_CLASSES];
    Cursor gate = at[at[NN_FIELD_OBJECTNESS].data ? NN_FIELD_OBJECTNESS : NN_FIELD_SCORE];
    if (!gate.data && classes.width == 1)
        gate = classes;
    if (gate.data) {
        for (int row = 0; (row = nn_next_passing(decoder, gate.data, gate.row, row, rows)) < rows;
             row++)
            propose(reader, row);
    } else if (classes.column > 1) {
        scan_columns(reader, rows);
    } else {
        for (int row = 0; row < rows; row++) {
            if (!classes.data ||
                nn_any_over(classes.data + row * classes.row, classes.width, decoder->threshold))
                propose(reader, row);
        }
    }
}

/* It is the first test of scan(), for layouts where nothing else looks at the rows that fail. */
int nn_rows_gate(const NnSignature *signature, const NnMatch *match, NnGate *gate)
{
    const NnColumns *columns = &match->columns;
    const NnFieldPlace place =
        columns->at[nn_has_field(columns, NN_FIELD_OBJECTNESS) ? NN_FIELD_OBJECTNESS
                    : nn_has_field(columns, NN_FIELD_SCORE)    ? NN_FIELD_SCORE
                                                               : NN_FIELD_CLASSES];
    if (!place.width || match->limited || nn_has_field(columns, NN_FIELD_COUNT) ||
        nn_has_field(columns, NN_FIELD_CLASS) || nn_has_field(columns, NN_FIELD_BACKGROUND) ||
        !(nn_has_field(columns, NN_FIELD_PIXELS) || nn_has_field(columns, NN_FIELD_FRACTIONS)))
        return -1;
    for (NnField field = NN_FIELD_X1; field <= NN_FIELD_MASK; field++) {
        if (nn_has_field(columns, field) && columns->at[field].role != place.role)
            return -1;
    }
    *gate = (NnGate){columns->rows, columns->widths[place.role], columns->transposed[place.role],
                     place.first, place.width};
    return place.role;
}

/* No picture has an object at most of its anchors. */
static bool has_wrong_background(const Reader *reader, int rows)
{
    return reader->at[NN_FIELD_BACKGROUND].data && rows >= 1000 &&
           reader->decoder->n_sound > rows / 2;
}

void nn_rows_decode(NnDecoder *decoder)
{
    NnColumns *columns = &decoder->match.columns;
    if (columns->rows < 1)
        return;
    Reader reader = {decoder, .x_scale = 1, .y_scale = 1};
    for (NnField field = NN_FIELD_X1; field < NN_FIELD_POINTS; field++)
        reader.at[field] = cursor_of(decoder, field);
    reader.classes =
        &reader.at[reader.at[NN_FIELD_LOGITS].data ? NN_FIELD_LOGITS : NN_FIELD_CLASSES];

    int rows = columns->rows;
    const NnRole *count = &decoder->roles[columns->at[NN_FIELD_COUNT].role];
    if (nn_has_field(columns, NN_FIELD_COUNT) && count->count)
        rows = CLAMP(nn_class_id(count->data[0]), 0, rows);
    if (are_fractions(&reader, rows)) {
        columns->at[NN_FIELD_FRACTIONS].width = 1;
        reader.x_scale = decoder->width;
        reader.y_scale = decoder->height;
    }

    decoder->oriented = nn_has_field(columns, NN_FIELD_ANGLE);
    /* A graph that suppresses, whose list is short or padded, does so for each class alone. */
    decoder->repeats_boxes =
        nn_has_field(columns, NN_FIELD_CLASS) && decoder->settings->family == &nn_family_detector &&
        decoder->settings->iou_threshold < 1 &&
        (columns->rows <= 1000 || value_at(&reader.at[NN_FIELD_SCORE], columns->rows - 1, 1) <= 0);
    if (rows)
        scan(&reader, rows);
    if (decoder->threshold > 0.1f && has_wrong_background(&reader, rows)) {
        decoder->n_sound = 0;
        nn_contradict(decoder, "it finds an object at nearly every anchor");
    }
    if (decoder->match.limited)
        nn_check_room(decoder, columns->rows);
}

static void add_points(NnDecoder *decoder, NnObject *object, NnField field, int row)
{
    const Cursor at = cursor_of(decoder, field);
    const int each = field == NN_FIELD_SCORED_POINTS ? 3 : 2;
    const bool fractions = nn_has_field(&decoder->match.columns, NN_FIELD_FRACTIONS);
    NnKeypoint *points = nn_add_points(decoder, object, at.width / each);
    for (int i = 0; i < object->n_points; i++) {
        const float *v = at.data + row * at.row + at.column * i * each;
        points[i] = (NnKeypoint){v[0] * (fractions ? decoder->width : 1),
                                 v[at.column] * (fractions ? decoder->height : 1), 0,
                                 each == 3 ? v[2 * at.column] : 1};
    }
    if (points && field == NN_FIELD_CORNERS)
        nn_take_points_for_corners(object);
}

static void add_mask(NnDecoder *decoder, NnObject *object, int row)
{
    const int role = decoder->match.columns.at[NN_FIELD_PROTOTYPES].role;
    const NnMap map = nn_role_map(decoder, role);
    const Cursor at = cursor_of(decoder, NN_FIELD_MASK);
    NnCells cells;
    uint8_t *alpha = nn_add_mask(decoder, &object->mask, &map, object->box, 1, &cells);
    g_autofree float *sums = nn_decoder_alloc(decoder, cells.width, sizeof *sums);
    for (int64_t y = cells.y; alpha && sums && y < cells.y + cells.height; y++) {
        const float *line = decoder->roles[role].data + (y * map.width + cells.x) * map.pixel_step;
        for (int k = 0; k < map.channels; k++) {
            const float weight = at.data[row * at.row + k * at.column];
            for (int x = 0; x < cells.width; x++)
                sums[x] += weight * line[k * map.channel_step + x * map.pixel_step];
        }
        for (int x = 0; x < cells.width; x++) {
            *alpha++ = nn_alpha(nn_sigmoid(sums[x]));
            sums[x] = 0;
        }
    }
}

void nn_rows_finish(NnDecoder *decoder, const NnCandidate *candidate, NnObject *object)
{
    const NnColumns *columns = &decoder->match.columns;
    for (NnField field = NN_FIELD_POINTS; field <= NN_FIELD_CORNERS; field++) {
        if (nn_has_field(columns, field))
            add_points(decoder, object, field, candidate->row);
    }
    if (nn_has_field(columns, NN_FIELD_MASK))
        add_mask(decoder, object, candidate->row);
}

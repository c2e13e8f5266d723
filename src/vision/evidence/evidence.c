/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "vision/evidence/inquiry.h"

/* The longest axes that are tried for the rows. */
#define ROW_CHOICES 2
#define MOST_READINGS 16

void nn_inquiry_keep(NnInquiry *inquiry)
{
    const NnSheet *sheet = inquiry->sheet;
    if (inquiry->readings->len == MOST_READINGS)
        return;
    NnField *fields = g_new(NnField, sheet->n_columns);
    for (int i = 0; i < sheet->n_columns; i++)
        fields[i] = sheet->columns[i].field;
    g_ptr_array_add(inquiry->readings, fields);
}

void nn_inquiry_note(NnInquiry *inquiry, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!strstr(inquiry->evidence->reasons->str, line))
        g_string_append_printf(inquiry->evidence->reasons, "%s\n", line);
}

char *nn_inquiry_name(const NnInquiry *inquiry, const NnColumn *column)
{
    return g_strdup_printf("column %d of \"%s\"", column->index,
                           inquiry->signature->outputs[column->output].name);
}

NnSheet *nn_inquiry_repeat(const NnInquiry *inquiry, GPtrArray *outputs)
{
    g_autoptr(NnSheet) sheet = nn_sheet_new(inquiry->signature, outputs, inquiry->choice);
    return sheet && sheet->n_columns == inquiry->n_given ? g_steal_pointer(&sheet) : NULL;
}

static int width_of(const NnSheet *sheet, int output)
{
    int width = 0;
    for (int i = 0; i < sheet->n_columns; i++)
        width += sheet->columns[i].output == output;
    return width;
}

/* A training branch gives the same table again. Its columns are dropped. */
static void drop_repeats(NnInquiry *inquiry)
{
    NnSheet *sheet = inquiry->sheet;
    const int width = width_of(sheet, sheet->columns->output);
    if (width <= 4 || sheet->n_columns % width || sheet->n_columns == width)
        return;
    for (int i = width; i < sheet->n_columns; i++) {
        const NnColumn *column = &sheet->columns[i], *first = &sheet->columns[i % width];
        if (column->index != first->index || column->banded != first->banded)
            return;
    }
    nn_inquiry_note(inquiry, "the other outputs of its shape repeat \"%s\"",
                    inquiry->signature->outputs[sheet->columns->output].name);
    sheet->n_columns = width;
}

/* False if another output may hold further rows, which no layout could name. */
static bool survey_others(NnInquiry *inquiry, const NnSheet *sheet)
{
    const NnSignature *signature = inquiry->signature;
    inquiry->prototypes = inquiry->count = -1;
    for (int i = 0; i < MIN(signature->n_outputs, NN_MAX_ROLES); i++) {
        const NnTensor *tensor = sheet->tensors->pdata[i];
        const NnTable table = nn_output_table(signature, i);
        if (width_of(sheet, i))
            continue;
        const float value = tensor->size ? *(float *) tensor->data : -1;
        const int width = width_of(sheet, sheet->columns->output);
        if (nn_vector(&signature->outputs[i].shape) == 1 && value >= 1 &&
            value <= (float) sheet->n_rows && value == (float) (int) value)
            inquiry->count = i;
        else if (tensor->shape.rank == 4 && nn_output_map(signature, i).channels >= 2)
            inquiry->prototypes = i;
        else if (width >= 4 && MIN(table.rows, table.columns) > 1 &&
                 (table.rows == width || table.columns == width))
            return false;
    }
    return true;
}

static bool look(NnInquiry *inquiry, GPtrArray *outputs, bool glimpse)
{
    g_clear_pointer(&inquiry->sheet, nn_sheet_free);
    g_string_truncate(inquiry->evidence->reasons, 0);
    NnSheet *sheet = inquiry->sheet = nn_sheet_new(
        inquiry->signature, outputs ? g_ptr_array_ref(outputs) : NULL, inquiry->choice);
    if (!sheet || sheet->n_columns < 4 || !sheet->n_live)
        return false;
    inquiry->whole = survey_others(inquiry, sheet);
    inquiry->n_given = sheet->n_columns;
    drop_repeats(inquiry);

    inquiry->glimpse = !inquiry->head->cuts->len || sheet->n_live < NN_FEWEST_ROWS;
    if (!inquiry->glimpse)
        nn_find_boxes(inquiry);
    else if (glimpse &&
             (!inquiry->choice || !inquiry->head->cuts->len || inquiry->head->graph->tail))
        nn_glimpse_boxes(inquiry);
    inquiry->evidence->off_scale = !inquiry->glimpse && nn_is_off_scale(inquiry);
    return inquiry->readings->len || inquiry->evidence->off_scale;
}

/* Tries one trial after another. A few rows count only if no trial gives more. */
static bool find_boxes(NnInquiry *inquiry)
{
    const NnHead *head = inquiry->head;
    for (NnTrial trial = NN_TRIAL_SPARSE; trial <= NN_TRIAL_QUERIES; trial++) {
        if (trial == NN_TRIAL_SPARSE ? !head->graph->tail
                                     : trial == NN_TRIAL_QUERIES && !head->has_queries)
            continue;
        g_autoptr(GPtrArray) outputs = nn_head_run(inquiry->head, trial, NN_VARIANT_PLAIN);
        inquiry->trial = trial;
        for (inquiry->choice = 0; inquiry->choice < ROW_CHOICES; inquiry->choice++) {
            const bool last = trial == (head->has_queries ? NN_TRIAL_QUERIES : NN_TRIAL_CROWDED);
            if (look(inquiry, outputs, last))
                return true;
        }
    }
    return false;
}

static void write_group(GString *text, const NnInquiry *inquiry, const NnField *fields, int output)
{
    const NnSheet *sheet = inquiry->sheet;
    const gsize start = text->len;
    bool used = false;
    for (int i = 0, end = 0; i < sheet->n_columns; i = end) {
        const NnColumn *column = &sheet->columns[i];
        while (end < sheet->n_columns && fields[end] == fields[i] &&
               sheet->columns[end].output == column->output)
            end++;
        if (column->output != output)
            continue;
        const bool batch = !fields[i] && end == 1 && nn_column_is_blank(column);
        g_string_append(text, text->len > start ? "," : "");
        nn_field_write(text, batch ? NN_FIELD_BATCH : fields[i], end - i);
        used |= fields[i] != NN_FIELD_UNUSED;
    }
    if (!used)
        g_string_truncate(text, start);
}

static char *write_layout(const NnInquiry *inquiry, const NnField *fields)
{
    bool masked = false;
    for (int i = 0; i < inquiry->sheet->n_columns; i++)
        masked |= fields[i] == NN_FIELD_MASK;

    GString *text = g_string_new(NULL);
    for (int output = 0; output < MIN(inquiry->signature->n_outputs, NN_MAX_ROLES); output++) {
        if (output == inquiry->count || (masked && output == inquiry->prototypes))
            nn_field_write(text, output == inquiry->count ? NN_FIELD_COUNT : NN_FIELD_PROTOTYPES,
                           1);
        else
            write_group(text, inquiry, fields, output);
        g_string_append_c(text, ';');
    }
    while (text->len && text->str[text->len - 1] == ';')
        g_string_truncate(text, text->len - 1);
    g_string_append_c(text, ',');
    nn_field_write(text, inquiry->evidence->fractions ? NN_FIELD_FRACTIONS : NN_FIELD_PIXELS, 0);
    return g_string_free(text, FALSE);
}

static bool allows(const NnInquiry *inquiry, const NnColumn *column, NnField found, NnField claimed)
{
    const bool scores = claimed == NN_FIELD_SCORE || claimed == NN_FIELD_CLASSES;
    if (found == claimed || nn_field_is_of_box(found) || nn_field_is_of_box(claimed))
        return found == claimed;
    if (inquiry->glimpse && found != NN_FIELD_BACKGROUND)
        return claimed == NN_FIELD_CLASS
                   ? column->whole
                   : (!scores && claimed != NN_FIELD_OBJECTNESS) || nn_column_is_share(column);
    switch (found) {
    case NN_FIELD_UNUSED:
        return claimed == NN_FIELD_BATCH || claimed == NN_FIELD_OBJECTNESS ||
               (claimed == NN_FIELD_CLASS && nn_column_is_blank(column));
    case NN_FIELD_SCORE:
    case NN_FIELD_CLASSES:
        return scores;
    case NN_FIELD_CLASS:
        return claimed <= NN_FIELD_BATCH && nn_column_is_blank(column);
    case NN_FIELD_BACKGROUND:
        return claimed == NN_FIELD_LOGITS;
    case NN_FIELD_CORNERS:
    case NN_FIELD_POINTS:
    case NN_FIELD_SCORED_POINTS:
        return claimed == NN_FIELD_UNUSED || claimed == NN_FIELD_POINTS;
    default:
        return false;
    }
}

static bool agrees(const NnInquiry *inquiry, const NnField *fields, const NnMatch *claim)
{
    const NnSheet *sheet = inquiry->sheet;
    bool same = claim && nn_has_layout(claim);
    for (int i = 0; same && i < sheet->n_columns; i++) {
        const NnColumn *column = &sheet->columns[i];
        same = allows(inquiry, column, fields[i],
                      nn_columns_field(claim, column->output, column->index));
    }
    return same;
}

static void conclude(NnInquiry *inquiry, const NnMatch *claim)
{
    NnEvidence *evidence = inquiry->evidence;
    g_autoptr(GPtrArray) boxes = inquiry->readings;
    g_autoptr(GPtrArray) readings = inquiry->readings = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; inquiry->whole && i < boxes->len; i++) {
        for (int k = 0; k < inquiry->sheet->n_columns; k++)
            inquiry->sheet->columns[k].field = ((const NnField *) boxes->pdata[i])[k];
        nn_find_scores(inquiry);
    }
    for (guint i = 0; i < readings->len; i++) {
        char *layout = write_layout(inquiry, readings->pdata[i]);
        g_ptr_array_add(evidence->layouts, layout);
        if (!evidence->agreed && agrees(inquiry, readings->pdata[i], claim))
            evidence->agreed = layout;
    }
    /* With nothing else understood, a claim stands or falls with its box. */
    for (guint i = 0; !readings->len && claim && i < boxes->len; i++) {
        bool same = nn_has_layout(claim);
        for (int k = 0; k < inquiry->sheet->n_columns; k++) {
            const NnColumn *column = &inquiry->sheet->columns[k];
            const NnField found = ((const NnField *) boxes->pdata[i])[k];
            same &= !nn_field_is_of_box(found) ||
                    found == nn_columns_field(claim, column->output, column->index);
        }
        evidence->box_agrees |= same;
    }
    inquiry->readings = NULL;
}

NnEvidence *nn_evidence_new(const NnSignature *signature, const NnMatch *claim)
{
    g_autoptr(NnHead) head = nn_head_new(signature->model->graph);
    if (!head)
        return NULL;
    g_autoptr(NnEvidence) evidence = g_new(NnEvidence, 1);
    *evidence = (NnEvidence){g_ptr_array_new_with_free_func(g_free), .reasons = g_string_new(NULL),
                             .sided = head->has_sides};
    NnInquiry inquiry = {signature, head, .readings = g_ptr_array_new_with_free_func(g_free),
                         .evidence = evidence};
    const bool found = find_boxes(&inquiry);
    if (found && !evidence->off_scale)
        conclude(&inquiry, claim);
    g_clear_pointer(&inquiry.readings, g_ptr_array_unref);
    g_clear_pointer(&inquiry.sheet, nn_sheet_free);
    /* Among a few rows, any four numbers may happen to make a box. */
    return found && (evidence->layouts->len || !inquiry.glimpse) ? g_steal_pointer(&evidence)
                                                                 : NULL;
}

void nn_evidence_free(NnEvidence *evidence)
{
    g_ptr_array_unref(evidence->layouts);
    g_string_free(evidence->reasons, TRUE);
    g_free(evidence);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/layout/columns.h"

#include <string.h>

#define MOST_WORDS 64
#define MOST_COLUMNS 100000

static const struct {
    const char *word, *alias;
    int width;
    bool repeats;
} fields[NN_FIELDS] = {
    [NN_FIELD_UNUSED] = {"_", "-", 1, true},
    [NN_FIELD_BATCH] = {"batch", NULL, 1},
    [NN_FIELD_X1] = {"x1", "xmin", 1},
    [NN_FIELD_Y1] = {"y1", "ymin", 1},
    [NN_FIELD_X2] = {"x2", "xmax", 1},
    [NN_FIELD_Y2] = {"y2", "ymax", 1},
    [NN_FIELD_CX] = {"cx", "xc", 1},
    [NN_FIELD_CY] = {"cy", "yc", 1},
    [NN_FIELD_W] = {"w", "width", 1},
    [NN_FIELD_H] = {"h", "height", 1},
    [NN_FIELD_ANGLE] = {"angle", NULL, 1},
    [NN_FIELD_OBJECTNESS] = {"objectness", NULL, 1},
    [NN_FIELD_SCORE] = {"score", "confidence", 1},
    [NN_FIELD_CLASS] = {"class", "label", 1},
    [NN_FIELD_BACKGROUND] = {"background", NULL, 1},
    [NN_FIELD_CLASSES] = {"classes", "scores", 1, true},
    [NN_FIELD_LOGITS] = {"logits", NULL, 1, true},
    [NN_FIELD_POINTS] = {"points", NULL, 2, true},
    [NN_FIELD_SCORED_POINTS] = {"scored-points", NULL, 3, true},
    [NN_FIELD_CORNERS] = {"corners", NULL, 8},
    [NN_FIELD_MASK] = {"mask", NULL, 1, true},
    [NN_FIELD_PROTOTYPES] = {"prototypes", NULL, 1},
    [NN_FIELD_COUNT] = {"count", NULL, 1},
    [NN_FIELD_PIXELS] = {"pixels"},
    [NN_FIELD_FRACTIONS] = {"fractions"},
};

typedef struct Word {
    NnField field;
    int group;
    int width; /* -1 for what is left */
} Word;

typedef struct Words {
    Word at[MOST_WORDS];
    int count;
} Words;

int nn_field_width(NnField field)
{
    return fields[field].width;
}

void nn_field_write(GString *text, NnField field, int width)
{
    g_string_append(text, fields[field].word);
    if (fields[field].repeats && (field != NN_FIELD_UNUSED || width > 1))
        g_string_append_printf(text, ":%d", width / fields[field].width);
}

static bool is_word(const char *text, size_t length, const char *word)
{
    /* This runs for each frame, and the first letter rules out most. */
    return word && (*text | ' ') == (*word | ' ') && !g_ascii_strncasecmp(text, word, length) &&
           !word[length];
}

static bool fail_word(const char *text, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (NnField field = 0; field < NN_FIELDS; field++)
        g_string_append_printf(known, "%s%s%s", field ? ", " : "", fields[field].word,
                               fields[field].repeats ? ":N" : "");
    g_autofree char *word = g_strndup(text, strcspn(text, ",;"));
    return nn_fail(error, NN_ERROR_INPUT, "layout has \"%s\", but its words are: %s", word,
                   known->str);
}

static bool parse_word(const char **text, Word *word, GError **error)
{
    const size_t length = strcspn(*text, " \t:,;");
    NnField field = 0;
    while (field < NN_FIELDS && !is_word(*text, length, fields[field].word) &&
           !is_word(*text, length, fields[field].alias))
        field++;
    if (field == NN_FIELDS)
        return fail_word(*text, error);

    char *end = (char *) *text + length;
    const bool numbered = *end == ':';
    const guint64 count = numbered ? g_ascii_strtoull(end + 1, &end, 10) : 1;
    if ((numbered && !fields[field].repeats) || count < 1 || count > MOST_COLUMNS)
        return fail_word(*text, error);
    const bool open = !numbered && fields[field].repeats && field != NN_FIELD_UNUSED;
    word->field = field;
    word->width = open ? -1 : (int) count * fields[field].width;
    *text = end;
    return true;
}

static bool parse(const char *text, Words *words, GError **error)
{
    words->count = 0;
    for (int group = 0; *(text += strspn(text, " \t,"));) {
        if (*text == ';') {
            text++;
            group++;
            continue;
        }
        if (words->count == MOST_WORDS || group >= NN_MAX_ROLES)
            return nn_fail(error, NN_ERROR_LIMIT,
                           "layout is over the fixed limit of %d words or %d outputs", MOST_WORDS,
                           NN_MAX_ROLES);
        words->at[words->count].group = group;
        if (!parse_word(&text, &words->at[words->count++], error))
            return false;
    }
    return true;
}

static const char *find_fault(const int n[NN_FIELDS])
{
    for (NnField field = NN_FIELD_BATCH; field < NN_FIELDS; field++) {
        if (n[field] > 1)
            return "has a word twice";
    }
    for (int y = 0; y < 2; y++) {
        if (n[NN_FIELD_X1 + y] + n[NN_FIELD_CX + y] != 1 ||
            n[NN_FIELD_X2 + y] + n[NN_FIELD_W + y] != 1 || n[NN_FIELD_CX + y] > n[NN_FIELD_W + y])
            return "needs a box, as x1,y1,x2,y2 or cx,cy,w,h or x1,y1,w,h";
    }
    const int classes = n[NN_FIELD_CLASSES] + n[NN_FIELD_LOGITS];
    if (classes + n[NN_FIELD_SCORE] > 1 || classes + n[NN_FIELD_CLASS] > 1)
        return "takes one of classes, logits, and score with class";
    if (n[NN_FIELD_BACKGROUND] > classes)
        return "has a background, but neither classes nor logits";
    if (n[NN_FIELD_POINTS] + n[NN_FIELD_SCORED_POINTS] + n[NN_FIELD_CORNERS] > 1)
        return "takes one of points, scored-points and corners";
    if (n[NN_FIELD_MASK] != n[NN_FIELD_PROTOTYPES])
        return "needs both mask and prototypes, or neither";
    return n[NN_FIELD_PIXELS] && n[NN_FIELD_FRACTIONS] ? "takes pixels or fractions" : NULL;
}

bool nn_columns_check(const char *layout, GError **error)
{
    Words words;
    int counts[NN_FIELDS] = {0};
    if (!parse(layout, &words, error))
        return false;
    for (int i = 0; i < words.count; i++)
        counts[words.at[i].field]++;
    const char *fault = find_fault(counts);
    return !fault || nn_fail(error, NN_ERROR_INPUT, "layout is \"%s\", but %s", layout, fault);
}

/* Its axes that are not 1, of which the last is kept in any case. A free batch is 1. */
static bool as_table(const NnShape *shape, NnTable *table)
{
    int64_t rows = 1;
    for (int i = 0; i < shape->rank - 1; i++) {
        if (shape->dims[i] == 1 || (i == 0 && shape->rank > 2 && shape->dims[0] < 0))
            continue;
        if (rows != 1)
            return false;
        rows = shape->dims[i];
    }
    const int64_t columns = shape->rank > 0 ? shape->dims[shape->rank - 1] : shape->rank ? -1 : 1;
    *table = (NnTable){shape->rank < 0 ? -1 : (int) rows, (int) columns};
    return MAX(rows, columns) <= G_MAXINT;
}

/* `width` is -1 if any will do, which is then the shorter side, or what the rows leave. */
static bool lay_over(NnColumns *columns, int role, const NnShape *shape, int width)
{
    NnTable table;
    if (!as_table(shape, &table))
        return false;
    bool *transposed = &columns->transposed[role];
    if (width >= 0)
        *transposed = table.rows == width && (*transposed || table.columns != width);
    else if (columns->rows >= 0)
        *transposed = table.rows != columns->rows;
    else
        *transposed = table.columns < 0 || (table.rows > 4 && table.rows < table.columns);

    const int rows = *transposed ? table.columns : table.rows;
    const int found = *transposed ? table.rows : table.columns;
    columns->widths[role] = width < 0 ? found : width;
    if (rows < 0 || found < 0)
        return found < 0 ? width >= 0 : found == columns->widths[role];
    const bool agrees = columns->rows < 0 || columns->rows == rows;
    columns->rows = rows;
    return agrees && found == columns->widths[role];
}

static bool bind_group(const NnSignature *signature, NnMatch *match, const Word *words, int count)
{
    const int role = words->group;
    NnColumns *columns = &match->columns;
    const NnShape *shape = &signature->outputs[match->outputs[role]].shape;
    int fixed = 0, open = 0;
    for (int i = 0; i < count; i++) {
        fixed += MAX(words[i].width, 0);
        open += words[i].width < 0;
    }

    if (words->field == NN_FIELD_PROTOTYPES || words->field == NN_FIELD_COUNT) {
        if (fixed != 1 || open)
            return false;
        columns->widths[role] = 1;
    } else if (open > 1 || !lay_over(columns, role, shape,
                                     !open              ? fixed
                                     : match->n_classes ? fixed + match->n_classes
                                                        : -1)) {
        return false;
    }

    for (int i = 0, first = 0; i < count; i++) {
        const NnField field = words[i].field;
        const int width = words[i].width < 0 ? columns->widths[role] - fixed : words[i].width;
        if (fields[field].width && (width < 1 || width % fields[field].width))
            return false;
        columns->at[field] = (NnFieldPlace){role, first, MAX(width, 1)};
        first += width;
    }
    return true;
}

static bool parts_agree(const NnSignature *signature, const NnMatch *match)
{
    const NnFieldPlace *at = match->columns.at, *background = &at[NN_FIELD_BACKGROUND];
    const NnFieldPlace *classes =
        &at[at[NN_FIELD_LOGITS].width ? NN_FIELD_LOGITS : NN_FIELD_CLASSES];
    if (background->width && (background->role != classes->role ||
                              (background->first != classes->first - 1 &&
                               background->first != classes->first + classes->width)))
        return false;
    if (!at[NN_FIELD_PROTOTYPES].width || !at[NN_FIELD_MASK].width)
        return true;
    const NnMap map = nn_output_map(signature, match->outputs[at[NN_FIELD_PROTOTYPES].role]);
    return map.channels == at[NN_FIELD_MASK].width;
}

static bool bind_words(const NnSignature *signature, NnMatch *match, const Words *words)
{
    match->columns.rows = -1;
    /* The groups of a fixed width go first, since their rows settle which way the others lie. */
    for (int open = 0; open < 2; open++) {
        for (int first = 0, end = 0; first < words->count; first = end) {
            bool is_open = false;
            for (; end < words->count && words->at[end].group == words->at[first].group; end++)
                is_open |= words->at[end].width < 0;
            if (is_open == open && match->outputs[words->at[first].group] >= 0 &&
                !bind_group(signature, match, &words->at[first], end - first))
                return false;
        }
    }
    return nn_has_layout(match) && parts_agree(signature, match);
}

bool nn_columns_bind(const NnSignature *signature, NnMatch *match, const char *layout)
{
    Words words;
    return parse(layout, &words, NULL) && bind_words(signature, match, &words);
}

bool nn_columns_match(const NnSignature *signature, NnMatch *match, const char *layout)
{
    Words words;
    if (!parse(layout, &words, NULL))
        return false;
    for (int i = 0; i < words.count; i++) {
        if (words.at[i].group >= signature->n_outputs)
            return false;
        match->outputs[words.at[i].group] = words.at[i].group;
    }
    if (!bind_words(signature, match, &words))
        return false;

    const NnColumns *columns = &match->columns;
    const NnFieldPlace *at = columns->at;
    const NnFieldPlace *classes =
        &at[at[NN_FIELD_LOGITS].width ? NN_FIELD_LOGITS : NN_FIELD_CLASSES];
    match->unlabelled =
        at[NN_FIELD_BACKGROUND].width && at[NN_FIELD_BACKGROUND].first < classes->first;
    match->n_classes = at[NN_FIELD_CLASS].width ? 0 : MAX(classes->width, 1) + match->unlabelled;
    /* Such lists come in round lengths, which one that only holds what was found seldom has. */
    match->limited =
        at[NN_FIELD_COUNT].width || (columns->rows <= 1000 && columns->rows % 100 == 0);
    return true;
}

NnField nn_columns_field(const NnMatch *match, int output, int column)
{
    for (NnField field = NN_FIELD_BATCH; field < NN_FIELD_PIXELS; field++) {
        const NnFieldPlace *place = &match->columns.at[field];
        if (match->outputs[place->role] == output && column >= place->first &&
            column < place->first + place->width)
            return field;
    }
    return NN_FIELD_UNUSED;
}

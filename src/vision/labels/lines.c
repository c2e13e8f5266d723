/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Plain text: a label a line, with or without its number, or all labels on one line. */
#include <string.h>

#include "vision/labels/private.h"

/* A line such as "3: car" or "3 car". */
typedef struct Entry {
    char *number, *label;
    guint64 id;
    bool marked; /* by more than a space, so that the number is no part of the label */
} Entry;

static void entry_clear(void *data)
{
    g_free(((Entry *) data)->number);
    g_free(((Entry *) data)->label);
}

/* Without the separators that a spreadsheet leaves, a remark after it, or quotes around it. */
static char *tidy(char *label)
{
    char *remark = strstr(label, " # ");
    if (remark && !g_ascii_isdigit(remark[3]))
        *remark = '\0';
    size_t length = strlen(g_strstrip(label));
    while (length > 1 && strchr(",; ", label[length - 1]))
        label[--length] = '\0';
    if (length > 2 && strchr("\"'", *label) && strchr(label + 1, *label) == &label[length - 1]) {
        memmove(label, label + 1, length - 2);
        label[length - 2] = '\0';
    }
    return label;
}

/* "16:9" and "1,000" are labels. */
static bool parse_entry(const char *line, Entry *entry)
{
    const size_t digits = strspn(line, G_CSET_DIGITS);
    const char *rest = line + digits + strspn(line + digits, " ");
    const bool marked = *rest && strchr(":,;=", *rest) && !g_ascii_isdigit(rest[1]);
    if (!digits || !*rest || (!marked && line[digits] != ' '))
        return false;
    *entry = (Entry){g_strndup(line, digits), tidy(g_strdup(rest + marked)),
                     g_ascii_strtoull(line, NULL, 10), marked};
    return true;
}

typedef enum Numbering {
    PART_OF_THE_LABELS,
    CLASS_NUMBERS,
    EITHER,
} Numbering;

/* "20 km/h, 30 km/h" repeats its words, and "1 cent, 10 euros" leaps. Class numbers do neither,
 * though ImageNet has two cranes. */
static Numbering judge(const GArray *entries)
{
    g_autoptr(GHashTable) words = g_hash_table_new(g_str_hash, g_str_equal);
    guint64 least = G_MAXUINT64, most = 0;
    bool marked = true;
    for (guint i = 0; i < entries->len; i++) {
        const Entry *entry = &g_array_index(entries, Entry, i);
        g_hash_table_add(words, entry->label);
        least = MIN(least, entry->id);
        most = MAX(most, entry->id);
        marked &= entry->marked;
    }
    const guint count = entries->len;
    const bool dense = most - least < count + count / 4 && most - least >= count - 1;
    if (marked)
        return CLASS_NUMBERS;
    if (g_hash_table_size(words) < count - count / 5)
        return PART_OF_THE_LABELS;
    if (least == 0)
        return CLASS_NUMBERS;
    return !dense || count < 2 ? PART_OF_THE_LABELS : least == 1 ? CLASS_NUMBERS : EITHER;
}

static bool is_heading(const char *line)
{
    return nn_matches("(?i)^\"?(id|index|class|class.?id|label.?id|number)\"?[ ,;:]+\"?"
                      "(name|label|class|class.?name|display.?name)\"?$",
                      line);
}

static void add_all(GPtrArray *labels, char **items)
{
    for (char **item = items; *item; item++)
        g_ptr_array_add(labels, tidy(g_strdup(*item)));
}

bool nn_labels_read_lines(GPtrArray *labels, char **lines, GError **error)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_array_set_clear_func(entries, entry_clear);
    const char *bare = NULL;
    guint n_bare = 0;
    for (char **line = lines; *line; line++) {
        Entry entry;
        if (parse_entry(g_strstrip(*line), &entry)) {
            g_array_append_val(entries, entry);
        } else if (**line && (entries->len || n_bare || !is_heading(*line))) {
            bare = bare ? bare : *line;
            n_bare++;
        }
    }

    const Numbering numbering = entries->len > n_bare ? judge(entries) : PART_OF_THE_LABELS;
    if (numbering == CLASS_NUMBERS && bare)
        return nn_fail(error, NN_ERROR_INPUT,
                       "the line \"%.40s\" has no class number, and others have one; number all "
                       "lines or none, or start a comment with #",
                       bare);
    if (numbering == EITHER && !bare)
        return nn_fail(
            error, NN_ERROR_INPUT,
            "its lines start with numbers, from %s, that may be classes or a part of the "
            "labels; write each line as \"0: label\"",
            g_array_index(entries, Entry, 0).number);
    if (numbering == CLASS_NUMBERS) {
        for (guint i = 0; i < entries->len; i++) {
            const Entry *entry = &g_array_index(entries, Entry, i);
            if (!nn_labels_put(labels, entry->number, entry->label, error))
                return false;
        }
    } else if (n_bare == 1 && !entries->len && strpbrk(bare, ";,")) {
        g_auto(GStrv) items = g_strsplit_set(bare, strchr(bare, ';') ? ";" : ",", -1);
        add_all(labels, items);
    } else {
        add_all(labels, lines);
    }
    return true;
}

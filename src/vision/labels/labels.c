/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells a label file's form by its contents. */
#include <string.h>

#include "engine/limit.h"
#include "vision/labels/private.h"
#include "vision/settings/private.h"

bool nn_is_number(const char *text)
{
    return *text && !text[strspn(text, G_CSET_DIGITS)];
}

bool nn_matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0);
}

bool nn_labels_put(GPtrArray *labels, const char *number, const char *label, GError **error)
{
    guint64 id;
    if (!g_ascii_string_to_unsigned(number, 10, 0, G_MAXINT - 1, &id, NULL))
        return nn_fail(error, NN_ERROR_INPUT, "\"%.40s\" stands where a class number is due",
                       number);
    if (!nn_limit_check(NN_LIMIT_LABELS, id + 1, error))
        return false;
    if (id >= labels->len)
        g_ptr_array_set_size(labels, (int) id + 1);
    if (labels->pdata[id])
        return nn_fail(error, NN_ERROR_INPUT, "class %s is both \"%.40s\" and \"%.40s\"", number,
                       (char *) labels->pdata[id], label);
    labels->pdata[id] = g_strdup(label);
    return true;
}

char **nn_labels_finish(GPtrArray *labels, GError **error)
{
    g_auto(GStrv) list = g_new0(char *, labels->len + 1);
    bool any = false;
    for (guint i = 0; i < labels->len; i++) {
        list[i] = g_strstrip(g_utf8_make_valid(labels->pdata[i] ? labels->pdata[i] : "", -1));
        any |= *list[i] != '\0';
    }
    if (any)
        return g_steal_pointer(&list);
    g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "it has no labels");
    return NULL;
}

/* A text reader's has a character a line, and any character: brackets, '#' and spaces too. */
static bool is_dictionary(char **lines)
{
    guint characters = 0, others = 0;
    for (char **line = lines; *line; line++) {
        if (**line && !g_str_has_prefix(*line, "# "))
            *(*g_utf8_next_char(*line) ? &others : &characters) += 1;
    }
    return characters > 4 * others;
}

static bool is_comment(const char *line)
{
    return line[strspn(line, " ")] == '#';
}

static bool is_blank(const char *line)
{
    return !line[strspn(line, " ")];
}

/* Blank lines around a comment go with it; others stand for classes that have no label. Where all
 * lines start with '#', they are colours or tags. */
static char **without_comments(char **lines)
{
    bool all = true;
    for (char **line = lines; *line; line++)
        all &= is_blank(*line) || (is_comment(*line) && !strstr(*line, "# "));

    g_autoptr(GPtrArray) kept = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    bool after_comment = false;
    for (char **line = lines; *line; line++) {
        after_comment = (!all && is_comment(*line)) || (after_comment && is_blank(*line));
        if (!after_comment)
            g_ptr_array_add(kept, *line);
        while (after_comment && kept->len && is_blank(kept->pdata[kept->len - 1]))
            g_ptr_array_set_size(kept, (int) kept->len - 1);
    }
    return g_strdupv((char **) kept->pdata);
}

/* JSON, or else the same in Python. */
static bool read_literal(GPtrArray *labels, const char *text, GError **error)
{
    g_auto(GStrv) names =
        strchr(text, '\'') || !nn_matches("\\A\\s*[[{]\\s*\"", text) ? nn_parse_names(text) : NULL;
    for (char **name = names; name && *name; name++)
        g_ptr_array_add(labels, g_strdup(*name));
    g_autoptr(JsonNode) root = names ? NULL : nn_json_parse(text, error);
    return names || (root && nn_labels_read_json(labels, root, error));
}

static bool read_form(GPtrArray *labels, const char *whole, const char *name, GError **error)
{
    g_auto(GStrv) all = g_strsplit_set(whole, "\n", -1);
    g_auto(GStrv) lines = without_comments(all);
    g_autofree char *text = g_strjoinv("\n", lines);

    if (nn_matches("\\A\\s*(\\w+ *= *)?[[{]\\s*[]\"'{}0-9[]", text) ||
        (g_str_has_suffix(name, ".json") && strpbrk(text, "[{")))
        return read_literal(labels, strpbrk(text, "[{"), error);
    if (nn_matches("\\A\\s*item\\s*:?\\s*\\{", text))
        return nn_labels_read_label_map(labels, whole, error);
    if (nn_matches("^(" NN_LABEL_KEYS ") *:( |$)|\\A\\s*(---|- +\\S)", text) ||
        nn_matches("\\.ya?ml$", name))
        return nn_labels_read_yaml(labels, whole, error);
    return nn_labels_read_lines(labels, lines, error);
}

char **nn_labels_parse(const char *text, const char *name, GError **error)
{
    uint64_t n_lines = 1;
    for (const char *c = text; *c; c++)
        n_lines += *c == '\n';
    /* A label map takes several lines for a label. */
    if (!nn_limit_check(NN_LIMIT_LABELS, n_lines / 8, error))
        return NULL;

    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) lines = g_strsplit_set(text, "\n", -1);
    if (is_dictionary(lines)) {
        for (char **line = lines; *line; line++) {
            if (!g_str_has_prefix(*line, "# ") || is_blank(*line + 1))
                g_ptr_array_add(labels, g_strdup(*line));
        }
        return nn_labels_finish(labels, error);
    }

    /* Tabs and no-break spaces become plain ones. */
    GString *plain = g_string_sized_new(strlen(text));
    for (const char *c = text; *c; c = g_utf8_next_char(c)) {
        const gunichar code = g_utf8_get_char(c);
        g_string_append_unichar(plain, code == '\t' || code == 0xa0 || code == 0x202f ? ' ' : code);
    }
    g_autofree char *spaced = g_string_free(plain, FALSE);
    return read_form(labels, spaced, name, error) ? nn_labels_finish(labels, error) : NULL;
}

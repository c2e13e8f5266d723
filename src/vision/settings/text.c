/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Text as users and exporters write it: files, lists of numbers, and lists of names. */
#include <errno.h>
#include <glib/gstdio.h>
#include <math.h>
#include <string.h>

#include "engine/limit.h"
#include "vision/labels/private.h"
#include "vision/settings/private.h"

#define SPACES " \t\r\n"

char *nn_read_text(const char *path, GError **error)
{
    GStatBuf status;
    if (g_stat(path, &status)) {
        const int cause = errno;
        g_set_error_literal(error, G_FILE_ERROR, g_file_error_from_errno(cause), g_strerror(cause));
        return NULL;
    }
    if (!S_ISREG(status.st_mode)) {
        g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "it is not a regular file");
        return NULL;
    }

    /* The kernel's files have no size, and may have no end. */
    if (!status.st_size)
        return g_strdup("");

    g_autofree char *contents = NULL;
    gsize size;
    if (!nn_limit_check(NN_LIMIT_TEXT_BYTES, status.st_size, error) ||
        !g_file_get_contents(path, &contents, &size, error))
        return NULL;
    if (!g_utf8_validate_len(contents, size, NULL)) {
        g_set_error(error, NN_ERROR, NN_ERROR_INVALID, "it is not UTF-8 text; save it as UTF-8");
        return NULL;
    }

    const char *from = contents + (g_str_has_prefix(contents, "\xef\xbb\xbf") ? 3 : 0);
    char *to = contents;
    for (; *from; from++) {
        if (from[0] != '\r' || from[1] != '\n')
            *to++ = *from == '\r' ? '\n' : *from;
    }
    *to = '\0';
    return g_steal_pointer(&contents);
}

const char *nn_settings_text_of(NnSettings *settings, const NnSettings *earlier, const char *path,
                                GError **error)
{
    char *known = earlier ? g_hash_table_lookup(earlier->texts, path) : NULL;
    g_autofree char *read = known ? NULL : nn_read_text(path, error);
    if (!known && !read)
        return NULL;
    char *text = known ? g_ref_string_acquire(known) : g_ref_string_new(read);
    g_hash_table_insert(settings->texts, g_strdup(path), text);
    return text;
}

int nn_parse_numbers(const char *text, double *numbers, int most)
{
    text += strspn(text, SPACES "[(<{");
    for (int count = 0; count < most;) {
        char *end;
        numbers[count] = g_ascii_strtod(text, &end);
        if (end == text || !isfinite((float) numbers[count++]))
            return -1;
        if (!end[strspn(end, SPACES "])>}")])
            return count;
        text = end + strspn(end, SPACES);
        text += *text == ',';
        if (text == end)
            return -1;
    }
    return -1;
}

/* Steps over spaces, and then over `c` if it is next. */
static bool accept(const char **at, char c)
{
    *at += strspn(*at, SPACES);
    const bool found = **at == c;
    *at += found;
    return found;
}

static bool read_hex(const char **at, int digits, gunichar *code)
{
    *code = 0;
    for (int i = 0; i < digits; i++, ++*at) {
        if (!g_ascii_isxdigit(**at))
            return false;
        *code = *code * 16 + g_ascii_xdigit_value(**at);
    }
    return true;
}

/* `at` is past the backslash. JSON writes a character beyond 16 bits as two halves. */
static bool read_escape(const char **at, GString *text)
{
    const char kind = **at;
    if (!kind || !strchr("\\'\"/nrtbfxuU", kind))
        return false;
    ++*at;
    if (!strchr("xuU", kind)) {
        g_string_append_c(text, g_ascii_isalpha(kind) ? ' ' : kind);
        return true;
    }

    gunichar code, low;
    if (!read_hex(at, kind == 'x' ? 2 : kind == 'u' ? 4 : 8, &code))
        return false;
    if (code >> 10 == 0xd800 >> 10 && g_str_has_prefix(*at, "\\u")) {
        *at += 2;
        if (!read_hex(at, 4, &low) || low >> 10 != 0xdc00 >> 10)
            return false;
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
    }
    g_string_append_unichar(text, code && g_unichar_validate(code) ? code : 0xfffd);
    return true;
}

/* A quoted string, or a whole number as its digits. */
static char *read_atom(const char **at)
{
    if (!accept(at, '\'') && !accept(at, '"')) {
        const size_t digits = strspn(*at, "0123456789");
        *at += digits;
        return digits ? g_strndup(*at - digits, digits) : NULL;
    }

    const char quote = (*at)[-1];
    g_autoptr(GString) text = g_string_new(NULL);
    while (**at && **at != quote) {
        const char c = *(*at)++;
        if (c != '\\')
            g_string_append_c(text, c);
        else if (!read_escape(at, text))
            return NULL;
    }
    return accept(at, quote) ? g_string_free(g_steal_pointer(&text), FALSE) : NULL;
}

/* Puts each value where its key says. */
static char **order_by_keys(const GPtrArray *keys, GPtrArray *values)
{
    g_autoptr(GPtrArray) ordered = keys->len ? g_ptr_array_new_with_free_func(g_free) : NULL;
    for (guint i = 0; i < keys->len; i++) {
        if (!nn_labels_put(ordered, keys->pdata[i], values->pdata[i], NULL))
            return NULL;
    }
    const GPtrArray *list = ordered ? ordered : values;
    char **names = g_new0(char *, list->len + 1);
    for (guint i = 0; i < list->len; i++)
        names[i] = g_strdup(list->pdata[i] ? list->pdata[i] : "");
    return names;
}

char **nn_parse_names(const char *text)
{
    const bool keyed = accept(&text, '{');
    const char close = keyed ? '}' : accept(&text, '[') ? ']' : accept(&text, '(') ? ')' : '\0';
    if (!close)
        return NULL;

    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    for (bool more = true; !accept(&text, close); more = accept(&text, ',')) {
        char *atom = more ? read_atom(&text) : NULL;
        if (keyed && atom) {
            g_ptr_array_add(keys, atom);
            atom = accept(&text, ':') ? read_atom(&text) : NULL;
        }
        if (!atom)
            return NULL;
        g_ptr_array_add(values, atom);
    }
    return text[strspn(text, SPACES)] ? NULL : order_by_keys(keys, values);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Ultralytics appends one dictionary, as JSON or as Python writes it. Its values stay text, as they
 * are in an ONNX file, for the settings to parse. */
#include "import/tflite/metadata/metadata.h"

#define MAX_KEYS 64

/* The first of `stops` that is in no string and no brackets, or the end of the text. */
static const char *skip_to(const char *c, const char *stops)
{
    char quote = '\0';
    for (int depth = 0; *c && (quote || depth || !strchr(stops, *c)); c++) {
        if (quote && *c == '\\' && c[1])
            c++;
        else if (quote)
            quote = *c == quote ? '\0' : quote;
        else if (*c == '"' || *c == '\'')
            quote = *c;
        else
            depth += (strchr("([{", *c) != NULL) - (strchr(")]}", *c) != NULL);
    }
    return c;
}

static char *unquoted(const char *start, const char *end)
{
    g_autofree char *text = g_strstrip(g_strndup(start, end - start));
    const size_t length = strlen(text);
    const bool quoted = length > 1 && strchr("\"'", text[0]) && text[length - 1] == text[0];
    return quoted ? g_strndup(text + 1, length - 2) : g_steal_pointer(&text);
}

static void split_dictionary(const char *text, GHashTable *metadata)
{
    const char *c = text + strspn(text, " \t\r\n");
    for (int i = 0; i < MAX_KEYS && *c == (i ? ',' : '{'); i++) {
        const char *key = c + 1, *colon = skip_to(key, ":}");
        if (*colon != ':')
            return;
        c = skip_to(colon + 1, ",}");
        g_hash_table_insert(metadata, unquoted(key, colon), unquoted(colon + 1, c));
    }
}

bool tfl_read_ultralytics(const TflFile *file, GHashTable *metadata, GError **error)
{
    static const char *const names[] = {"metadata.json", "TFLITE_ULTRALYTICS_METADATA.json",
                                        "temp_meta.txt"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *text = NULL;
        if (!tfl_read_member(file, names[i], &text, error))
            return false;
        if (text && strstr(text, "imgsz"))
            split_dictionary(text, metadata);
    }
    return true;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/onnx-text.h"

#include <string.h>

#include "engine/shape.h"
#include "engine/type.h"

typedef GByteArray Message;

typedef struct Writer {
    Message *model;
    GHashTable *graphs;
    char **lines;
    int opset;
} Writer;

static void put_varint(Message *m, uint64_t value)
{
    for (; value >= 128; value >>= 7)
        g_byte_array_append(m, &(guint8){value | 128}, 1);
    g_byte_array_append(m, &(guint8){value}, 1);
}

static void put_int(Message *m, int field, int64_t value)
{
    put_varint(m, field << 3);
    put_varint(m, value);
}

static void put_fixed(Message *m, int field, const void *data, size_t size)
{
    put_varint(m, field << 3 | (size == 4 ? 5 : 1));
    g_byte_array_append(m, data, size);
}

static void put_bytes(Message *m, int field, const void *data, size_t size)
{
    put_varint(m, field << 3 | 2);
    put_varint(m, size);
    g_byte_array_append(m, data, size);
}

static void put_text(Message *m, int field, const char *text)
{
    put_bytes(m, field, text, strlen(text));
}

/* Frees `inner`. */
static void put_message(Message *m, int field, Message *inner)
{
    put_bytes(m, field, inner->data, inner->len);
    g_byte_array_unref(inner);
}

static Message *wrap(int field, Message *inner)
{
    Message *m = g_byte_array_new();
    put_message(m, field, inner);
    return m;
}

static Message *named(const char *name)
{
    Message *m = g_byte_array_new();
    put_text(m, 1, name);
    return m;
}

static Message *pair(const char *key, const char *value)
{
    Message *m = named(key);
    put_text(m, 2, value);
    return m;
}

static Message *opset(int64_t version)
{
    Message *m = named("");
    put_int(m, 2, version);
    return m;
}

static char **split_list(const char *list)
{
    return g_strsplit(g_str_equal(list, "-") ? "" : list, ",", -1);
}

static int64_t integer(const char *text)
{
    return g_ascii_strtoll(text, NULL, 10);
}

static NnType put_type(Message *m, int field, const char *name)
{
    static const int numbers[NN_TYPE_COUNT] = {1, 10, 11, 3, 2, 5, 4, 6, 12, 7, 13, 9};
    NnType type = 0;
    while (type < NN_TYPE_COUNT && !g_str_equal(name, nn_types[type].name))
        type++;
    put_int(m, field, type < NN_TYPE_COUNT ? numbers[type] : integer(name));
    return type < NN_TYPE_COUNT ? type : NN_UINT8;
}

static Message *port(char **words)
{
    Message *m = named(words[0]);
    if (!words[1])
        return m;
    Message *type = g_byte_array_new(), *shape = g_byte_array_new();
    g_auto(GStrv) dims = split_list(words[2]);
    for (char **size = dims; *size; size++) {
        Message *dim = g_byte_array_new();
        if (**size != '?')
            put_int(dim, 1, integer(*size));
        put_message(shape, 1, dim);
    }
    put_type(type, 1, words[1]);
    put_message(type, 2, shape);
    put_message(m, 2, wrap(1, type));
    return m;
}

static void put_values(Message *m, NnType type, int64_t count, const char *list, gboolean listed)
{
    g_auto(GStrv) values = split_list(list);
    const int64_t n_values = g_strv_length(values);
    const size_t size = nn_types[type].size;
    g_autofree char *data = g_malloc0(count * size + 1);
    count = n_values ? count : 0;
    for (int64_t i = 0; i < count; i++) {
        if (nn_type_is_float(type))
            nn_store_real(type, data, i, g_ascii_strtod(values[i % n_values], NULL));
        else
            nn_store_integer(type, data, i, integer(values[i % n_values]));
        if (listed && (type == NN_FLOAT32 || type == NN_FLOAT64))
            put_fixed(m, size == 4 ? 4 : 10, data + i * size, size);
        else if (listed)
            put_int(m,
                    type == NN_INT64                         ? 7
                    : type == NN_UINT32 || type == NN_UINT64 ? 11
                                                             : 5,
                    nn_load_integer(type == NN_FLOAT16 ? NN_UINT16 : type, data, i));
    }
    if (!listed)
        put_bytes(m, 9, data, count * size);
}

static Message *weight(char **words)
{
    Message *m = g_byte_array_new();
    g_auto(GStrv) dims = split_list(words[2]);
    int64_t count = 1;
    for (char **size = dims; *size; size++) {
        put_int(m, 1, integer(*size));
        count *= integer(*size);
    }
    put_text(m, 8, words[0]);
    const NnType type = put_type(m, 2, words[1]);
    if (!strchr(words[3], '=')) {
        put_values(m, type, g_str_equal(words[3], "-") ? 0 : count, words[3], words[4] != NULL);
        return m;
    }
    put_int(m, 14, 1);
    for (char **word = words + 3; *word; word++) {
        g_auto(GStrv) sides = g_strsplit(*word, "=", 2);
        put_message(m, 13, pair(sides[0], sides[1]));
    }
    return m;
}

static Message *attribute(const Writer *w, const char *word)
{
    g_auto(GStrv) sides = g_strsplit(word, "=", 2);
    const char *value = sides[1];
    Message *m = named(sides[0]);
    if (*value == '@') {
        put_text(m, 21, value + 1);
    } else if (*value == '$') {
        const Message *graph = g_hash_table_lookup(w->graphs, value + 1);
        put_bytes(m, 6, graph->data, graph->len);
        put_int(m, 20, 5);
    } else {
        const int kind = g_ascii_isalpha(*value) ? 3 : strchr(value, '.') ? 1 : 2;
        const int list = strchr(value, ',') ? 5 : 0;
        g_auto(GStrv) items = split_list(value);
        for (char **item = items; *item && **item; item++) {
            if (kind == 1)
                put_fixed(m, 2 + list, &(float){(float) g_ascii_strtod(*item, NULL)},
                          sizeof(float));
            else if (kind == 2)
                put_int(m, 3 + list, integer(*item));
            else
                put_text(m, 4 + list, *item);
        }
        put_int(m, 20, kind + list);
    }
    return m;
}

/* The fields that differ between a node and a function. */
typedef struct Fields {
    int op, domain, inputs, attributes;
} Fields;

static Message *node(const Writer *w, char **words, Fields fields)
{
    Message *m = g_byte_array_new();
    const char *dot = strrchr(words[0], '.');
    put_text(m, fields.op, dot ? dot + 1 : words[0]);
    if (dot)
        put_bytes(m, fields.domain, words[0], dot - words[0]);
    for (int side = 0; side < 2; side++) {
        g_auto(GStrv) names = split_list(words[1 + side]);
        for (char **name = names; *name; name++)
            put_text(m, fields.inputs + side, *name);
    }
    for (char **word = words + 3; *word; word++)
        put_message(m, fields.attributes, attribute(w, *word));
    return m;
}

/* Adds the statements up to the next "end" to a graph or a function. */
static Message *body(Writer *w, Message *m, int node_field)
{
    while (*w->lines) {
        g_auto(GStrv) words = NULL;
        if (!g_shell_parse_argv(*w->lines++, NULL, &words, NULL))
            continue;
        const char *verb = words[0];
        if (g_str_equal(verb, "end"))
            break;
        if (g_str_equal(verb, "opset"))
            w->opset = (int) integer(words[1]);
        else if (g_str_equal(verb, "meta"))
            put_message(w->model, 14, pair(words[1], words[2]));
        else if (g_str_equal(verb, "input") || g_str_equal(verb, "output"))
            put_message(m, *verb == 'i' ? 11 : 12, port(words + 1));
        else if (g_str_equal(verb, "weight"))
            put_message(m, 5, weight(words + 1));
        else if (g_str_equal(verb, "graph"))
            g_hash_table_insert(w->graphs, g_strdup(words[1]), body(w, g_byte_array_new(), 1));
        else if (g_str_equal(verb, "function"))
            put_message(w->model, 25, body(w, node(w, words + 1, (Fields){1, 10, 4, 11}), 7));
        else
            put_message(m, node_field, node(w, words, (Fields){4, 7, 1, 5}));
    }
    return m;
}

GBytes *onnx_from_text(const char *text)
{
    g_auto(GStrv) lines = g_strsplit_set(text, ";\n", -1);
    g_autoptr(GHashTable) graphs =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_byte_array_unref);
    Writer w = {g_byte_array_new(), graphs, lines, 18};
    put_int(w.model, 1, 10);
    put_message(w.model, 7, body(&w, g_byte_array_new(), 1));
    put_message(w.model, 8, opset(w.opset));
    return g_byte_array_free_to_bytes(w.model);
}

void onnx_text_save(const char *text, const char *path)
{
    g_autoptr(GBytes) bytes = onnx_from_text(text);
    g_assert_true(g_file_set_contents(path, g_bytes_get_data(bytes, NULL),
                                      (gssize) g_bytes_get_size(bytes), NULL));
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* JSON: a list, a table from numbers to names or back, or a file that has one under a known key. */
#include "vision/labels/private.h"

#define DEEPEST 64

bool nn_check_nesting(const char *text, GError **error)
{
    int depth = 0;
    char quote = '\0';
    for (const char *c = text; *c && depth <= DEEPEST; c++) {
        if (quote && *c == '\\' && c[1])
            c++;
        else if (quote)
            quote = *c == quote || *c == '\n' ? '\0' : quote;
        else if (*c == '"' || *c == '\'')
            quote = *c;
        else
            depth = MAX(depth + (*c == '[' || *c == '{') - (*c == ']' || *c == '}'), 0);
    }
    return depth <= DEEPEST ||
           nn_fail(error, NN_ERROR_LIMIT, "its brackets nest more than %d deep", DEEPEST);
}

JsonNode *nn_json_parse(const char *text, GError **error)
{
    g_autoptr(JsonParser) parser = json_parser_new();
    g_autoptr(GError) cause = NULL;
    if (!nn_check_nesting(text, error))
        return NULL;
    if (json_parser_load_from_data(parser, text, -1, &cause) && json_parser_get_root(parser))
        return json_node_copy(json_parser_get_root(parser));
    g_set_error(error, NN_ERROR, NN_ERROR_INVALID, "it is not valid JSON: %s",
                cause ? cause->message : "it is empty");
    return NULL;
}

/* A string, or a whole number as its digits; else NULL. */
static char *atom_of(JsonNode *node)
{
    const GType type = node && JSON_NODE_HOLDS_VALUE(node) ? json_node_get_value_type(node) : 0;
    if (type == G_TYPE_INT64)
        return g_strdup_printf("%" G_GINT64_FORMAT, json_node_get_int(node));
    return type == G_TYPE_STRING ? json_node_dup_string(node) : NULL;
}

/* An item is a name, COCO's {"id": 1, "name": "person"}, or Keras's ["n01440764", "tench"]. */
static bool put_item(GPtrArray *labels, const char *place, JsonNode *item, GError **error)
{
    g_autofree char *id = NULL;
    if (JSON_NODE_HOLDS_OBJECT(item)) {
        id = atom_of(json_object_get_member(json_node_get_object(item), "id"));
        item = json_object_get_member(json_node_get_object(item), "name");
    } else if (JSON_NODE_HOLDS_ARRAY(item) &&
               json_array_get_length(json_node_get_array(item)) == 2) {
        item = json_array_get_element(json_node_get_array(item), 1);
    }
    g_autofree char *label = item && JSON_NODE_HOLDS_NULL(item) ? g_strdup("") : atom_of(item);
    if (!label)
        return nn_fail(error, NN_ERROR_INPUT, "its item %.40s is not a label", place);
    return nn_labels_put(labels, id ? id : place, label, error);
}

static bool read_table(GPtrArray *labels, JsonObject *table, GError **error)
{
    g_autoptr(GList) keys = json_object_get_members(table);
    bool from_names = true;
    for (const GList *key = keys; key; key = key->next) {
        JsonNode *value = json_object_get_member(table, key->data);
        from_names &=
            JSON_NODE_HOLDS_VALUE(value) && json_node_get_value_type(value) == G_TYPE_INT64;
    }
    for (const GList *key = keys; key; key = key->next) {
        JsonNode *value = json_object_get_member(table, key->data);
        g_autofree char *id = from_names ? atom_of(value) : NULL;
        if (!id && !nn_is_number(key->data))
            return nn_fail(error, NN_ERROR_INPUT,
                           "it has no list of labels, under a key such as id2label or names");
        if (!(id ? nn_labels_put(labels, id, key->data, error)
                 : put_item(labels, key->data, value, error)))
            return false;
    }
    return true;
}

bool nn_labels_read_json(GPtrArray *labels, JsonNode *node, GError **error)
{
    g_auto(GStrv) keys = g_strsplit(NN_LABEL_KEYS "|label2id", "|", -1);
    for (char **key = keys; *key && JSON_NODE_HOLDS_OBJECT(node); key++) {
        JsonNode *inner = json_object_get_member(json_node_get_object(node), *key);
        if (inner && (JSON_NODE_HOLDS_OBJECT(inner) || JSON_NODE_HOLDS_ARRAY(inner))) {
            node = inner;
            break;
        }
    }
    if (JSON_NODE_HOLDS_OBJECT(node))
        return read_table(labels, json_node_get_object(node), error);

    JsonArray *list = JSON_NODE_HOLDS_ARRAY(node) ? json_node_get_array(node) : NULL;
    for (guint i = 0; list && i < json_array_get_length(list); i++) {
        g_autofree char *place = g_strdup_printf("%u", i);
        if (!put_item(labels, place, json_array_get_element(list, i), error))
            return false;
    }
    return true;
}

char **nn_labels_from_json(JsonNode *node, GError **error)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    return nn_labels_read_json(labels, node, error) ? nn_labels_finish(labels, error) : NULL;
}

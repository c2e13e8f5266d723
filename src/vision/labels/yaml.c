/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* YAML, as in Ultralytics' data.yaml and Paddle's infer_cfg.yml. */
#include <string.h>
#include <yaml.h>

#include "engine/limit.h"
#include "vision/labels/private.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_document_t, yaml_document_delete)

static const char *scalar_of(const yaml_node_t *node)
{
    return node && node->type == YAML_SCALAR_NODE ? (const char *) node->data.scalar.value : NULL;
}

static yaml_node_t *member(yaml_document_t *document, const yaml_node_t *map, const char *key)
{
    if (!map || map->type != YAML_MAPPING_NODE)
        return NULL;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
         pair < map->data.mapping.pairs.top; pair++) {
        if (!g_strcmp0(scalar_of(yaml_document_get_node(document, pair->key)), key))
            return yaml_document_get_node(document, pair->value);
    }
    return NULL;
}

static bool read_list(GPtrArray *labels, yaml_document_t *document, const yaml_node_t *list,
                      GError **error)
{
    const bool keyed = list->type == YAML_MAPPING_NODE;
    const yaml_node_pair_t *pairs = list->data.mapping.pairs.start;
    const yaml_node_item_t *items = list->data.sequence.items.start;
    const long count =
        keyed ? list->data.mapping.pairs.top - pairs : list->data.sequence.items.top - items;
    uint64_t bytes = 0; /* aliases repeat a label at no cost to the file */
    for (long i = 0; i < count; i++) {
        g_autofree char *place = g_strdup_printf("%ld", i);
        const yaml_node_t *item =
            yaml_document_get_node(document, keyed ? pairs[i].value : items[i]);
        const char *id = keyed ? scalar_of(yaml_document_get_node(document, pairs[i].key)) : place;
        if (!id || !nn_is_number(id) || !scalar_of(item))
            return nn_fail(error, NN_ERROR_INPUT,
                           "line %zu is no label; they belong in a list under the key names",
                           item->start_mark.line + 1);
        bytes += item->data.scalar.length;
        if (!nn_limit_check(NN_LIMIT_TEXT_BYTES, bytes, error) ||
            !nn_labels_put(labels, id, scalar_of(item), error))
            return false;
    }
    return true;
}

bool nn_labels_read_yaml(GPtrArray *labels, const char *text, GError **error)
{
    g_auto(yaml_parser_t) parser = {0};
    g_auto(yaml_document_t) document = {0};
    if (!nn_check_nesting(text, error))
        return false;
    if (!yaml_parser_initialize(&parser))
        return nn_fail(error, NN_ERROR_LIMIT, "out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *) text, strlen(text));
    if (!yaml_parser_load(&parser, &document))
        return nn_fail(error, NN_ERROR_INVALID, "it is not valid YAML: line %zu: %s",
                       parser.problem_mark.line + 1,
                       parser.problem ? parser.problem : "out of memory");

    const yaml_node_t *root = yaml_document_get_root_node(&document), *list = NULL;
    g_auto(GStrv) keys = g_strsplit(NN_LABEL_KEYS, "|", -1);
    for (char **key = keys; *key && (!list || scalar_of(list)); key++)
        list = member(&document, root, *key);
    list = list ? list : root;
    if (!list || scalar_of(list))
        return nn_fail(error, NN_ERROR_INPUT, "it has no list of labels under the key names");
    if (!read_list(labels, &document, list, error))
        return false;

    /* With gaps in the numbering, it may count either the names or the classes. */
    const char *stated = scalar_of(member(&document, root, "nc"));
    const guint64 count = stated ? g_ascii_strtoull(stated, NULL, 10) : labels->len;
    guint named = 0;
    for (guint i = 0; i < labels->len; i++)
        named += labels->pdata[i] != NULL;
    return count == labels->len || count == named ||
           nn_fail(error, NN_ERROR_INPUT, "nc is %.20s, but it has %u names", stated, named);
}

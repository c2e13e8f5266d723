/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* After the magic come the version, the metadata, the nodes and the outputs. A number is a
 * little-endian int64, a list or text follows its length, and a constant starts at a multiple of 8.
 * One set of functions both writes and reads, so the two cannot drift apart. */
#include <string.h>

#include "engine/backend.h"
#include "engine/graph/builder.h"
#include "import/stored/stored.h"

#define WORD 8
#define VERSION 1

typedef struct Codec {
    char *out;  /* when writing, zeros with room for all; NULL while that room is measured */
    GBytes *in; /* when reading, with the builder that gets the nodes and the first failure */
    size_t position;
    NnBuilder *b;
} Codec;

static void fail(Codec *c)
{
    nn_builder_fail(c->b, NN_ERROR_INVALID, "the stored graph is damaged or cut short at byte %zu",
                    c->position);
}

static bool is_good(const Codec *c)
{
    return !c->in || !nn_builder_error(c->b);
}

/* Writes `data`, or passes over as many bytes and gives them; NULL after a failure. */
static const void *code_bytes(Codec *c, const void *data, size_t size)
{
    const size_t padding = -size % WORD;
    if (!c->in) {
        if (c->out && data)
            memcpy(c->out + c->position, data, size);
        c->position += size + padding;
        return data;
    }
    const void *found = g_bytes_get_region(c->in, 1, c->position, size + padding);
    if (!found || !is_good(c)) {
        fail(c);
        return NULL;
    }
    c->position += size + padding;
    return found;
}

static int64_t code_number(Codec *c, int64_t value, int64_t least, int64_t most)
{
    const int64_t written = GINT64_TO_LE(value);
    const void *data = code_bytes(c, &written, WORD);
    if (!c->in)
        return value;
    if (data)
        memcpy(&value, data, WORD);
    value = GINT64_FROM_LE(value);
    if (data && value >= least && value <= most)
        return value;
    fail(c);
    return MAX(least, 0);
}

#define CODE(c, field, least, most) ((field) = code_number(c, field, least, most))

static void code_int64s(Codec *c, int64_t *values, int count)
{
    for (int i = 0; i < count; i++)
        CODE(c, values[i], INT32_MIN, INT32_MAX);
}

static void code_ints(Codec *c, int *values, int count)
{
    for (int i = 0; i < count; i++)
        CODE(c, values[i], INT32_MIN, INT32_MAX);
}

/* Gives a copy, which is empty after a failure. */
static char *code_text(Codec *c, const char *text)
{
    const size_t length = code_number(c, text ? (int64_t) strlen(text) : 0, 0, INT32_MAX);
    const char *found = code_bytes(c, text, length);
    return found ? g_utf8_make_valid(found, (gssize) length) : g_strdup("");
}

/* By name, so that the engine's own numbering may change. */
static void code_kind(Codec *c, NnNode *node)
{
    g_autofree char *kind = code_text(c, c->in ? NULL : nn_node_kind(node));
    for (int i = 0; c->in && i < NN_OP_COUNT + NN_POINTWISE_COUNT; i++) {
        const NnNode candidate = {.op = i < NN_OP_COUNT ? i : NN_OP_POINTWISE,
                                  .pointwise = MAX(i - NN_OP_COUNT, 0)};
        if (g_str_equal(kind, nn_node_kind(&candidate))) {
            *node = candidate;
            return;
        }
    }
    if (c->in)
        fail(c);
}

static void code_window(Codec *c, NnWindow *window)
{
    code_ints(c, window->size, 2);
    code_ints(c, window->stride, 2);
    code_ints(c, window->dilation, 2);
    code_ints(c, window->before, 2);
    code_ints(c, window->after, 2);
}

static void code_rows(Codec *c, NnRows *rows)
{
    union {
        float value;
        uint32_t bits;
    } epsilon = {rows->epsilon};
    CODE(c, rows->axes, 0, NN_AXES(0, NN_MAX_RANK));
    CODE(c, rows->reduction, 0, NN_REDUCE_MIN);
    CODE(c, epsilon.bits, 0, UINT32_MAX);
    rows->epsilon = epsilon.value;
}

static void code_attributes(Codec *c, NnNode *node)
{
    switch (node->op) {
    case NN_OP_VIEW:
        code_ints(c, node->view.axis, node->shape.rank);
        code_int64s(c, node->view.step, node->shape.rank);
        code_int64s(c, node->view.start, NN_MAX_RANK);
        break;
    case NN_OP_PAD:
        CODE(c, node->pad.mode, 0, NN_PAD_WRAP);
        code_int64s(c, node->pad.before, node->shape.rank);
        code_int64s(c, node->pad.after, node->shape.rank);
        break;
    case NN_OP_CONCAT:
    case NN_OP_GATHER:
    case NN_OP_RESAMPLE:
        code_ints(c, &node->axis, 1);
        break;
    case NN_OP_CONV:
        code_window(c, &node->conv.window);
        code_ints(c, &node->conv.groups, 1);
        break;
    case NN_OP_POOL:
        code_window(c, &node->pool.window);
        CODE(c, node->pool.reduction, 0, NN_REDUCE_MIN);
        break;
    case NN_OP_REDUCE:
    case NN_OP_SOFTMAX:
    case NN_OP_NORMALIZE:
        code_rows(c, &node->rows);
        break;
    case NN_OP_TOP_K:
        code_ints(c, &node->top_k.axis, 1);
        code_int64s(c, &node->top_k.k, 1);
        CODE(c, node->top_k.smallest, 0, 1);
        break;
    case NN_OP_SCATTER:
        CODE(c, node->scatter, 0, NN_REDUCE_REPLACE);
        break;
    default:
        break;
    }
}

/* Operands are among the `index` nodes before it. Gives the node's name. */
static char *code_node(Codec *c, NnNode *node, int index)
{
    code_kind(c, node);
    CODE(c, node->type, 0, NN_TYPE_COUNT - 1);
    CODE(c, node->shape.rank, 0, NN_MAX_RANK);
    code_int64s(c, node->shape.dims, node->shape.rank);
    CODE(c, node->n_inputs, 0, NN_MAX_OPERANDS);
    for (int i = 0; i < node->n_inputs; i++)
        CODE(c, node->inputs[i], 0, index - 1);
    code_attributes(c, node);
    return code_text(c, node->name);
}

static void write_graph(Codec *c, const NnGraph *graph, GHashTable *metadata)
{
    code_bytes(c, NN_STORED_MAGIC, WORD);
    code_number(c, VERSION, 0, 0);

    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(metadata), (GCompareFunc) strcmp);
    code_number(c, g_hash_table_size(metadata), 0, 0);
    for (GList *key = keys; key; key = key->next) {
        g_free(code_text(c, key->data));
        g_free(code_text(c, g_hash_table_lookup(metadata, key->data)));
    }

    code_number(c, graph->n_nodes, 0, 0);
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        NnNode node = *graph->nodes[v];
        g_free(code_node(c, &node, v));
        if (node.op == NN_OP_CONSTANT)
            code_bytes(c, node.constant->data, node.constant->size);
    }

    code_number(c, graph->n_outputs, 0, 0);
    for (int i = 0; i < graph->n_outputs; i++) {
        code_number(c, graph->outputs[i].value, 0, 0);
        g_free(code_text(c, graph->outputs[i].name));
    }
}

GBytes *nn_graph_store(const NnGraph *graph, GHashTable *metadata, GError **error)
{
    Codec measure = {0};
    write_graph(&measure, graph, metadata);
    Codec c = {.out = g_try_malloc0(measure.position)};
    if (!c.out) {
        g_set_error(error, NN_ERROR, NN_ERROR_LIMIT, "out of memory for a graph of %zu bytes",
                    measure.position);
        return NULL;
    }
    write_graph(&c, graph, metadata);
    return g_bytes_new_take(c.out, c.position);
}

static NnValue read_constant(Codec *c, const NnNode *node)
{
    GError *error = NULL;
    const size_t start = c->position;
    size_t size;
    if (!nn_tensor_measure(node->type, &node->shape, &size, &error))
        return nn_builder_take_error(c->b, error);
    const uint8_t *data = code_bytes(c, NULL, size);
    for (size_t i = 0; data && node->type == NN_BOOL && i < size; i++) {
        if (data[i] > 1)
            fail(c);
    }
    if (!is_good(c))
        return NN_NONE;

    g_autoptr(GBytes) part = g_bytes_new_from_bytes(c->in, start, size);
    g_autoptr(NnTensor) tensor = nn_tensor_new_from_bytes(node->type, &node->shape, part, &error);
    return tensor ? nn_constant(c->b, tensor) : nn_builder_take_error(c->b, error);
}

static NnValue read_node(Codec *c, const GArray *values)
{
    NnNode node = {0};
    g_autofree char *name = code_node(c, &node, (int) values->len);
    if (!is_good(c))
        return NN_NONE;
    if (node.op == NN_OP_INPUT)
        return nn_input(c->b, name, node.type, &node.shape);

    nn_builder_set_name(c->b, name);
    for (int i = 0; i < node.n_inputs; i++)
        node.inputs[i] = g_array_index(values, NnValue, node.inputs[i]);
    return node.op == NN_OP_CONSTANT ? read_constant(c, &node) : nn_builder_add(c->b, &node);
}

/* All that could be folded was, before the graph was stored. */
static NnTensor *refuse_to_fold(NnBackend *self, const NnNode *node, NnTensor *const *operands,
                                GError **error)
{
    g_set_error(error, NN_ERROR, NN_ERROR_INVALID,
                "the stored graph is damaged: a node has only constant operands");
    return NULL;
}

NnGraph *nn_graph_restore(GBytes *bytes, GHashTable *metadata, GError **error)
{
    static const NnBackendFuncs funcs = {.evaluate = refuse_to_fold};
    static NnBackend no_folding = {&funcs};
    g_autoptr(NnBuilder) b = nn_builder_new(&no_folding);
    Codec c = {.in = bytes, .position = WORD, .b = b};
    const int version = (int) code_number(&c, 0, 1, INT32_MAX);
    if (version != VERSION)
        nn_builder_fail(b, NN_ERROR_UNSUPPORTED,
                        "the graph was stored in format %d, which needs a newer release", version);

    for (int64_t n = code_number(&c, 0, 0, INT32_MAX); n > 0 && is_good(&c); n--) {
        char *key = code_text(&c, NULL);
        g_hash_table_replace(metadata, key, code_text(&c, NULL));
    }

    g_autoptr(GArray) values = g_array_new(false, false, sizeof(NnValue));
    for (int64_t n = code_number(&c, 0, 0, INT32_MAX); n > 0 && is_good(&c); n--) {
        const NnValue value = read_node(&c, values);
        g_array_append_val(values, value);
    }

    for (int64_t n = code_number(&c, 0, 0, INT32_MAX); n > 0 && is_good(&c); n--) {
        const int64_t index = code_number(&c, 0, 0, (int64_t) values->len - 1);
        g_autofree char *name = code_text(&c, NULL);
        if (is_good(&c))
            nn_output(b, name, g_array_index(values, NnValue, index));
    }
    return nn_builder_finish(b, error);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/ort/ort.h"

#include <string.h>

#include "engine/limit.h"
#include "import/flatbuffer.h"
#include "import/onnx/onnx.h"

/* The numbers of the fields that we read. */
enum {
    NAME = 0,
    SESSION_MODEL = 1,
    MODEL_OPSETS = 1,
    MODEL_GRAPH = 7,
    MODEL_METADATA = 9,
    PAIR_VALUE = 1
};
enum {
    GRAPH_CONSTANTS,
    GRAPH_VALUES,
    GRAPH_NODES,
    GRAPH_INPUTS = 5,
    GRAPH_OUTPUTS,
    GRAPH_SPARSE
};
enum {
    NODE_DOMAIN = 2,
    NODE_OP = 5,
    NODE_INPUTS = 8,
    NODE_OUTPUTS,
    NODE_ATTRIBUTES
};
enum {
    ATTRIBUTE_KIND = 2
}; /* its value is at that, plus its kind */
enum {
    TENSOR_DIMS = 2,
    TENSOR_TYPE,
    TENSOR_RAW
};
enum {
    SPARSE_VALUES,
    SPARSE_INDICES,
    SPARSE_DIMS
};
enum {
    VALUE_TYPE = 2,
    TYPE_TAG = 1,
    TYPE_VALUE = 2,
    TYPE_ELEMENT = 0,
    TYPE_SHAPE = 1,
    SHAPE_DIMS = 0
};
enum {
    DIM_VALUE = 0,
    DIM_TAG = 0,
    DIM_SIZE = 1,
    TAG_TENSOR = 1,
    TAG_SIZE = 1
};

typedef struct Reader {
    OnnxFile *file;
    GBytes *bytes;
    FlatBuffer *fb;
    int depth;
} Reader;

static void read_graph(Reader *r, FlatTable table, OnnxGraph *graph);

static const char *copy_text(Reader *r, FlatVector string)
{
    return onnx_file_text(r->file, (const char *) r->fb->data + string.start, string.count);
}

static const char *text(Reader *r, FlatTable table, int field)
{
    return copy_text(r, flat_vector(r->fb, table, field, 1));
}

static FlatVector list(Reader *r, FlatTable table, int field)
{
    return flat_vector(r->fb, table, field, FLAT_OFFSET);
}

static const char **texts(Reader *r, FlatTable table, int field, int *count)
{
    const FlatVector strings = list(r, table, field);
    const char **copies;
    ONNX_ARRAY(r->file, copies, *count, strings.count);
    for (int i = 0; i < *count; i++)
        copies[i] = copy_text(r, flat_string_at(r->fb, strings, i));
    return copies;
}

static void *numbers(Reader *r, FlatTable table, int field, size_t size, bool single, int *count)
{
    const uint64_t bits = single ? flat_scalar(r->fb, table, field, size) : 0;
    const FlatVector vector = single ? (FlatVector){0, 1} : flat_vector(r->fb, table, field, size);
    void *copy = onnx_file_array(r->file, vector.count, size, count);
    return copy ? memcpy(copy, single ? (const void *) &bits : r->fb->data + vector.start,
                         vector.count * size)
                : NULL;
}

static bool read_shape(Reader *r, FlatTable table, int field, NnShape *shape)
{
    int rank;
    const int64_t *dims = numbers(r, table, field, sizeof(*dims), false, &rank);
    return onnx_file_shape(r->file, dims, rank, shape);
}

static OnnxConstant read_tensor(Reader *r, FlatTable table)
{
    OnnxConstant constant = {text(r, table, NAME),
                             (int32_t) flat_scalar(r->fb, table, TENSOR_TYPE, 4)};
    GError **error = &r->file->error;
    OnnxType type;
    NnShape shape;
    if (!read_shape(r, table, TENSOR_DIMS, &shape))
        return constant;
    if (onnx_type_from_number(constant.element, &type, NULL)) {
        const FlatVector data = flat_vector(r->fb, table, TENSOR_RAW, 1);
        g_autoptr(GBytes) raw = g_bytes_new_from_bytes(r->bytes, data.start, data.count);
        constant.tensor = onnx_file_keep(r->file, onnx_tensor_from_raw(type, &shape, raw, error));
        constant.bits = type.bits;
    }
    g_prefix_error(error, "tensor '%s': ", constant.name);
    return constant;
}

static OnnxConstant read_sparse(Reader *r, FlatTable table)
{
    OnnxConstant values = read_tensor(r, flat_table(r->fb, table, SPARSE_VALUES));
    const OnnxConstant indices = read_tensor(r, flat_table(r->fb, table, SPARSE_INDICES));
    NnShape shape;
    if (read_shape(r, table, SPARSE_DIMS, &shape))
        onnx_file_densify(r->file, &values, &indices, &shape);
    return values;
}

static void read_attribute(Reader *r, FlatTable table, OnnxAttribute *a)
{
    a->name = text(r, table, NAME);
    a->kind = (uint8_t) flat_scalar(r->fb, table, ATTRIBUTE_KIND, 4);
    const int field = ATTRIBUTE_KIND + a->kind;
    if (a->kind == ONNX_REAL || a->kind == ONNX_REALS)
        a->reals = numbers(r, table, field, sizeof(float), a->kind == ONNX_REAL, &a->count);
    else if (a->kind == ONNX_INTEGER || a->kind == ONNX_INTEGERS)
        a->integers = numbers(r, table, field, sizeof(int64_t), a->kind == ONNX_INTEGER, &a->count);
    else if (a->kind == ONNX_TEXT && ONNX_ARRAY(r->file, a->texts, a->count, 1))
        a->texts[0] = text(r, table, field);
    else if (a->kind == ONNX_TEXTS)
        a->texts = texts(r, table, field, &a->count);
    else if (a->kind == ONNX_TENSOR)
        a->constant = read_tensor(r, flat_table(r->fb, table, field));
    else if (a->kind == ONNX_GRAPH && ONNX_ARRAY(r->file, a->graph, a->count, 1) &&
             nn_limit_check(NN_LIMIT_NESTING, r->depth + 1, &r->file->error))
        read_graph(&(Reader){r->file, r->bytes, r->fb, r->depth + 1},
                   flat_table(r->fb, table, field), a->graph);
}

static void read_node(Reader *r, FlatTable table, OnnxNode *node)
{
    *node =
        (OnnxNode){text(r, table, NAME), text(r, table, NODE_DOMAIN), text(r, table, NODE_OP), ""};
    node->inputs = texts(r, table, NODE_INPUTS, &node->n_inputs);
    node->outputs = texts(r, table, NODE_OUTPUTS, &node->n_outputs);
    const FlatVector attributes = list(r, table, NODE_ATTRIBUTES);
    ONNX_ARRAY(r->file, node->attributes, node->n_attributes, attributes.count);
    for (int i = 0; i < node->n_attributes; i++)
        read_attribute(r, flat_table_at(r->fb, attributes, i), &node->attributes[i]);
}

static void read_port_type(Reader *r, FlatTable value, OnnxPort *port)
{
    FlatBuffer *fb = r->fb;
    const FlatTable info = flat_table(fb, value, VALUE_TYPE);
    const FlatTable type =
        flat_scalar(fb, info, TYPE_TAG, 1) == TAG_TENSOR ? flat_table(fb, info, TYPE_VALUE) : 0;
    const FlatTable shape = flat_table(fb, type, TYPE_SHAPE);
    const FlatVector axes = list(r, shape, SHAPE_DIMS);
    int64_t dims[ONNX_MAX_RANK];
    for (size_t k = 0; k < MIN(axes.count, ONNX_MAX_RANK); k++) {
        const FlatTable dim = flat_table(fb, flat_table_at(fb, axes, k), DIM_VALUE);
        const int64_t size = (int64_t) flat_scalar(fb, dim, DIM_SIZE, 8);
        dims[k] = flat_scalar(fb, dim, DIM_TAG, 1) == TAG_SIZE ? MAX(size, -1) : -1;
    }
    port->element = (int32_t) flat_scalar(fb, type, TYPE_ELEMENT, 4);
    if (shape)
        onnx_file_shape(r->file, dims, axes.count, &port->shape);
}

static OnnxPort *read_ports(Reader *r, FlatTable graph, int field, int *count)
{
    const FlatVector names = list(r, graph, field), values = list(r, graph, GRAPH_VALUES);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    OnnxPort *ports;
    ONNX_ARRAY(r->file, ports, *count, names.count);
    for (int i = 0; i < *count; i++) {
        ports[i] = (OnnxPort){copy_text(r, flat_string_at(r->fb, names, i)), .shape = {-1}};
        g_hash_table_insert(by_name, (char *) ports[i].name, &ports[i]);
    }
    /* Graphs can share one list, so each look through it counts. */
    for (size_t i = 0; i < values.count && onnx_file_spend(r->file, sizeof(OnnxPort)); i++) {
        const FlatTable value = flat_table_at(r->fb, values, i);
        OnnxPort *port = g_hash_table_lookup(by_name, text(r, value, NAME));
        if (port)
            read_port_type(r, value, port);
    }
    return ports;
}

static void read_graph(Reader *r, FlatTable table, OnnxGraph *graph)
{
    const FlatVector dense = list(r, table, GRAPH_CONSTANTS), sparse = list(r, table, GRAPH_SPARSE);
    const FlatVector nodes = list(r, table, GRAPH_NODES);
    onnx_file_count_nodes(r->file, nodes.count);
    graph->inputs = read_ports(r, table, GRAPH_INPUTS, &graph->n_inputs);
    graph->outputs = read_ports(r, table, GRAPH_OUTPUTS, &graph->n_outputs);
    ONNX_ARRAY(r->file, graph->constants, graph->n_constants, dense.count + sparse.count);
    for (size_t i = 0; i < (size_t) graph->n_constants; i++)
        graph->constants[i] = i < dense.count
                                  ? read_tensor(r, flat_table_at(r->fb, dense, i))
                                  : read_sparse(r, flat_table_at(r->fb, sparse, i - dense.count));
    ONNX_ARRAY(r->file, graph->nodes, graph->n_nodes, nodes.count);
    for (int i = 0; i < graph->n_nodes; i++)
        read_node(r, flat_table_at(r->fb, nodes, i), &graph->nodes[i]);
}

static void read_file(OnnxFile *file, GBytes *bytes)
{
    FlatBuffer fb = {g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
    Reader r = {file, bytes, &fb};
    const FlatTable model = flat_table(&fb, flat_root(&fb), SESSION_MODEL);
    const FlatTable graph = flat_table(&fb, model, MODEL_GRAPH);
    const FlatVector opsets = list(&r, model, MODEL_OPSETS),
                     metadata = list(&r, model, MODEL_METADATA);
    read_graph(&r, graph, &file->graph);
    ONNX_ARRAY(file, file->opsets.list, file->opsets.count, opsets.count);
    for (int i = 0; i < file->opsets.count; i++) {
        const FlatTable pair = flat_table_at(&fb, opsets, i);
        file->opsets.list[i] = (struct OnnxOpset){text(&r, pair, NAME),
                                                  (int64_t) flat_scalar(&fb, pair, PAIR_VALUE, 8)};
    }
    for (size_t i = 0; i < metadata.count; i++) {
        const FlatTable pair = flat_table_at(&fb, metadata, i);
        g_hash_table_insert(file->metadata, (char *) text(&r, pair, NAME),
                            (char *) text(&r, pair, PAIR_VALUE));
    }
    if (fb.damaged || !graph) {
        g_clear_error(&file->error);
        onnx_file_fail(
            file, NN_ERROR_INVALID,
            "the file is a truncated or damaged .ort model; download or convert it again");
    }
}

static bool read_ort(NnOrigin *origin, NnContent *content, GError **error)
{
    g_autoptr(GBytes) bytes = nn_origin_read_all(origin, error);
    if (!bytes)
        return false;
    OnnxFile *file = onnx_file_new();
    read_file(file, bytes);
    return onnx_content_from_file(file, content, error);
}

const NnImporter nn_ort_importer = {
    .read = read_ort,
    .build = onnx_content_build,
    .list_unsupported = onnx_content_list_unsupported,
    .free = onnx_content_free,
};

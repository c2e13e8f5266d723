/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/limit.h"
#include "import/onnx/file/messages.h"

static void read_graph(OnnxReader *reader, OnnxPb__Graph *message, OnnxGraph *graph);

static const char **read_texts(OnnxReader *reader, char **texts, size_t count, int *length)
{
    const char **copies;
    ONNX_ARRAY(reader->file, copies, *length, count);
    for (int i = 0; i < *length; i++)
        copies[i] = onnx_message_text(reader, texts[i]);
    return copies;
}

static OnnxGraph *read_subgraph(OnnxReader *reader, const ProtobufCBinaryData *bytes)
{
    OnnxFile *file = reader->file;
    int length;
    OnnxGraph *graph = onnx_file_array(file, 1, sizeof(*graph), &length);
    if (!graph || !nn_limit_check(NN_LIMIT_NESTING, reader->depth + 1, &file->error))
        return NULL;

    OnnxPb__Graph *message =
        onnx_message_unpack(reader, &onnx_pb__graph__descriptor, bytes->data, bytes->len);
    reader->depth++;
    if (message)
        read_graph(reader, message, graph);
    else
        onnx_file_fail(file, NN_ERROR_INVALID, "a subgraph is damaged; export the model again");
    reader->depth--;
    onnx_message_free(message);
    return graph;
}

/* The oldest files leave the kind out. */
static int kind_of(const OnnxPb__Attribute *message)
{
    const bool present[] = {
        [ONNX_REAL] = message->has_real,       [ONNX_INTEGER] = message->has_integer,
        [ONNX_TEXT] = message->has_text,       [ONNX_TENSOR] = message->tensor,
        [ONNX_GRAPH] = message->has_graph,     [ONNX_REALS] = message->n_reals,
        [ONNX_INTEGERS] = message->n_integers, [ONNX_TEXTS] = message->n_texts,
    };
    for (int kind = 0; !message->kind && kind < (int) G_N_ELEMENTS(present); kind++) {
        if (present[kind])
            return kind;
    }
    return message->kind;
}

static const void *copy_list(OnnxFile *file, const void *list, size_t count, size_t size,
                             int *length)
{
    void *copy = onnx_file_array(file, count, size, length);
    return copy ? memcpy(copy, list, count * size) : NULL;
}

static void read_value(OnnxReader *reader, OnnxPb__Attribute *m, OnnxAttribute *a)
{
    OnnxFile *file = reader->file;
    const bool one = a->kind < ONNX_REALS;
    switch (a->kind) {
    case ONNX_REAL:
    case ONNX_REALS:
        a->reals = copy_list(file, one ? &m->real : m->reals, one ? 1 : m->n_reals, sizeof(float),
                             &a->count);
        break;
    case ONNX_INTEGER:
    case ONNX_INTEGERS:
        a->integers = copy_list(file, one ? &m->integer : m->integers, one ? 1 : m->n_integers,
                                sizeof(int64_t), &a->count);
        break;
    case ONNX_TEXT:
    case ONNX_TEXTS:
        ONNX_ARRAY(file, a->texts, a->count, one ? 1 : m->n_texts);
        for (int i = 0; i < a->count; i++) {
            const ProtobufCBinaryData *text = one ? &m->text : &m->texts[i];
            a->texts[i] = onnx_file_text(file, (char *) text->data, text->len);
        }
        break;
    case ONNX_TENSOR:
    case ONNX_SPARSE:
        a->constant = m->sparse ? onnx_message_sparse(reader, m->sparse)
                                : onnx_message_tensor(reader, m->tensor);
        a->kind = ONNX_TENSOR;
        break;
    case ONNX_GRAPH:
        a->graph = read_subgraph(reader, &m->graph);
        break;
    default:
        break;
    }
}

static void read_node(OnnxReader *reader, const OnnxPb__Node *message, OnnxNode *node)
{
    node->name = onnx_message_text(reader, message->name);
    node->domain = onnx_message_text(reader, message->domain);
    node->op = onnx_message_text(reader, message->op);
    node->overload = onnx_message_text(reader, message->overload);
    node->inputs = read_texts(reader, message->inputs, message->n_inputs, &node->n_inputs);
    node->outputs = read_texts(reader, message->outputs, message->n_outputs, &node->n_outputs);
    ONNX_ARRAY(reader->file, node->attributes, node->n_attributes, message->n_attributes);
    for (int i = 0; i < node->n_attributes; i++) {
        OnnxPb__Attribute *from = message->attributes[i];
        OnnxAttribute *attribute = &node->attributes[i];
        attribute->name = onnx_message_text(reader, from->name);
        attribute->kind = kind_of(from);
        if (from->reference && *from->reference)
            attribute->reference = onnx_message_text(reader, from->reference);
        else
            read_value(reader, from, attribute);
    }
}

static OnnxPort *read_ports(OnnxReader *reader, OnnxPb__Port **messages, size_t count, int *length)
{
    OnnxPort *ports;
    ONNX_ARRAY(reader->file, ports, *length, count);
    for (size_t i = 0; ports && i < count; i++) {
        const OnnxPb__TensorType *type = messages[i]->type ? messages[i]->type->tensor : NULL;
        ports[i] = (OnnxPort){
            onnx_message_text(reader, messages[i]->name), type ? type->element : 0, {-1}};
        if (!type || !type->shape)
            continue;
        int64_t dims[ONNX_MAX_RANK];
        for (size_t k = 0; k < MIN(type->shape->n_dims, ONNX_MAX_RANK); k++)
            dims[k] = type->shape->dims[k]->has_size ? MAX(type->shape->dims[k]->size, -1) : -1;
        onnx_file_shape(reader->file, dims, type->shape->n_dims, &ports[i].shape);
    }
    return ports;
}

static void read_graph(OnnxReader *reader, OnnxPb__Graph *message, OnnxGraph *graph)
{
    OnnxFile *file = reader->file;
    onnx_file_count_nodes(file, message->n_nodes);
    graph->inputs = read_ports(reader, message->inputs, message->n_inputs, &graph->n_inputs);
    graph->outputs = read_ports(reader, message->outputs, message->n_outputs, &graph->n_outputs);

    const size_t dense = message->n_constants;
    ONNX_ARRAY(file, graph->constants, graph->n_constants, dense + message->n_sparse_constants);
    for (size_t i = 0; graph->constants && i < dense; i++)
        graph->constants[i] = onnx_message_tensor(reader, message->constants[i]);
    for (size_t i = 0; graph->constants && i < message->n_sparse_constants; i++)
        graph->constants[dense + i] = onnx_message_sparse(reader, message->sparse_constants[i]);

    ONNX_ARRAY(file, graph->nodes, graph->n_nodes, message->n_nodes);
    for (int i = 0; i < graph->n_nodes; i++)
        read_node(reader, message->nodes[i], &graph->nodes[i]);
}

static OnnxOpsets read_opsets(OnnxReader *reader, OnnxPb__Opset **messages, size_t count)
{
    OnnxOpsets opsets;
    ONNX_ARRAY(reader->file, opsets.list, opsets.count, count);
    for (int i = 0; i < opsets.count; i++)
        opsets.list[i] = (struct OnnxOpset){onnx_message_text(reader, messages[i]->domain),
                                            messages[i]->version};
    return opsets;
}

static void read_function(OnnxReader *reader, const OnnxPb__Function *m, OnnxFunction *function)
{
    const OnnxPb__Node header = {
        .op = m->name,
        .domain = m->domain,
        .overload = m->overload,
        .n_inputs = m->n_inputs,
        .inputs = m->inputs,
        .n_outputs = m->n_outputs,
        .outputs = m->outputs,
        .n_attributes = m->n_defaults,
        .attributes = m->defaults,
    };
    read_node(reader, &header, &function->header);
    read_graph(reader, &(OnnxPb__Graph){.n_nodes = m->n_nodes, .nodes = m->nodes}, &function->body);
    function->opsets = read_opsets(reader, m->opsets, m->n_opsets);
}

static void read_model(OnnxReader *reader, OnnxPb__Model *message)
{
    OnnxFile *file = reader->file;
    read_graph(reader, message->graph, &file->graph);
    file->opsets = read_opsets(reader, message->opsets, message->n_opsets);
    ONNX_ARRAY(file, file->functions, file->n_functions, message->n_functions);
    for (int i = 0; i < file->n_functions; i++)
        read_function(reader, message->functions[i], &file->functions[i]);
    for (size_t i = 0; i < message->n_metadata; i++)
        g_hash_table_insert(file->metadata,
                            (char *) onnx_message_text(reader, message->metadata[i]->key),
                            (char *) onnx_message_text(reader, message->metadata[i]->value));
}

static void refuse(OnnxFile *file, NnOrigin *origin)
{
    g_autoptr(GBytes) head = file->error ? NULL : nn_origin_head(origin, &file->error);
    if (head)
        onnx_file_fail(file, NN_ERROR_INVALID, "the file is %s", onnx_describe_wrong_file(head));
}

static OnnxPb__Model *unpack_model(OnnxReader *reader)
{
    g_autoptr(GBytes) skeleton = onnx_read_skeleton(reader);
    if (!skeleton)
        return NULL;
    return onnx_message_unpack(reader, &onnx_pb__model__descriptor,
                               g_bytes_get_data(skeleton, NULL), g_bytes_get_size(skeleton));
}

void onnx_read_protobuf(OnnxFile *file, NnOrigin *origin, GArray *externals)
{
    g_autoptr(GPtrArray) blocks = g_ptr_array_new_with_free_func((GDestroyNotify) g_bytes_unref);
    OnnxReader reader = {file, origin, externals, blocks};
    OnnxPb__Model *message = unpack_model(&reader);
    /* Opsets came with IR version 3, and follow the graph: without them the file was cut short. */
    if (message && message->graph && (message->n_opsets || message->ir_version < 3))
        read_model(&reader, message);
    else
        refuse(file, origin);
    onnx_message_free(message);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/graph/builder.h"

#include <string.h>

#include "engine/backend.h"
#include "engine/graph/private.h"

/* Each node and step has a copy of its name, and a function's calls multiply its nodes. */
#define MAX_NAME_BYTES 512

struct NnBuilder {
    NnGraph *graph; /* its arrays grow in place */
    char *name;
    GError *error;
    NnLimit work_limit;
    uint64_t folded_bytes, folded_work;
};

/* Makes room for element `count` of an array whose capacity is the next power of two. */
#define GROW(array, count) \
    ((count) & ((count) -1) ? (array) : g_realloc_n(array, MAX(2 * (count), 1), sizeof(*(array))))

NnBuilder *nn_builder_new(NnBackend *reference)
{
    NnBuilder *b = g_new0(NnBuilder, 1);
    b->graph = g_atomic_rc_box_new0(NnGraph);
    b->graph->reference = reference;
    b->graph->input_names = g_hash_table_new(g_str_hash, g_str_equal);
    b->graph->output_names = g_hash_table_new(g_str_hash, g_str_equal);
    b->name = g_ref_string_new("");
    b->work_limit = NN_LIMIT_FOLDING_WORK;
    return b;
}

void nn_builder_free(NnBuilder *b)
{
    nn_graph_unref(b->graph);
    g_ref_string_release(b->name);
    g_clear_error(&b->error);
    g_free(b);
}

NnGraph *nn_builder_finish(NnBuilder *b, GError **error)
{
    if (b->graph->n_outputs == 0)
        nn_builder_fail(b, NN_ERROR_INVALID, "the graph has no output");
    if (b->error) {
        g_propagate_error(error, g_error_copy(b->error));
        return NULL;
    }
    nn_graph_drop_dead_nodes(b->graph);
    return g_steal_pointer(&b->graph);
}

static void set_name(NnBuilder *b, const char *name, size_t length)
{
    char *old = b->name;
    b->name = g_ref_string_new_len(name, (gssize) length);
    g_ref_string_release(old);
}

void nn_builder_set_name(NnBuilder *b, const char *name)
{
    const char *end;
    g_utf8_validate_len(name, strnlen(name, MAX_NAME_BYTES), &end);
    set_name(b, name, end - name);
}

NnValue nn_builder_take_error(NnBuilder *b, GError *error)
{
    if (b->error)
        g_error_free(error);
    else
        b->error = error;
    return NN_NONE;
}

NnValue nn_builder_fail(NnBuilder *b, NnError code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    GError *error = g_error_new_valist(NN_ERROR, code, format, args);
    va_end(args);
    return nn_builder_take_error(b, error);
}

const GError *nn_builder_error(const NnBuilder *b)
{
    return b->error;
}

GError *nn_builder_steal_error(NnBuilder *b)
{
    return g_steal_pointer(&b->error);
}

void nn_builder_set_work_limit(NnBuilder *b, NnLimit limit)
{
    b->work_limit = limit;
}

uint64_t nn_builder_work_left(const NnBuilder *b)
{
    const uint64_t most = nn_limit(b->work_limit);
    return most - MIN(b->folded_work, most);
}

bool nn_builder_spend_work(NnBuilder *b, uint64_t work)
{
    b->folded_work += MIN(work, UINT64_MAX - b->folded_work);
    return !b->error && nn_limit_check(b->work_limit, b->folded_work, &b->error);
}

const NnNode *nn_builder_node(const NnBuilder *b, NnValue value)
{
    static const NnNode missing = {.op = NN_OP_INPUT, .name = ""};
    return value >= 0 && value < b->graph->n_nodes ? b->graph->nodes[value] : &missing;
}

static bool check_value(NnBuilder *b, NnValue value)
{
    if (!b->error && (value < 0 || value >= b->graph->n_nodes))
        nn_builder_fail(b, NN_ERROR_INVALID, "an operand is missing");
    return !b->error;
}

static NnValue append(NnBuilder *b, const NnNode *node)
{
    NnGraph *graph = b->graph;
    if (b->error || !nn_limit_check(NN_LIMIT_NODES, graph->n_nodes + 1, &b->error))
        return NN_NONE;

    NnNode *copy = g_memdup2(node, sizeof(*node));
    copy->name = g_ref_string_acquire(b->name);
    if (copy->op == NN_OP_CONSTANT)
        nn_tensor_ref(copy->constant);
    graph->nodes = GROW(graph->nodes, graph->n_nodes);
    graph->nodes[graph->n_nodes] = copy;
    return graph->n_nodes++;
}

NnValue nn_constant(NnBuilder *b, NnTensor *tensor)
{
    return append(b, &(NnNode){.op = NN_OP_CONSTANT,
                               .type = tensor->type,
                               .shape = tensor->shape,
                               .constant = tensor});
}

static NnValue fold(NnBuilder *b, const NnNode *node, const NnNode *const *operands)
{
    NnTensor *tensors[NN_MAX_OPERANDS] = {NULL};
    for (int i = 0; i < node->n_inputs; i++)
        tensors[i] = operands[i]->constant;

    if (node->op != NN_OP_RESHAPE) {
        const uint64_t count = nn_shape_count(&node->shape);
        b->folded_bytes += count * nn_types[node->type].size;
        if (!nn_limit_check(NN_LIMIT_TOTAL_BYTES, b->folded_bytes, &b->error) ||
            !nn_builder_spend_work(b,
                                   count + (uint64_t) MIN(nn_node_flops(node, operands), 0x1p62)))
            return NN_NONE;
    }

    NnBackend *reference = b->graph->reference;
    g_autoptr(NnTensor) result = reference->funcs->evaluate(reference, node, tensors, &b->error);
    return result ? nn_constant(b, result) : NN_NONE;
}

/* Empty values are always constants, so that no back end meets one. */
static NnValue add_empty(NnBuilder *b, const NnNode *node)
{
    g_autoptr(NnTensor) empty = nn_tensor_new(node->type, &node->shape, &b->error);
    return empty ? nn_constant(b, empty) : NN_NONE;
}

NnValue nn_builder_add(NnBuilder *b, const NnNode *description)
{
    if (description->op == NN_OP_CONSTANT)
        return nn_constant(b, description->constant);

    NnNode node = *description;
    const NnNode *operands[NN_MAX_OPERANDS];
    bool constant = true;
    for (int i = 0; i < node.n_inputs && check_value(b, node.inputs[i]); i++) {
        operands[i] = b->graph->nodes[node.inputs[i]];
        constant &= operands[i]->op == NN_OP_CONSTANT;
    }
    if (b->error || !nn_node_infer(&node, operands, &b->error))
        return NN_NONE;

    if (nn_shape_count(&node.shape) == 0)
        return add_empty(b, &node);
    const NnValue simpler = nn_simplify(b, &node);
    if (simpler != NN_NONE || b->error)
        return simpler;
    return constant ? fold(b, &node, operands) : append(b, &node);
}

NnValue nn_builder_mark(const NnBuilder *b)
{
    return b->graph->n_nodes;
}

void nn_builder_keep_only(NnBuilder *b, NnValue mark, NnValue *values, int count)
{
    for (int i = 0; i < count; i++) {
        if (!nn_constant_of(b, values[i]))
            return;
    }
    NnGraph *graph = b->graph;
    const NnValue end = graph->n_nodes;
    graph->n_nodes = mark;
    for (NnValue v = mark; v < end; v++) {
        const NnValue next = graph->n_nodes;
        bool kept = false;
        for (int i = 0; i < count; i++) {
            kept |= values[i] == v;
            values[i] = values[i] == v ? next : values[i];
        }
        if (kept)
            graph->nodes[graph->n_nodes++] = graph->nodes[v];
        else
            nn_node_free(graph->nodes[v]);
    }
}

static NnValue add_input(NnBuilder *b, const char *name, NnNode node, NnGraphInput input)
{
    NnGraph *graph = b->graph;
    if (b->error || !nn_node_infer(&node, NULL, &b->error))
        return NN_NONE;
    if (nn_graph_find_input(graph, name) >= 0)
        return nn_builder_fail(b, NN_ERROR_INVALID, "two inputs are named '%s'", name);

    set_name(b, name, strlen(name));
    input.value = append(b, &node);
    if (b->error)
        return NN_NONE;
    input.name = g_strdup(name);
    g_hash_table_insert(graph->input_names, input.name, GINT_TO_POINTER(graph->n_inputs + 1));
    graph->inputs = GROW(graph->inputs, graph->n_inputs);
    graph->inputs[graph->n_inputs++] = input;

    if (input.bound)
        return nn_constant(b, nn_tensor_ref(input.bound));
    return nn_shape_count(&node.shape) ? input.value : add_empty(b, &node);
}

NnValue nn_input(NnBuilder *b, const char *name, NnType type, const NnShape *shape)
{
    return nn_image_input(b, name, type, shape, NN_IMAGE_NONE);
}

static bool is_image(NnType type, const NnShape *shape, NnImageLayout layout)
{
    size_t size;
    if (shape->rank < 3 || type == NN_BOOL || !nn_tensor_measure(type, shape, &size, NULL))
        return false;
    const int64_t channels = shape->dims[shape->rank - (layout == NN_IMAGE_CHW ? 3 : 1)];
    return size && (channels == 1 || channels == 3);
}

NnValue nn_image_input(NnBuilder *b, const char *name, NnType type, const NnShape *shape,
                       NnImageLayout layout)
{
    if (layout != NN_IMAGE_NONE && !is_image(type, shape, layout))
        return nn_builder_fail(b, NN_ERROR_INPUT,
                               "input '%s' is %s %s, which is not a picture of 1 or 3 channels",
                               name, nn_types[type].name, NN_SHAPE_TEXT(shape));
    return add_input(b, name, (NnNode){.op = NN_OP_INPUT, .type = type, .shape = *shape},
                     (NnGraphInput){.image = layout});
}

NnValue nn_bound_input(NnBuilder *b, const char *name, NnTensor *value)
{
    return add_input(b, name,
                     (NnNode){.op = NN_OP_INPUT, .type = value->type, .shape = value->shape},
                     (NnGraphInput){.bound = value});
}

static void add_output(NnBuilder *b, const char *name, NnValue value, int tail_index, int feeds)
{
    NnGraph *graph = b->graph;
    graph->outputs = GROW(graph->outputs, graph->n_outputs);
    const NnGraphOutput output = {g_strdup(name), value, tail_index, feeds};
    graph->outputs[graph->n_outputs++] = output;
    if (nn_graph_find_output(graph, name) < 0)
        g_hash_table_insert(graph->output_names, output.name, GINT_TO_POINTER(graph->n_outputs));
}

void nn_output(NnBuilder *b, const char *name, NnValue value)
{
    if (check_value(b, value))
        add_output(b, name, value, -1, -1);
}

void nn_state_output(NnBuilder *b, const char *input, NnValue value)
{
    if (!check_value(b, value))
        return;
    const int index = nn_graph_find_input(b->graph, input);
    if (index < 0 || b->graph->inputs[index].bound) {
        nn_builder_fail(b, NN_ERROR_INPUT, "there is no input '%s' that can hold a state", input);
        return;
    }
    const NnNode *from = b->graph->nodes[value],
                 *to = b->graph->nodes[b->graph->inputs[index].value];
    if (from->type != to->type || !nn_shape_equal(&from->shape, &to->shape)) {
        nn_builder_fail(b, NN_ERROR_INPUT, "input '%s' is %s %s, but its next state is %s %s",
                        input, nn_types[to->type].name, NN_SHAPE_TEXT(&to->shape),
                        nn_types[from->type].name, NN_SHAPE_TEXT(&from->shape));
        return;
    }
    if (nn_shape_count(&to->shape) == 0)
        nn_builder_fail(b, NN_ERROR_INPUT, "input '%s' is empty, so it can hold no state", input);
    add_output(b, input, value, -1, index);
}

void nn_builder_set_tail(NnBuilder *b, NnTail *tail, const NnValue *operands, int count)
{
    for (int i = 0; i < count; i++)
        check_value(b, operands[i]);
    if (b->error)
        return;
    b->graph->tail = g_atomic_rc_box_acquire(tail);
    b->graph->tail_operands = g_memdup2(operands, count * sizeof(NnValue));
    b->graph->n_tail_operands = count;
}

void nn_tail_output(NnBuilder *b, const char *name, int tail_index)
{
    add_output(b, name, NN_NONE, tail_index, -1);
}

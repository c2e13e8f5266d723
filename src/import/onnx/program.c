/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/onnx/program.h"

#include <string.h>

#include "engine/limit.h"

/* Nodes look through their function's attributes and the model's opsets, so both lists are short.
 */
#define MAX_LIST 64
/* Each call of a function repeats its names, so long lists of them count as further nodes. */
#define NAMES_PER_NODE 8

typedef struct Scope Scope;
struct Scope {
    OnnxProgram *program;
    GHashTable *functions;
    const Scope *parent; /* a subgraph sees the names around it; a function does not */
    GHashTable *ids;
    GPtrArray *steps;
    const OnnxOpsets *opsets;
    const OnnxStep *call; /* inside a function: the step that called it */
    const OnnxFunction *function;
    int depth;
};

static void link_nodes(const Scope *scope, const OnnxGraph *graph);

static bool is_standard(const char *domain)
{
    return !*domain || g_str_equal(domain, "ai.onnx");
}

static char *function_key(const OnnxNode *node)
{
    return g_strjoin("\n", node->domain, node->op, node->overload, NULL);
}

static void bind_name(const Scope *scope, const char *name, OnnxId id)
{
    if (!g_hash_table_insert(scope->ids, (char *) name, g_memdup2(&id, sizeof(id))))
        onnx_file_fail(scope->program->file, NN_ERROR_INVALID, "two values are named '%s'", name);
}

static OnnxId declare(const Scope *scope, const char *name)
{
    const OnnxId id = onnx_program_size(scope->program);
    g_ptr_array_add(scope->program->constants, NULL);
    onnx_file_spend(scope->program->file, sizeof(void *));
    bind_name(scope, name, id);
    return id;
}

static OnnxId resolve(const Scope *scope, const char *name, const char *reader)
{
    for (const Scope *s = scope; *name && s; s = s->parent) {
        const OnnxId *id = g_hash_table_lookup(s->ids, name);
        if (id)
            return *id;
    }
    if (*name)
        onnx_file_fail(scope->program->file, NN_ERROR_INVALID,
                       "'%s' needs '%s', which no node, weight or input gives", reader, name);
    return ONNX_ABSENT;
}

static OnnxId *resolve_all(const Scope *scope, const char **names, int count, const char *reader,
                           int *length)
{
    OnnxId *ids;
    onnx_file_count_nodes(scope->program->file, count / NAMES_PER_NODE);
    ONNX_ARRAY(scope->program->file, ids, *length, count);
    for (int i = 0; i < *length; i++)
        ids[i] = resolve(scope, names[i], reader);
    return ids;
}

static const OnnxAttribute *find_attribute(const OnnxAttribute *list, int count, const char *name)
{
    for (int i = 0; i < count; i++) {
        if (!list[i].reference && g_str_equal(list[i].name, name))
            return &list[i];
    }
    return NULL;
}

static const OnnxAttribute *dereference(const Scope *scope, const OnnxAttribute *attribute)
{
    const char *name = attribute->reference;
    if (!name || !scope->call)
        return name ? NULL : attribute;
    const OnnxNode *header = &scope->function->header;
    const OnnxAttribute *given =
        find_attribute(scope->call->attributes, scope->call->n_attributes, name);
    return given ? given : find_attribute(header->attributes, header->n_attributes, name);
}

static int bounded(OnnxFile *file, int count, const char *what)
{
    if (count > MAX_LIST)
        onnx_file_fail(file, NN_ERROR_LIMIT, "%d %s are over the fixed limit of %d", count, what,
                       MAX_LIST);
    return file->error ? 0 : count;
}

static void link_attributes(const Scope *scope, const OnnxNode *node, OnnxStep *step)
{
    OnnxFile *file = scope->program->file;
    int count;
    ONNX_ARRAY(file, step->attributes, count, bounded(file, node->n_attributes, "attributes"));
    for (int i = 0; i < count; i++) {
        const OnnxAttribute *value = dereference(scope, &node->attributes[i]);
        if (value) {
            step->attributes[step->n_attributes] = *value;
            step->attributes[step->n_attributes++].name = node->attributes[i].name;
        }
    }
}

static int64_t opset_of(OnnxFile *file, const OnnxOpsets *opsets, const char *domain)
{
    int64_t version = 0;
    for (int i = 0; i < bounded(file, opsets->count, "opsets"); i++) {
        const char *other = opsets->list[i].domain;
        if (is_standard(domain) ? is_standard(other) : g_str_equal(domain, other))
            version = opsets->list[i].version;
    }
    if (version == 0 && opsets != &file->opsets)
        return opset_of(file, &file->opsets, domain);
    return MAX(version, 1);
}

static OnnxStep *new_step(OnnxFile *file)
{
    int length;
    return onnx_file_count_nodes(file, 1) ? onnx_file_array(file, 1, sizeof(OnnxStep), &length)
                                          : NULL;
}

/* Hands a function's or a branch's result to an output of `outer`. */
static void add_return(const Scope *scope, const OnnxStep *outer, int output, const char *result)
{
    OnnxStep *step = outer->outputs[output] == ONNX_ABSENT ? NULL : new_step(scope->program->file);
    if (!step)
        return;
    *step =
        (OnnxStep){outer->name, "Identity", 1, .n_outputs = 1, .outputs = &outer->outputs[output]};
    step->reads = resolve_all(scope, &result, 1, outer->name, &step->n_reads);
    step->n_inputs = step->n_reads;
    g_ptr_array_add(scope->steps, step);
}

static bool descend(Scope *scope)
{
    GError **error = &scope->program->file->error;
    return !*error && nn_limit_check(NN_LIMIT_NESTING, ++scope->depth, error);
}

static GHashTable *new_names(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
}

static void inline_call(const Scope *outer, const OnnxStep *call, const OnnxFunction *function)
{
    const OnnxNode *header = &function->header;
    OnnxFile *file = outer->program->file;
    g_autoptr(GHashTable) ids = new_names();
    Scope scope = {outer->program, outer->functions,  NULL, ids,
                   outer->steps,   &function->opsets, call, function,
                   outer->depth};
    if (call->n_inputs > header->n_inputs || call->n_outputs > header->n_outputs)
        onnx_file_fail(file, NN_ERROR_INVALID,
                       "node '%s' has more inputs or outputs than function %s", call->name,
                       call->op);
    bounded(file, header->n_attributes, "attributes");
    if (!onnx_file_count_nodes(file, header->n_inputs) || !descend(&scope))
        return;

    for (int i = 0; i < header->n_inputs; i++)
        bind_name(&scope, header->inputs[i], i < call->n_inputs ? call->reads[i] : ONNX_ABSENT);
    link_nodes(&scope, &function->body);
    for (int i = 0; i < call->n_outputs; i++)
        add_return(&scope, call, i, header->outputs[i]);
}

static void declare_constants(const Scope *scope, const OnnxGraph *graph)
{
    for (int i = 0; i < graph->n_constants; i++) {
        /* As in ONNX Runtime, the last of a name wins. */
        g_hash_table_remove(scope->ids, graph->constants[i].name);
        const OnnxId id = declare(scope, graph->constants[i].name);
        scope->program->constants->pdata[id] = &graph->constants[i];
    }
}

static OnnxBlock link_branch(const Scope *outer, const OnnxStep *step, const char *name)
{
    OnnxFile *file = outer->program->file;
    const OnnxAttribute *branch = find_attribute(step->attributes, step->n_attributes, name);
    g_autoptr(GHashTable) ids = new_names();
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    Scope scope = *outer;
    scope.parent = outer;
    scope.ids = ids;
    scope.steps = steps;
    if (!branch || !branch->graph || branch->graph->n_outputs != step->n_outputs) {
        onnx_file_fail(file, NN_ERROR_INVALID, "node '%s' (If) lacks a %s with %d outputs",
                       step->name, name, step->n_outputs);
    } else if (descend(&scope)) {
        onnx_file_count_nodes(file, branch->graph->n_constants / NAMES_PER_NODE);
        declare_constants(&scope, branch->graph);
        link_nodes(&scope, branch->graph);
        for (int i = 0; i < step->n_outputs; i++)
            add_return(&scope, step, i, branch->graph->outputs[i].name);
    }
    return onnx_sort_steps(file, steps);
}

static void link_if(const Scope *scope, OnnxStep *step)
{
    const OnnxId first_inner = onnx_program_size(scope->program);
    g_autoptr(GArray) reads = g_array_new(false, false, sizeof(OnnxId));
    g_array_append_vals(reads, step->reads, step->n_reads);
    for (int side = 0; side < 2; side++) {
        OnnxBlock *block = &step->branches[side];
        *block = link_branch(scope, step, side ? "then_branch" : "else_branch");
        for (int i = 0; i < block->n_steps; i++) {
            for (int k = 0; k < block->steps[i]->n_reads; k++) {
                if (block->steps[i]->reads[k] < first_inner)
                    g_array_append_val(reads, block->steps[i]->reads[k]);
            }
        }
    }
    if (ONNX_ARRAY(scope->program->file, step->reads, step->n_reads, reads->len))
        memcpy(step->reads, reads->data, reads->len * sizeof(OnnxId));
}

static void link_node(const Scope *scope, const OnnxNode *node)
{
    OnnxFile *file = scope->program->file;
    OnnxStep *step = new_step(file);
    if (!step)
        return;
    g_autofree char *qualified = g_strconcat(node->domain, ".", node->op, NULL);
    step->op =
        is_standard(node->domain) ? node->op : onnx_file_text(file, qualified, strlen(qualified));
    step->name = *node->name || !node->n_outputs ? node->name : node->outputs[0];
    step->version = opset_of(file, scope->opsets, node->domain);
    step->reads = resolve_all(scope, node->inputs, node->n_inputs, step->name, &step->n_reads);
    step->outputs =
        resolve_all(scope, node->outputs, node->n_outputs, step->name, &step->n_outputs);
    step->n_inputs = step->n_reads;
    link_attributes(scope, node, step);

    g_autofree char *key = function_key(node);
    const OnnxFunction *function = g_hash_table_lookup(scope->functions, key);
    if (function) {
        inline_call(scope, step, function);
        return;
    }
    if (g_str_equal(step->op, "If"))
        link_if(scope, step);
    g_ptr_array_add(scope->steps, step);
}

static void link_nodes(const Scope *scope, const OnnxGraph *graph)
{
    for (int i = 0; i < graph->n_nodes; i++) {
        for (int k = 0; k < graph->nodes[i].n_outputs; k++) {
            if (*graph->nodes[i].outputs[k])
                declare(scope, graph->nodes[i].outputs[k]);
        }
    }
    for (int i = 0; i < graph->n_nodes; i++)
        link_node(scope, &graph->nodes[i]);
}

static void link_file(OnnxProgram *program)
{
    OnnxFile *file = program->file;
    const OnnxGraph *graph = &file->graph;
    g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < file->n_functions; i++)
        g_hash_table_insert(functions, function_key(&file->functions[i].header),
                            &file->functions[i]);

    g_autoptr(GHashTable) ids = new_names();
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    const Scope scope = {program, functions, NULL, ids, steps, &file->opsets};
    file->nodes = 0; /* now they count as they are inlined */
    declare_constants(&scope, graph);

    int count;
    ONNX_ARRAY(file, program->inputs, count, graph->n_inputs);
    for (int i = 0; i < count; i++) {
        const OnnxId *id = g_hash_table_lookup(ids, graph->inputs[i].name);
        program->inputs[i] = id && onnx_program_constant(program, *id)
                                 ? *id
                                 : declare(&scope, graph->inputs[i].name);
    }
    link_nodes(&scope, graph);
    ONNX_ARRAY(file, program->outputs, count, graph->n_outputs);
    for (int i = 0; i < count; i++) {
        program->outputs[i] = resolve(&scope, graph->outputs[i].name, "the model's output");
        if (program->outputs[i] == ONNX_ABSENT)
            onnx_file_fail(file, NN_ERROR_INVALID, "an output has no name");
    }
    program->main = onnx_sort_steps(file, steps);
}

OnnxProgram *onnx_program_new(OnnxFile *file, GError **error)
{
    OnnxProgram *program = g_atomic_rc_box_new0(OnnxProgram);
    program->file = file;
    program->constants = g_ptr_array_new();
    if (!file->error)
        link_file(program);
    if (!file->error)
        return program;
    g_propagate_error(error, g_steal_pointer(&file->error));
    onnx_program_unref(program);
    return NULL;
}

OnnxProgram *onnx_program_ref(OnnxProgram *program)
{
    return g_atomic_rc_box_acquire(program);
}

static void clear(void *data)
{
    OnnxProgram *program = data;
    onnx_file_free(program->file);
    g_ptr_array_unref(program->constants);
}

void onnx_program_unref(OnnxProgram *program)
{
    g_atomic_rc_box_release_full(program, clear);
}

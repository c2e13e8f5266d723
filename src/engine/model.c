/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/model.h"

#include <stdlib.h>
#include <string.h>

#include "engine/limit.h"
#include "engine/onnx/file/protobuf.h"
#include "engine/onnx/import/build.h"
#include "engine/onnx/import/table.h"
#include "engine/ort/ort.h"
#include "engine/stored/stored.h"

struct NnModel {
    OnnxProgram *program; /* or, for a graph that was built by hand: */
    NnGraph *stored;
    GHashTable *metadata;
    NnPort *inputs, *outputs;
    int n_inputs, n_outputs;
};

static NnPort port_of(const NnGraph *graph, const char *name, NnValue value)
{
    return (NnPort){name, graph->nodes[value]->type, graph->nodes[value]->shape};
}

static NnModel *restore(GBytes *bytes, GError **error)
{
    g_autoptr(NnModel) model = g_atomic_rc_box_new0(NnModel);
    model->metadata = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const NnGraph *graph = model->stored = nn_graph_restore(bytes, model->metadata, error);
    if (!graph)
        return NULL;
    model->inputs = g_new(NnPort, graph->n_inputs + 1);
    model->outputs = g_new(NnPort, graph->n_outputs + 1);
    for (int i = 0; i < graph->n_inputs; i++)
        model->inputs[model->n_inputs++] =
            port_of(graph, graph->inputs[i].name, graph->inputs[i].value);
    for (int i = 0; i < graph->n_outputs; i++)
        model->outputs[model->n_outputs++] =
            port_of(graph, graph->outputs[i].name, graph->outputs[i].value);
    return g_steal_pointer(&model);
}

static NnModel *parse(GBytes *bytes, const OnnxFolders *folders, GError **error)
{
    if (!nn_limit_check(NN_LIMIT_FILE_BYTES, g_bytes_get_size(bytes), error))
        return NULL;
    if (nn_is_stored_graph(bytes))
        return restore(bytes, error);
    OnnxFile *file = onnx_file_new();
    if (ort_recognise(bytes))
        ort_read(file, bytes);
    else
        onnx_read_protobuf(file, bytes, folders);
    OnnxProgram *program = onnx_program_new(file, error);
    if (!program)
        return NULL;

    const OnnxGraph *graph = &file->graph;
    NnModel *model = g_atomic_rc_box_new0(NnModel);
    model->program = program;
    model->metadata = g_hash_table_ref(file->metadata);
    model->inputs = g_new(NnPort, graph->n_inputs + 1);
    model->outputs = g_new(NnPort, graph->n_outputs + 1);
    for (int i = 0; i < graph->n_inputs; i++) {
        if (!onnx_program_constant(program, program->inputs[i]))
            model->inputs[model->n_inputs++] = onnx_describe_port(&graph->inputs[i]);
    }
    for (int i = 0; i < graph->n_outputs; i++)
        model->outputs[model->n_outputs++] = onnx_describe_port(&graph->outputs[i]);
    return model;
}

NnModel *nn_model_new_from_file(const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = onnx_read_model(path, error);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *target = realpath(path, NULL);
    g_autofree char *linked = target ? g_path_get_dirname(target) : NULL;
    return bytes ? parse(bytes, &(OnnxFolders){folder, linked}, error) : NULL;
}

NnModel *nn_model_new_from_bytes(GBytes *bytes, const char *directory, GError **error)
{
    return parse(bytes, &(OnnxFolders){directory}, error);
}

NnModel *nn_model_ref(NnModel *model)
{
    return g_atomic_rc_box_acquire(model);
}

static void clear(void *data)
{
    NnModel *model = data;
    g_clear_pointer(&model->program, onnx_program_unref);
    nn_graph_unref(model->stored);
    g_hash_table_unref(model->metadata);
    g_free(model->inputs);
    g_free(model->outputs);
}

void nn_model_unref(NnModel *model)
{
    if (model)
        g_atomic_rc_box_release_full(model, clear);
}

const NnPort *nn_model_inputs(const NnModel *model, int *count)
{
    *count = model->n_inputs;
    return model->inputs;
}

const NnPort *nn_model_outputs(const NnModel *model, int *count)
{
    *count = model->n_outputs;
    return model->outputs;
}

GHashTable *nn_model_metadata(const NnModel *model)
{
    return model->metadata;
}

char **nn_model_unsupported(const NnModel *model)
{
    return model->stored ? g_new0(char *, 1) : onnx_list_unsupported(&model->program->main);
}

static bool loses_precision(const OnnxStep *step)
{
    OnnxType to = {NN_FLOAT32};
    for (int i = 0; i < step->n_attributes; i++) {
        const OnnxAttribute *attribute = &step->attributes[i];
        if (attribute->kind == ONNX_INTEGER && g_str_equal(attribute->name, "to"))
            onnx_type_from_number(attribute->integers[0], &to, NULL);
    }
    return to.type == NN_FLOAT16 || strstr(step->op, "uantize") || strstr(step->op, "QLinear") ||
           strstr(step->op, "Integer");
}

bool nn_model_is_low_precision(const NnModel *model)
{
    const OnnxProgram *program = model->program;
    bool low = false;
    for (int i = 0; model->stored && i < model->stored->n_nodes; i++)
        low |= model->stored->nodes[i]->type == NN_FLOAT16;
    if (model->stored)
        return low;
    for (int i = 0; i < model->n_inputs; i++)
        low |= model->inputs[i].type == NN_FLOAT16;
    for (int i = 0; i < model->n_outputs; i++)
        low |= model->outputs[i].type == NN_FLOAT16;
    for (guint i = 0; i < program->file->tensors->len; i++)
        low |= ((NnTensor *) program->file->tensors->pdata[i])->type == NN_FLOAT16;
    for (int i = 0; i < program->main.n_steps; i++)
        low |= loses_precision(program->main.steps[i]);
    return low;
}

NnGraph *nn_model_build(NnModel *model, const NnModelParams *params, GError **error)
{
    if (model->stored)
        return nn_stored_graph_bind(model->stored, params, error);
    return onnx_build(model->program, params, error);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/onnx/onnx.h"

#include "import/onnx/file/protobuf.h"
#include "import/onnx/lower/build.h"
#include "import/onnx/lower/table.h"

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

static bool has_half(const GArray *ports)
{
    bool half = false;
    for (guint i = 0; i < ports->len; i++)
        half |= g_array_index(ports, NnPort, i).type == NN_FLOAT16;
    return half;
}

static bool is_low_precision(const NnContent *content)
{
    const OnnxProgram *program = content->data;
    bool low = has_half(content->inputs) || has_half(content->outputs);
    for (guint i = 0; i < program->file->tensors->len; i++)
        low |= ((NnTensor *) program->file->tensors->pdata[i])->type == NN_FLOAT16;
    for (int i = 0; i < program->main.n_steps; i++)
        low |= loses_precision(program->main.steps[i]);
    return low;
}

static void add_port(GArray *ports, const OnnxPort *port)
{
    const NnPort described = onnx_describe_port(port);
    g_array_append_val(ports, described);
}

bool onnx_content_from_file(OnnxFile *file, NnContent *content, GError **error)
{
    const OnnxProgram *program = content->data = onnx_program_new(file, error);
    if (!program)
        return false;

    const OnnxGraph *graph = &file->graph;
    for (int i = 0; i < graph->n_inputs; i++) {
        if (!onnx_program_constant(program, program->inputs[i]))
            add_port(content->inputs, &graph->inputs[i]);
    }
    for (int i = 0; i < graph->n_outputs; i++)
        add_port(content->outputs, &graph->outputs[i]);
    content->metadata = g_hash_table_ref(file->metadata);
    content->low_precision = is_low_precision(content);
    return true;
}

NnGraph *onnx_content_build(void *data, const NnModelParams *params, GError **error)
{
    return onnx_build(data, params, error);
}

char **onnx_content_list_unsupported(const void *data)
{
    return onnx_list_unsupported(&((const OnnxProgram *) data)->main);
}

void onnx_content_free(void *data)
{
    onnx_program_unref(data);
}

static bool read_onnx(NnOrigin *origin, NnContent *content, GError **error)
{
    OnnxFile *file = onnx_file_new();
    onnx_read_protobuf(file, origin, content->externals);
    return onnx_content_from_file(file, content, error);
}

const NnImporter nn_onnx_importer = {
    .read = read_onnx,
    .build = onnx_content_build,
    .list_unsupported = onnx_content_list_unsupported,
    .free = onnx_content_free,
};

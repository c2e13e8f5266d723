/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/onnx/lower/inputs.h"

#include "import/binding.h"

/* A larger input is data, even if a size follows from it: binding it would move the whole model
 * into constant folding. */
#define MAX_BOUND_ELEMENTS 64

static NnPort port_of(const OnnxInput *input)
{
    return (NnPort){input->port->name, input->type.type, input->port->shape};
}

static bool settle(OnnxInput *input, GError **error)
{
    if (input->port->element == 0)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "is not a tensor; export the model without sequences, maps and optionals");
    if (!onnx_type_from_number(input->port->element, &input->type, error))
        return false;
    const NnPort port = port_of(input);
    if (!nn_binding_shape(&input->binding, &port, &input->shape, error))
        return false;
    if (input->shape.rank > ONNX_MAX_RANK)
        return nn_fail(error, NN_ERROR_LIMIT, "has a rank over the fixed limit of %d",
                       ONNX_MAX_RANK);
    return true;
}

static void fail_unknown(const GArray *inputs, const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(inputs->len ? "" : "none");
    for (guint i = 0; i < inputs->len; i++)
        g_string_append_printf(names, "%s'%s'", i ? ", " : "",
                               g_array_index(inputs, OnnxInput, i).port->name);
    g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "the model has no input '%s'; it has %s", name,
                names->str);
}

GArray *onnx_inputs_new(const OnnxProgram *program, const NnModelParams *params, GError **error)
{
    g_autoptr(GHashTable) bindings = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < params->n_bindings; i++) {
        const NnBinding *binding = &params->bindings[i];
        if (!g_hash_table_insert(bindings, (char *) binding->name, (void *) binding)) {
            g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "input '%s' is given twice",
                        binding->name);
            return NULL;
        }
    }

    const OnnxGraph *graph = &program->file->graph;
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(OnnxInput));
    for (int defaults = 0; defaults < 2; defaults++) {
        for (int i = 0; i < graph->n_inputs; i++) {
            OnnxInput input = {&graph->inputs[i], program->inputs[i]};
            const NnBinding *binding = g_hash_table_lookup(bindings, input.port->name);
            if (onnx_program_constant(program, input.id) ? !defaults || !binding : defaults)
                continue;
            if (binding)
                input.binding = *binding;
            if (!settle(&input, error)) {
                g_prefix_error(error, "input '%s' ", input.port->name);
                return NULL;
            }
            g_hash_table_remove(bindings, input.port->name);
            g_array_append_val(inputs, input);
        }
    }
    for (int i = 0; i < params->n_bindings; i++) {
        if (g_hash_table_contains(bindings, params->bindings[i].name)) {
            fail_unknown(inputs, params->bindings[i].name, error);
            return NULL;
        }
    }
    return g_steal_pointer(&inputs);
}

void onnx_inputs_add(GArray *inputs, OnnxImport *import)
{
    for (guint i = 0; i < inputs->len; i++) {
        OnnxInput *input = &g_array_index(inputs, OnnxInput, i);
        const NnPort port = port_of(input);
        input->value = nn_binding_add(import->b, &input->binding, &port, &input->shape);
        import->slots[input->id] = (OnnxSlot){input->value, input->type.bits};
    }
}

static bool can_bind(const OnnxInput *input)
{
    return input->binding.value && !input->binding.fixed && input->binding.image == NN_IMAGE_NONE &&
           nn_tensor_count(input->binding.value) <= MAX_BOUND_ELEMENTS;
}

bool onnx_inputs_bind(GArray *inputs, const OnnxImport *import)
{
    const NnValue *deciders = (NnValue *) import->deciders->data;
    int count = 0;
    for (guint i = 0; i < import->deciders->len; i++)
        count = MAX(count, deciders[i] + 1);
    g_autofree bool *bindable = g_new0(bool, count + 1);
    g_autofree bool *wanted = g_new0(bool, count + 1);

    for (guint i = 0; i < inputs->len; i++) {
        const OnnxInput *input = &g_array_index(inputs, OnnxInput, i);
        if (input->value >= 0 && input->value < count)
            bindable[input->value] = can_bind(input);
    }
    for (NnValue v = 0; v < count; v++) {
        const NnNode *node = nn_builder_node(import->b, v);
        bindable[v] |= node->op != NN_OP_INPUT;
        for (int k = 0; k < node->n_inputs; k++)
            bindable[v] &= bindable[node->inputs[k]];
    }
    for (guint i = 0; i < import->deciders->len; i++)
        wanted[deciders[i]] = bindable[deciders[i]];
    for (NnValue v = count - 1; v >= 0; v--) {
        const NnNode *node = nn_builder_node(import->b, v);
        for (int k = 0; wanted[v] && k < node->n_inputs; k++)
            wanted[node->inputs[k]] = true;
    }

    bool any = false;
    for (guint i = 0; i < inputs->len; i++) {
        OnnxInput *input = &g_array_index(inputs, OnnxInput, i);
        if (input->value >= 0 && input->value < count && wanted[input->value] && can_bind(input))
            any = input->binding.fixed = true;
    }
    return any;
}

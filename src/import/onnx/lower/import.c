/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/onnx/lower/import.h"

#include "import/onnx/lower/call.h"
#include "import/onnx/lower/table.h"

OnnxImport onnx_import_begin(OnnxProgram *program, NnBackend *reference)
{
    const int count = onnx_program_size(program);
    const OnnxImport import = {program, nn_builder_new(reference), g_new(OnnxSlot, count + 1)};
    for (OnnxId id = 0; id < count; id++)
        import.slots[id] = (OnnxSlot){NN_NONE};
    return import;
}

void onnx_import_clear(OnnxImport *import)
{
    nn_builder_free(import->b);
    g_free(import->slots);
    g_clear_pointer(&import->late_steps, g_ptr_array_unref);
    g_clear_pointer(&import->deciders, g_array_unref);
}

OnnxSlot onnx_import_constant(OnnxImport *import, const OnnxConstant *constant)
{
    GError *error = NULL;
    if (!onnx_constant_check(constant, &error))
        return (OnnxSlot){nn_builder_take_error(import->b, error)};
    return (OnnxSlot){nn_constant(import->b, constant->tensor), constant->bits};
}

OnnxSlot onnx_import_read(OnnxImport *import, OnnxId id)
{
    const OnnxConstant *constant = onnx_program_constant(import->program, id);
    if (constant && import->slots[id].value == NN_NONE)
        import->slots[id] = onnx_import_constant(import, constant);
    return import->slots[id];
}

/* Whatever an operator did not look at might have changed its meaning. */
static void check_all_used(OnnxCall *c)
{
    const OnnxStep *step = c->step;
    onnx_ignore(c, "consumed_inputs");
    for (int i = 0; i < step->n_attributes; i++) {
        if (!(c->used_attributes >> i & 1))
            onnx_refuse(c, "attribute '%s' is not supported", step->attributes[i].name);
    }
    for (int i = 0; i < step->n_inputs; i++) {
        if (onnx_has_input(c, i) && !(c->used_inputs >> MIN(i, 63) & 1))
            onnx_refuse(c, "input %d is not supported", i);
    }
    for (int i = 0; i < step->n_outputs; i++) {
        const OnnxSlot *slot = onnx_wants_output(c, i) ? &c->import->slots[step->outputs[i]] : NULL;
        if (slot && slot->value == NN_NONE && !slot->late)
            onnx_refuse(c, "output %d is not supported", i);
    }
}

static void lower(OnnxImport *import, OnnxStep *step)
{
    const OnnxOperator *op = onnx_find_operator(step);
    OnnxCall call = {import->b, step->version, op->name, op->variant, import, step, NN_NONE};
    for (int i = 0; i < step->n_inputs; i++) {
        if (step->reads[i] != ONNX_ABSENT && import->slots[step->reads[i]].late) {
            onnx_need_data(&call, NN_NONE);
            return;
        }
    }
    nn_builder_set_name(import->b, step->name);
    const NnValue first = op->lower(&call);
    if (first != NN_NONE)
        onnx_set_output(&call, 0, first);
    if (!nn_builder_error(import->b))
        check_all_used(&call);
}

static void put_off(OnnxImport *import, OnnxStep *step)
{
    g_ptr_array_add(import->late_steps, step);
    if (import->decider != NN_NONE)
        g_array_append_val(import->deciders, import->decider);
    for (int i = 0; i < step->n_outputs; i++) {
        if (step->outputs[i] != ONNX_ABSENT)
            import->slots[step->outputs[i]] = (OnnxSlot){NN_NONE, .late = true};
    }
}

void onnx_import_step(OnnxImport *import, OnnxStep *step)
{
    if (nn_builder_error(import->b))
        return;
    import->needs_data = false;
    lower(import, step);

    g_autoptr(GError) error = nn_builder_steal_error(import->b);
    if (error && import->needs_data && import->late_steps) {
        put_off(import, step);
    } else if (error) {
        g_prefix_error(&error, "node '%s' (%s): ", step->name, step->op);
        nn_builder_take_error(import->b, g_steal_pointer(&error));
    }
    import->needs_data = false;
}

void onnx_import_block(OnnxImport *import, const OnnxBlock *block)
{
    for (int i = 0; i < block->n_steps; i++)
        onnx_import_step(import, block->steps[i]);
}

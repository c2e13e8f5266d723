/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/tflite/lower/import.h"

#include "import/tflite/lower/call.h"

TflImport tfl_import_begin(const TflFile *file, NnBackend *reference)
{
    TflSlot *slots = g_new(TflSlot, file->n_tensors);
    for (int i = 0; i < file->n_tensors; i++)
        slots[i] = (TflSlot){NN_NONE, .real = {NN_NONE, NN_NONE}};
    return (TflImport){file, nn_builder_new(reference), slots,
                       g_array_new(false, false, sizeof(int))};
}

void tfl_import_clear(TflImport *import)
{
    nn_builder_free(import->b);
    g_free(import->slots);
    g_array_unref(import->late_steps);
}

NnValue tfl_to_planar(NnBuilder *b, NnValue x)
{
    return nn_rank_of(b, x) ? nn_move_axis(b, nn_with_rank(b, x, 4), 3, 1) : x;
}

NnValue tfl_from_planar(NnBuilder *b, NnValue x)
{
    return nn_move_axis(b, x, 1, 3);
}

bool tfl_import_check(TflImport *import, int tensor)
{
    const TflTensor *t = &import->file->tensors[tensor];
    if (t->unsupported) {
        g_autofree char *name = tfl_text(&import->file->fb, t->name);
        nn_builder_fail(import->b, NN_ERROR_UNSUPPORTED,
                        "tensor '%s' has %s, which is not supported; convert the model without",
                        name, t->unsupported);
    }
    return !nn_builder_error(import->b);
}

/* Tensors can share their data, and sparse ones grow, so the file's size is no bound. */
static NnValue read_weights(TflImport *import, const TflTensor *tensor)
{
    GError *error = NULL;
    g_autoptr(NnTensor) weights = tfl_read_weights(import->file, tensor, &error);
    if (weights &&
        nn_limit_check(NN_LIMIT_TOTAL_BYTES, import->weight_bytes += weights->size, &error)) {
        nn_builder_spend_work(import->b, tensor->sparsity ? weights->size : 0);
        return nn_constant(import->b, weights);
    }
    g_autofree char *name = tfl_text(&import->file->fb, tensor->name);
    g_prefix_error(&error, "tensor '%s': ", name);
    return nn_builder_take_error(import->b, error);
}

NnValue tfl_import_read(TflImport *import, int tensor, bool planar)
{
    NnBuilder *b = import->b;
    NN_REQUIRE(b, tensor != TFL_ABSENT, "an input is missing");
    TflSlot *slot = &import->slots[tensor];
    if (slot->value == NN_NONE && tfl_import_check(import, tensor))
        slot->value = read_weights(import, &import->file->tensors[tensor]);
    if (slot->planar == planar)
        return slot->value;
    return planar ? tfl_to_planar(b, slot->value) : tfl_from_planar(b, slot->value);
}

static bool reads_late(const TflImport *import, const TflStep *step)
{
    for (size_t i = 0; i < step->inputs.count; i++) {
        const int tensor = tfl_index(import->file, step->inputs, i);
        if (tensor != TFL_ABSENT && import->slots[tensor].late)
            return true;
    }
    return false;
}

static void postpone(TflImport *import, int index)
{
    const FlatVector outputs = import->file->steps[index].outputs;
    g_array_append_val(import->late_steps, index);
    for (size_t i = 0; i < outputs.count; i++)
        import->slots[tfl_index(import->file, outputs, i)] = (TflSlot){NN_NONE, .late = true};
}

void tfl_import_step(TflImport *import, int index)
{
    NnBuilder *b = import->b;
    const TflStep *step = &import->file->steps[index];
    if (nn_builder_error(b))
        return;
    if (reads_late(import, step)) {
        postpone(import, index);
        return;
    }

    g_autofree char *name = tfl_step_name(import->file, step);
    nn_builder_set_name(b, name);
    TflCall call = tfl_call_begin(import, step);
    tfl_call_end(&call, call.op->lower(&call));
    g_autoptr(GError) error = nn_builder_steal_error(b);
    if (call.needs_data)
        postpone(import, index);
    else if (error)
        nn_builder_fail(b, error->code, "node '%s' (%s): %s", name, call.op->name, error->message);
}

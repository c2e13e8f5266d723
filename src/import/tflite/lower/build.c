/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/tflite/lower/build.h"

#include "import/binding.h"
#include "import/tflite/lower/import.h"

/* The chosen ports, as ints. */
static GArray *choose_outputs(const TflFile *file, const char *const *names, GError **error)
{
    g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(int));
    for (int i = 0; names ? names[i] != NULL : i < (int) file->outputs.ports->len; i++) {
        const int port =
            names ? nn_port_require(file->outputs.ports, "output", names[i], error) : i;
        if (port < 0)
            return NULL;
        g_array_append_val(chosen, port);
    }
    return g_steal_pointer(&chosen);
}

static void need(const TflFile *file, int tensor, bool *steps)
{
    if (tensor != TFL_ABSENT && file->tensors[tensor].step != TFL_ABSENT)
        steps[file->tensors[tensor].step] = true;
}

static bool *needed_steps(const TflFile *file, const GArray *outputs)
{
    bool *needed = g_new0(bool, file->n_steps + 1);
    for (guint i = 0; i < outputs->len; i++)
        need(file, tfl_index(file, file->outputs.tensors, g_array_index(outputs, int, i)), needed);
    for (int s = file->n_steps - 1; s >= 0; s--) {
        for (size_t i = 0; needed[s] && i < file->steps[s].inputs.count; i++)
            need(file, tfl_index(file, file->steps[s].inputs, i), needed);
    }
    return needed;
}

static bool check_supported(const TflFile *file, const bool *needed, GError **error)
{
    static const struct {
        const char *op, *chip, *compiler;
    } compiled[] = {
        {"edgetpu-custom-op", "Coral's Edge TPU", "edgetpu_compiler"},
        {"ethos-u", "Arm's Ethos-U", "Vela"},
        {"DISPATCH_OP", "an NPU", "LiteRT's compiler"},
    };
    g_auto(GStrv) names = tfl_list_unsupported(file, needed);
    for (size_t i = 0; i < G_N_ELEMENTS(compiled); i++) {
        if (g_strv_contains((const char **) names, compiled[i].op))
            return nn_fail(
                error, NN_ERROR_UNSUPPORTED,
                "the model was compiled for %s, and holds only that chip's code (%s); use "
                "the .tflite file from before it was compiled with %s",
                compiled[i].chip, compiled[i].op, compiled[i].compiler);
    }
    g_autofree char *list = g_strjoinv(", ", names);
    return !names[0] || nn_fail(error, NN_ERROR_UNSUPPORTED,
                                "unsupported operators: %s; convert the model %s, or choose "
                                "outputs that do not need them",
                                list,
                                strstr(list, "Flex") ? "without them and without SELECT_TF_OPS"
                                                     : "without them");
}

static bool add_inputs(TflImport *import, const NnModelParams *params, GError **error)
{
    const TflPorts *inputs = &import->file->inputs;
    g_autofree NnBinding *bindings = g_new0(NnBinding, inputs->ports->len + 1);
    for (int i = 0; i < params->n_bindings; i++) {
        const char *name = params->bindings[i].name;
        const int port = nn_port_require(inputs->ports, "input", name, error);
        if (port < 0)
            return false;
        if (bindings[port].name)
            return nn_fail(error, NN_ERROR_INPUT, "input '%s' is given twice", name);
        bindings[port] = params->bindings[i];
    }
    for (guint i = 0; i < inputs->ports->len; i++) {
        const NnPort *port = &g_array_index(inputs->ports, NnPort, i);
        const int tensor = tfl_index(import->file, inputs->tensors, i);
        NnShape shape;
        if (!nn_binding_shape(&bindings[i], port, &shape, error)) {
            g_prefix_error(error, "input '%s' ", port->name);
            return false;
        }
        tfl_import_check(import, tensor);
        import->slots[tensor].value = nn_binding_add(import->b, &bindings[i], port, &shape);
    }
    return true;
}

/* Gives the tensors that are left to the tail. */
static GArray *add_outputs(TflImport *import, const GArray *chosen)
{
    const TflPorts *outputs = &import->file->outputs;
    GArray *late = g_array_new(false, false, sizeof(int));
    for (guint i = 0; i < chosen->len; i++) {
        const int port = g_array_index(chosen, int, i);
        const int tensor = tfl_index(import->file, outputs->tensors, port);
        const char *name = g_array_index(outputs->ports, NnPort, port).name;
        if (import->slots[tensor].late) {
            nn_tail_output(import->b, name, (int) late->len);
            g_array_append_val(late, tensor);
        } else {
            nn_output(import->b, name, tfl_import_read(import, tensor, false));
        }
    }
    return late;
}

NnGraph *tfl_build(TflFile *file, const NnModelParams *params, GError **error)
{
    g_autoptr(GArray) outputs = choose_outputs(file, params->outputs, error);
    g_autofree bool *needed = outputs ? needed_steps(file, outputs) : NULL;
    g_auto(TflImport) import = tfl_import_begin(file, params->reference);
    if (!needed || !check_supported(file, needed, error) || !add_inputs(&import, params, error))
        return NULL;
    for (int s = 0; s < file->n_steps; s++) {
        if (needed[s])
            tfl_import_step(&import, s);
    }
    g_autoptr(GArray) late = add_outputs(&import, outputs);
    if (late->len && !nn_builder_error(import.b))
        tfl_import_tail(&import, file, params->reference, late);
    return nn_builder_finish(import.b, error);
}

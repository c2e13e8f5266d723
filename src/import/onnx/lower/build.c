/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/onnx/lower/build.h"

#include <string.h>

#include "import/onnx/lower/inputs.h"
#include "import/onnx/lower/table.h"

/* A size up to this is taken for a picture's channels. */
#define MAX_CHANNELS 4

typedef struct Building {
    OnnxProgram *program;
    NnBackend *reference;
    GArray *outputs; /* of int: the chosen ports */
    OnnxBlock steps; /* those that they need */
} Building;

NnPort onnx_describe_port(const OnnxPort *port)
{
    OnnxType type = {NN_FLOAT32};
    onnx_type_from_number(port->element, &type, NULL);
    return (NnPort){port->name, type.type, port->shape};
}

static bool fail_unknown_output(const OnnxGraph *graph, const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (int i = 0; i < graph->n_outputs; i++)
        g_string_append_printf(names, "%s'%s'", i ? ", " : "", graph->outputs[i].name);
    return nn_fail(error, NN_ERROR_INPUT, "the model has no output '%s'; it has %s", name,
                   names->str);
}

static bool choose_outputs(Building *building, const char *const *names, GError **error)
{
    const OnnxGraph *graph = &building->program->file->graph;
    for (int i = 0; !names && i < graph->n_outputs; i++)
        g_array_append_val(building->outputs, i);
    g_autoptr(GHashTable) ports = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; names && i < graph->n_outputs; i++)
        g_hash_table_insert(ports, (char *) graph->outputs[i].name, &graph->outputs[i]);
    for (; names && *names; names++) {
        const OnnxPort *port = g_hash_table_lookup(ports, *names);
        if (!port)
            return fail_unknown_output(graph, *names, error);
        g_array_append_vals(building->outputs, &(int){(int) (port - graph->outputs)}, 1);
    }
    return true;
}

/* Fills `room`, which can hold all steps, from its end. */
static OnnxBlock needed_steps(const Building *building, OnnxStep **room)
{
    const OnnxBlock *all = &building->program->main;
    g_autofree bool *needed = g_new0(bool, onnx_program_size(building->program) + 1);
    for (guint i = 0; i < building->outputs->len; i++)
        needed[building->program->outputs[g_array_index(building->outputs, int, i)]] = true;

    int first = all->n_steps;
    for (int s = all->n_steps - 1; s >= 0; s--) {
        OnnxStep *step = all->steps[s];
        bool live = false;
        for (int i = 0; i < step->n_outputs; i++)
            live |= step->outputs[i] != ONNX_ABSENT && needed[step->outputs[i]];
        for (int i = 0; live && i < step->n_reads; i++) {
            if (step->reads[i] != ONNX_ABSENT)
                needed[step->reads[i]] = true;
        }
        if (live)
            room[--first] = step;
    }
    return (OnnxBlock){all->n_steps - first, room + first};
}

static bool check_supported(const OnnxBlock *block, GError **error)
{
    g_auto(GStrv) names = onnx_list_unsupported(block);
    if (!names[0])
        return true;
    g_autofree char *list = g_strjoinv(", ", names);
    if (strstr(list, ".nchwc.") || strstr(list, ".nhwc.") || strstr(list, ".Nhwc"))
        return nn_fail(
            error, NN_ERROR_UNSUPPORTED,
            "the model was optimised into one processor's NCHWc or NHWC layout (%s); use the "
            "original file, or convert it at ONNX Runtime's basic or extended level",
            list);
    const OnnxStep *first = NULL;
    for (int i = block->n_steps - 1; i >= 0; i--)
        first = onnx_find_operator(block->steps[i]) ? first : block->steps[i];
    g_autofree char *where =
        first ? g_strdup_printf("first at node '%s'", first->name) : g_strdup("inside an If");
    return nn_fail(error, NN_ERROR_UNSUPPORTED,
                   "unsupported operators: %s (%s); export the model without them, at an opset "
                   "from 7 to %d, or choose outputs that do not need them",
                   list, where, ONNX_OPSET);
}

static void add_outputs(const Building *building, OnnxImport *import)
{
    g_autofree OnnxId *late = g_new(OnnxId, building->outputs->len + 1);
    g_autofree NnType *types = g_new(NnType, building->outputs->len + 1);
    int n_late = 0;
    for (guint i = 0; i < building->outputs->len; i++) {
        const int index = g_array_index(building->outputs, int, i);
        const NnPort port = onnx_describe_port(&building->program->file->graph.outputs[index]);
        const OnnxId id = building->program->outputs[index];
        if (!import->slots[id].late) {
            nn_output(import->b, port.name, onnx_import_read(import, id).value);
            continue;
        }
        nn_tail_output(import->b, port.name, n_late);
        late[n_late] = id;
        types[n_late++] = port.type;
    }
    if (n_late && !nn_builder_error(import->b))
        onnx_import_tail(import, building->reference, late, types, n_late);
}

/* Imports again for as long as that finds inputs to bind. */
static NnGraph *import_all(const Building *building, GArray *inputs, GError **error)
{
    for (;;) {
        g_auto(OnnxImport) import = onnx_import_begin(building->program, building->reference);
        import.late_steps = g_ptr_array_new();
        import.deciders = g_array_new(false, false, sizeof(NnValue));
        onnx_inputs_add(inputs, &import);
        onnx_import_block(&import, &building->steps);
        if (nn_builder_error(import.b) || !onnx_inputs_bind(inputs, &import)) {
            add_outputs(building, &import);
            return nn_builder_finish(import.b, error);
        }
    }
}

/* Rounds the sizes that the file leaves free up to a multiple. Names those inputs that changed. */
static char *round_free_sizes(GArray *inputs, int64_t multiple)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < inputs->len; i++) {
        OnnxInput *input = &g_array_index(inputs, OnnxInput, i);
        const NnShape before = input->shape, *declared = &input->port->shape;
        const bool planar =
            before.rank == 4 && (before.dims[3] < 0 || before.dims[3] > MAX_CHANNELS);
        for (int k = 1; k < before.rank && !input->binding.fixed; k++) {
            const bool is_free = declared->rank < 0 || declared->dims[k] < 0;
            const int64_t size = before.dims[k] >= 0 ? before.dims[k] : k == 1 && planar ? 3 : 224;

            if (is_free)
                input->shape.dims[k] =
                    size > MAX_CHANNELS && size < INT32_MAX ? nn_round_up(size, multiple) : size;
        }
        if (nn_shape_equal(&before, &input->shape))
            continue;
        input->binding.value = NULL;
        g_string_append_printf(text, "%s'%s' as %s", text->len ? " and " : "", input->port->name,
                               NN_SHAPE_TEXT(&input->shape));
    }
    return text->len ? g_strdup(text->str) : NULL;
}

/* Networks halve a picture a few times, or cut it in patches, so a few multiples cover most. */
static void suggest_sizes(const Building *building, const GArray *inputs, GError **error)
{
    static const int64_t multiples[] = {8, 32, 14, 64, 128, 224, 320, 512, 640};
    for (size_t i = 0; i < G_N_ELEMENTS(multiples); i++) {
        g_autoptr(GArray) trial = g_array_copy((GArray *) inputs);
        g_autofree char *sizes = round_free_sizes(trial, multiples[i]);
        g_autoptr(NnGraph) graph = sizes ? import_all(building, trial, NULL) : NULL;
        if (graph) {
            g_autoptr(GError) cause = g_steal_pointer(error);
            g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "%s; the model works with %s",
                        cause->message, sizes);
            return;
        }
    }
}

NnGraph *onnx_build(OnnxProgram *program, const NnModelParams *params, GError **error)
{
    g_autoptr(GArray) outputs = g_array_new(false, false, sizeof(int));
    g_autofree OnnxStep **room = g_new(OnnxStep *, program->main.n_steps + 1);
    Building building = {program, params->reference, outputs};
    if (!choose_outputs(&building, params->outputs, error))
        return NULL;
    building.steps = needed_steps(&building, room);
    g_autoptr(GArray) inputs =
        check_supported(&building.steps, error) ? onnx_inputs_new(program, params, error) : NULL;
    NnGraph *graph = inputs ? import_all(&building, inputs, error) : NULL;
    if (!graph && inputs && error &&
        ((*error)->code == NN_ERROR_INVALID || (*error)->code == NN_ERROR_INPUT))
        suggest_sizes(&building, inputs, error);
    return graph;
}

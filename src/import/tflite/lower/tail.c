/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* As with ONNX, the tail imports its steps again at each run, with their operands as constants. */
#include "import/tflite/lower/call.h"

typedef struct Tail {
    NnTail public;
    TflFile *file;
    NnBackend *reference;
    GArray *steps, *operands, *results; /* of int */
    NnType *types;
    char **descriptions;
} Tail;

#define INT_AT(array, i) g_array_index(array, int, i)

static bool evaluate(const Tail *tail, NnBackend *evaluator, NnLimit work,
                     NnTensor *const *operands, NnTensor **results, GError **error)
{
    g_auto(TflImport) import = tfl_import_begin(tail->file, evaluator);
    nn_builder_set_work_limit(import.b, work);
    for (guint i = 0; i < tail->operands->len; i++)
        import.slots[INT_AT(tail->operands, i)].value = nn_constant(import.b, operands[i]);
    for (guint i = 0; i < tail->steps->len; i++)
        tfl_import_step(&import, INT_AT(tail->steps, i));

    g_autofree NnValue *values = g_new(NnValue, tail->results->len);
    for (guint i = 0; i < tail->results->len; i++)
        values[i] = tfl_import_read(&import, INT_AT(tail->results, i), false);
    if (nn_builder_error(import.b)) {
        g_propagate_error(error, nn_builder_steal_error(import.b));
        return false;
    }
    for (guint i = 0; results && i < tail->results->len; i++)
        results[i] = nn_tensor_ref(nn_constant_of(import.b, values[i]));
    return true;
}

static bool run(const NnTail *tail, NnBackend *evaluator, NnTensor *const *operands,
                NnTensor **results, GError **error)
{
    return evaluate((const Tail *) tail, evaluator, NN_LIMIT_TAIL_WORK, operands, results, error);
}

static void clear(void *data)
{
    Tail *tail = data;
    tfl_file_unref(tail->file);
    g_array_unref(tail->steps);
    g_array_unref(tail->operands);
    g_array_unref(tail->results);
    g_free(tail->types);
    g_strfreev(tail->descriptions);
}

/* Lists what the steps read from before the tail, and describes them. */
static GArray *survey(Tail *tail, TflImport *import)
{
    const TflFile *file = tail->file;
    GArray *values = g_array_new(false, false, sizeof(NnValue));
    g_autofree bool *listed = g_new0(bool, file->n_tensors);
    for (guint s = 0; s < tail->steps->len; s++) {
        const TflStep *step = &file->steps[INT_AT(tail->steps, s)];
        for (size_t i = 0; i < step->inputs.count; i++) {
            const int tensor = tfl_index(file, step->inputs, i);
            if (tensor == TFL_ABSENT || import->slots[tensor].late || listed[tensor])
                continue;
            const NnValue value = tfl_import_read(import, tensor, false);
            listed[tensor] = true;
            g_array_append_val(tail->operands, tensor);
            g_array_append_val(values, value);
        }
        g_autofree char *name = tfl_step_name(file, step);
        tail->descriptions[s] =
            g_strdup_printf("%s (%s, it selects by the data, or follows what does)", name,
                            tfl_find_operator(file, step)->name);
    }
    return values;
}

/* Runs on made-up data, so that refusals come at load. Other failures may be that data's fault,
 * but not those of detection's post-processing, which takes any values. */
static void rehearse(const Tail *tail, NnBuilder *b, const GArray *values)
{
    g_autofree NnTensor **operands = g_new0(NnTensor *, values->len + 1);
    for (guint i = 0; i < values->len; i++) {
        const NnNode *node = nn_builder_node(b, g_array_index(values, NnValue, i));
        operands[i] = node->op == NN_OP_CONSTANT ? nn_tensor_ref(node->constant)
                                                 : nn_table_new(b, node->type, &node->shape);
    }
    g_autoptr(GError) error = NULL;
    const TflStep *first = &tail->file->steps[INT_AT(tail->steps, 0)];
    if (!nn_builder_error(b) &&
        !evaluate(tail, tail->reference, NN_LIMIT_FOLDING_WORK, operands, NULL, &error) &&
        (error->code == NN_ERROR_UNSUPPORTED ||
         (tail->steps->len == 1 && first->code == TFL_CUSTOM)))
        nn_builder_take_error(b, g_steal_pointer(&error));
    nn_tensors_clear(operands, (int) values->len);
}

void tfl_import_tail(TflImport *import, TflFile *file, NnBackend *reference, GArray *results)
{
    Tail *tail = g_atomic_rc_box_new0(Tail);
    *tail = (Tail){
        .file = tfl_file_ref(file),
        .reference = reference,
        .steps = g_array_ref(import->late_steps),
        .operands = g_array_new(false, false, sizeof(int)),
        .results = g_array_ref(results),
        .types = g_new(NnType, results->len),
        .descriptions = g_new0(char *, import->late_steps->len + 1),
    };
    for (guint i = 0; i < results->len; i++)
        tail->types[i] = file->tensors[INT_AT(results, i)].type;
    tail->public =
        (NnTail){(int) results->len, tail->types, (const char **) tail->descriptions, run, clear};

    g_autoptr(GArray) values = survey(tail, import);
    rehearse(tail, import->b, values);
    nn_builder_set_tail(import->b, &tail->public, (NnValue *) values->data, (int) values->len);
    g_atomic_rc_box_release_full(tail, clear);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tail imports its steps again at each run, with their operands as constants. So the builder's
 * folding evaluates them, at whatever sizes the data gives. */
#include "engine/ops/basic.h"
#include "import/onnx/lower/import.h"

typedef struct Operand {
    OnnxId id;
    int bits;
} Operand;

typedef struct Tail {
    NnTail public;
    OnnxProgram *program;
    NnBackend *reference;
    GPtrArray *steps;
    GArray *operands;
    OnnxId *results;
    NnType *types;
    char **descriptions;
} Tail;

static bool evaluate(const Tail *tail, NnBackend *evaluator, NnLimit work,
                     NnTensor *const *operands, NnTensor **results, GError **error)
{
    g_auto(OnnxImport) import = onnx_import_begin(tail->program, evaluator);
    nn_builder_set_work_limit(import.b, work);
    for (guint i = 0; i < tail->operands->len; i++) {
        const Operand *operand = &g_array_index(tail->operands, Operand, i);
        import.slots[operand->id] = (OnnxSlot){nn_constant(import.b, operands[i]), operand->bits};
    }
    onnx_import_block(&import,
                      &(OnnxBlock){(int) tail->steps->len, (OnnxStep **) tail->steps->pdata});
    if (nn_builder_error(import.b)) {
        g_propagate_error(error, nn_builder_steal_error(import.b));
        return false;
    }
    for (int i = 0; i < tail->public.n_results; i++)
        results[i] = nn_tensor_ref(nn_constant_of(import.b, import.slots[tail->results[i]].value));
    return true;
}

/* A two-stage detector has its whole second stage here, which is more than a load may take. */
static bool run(const NnTail *tail, NnBackend *evaluator, NnTensor *const *operands,
                NnTensor **results, GError **error)
{
    return evaluate((const Tail *) tail, evaluator, NN_LIMIT_TAIL_WORK, operands, results, error);
}

static void clear(void *data)
{
    Tail *tail = data;
    onnx_program_unref(tail->program);
    g_ptr_array_unref(tail->steps);
    g_array_unref(tail->operands);
    g_free(tail->results);
    g_free(tail->types);
    g_strfreev(tail->descriptions);
}

/* Lists what the steps read from before the tail, and says why each is in it. */
static GArray *survey(Tail *tail, const OnnxImport *import)
{
    GArray *values = g_array_new(false, false, sizeof(NnValue));
    g_autofree bool *listed = g_new0(bool, onnx_program_size(tail->program));
    for (guint s = 0; s < tail->steps->len; s++) {
        const OnnxStep *step = tail->steps->pdata[s];
        bool follows = false;
        for (int i = 0; i < step->n_reads; i++) {
            const OnnxId id = step->reads[i];
            const OnnxSlot slot = id == ONNX_ABSENT ? (OnnxSlot){NN_NONE} : import->slots[id];
            follows |= slot.late;
            if (slot.value == NN_NONE || listed[id])
                continue;
            listed[id] = true;
            g_array_append_vals(tail->operands, &(Operand){id, slot.bits}, 1);
            g_array_append_val(values, slot.value);
        }
        tail->descriptions[s] = g_strdup_printf("%s (%s, %s)", step->name, step->op,
                                                follows ? "follows a size that depends on data"
                                                        : "its size depends on data");
    }
    return values;
}

/* Runs on made-up data, so that refusals come at load and the results' types are known. Other
 * failures may be the fault of that data, and give false. */
static bool rehearse(Tail *tail, NnBuilder *b, const GArray *values, double fill)
{
    g_autofree NnTensor **operands = g_new0(NnTensor *, values->len + 1);
    for (guint i = 0; i < values->len; i++) {
        const NnNode *node = nn_builder_node(b, g_array_index(values, NnValue, i));
        operands[i] = node->op == NN_OP_CONSTANT
                          ? node->constant
                          : nn_constant_of(b, nn_full(b, node->type, &node->shape, fill));
    }
    if (nn_builder_error(b))
        return false;

    const int count = tail->public.n_results;
    g_autofree NnTensor **results = g_new0(NnTensor *, count);
    g_autoptr(GError) error = NULL;
    if (!evaluate(tail, tail->reference, NN_LIMIT_FOLDING_WORK, operands, results, &error)) {
        if (error->code == NN_ERROR_UNSUPPORTED)
            nn_builder_take_error(b, g_steal_pointer(&error));
        return false;
    }
    for (int i = 0; i < count; i++)
        tail->types[i] = results[i]->type;
    nn_tensors_clear(results, count);
    return true;
}

void onnx_import_tail(OnnxImport *import, NnBackend *reference, const OnnxId *results,
                      const NnType *declared, int count)
{
    Tail *tail = g_atomic_rc_box_new0(Tail);
    *tail = (Tail){
        .program = onnx_program_ref(import->program),
        .reference = reference,
        .steps = g_ptr_array_ref(import->late_steps),
        .operands = g_array_new(false, false, sizeof(Operand)),
        .results = g_memdup2(results, count * sizeof(*results)),
        .types = g_memdup2(declared, count * sizeof(*declared)),
        .descriptions = g_new0(char *, import->late_steps->len + 1),
    };
    tail->public = (NnTail){count, tail->types, (const char **) tail->descriptions, run, clear};

    g_autoptr(GArray) values = survey(tail, import);
    if (!rehearse(tail, import->b, values, 0))
        rehearse(tail, import->b, values, 1);
    nn_builder_set_tail(import->b, &tail->public, (NnValue *) values->data, (int) values->len);
    g_atomic_rc_box_release_full(tail, clear);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/tflite/lower/call.h"

#include <inttypes.h>

static const TflTensor *tensor_at(const TflCall *c, FlatVector indices, int i)
{
    static const TflTensor absent = {.step = TFL_ABSENT};
    const int tensor = tfl_index(c->import->file, indices, i);
    return tensor == TFL_ABSENT ? &absent : &c->import->file->tensors[tensor];
}

const TflTensor *tfl_input_tensor(const TflCall *c, int index)
{
    return tensor_at(c, c->step->inputs, index);
}

const TflTensor *tfl_output_tensor(const TflCall *c, int index)
{
    return tensor_at(c, c->step->outputs, index);
}

static int input_at(const TflCall *c, int index)
{
    return tfl_index(c->import->file, c->step->inputs, index);
}

bool tfl_has_input(const TflCall *c, int index)
{
    return input_at(c, index) != TFL_ABSENT;
}

char *tfl_step_name(const TflFile *file, const TflStep *step)
{
    return g_strdelimit(tfl_text(&file->fb, file->tensors[tfl_index(file, step->outputs, 0)].name),
                        ";", '\0');
}

/* Whether an operand is planar, and none has more axes than that. */
static bool prefers_planar(const TflCall *c)
{
    bool planar = false;
    for (int i = 0; i < (int) c->step->inputs.count; i++) {
        const TflSlot *slot = tfl_has_input(c, i) ? &c->import->slots[input_at(c, i)] : NULL;
        const bool known = slot && slot->value != NN_NONE;
        if ((known ? nn_rank_of(c->b, slot->value) : tfl_input_tensor(c, i)->shape.rank) > 4)
            return false;
        planar |= known && slot->planar;
    }
    return planar;
}

/* Whether all of the step's quantised tensors count in the same steps. */
static bool has_one_scale(const TflCall *c)
{
    const TflTensor *first = NULL;
    const int n_inputs = (int) c->step->inputs.count;
    for (int i = 0; i < n_inputs + (int) c->step->outputs.count; i++) {
        const TflTensor *t =
            i < n_inputs ? tfl_input_tensor(c, i) : tfl_output_tensor(c, i - n_inputs);
        if (!tfl_is_quantized(t))
            continue;
        first = first ? first : t;
        if (!tfl_quantized_alike(c->import->file, first, t))
            return false;
    }
    return !first || first->type == tfl_output_tensor(c, 0)->type;
}

TflCall tfl_call_begin(TflImport *import, const TflStep *step)
{
    TflCall c = {import, import->b, step, tfl_find_operator(import->file, step), import->file->fb};
    const unsigned traits = c.op->traits;
    c.planar = traits & TFL_PLANAR || (traits & TFL_ANY_ORDER && prefers_planar(&c));
    c.stored = traits & TFL_ON_STORED || (traits & TFL_MOVES && has_one_scale(&c));
    return c;
}

void tfl_call_end(TflCall *c, NnValue first)
{
    if (first != NN_NONE)
        tfl_set_output(c, 0, first);
    if (c->fb.damaged)
        nn_builder_fail(c->b, NN_ERROR_INVALID,
                        "its options cannot be read, so this is " TFL_DAMAGED);
    for (size_t i = 0; i < c->step->outputs.count; i++) {
        if (c->import->slots[tfl_index(c->import->file, c->step->outputs, i)].value == NN_NONE)
            nn_builder_fail(c->b, NN_ERROR_INVALID, "it has no output %zu", i);
    }
}

NnValue tfl_stored(TflCall *c, int index)
{
    return tfl_import_read(c->import, input_at(c, index), false);
}

NnValue tfl_input(TflCall *c, int index)
{
    const NnValue x = tfl_import_read(c->import, input_at(c, index), c->planar);
    if (x == NN_NONE || c->stored)
        return x;
    NnValue *real = &c->import->slots[input_at(c, index)].real[c->planar];
    if (*real == NN_NONE)
        *real = tfl_dequantize(c, tfl_input_tensor(c, index), x);
    return *real;
}

void tfl_set_output(TflCall *c, int index, NnValue y)
{
    NnBuilder *b = c->b;
    const int tensor = tfl_index(c->import->file, c->step->outputs, index);
    if (tensor == TFL_ABSENT || !tfl_import_check(c->import, tensor))
        return;
    const TflTensor *t = tfl_output_tensor(c, index);
    y = c->stored ? nn_cast(b, y, t->type) : tfl_quantize(c, t, y);
    if (nn_rank_of(b, y) > TFL_MAX_RANK || (c->planar && nn_rank_of(b, y) != 4))
        nn_builder_fail(b, NN_ERROR_INVALID, "it cannot give %s", NN_SHAPE_TEXT_OF(b, y));

    const bool back = c->op->traits & TFL_SLICES && nn_rank_of(b, y) == 4 && prefers_planar(c);
    c->import->slots[tensor].value = back ? tfl_to_planar(b, y) : y;
    c->import->slots[tensor].planar = c->planar || back;
}

NnValue tfl_leave_planar(TflCall *c, NnValue y)
{
    y = c->planar ? tfl_from_planar(c->b, y) : y;
    c->planar = false;
    return y;
}

const NnTensor *tfl_data(TflCall *c, int index)
{
    const NnValue x = tfl_stored(c, index);
    if (x != NN_NONE && !nn_builder_error(c->b) && !nn_constant_of(c->b, x)) {
        c->needs_data = true;
        nn_builder_fail(c->b, NN_ERROR_INVALID, "input %d is not known yet", index);
    }
    return nn_builder_error(c->b) ? NULL : nn_constant_of(c->b, x);
}

static int fit_list(TflCall *c, uint64_t count)
{
    if (count > 2 * TFL_MAX_RANK)
        nn_builder_fail(c->b, NN_ERROR_INVALID, "a list of %" PRIu64 " numbers is too long", count);
    return nn_builder_error(c->b) ? 0 : (int) count;
}

TflList tfl_list(TflCall *c, int index)
{
    const NnTensor *data = tfl_data(c, index);
    TflList list = {data ? fit_list(c, nn_tensor_count(data)) : 0};
    for (int i = 0; i < list.count; i++)
        list.at[i] = CLAMP(nn_tensor_integer(data, i), INT32_MIN, INT32_MAX);
    return list;
}

TflList tfl_list_of(TflCall *c, int index, int count)
{
    const TflList list = tfl_list(c, index);
    if (list.count != count)
        nn_builder_fail(c->b, NN_ERROR_INVALID, "input %d must have %d numbers, but has %d", index,
                        count, list.count);
    return list;
}

NnShape tfl_shape(TflCall *c, const TflList *list)
{
    NnShape shape = {MIN(list->count, TFL_MAX_RANK)};
    if (list->count > TFL_MAX_RANK)
        nn_builder_fail(c->b, NN_ERROR_LIMIT, "a rank of %d is over the fixed limit of %d",
                        list->count, TFL_MAX_RANK);
    memcpy(shape.dims, list->at, shape.rank * sizeof *list->at);
    return shape;
}

int tfl_axis(TflCall *c, int64_t axis, int rank)
{
    static const int planar[] = {0, 2, 3, 1};
    if (axis < -rank || axis >= rank) {
        nn_builder_fail(c->b, NN_ERROR_INVALID, "rank %d has no axis %" PRId64, rank, axis);
        return 0;
    }
    axis += axis < 0 ? rank : 0;
    return c->planar && rank == 4 ? planar[axis] : (int) axis;
}

int tfl_int(TflCall *c, int field)
{
    return (int32_t) flat_scalar(&c->fb, c->step->options, field, 4);
}

int tfl_byte(TflCall *c, int field)
{
    return (int) flat_scalar(&c->fb, c->step->options, field, 1);
}

float tfl_real(TflCall *c, int field)
{
    return flat_float(flat_scalar(&c->fb, c->step->options, field, 4));
}

TflList tfl_ints(TflCall *c, int field)
{
    const FlatVector numbers = flat_vector(&c->fb, c->step->options, field, 4);
    TflList list = {fit_list(c, numbers.count)};
    for (int i = 0; i < list.count; i++)
        list.at[i] = tfl_index(c->import->file, numbers, i);
    return list;
}

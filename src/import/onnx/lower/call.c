/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/onnx/lower/call.h"

#include <inttypes.h>

bool onnx_has_input(const OnnxCall *c, int index)
{
    return index >= 0 && index < c->step->n_inputs && c->step->reads[index] != ONNX_ABSENT;
}

NnValue onnx_optional(OnnxCall *c, int index)
{
    if (!onnx_has_input(c, index))
        return NN_NONE;
    c->used_inputs |= UINT64_C(1) << MIN(index, 63);
    if (index == 0 && c->stand_in != NN_NONE)
        return c->stand_in;
    return onnx_import_read(c->import, c->step->reads[index]).value;
}

NnValue onnx_input(OnnxCall *c, int index)
{
    NN_REQUIRE(c->b, onnx_has_input(c, index), "input %d is missing", index);
    return onnx_optional(c, index);
}

OnnxType onnx_input_type(OnnxCall *c, int index)
{
    const NnValue value = onnx_input(c, index);
    return (OnnxType){nn_type_of(c->b, value),
                      value == NN_NONE ? 0 : c->import->slots[c->step->reads[index]].bits};
}

bool onnx_wants_output(const OnnxCall *c, int index)
{
    return index < c->step->n_outputs && c->step->outputs[index] != ONNX_ABSENT;
}

static void set_output(OnnxCall *c, int index, OnnxSlot slot)
{
    const int rank = nn_rank_of(c->b, slot.value);
    if (rank > ONNX_MAX_RANK)
        nn_builder_fail(c->b, NN_ERROR_LIMIT, "rank %d is over the fixed limit of %d", rank,
                        ONNX_MAX_RANK);
    if (onnx_wants_output(c, index))
        c->import->slots[c->step->outputs[index]] = slot;
}

void onnx_set_output(OnnxCall *c, int index, NnValue value)
{
    /* Narrow integers stay narrow through the operators that move them. */
    const OnnxSlot from =
        onnx_has_input(c, 0) ? c->import->slots[c->step->reads[0]] : (OnnxSlot){NN_NONE};
    set_output(
        c, index,
        (OnnxSlot){value, nn_type_of(c->b, from.value) == nn_type_of(c->b, value) ? from.bits : 0});
}

NnValue onnx_set_narrow_output(OnnxCall *c, NnValue value, int bits)
{
    set_output(c, 0, (OnnxSlot){value, bits});
    return NN_NONE;
}

NnValue onnx_need_data(OnnxCall *c, NnValue decider)
{
    if (!nn_builder_error(c->b)) {
        c->import->needs_data = true;
        c->import->decider = decider;
    }
    return nn_builder_fail(c->b, NN_ERROR_INPUT, "its size depends on data");
}

NnTensor *onnx_known(OnnxCall *c, int index)
{
    const NnValue value = onnx_optional(c, index);
    NnTensor *tensor = nn_constant_of(c->b, value);
    if (value != NN_NONE && !tensor)
        onnx_need_data(c, value);
    return tensor;
}

int64_t onnx_known_int(OnnxCall *c, int index, int64_t absent)
{
    const NnTensor *tensor = onnx_known(c, index);
    if (tensor && nn_tensor_count(tensor) == 1)
        return nn_tensor_integer(tensor, 0);
    if (tensor)
        nn_builder_fail(c->b, NN_ERROR_INVALID, "input %d must be one number, but is %s", index,
                        NN_SHAPE_TEXT(&tensor->shape));
    return absent;
}

static int find_attribute(const OnnxCall *c, const char *name)
{
    for (int i = 0; i < c->step->n_attributes; i++) {
        if (g_str_equal(c->step->attributes[i].name, name))
            return i;
    }
    return -1;
}

bool onnx_has_attribute(const OnnxCall *c, const char *name)
{
    return find_attribute(c, name) >= 0;
}

void onnx_ignore(OnnxCall *c, const char *name)
{
    const int index = find_attribute(c, name);
    if (index >= 0)
        c->used_attributes |= UINT64_C(1) << index;
}

const OnnxAttribute *onnx_attribute(OnnxCall *c, const char *name, OnnxKind kind)
{
    const int index = find_attribute(c, name);
    if (index < 0)
        return NULL;
    onnx_ignore(c, name);
    const OnnxAttribute *attribute = &c->step->attributes[index];
    const int single = kind >= ONNX_REALS ? (int) kind - (ONNX_REALS - ONNX_REAL) : (int) kind;
    if (attribute->kind == (int) kind || attribute->kind == single)
        return attribute;
    nn_builder_fail(c->b, NN_ERROR_INVALID, "attribute '%s' has the wrong type", name);
    return NULL;
}

int64_t onnx_int(OnnxCall *c, const char *name, int64_t absent)
{
    const OnnxAttribute *attribute = onnx_attribute(c, name, ONNX_INTEGER);
    return attribute ? attribute->integers[0] : absent;
}

int64_t onnx_size(OnnxCall *c, const char *name, int64_t absent)
{
    const int64_t size = onnx_int(c, name, absent);
    if (size >= 1 && size <= NN_MAX_EXTENT)
        return size;
    nn_builder_fail(c->b, NN_ERROR_INVALID, "attribute '%s' is missing or out of range", name);
    return 1;
}

bool onnx_flag(OnnxCall *c, const char *name, bool absent)
{
    return onnx_int(c, name, absent) != 0;
}

float onnx_real(OnnxCall *c, const char *name, float absent)
{
    const OnnxAttribute *attribute = onnx_attribute(c, name, ONNX_REAL);
    return attribute ? attribute->reals[0] : absent;
}

const char *onnx_text(OnnxCall *c, const char *name, const char *absent)
{
    const OnnxAttribute *attribute = onnx_attribute(c, name, ONNX_TEXT);
    return attribute && *attribute->texts[0] ? attribute->texts[0] : absent;
}

OnnxType onnx_type(OnnxCall *c, const char *name, OnnxType absent)
{
    const int64_t number = onnx_int(c, name, 0);
    GError *error = NULL;
    if (number != 0 && !onnx_type_from_number(number, &absent, &error))
        nn_builder_take_error(c->b, error);
    return absent;
}

int onnx_choice_among(OnnxCall *c, const char *name, const char *const *choices)
{
    const char *text = onnx_text(c, name, choices[0]);
    for (int i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(text, choices[i]) == 0)
            return i;
    }
    onnx_refuse(c, "%s '%s' is not supported", name, text);
    return 0;
}

OnnxList onnx_list(OnnxCall *c, const char *name, int index)
{
    const OnnxAttribute *attribute = name ? onnx_attribute(c, name, ONNX_INTEGERS) : NULL;
    const NnTensor *tensor = attribute ? NULL : onnx_known(c, index);
    const int64_t count = attribute ? attribute->count : tensor ? nn_tensor_count(tensor) : 0;
    OnnxList list = {.given = attribute || tensor};
    if (count > (int64_t) G_N_ELEMENTS(list.at))
        nn_builder_fail(c->b, NN_ERROR_LIMIT,
                        "a list of %" PRId64 " is over the fixed limit of rank %d", count,
                        ONNX_MAX_RANK);
    else
        list.count = (int) count;
    for (int i = 0; i < list.count; i++)
        list.at[i] = attribute ? attribute->integers[i] : nn_tensor_integer(tensor, i);
    return list;
}

OnnxList onnx_extents(OnnxCall *c, const char *name, int index)
{
    OnnxList list = onnx_list(c, name, index);
    for (int i = 0; i < list.count; i++) {
        if (list.at[i] < -NN_MAX_EXTENT || list.at[i] > NN_MAX_EXTENT) {
            nn_builder_fail(c->b, NN_ERROR_LIMIT,
                            "a size of %" PRId64 " is over the fixed limit of 2^28", list.at[i]);
            list.at[i] = 1;
        }
    }
    return list;
}

NnShape onnx_list_shape(OnnxCall *c, const OnnxList *list)
{
    NnShape shape = {.rank = MIN(list->count, ONNX_MAX_RANK)};
    if (!list->given)
        nn_builder_fail(c->b, NN_ERROR_INVALID, "the shape is missing");
    if (list->count > ONNX_MAX_RANK)
        nn_builder_fail(c->b, NN_ERROR_LIMIT, "rank %d is over the fixed limit of %d", list->count,
                        ONNX_MAX_RANK);
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = list->at[i];
    return shape;
}

int onnx_check_axis(OnnxCall *c, int64_t axis, int rank)
{
    if (axis >= -rank && axis < rank)
        return (int) (axis < 0 ? axis + rank : axis);
    nn_builder_fail(c->b, NN_ERROR_INVALID, "rank %d has no axis %" PRId64, rank, axis);
    return 0;
}

int onnx_axis(OnnxCall *c, int64_t absent, int rank)
{
    return onnx_check_axis(c, onnx_int(c, "axis", absent), rank);
}

NnAxes onnx_check_axes(OnnxCall *c, OnnxList *axes, int rank)
{
    NnAxes set = 0;
    if (!axes->given)
        axes->count = rank;
    for (int i = 0; i < axes->count; i++) {
        axes->at[i] = axes->given ? onnx_check_axis(c, axes->at[i], rank) : i;
        set |= NN_AXIS(axes->at[i]);
    }
    return set;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Operators whose result follows from attributes and shapes. */
#include <math.h>

#include "import/onnx/operators/operators.h"

static NnValue constant(OnnxCall *c)
{
    static const struct {
        const char *name;
        OnnxKind kind;
    } forms[] = {
        {"value", ONNX_TENSOR},       {"sparse_value", ONNX_TENSOR}, {"value_float", ONNX_REAL},
        {"value_floats", ONNX_REALS}, {"value_int", ONNX_INTEGER},   {"value_ints", ONNX_INTEGERS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        const OnnxKind kind = forms[i].kind;
        const OnnxAttribute *a = onnx_attribute(c, forms[i].name, kind);
        if (!a)
            continue;
        if (kind == ONNX_TENSOR) {
            const OnnxSlot slot = onnx_import_constant(c->import, &a->constant);
            return onnx_set_narrow_output(c, slot.value, slot.bits);
        }
        const NnShape shape = {kind >= ONNX_REALS, {a->count}};
        return kind == ONNX_REAL || kind == ONNX_REALS
                   ? nn_constant_from(c->b, NN_FLOAT32, &shape, a->reals)
                   : nn_constant_from(c->b, NN_INT64, &shape, a->integers);
    }
    return onnx_refuse(c, "a constant that is not numeric is not supported");
}

static NnValue constant_of_shape(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const OnnxAttribute *value = onnx_attribute(c, "value", ONNX_TENSOR);
    const OnnxList sizes = onnx_list(c, NULL, 0);
    const NnShape shape = onnx_list_shape(c, &sizes);
    const OnnxSlot fill = value ? onnx_import_constant(c->import, &value->constant)
                                : (OnnxSlot){nn_scalar(b, NN_FLOAT32, 0)};
    return onnx_set_narrow_output(
        c, nn_broadcast(b, nn_reshape(b, fill.value, &(NnShape){0}), &shape), fill.bits);
}

static NnValue shape(OnnxCall *c)
{
    const NnShape *of = nn_shape_of(c->b, onnx_input(c, 0));
    int64_t ends[] = {onnx_int(c, "start", 0), onnx_int(c, "end", of->rank)};
    for (int i = 0; i < 2; i++)
        ends[i] = CLAMP(ends[i] < 0 ? ends[i] + of->rank : ends[i], 0, of->rank);
    return nn_constant_from(c->b, NN_INT64, &NN_SHAPE(MAX(ends[1] - ends[0], 0)),
                            of->dims + ends[0]);
}

static NnValue size(OnnxCall *c)
{
    return nn_scalar(c->b, NN_INT64, (double) nn_count_of(c->b, onnx_input(c, 0)));
}

static NnValue range(OnnxCall *c)
{
    NnBuilder *b = c->b;
    onnx_ignore(c, "stash_type");
    NnValue v[3];
    for (int i = 0; i < 3; i++) {
        onnx_known(c, i);
        v[i] = nn_widen(b, nn_reshape(b, onnx_input(c, i), &(NnShape){0}));
    }
    /* Subtracting in the operands' type, as ONNX Runtime does, keeps large integers exact. */
    const NnTensor *span = nn_constant_of(b, nn_sub(b, v[1], v[0]));
    NN_CHECK(b);
    const double count = ceil(nn_tensor_real(span, 0) / nn_tensor_real(nn_constant_of(b, v[2]), 0));
    NN_REQUIRE(b, isfinite(count), "the range has no end");
    const NnValue steps =
        nn_cast(b, nn_iota(b, (int64_t) CLAMP(count, 0, 0x1p62), 0, 1), span->type);
    return nn_cast(b, nn_affine(b, steps, v[2], v[0]), onnx_input_type(c, 0).type);
}

static NnValue eye_like(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnShape *of = nn_shape_of(b, onnx_input(c, 0));
    NN_REQUIRE(b, of->rank == 2, "%s is not a matrix", NN_SHAPE_TEXT(of));
    const NnValue offset = nn_sub(b, nn_iota(b, of->dims[1], 1, 2), nn_iota(b, of->dims[0], 0, 2));
    return nn_cast(b, nn_binary_scalar(b, NN_EQUAL, offset, (double) onnx_int(c, "k", 0)),
                   onnx_type(c, "dtype", onnx_input_type(c, 0)).type);
}

const OnnxOperator onnx_constant_operators[] = {
    {"Constant", 1, constant},
    {"ConstantOfShape", 9, constant_of_shape},
    {"EyeLike", 9, eye_like},
    {"Range", 11, range},
    {"Shape", 1, shape},
    {"Size", 1, size},
    {NULL},
};

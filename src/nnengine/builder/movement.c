/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "nnengine/builder/call.h"

NneOperand *nne_concat(NneBuilder *builder, NneOperand *const *inputs, int count, int axis)
{
    NnBuilder *b = nne_begin(builder, "concat");
    if (!nne_require(builder, inputs && count > 0, "there is nothing to join") || !inputs)
        return NULL;
    g_autofree NnValue *parts = g_new(NnValue, count);
    for (int i = 0; i < count; i++)
        parts[i] = nne_value(builder, inputs[i]);
    return nne_end(builder, nn_concat(b, parts, count, axis));
}

NneOperand *nne_expand(NneBuilder *builder, NneOperand *input, NneList new_shape)
{
    NnBuilder *b = nne_begin(builder, "expand");
    const NnShape shape = nne_numbers(builder, "the new shape", new_shape, -1, 1);
    return nne_end(builder, nn_broadcast(b, nne_value(builder, input), &shape));
}

NneOperand *nne_reshape(NneBuilder *builder, NneOperand *input, NneList new_shape)
{
    NnBuilder *b = nne_begin(builder, "reshape");
    const NnShape shape = nne_numbers(builder, "the new shape", new_shape, -1, 1);
    return nne_end(builder, nn_reshape(b, nne_value(builder, input), &shape));
}

NneOperand *nne_gather(NneBuilder *builder, NneOperand *input, NneOperand *indices, int axis)
{
    NnBuilder *b = nne_begin(builder, "gather");
    const NnValue x = nne_value(builder, input), given = nne_value(builder, indices);
    if (!nne_check_axis(builder, x, axis))
        return NULL;

    /* The engine refuses constant indices that are out of range. */
    const NnType type = nn_type_of(b, given);
    const double size = (double) nn_shape_of(b, x)->dims[axis];
    const NnValue clamped =
        nn_ternary(b, NN_CLAMP, given, nn_scalar(b, type, -size), nn_scalar(b, type, size - 1));
    return nne_end(builder, nn_gather(b, x, clamped, axis));
}

NneOperand *nne_transpose(NneBuilder *builder, NneOperand *input, const NneList *permutation)
{
    NnBuilder *b = nne_begin(builder, "transpose");
    const NnValue x = nne_value(builder, input);
    const int rank = nn_shape_of(b, x)->rank;
    const NnShape given =
        permutation ? nne_numbers(builder, "the permutation", *permutation, rank, 0) : (NnShape){0};
    int order[NN_MAX_RANK] = {0};
    for (int k = 0; k < rank; k++)
        order[k] = permutation ? (int) given.dims[k] : rank - 1 - k;
    return nne_end(builder, nn_transpose(b, x, order));
}

NneOperand *nne_slice(NneBuilder *builder, NneOperand *input, NneList starts, NneList sizes,
                      const NneList *strides)
{
    NnBuilder *b = nne_begin(builder, "slice");
    NnValue x = nne_value(builder, input);
    const NnShape shape = *nn_shape_of(b, x);
    const NnShape first = nne_numbers(builder, "starts", starts, shape.rank, 0);
    const NnShape span = nne_numbers(builder, "sizes", sizes, shape.rank, 1);
    const NnShape steps =
        strides ? nne_numbers(builder, "strides", *strides, shape.rank, 1) : (NnShape){0};
    for (int k = 0; k < shape.rank; k++) {
        const int64_t step = MAX(steps.dims[k], 1);
        nne_require(builder, first.dims[k] + span.dims[k] <= shape.dims[k],
                    "the slice reaches outside axis %d of %s", k, NN_SHAPE_TEXT(&shape));
        x = nn_slice(b, x, k, first.dims[k], nn_div_up(span.dims[k], step), step);
    }
    return nne_end(builder, x);
}

void nne_split(NneBuilder *builder, NneOperand *input, int axis, const gint64 *sizes, int count,
               NneOperand **parts)
{
    NnBuilder *b = nne_begin(builder, "split");
    if (!parts) {
        nne_require(builder, false, "there is no room for the parts");
        return;
    }
    const NnValue x = nne_value(builder, input);
    const int64_t whole = nne_check_axis(builder, x, axis) ? nn_shape_of(b, x)->dims[axis] : 0;
    int64_t covered = 0;
    bool positive = count > 0;
    for (int i = 0; i < count; i++) {
        const int64_t size = sizes ? CLAMP(sizes[i], 0, whole + 1) : whole / count;
        positive &= size > 0;
        covered += size;
    }
    const bool fits = nne_require(builder, positive && covered == whole,
                                  "the %d parts do not make up axis %d of %s", count, axis,
                                  NN_SHAPE_TEXT(nn_shape_of(b, x)));

    int64_t start = 0;
    for (int i = 0; i < count; i++) {
        const int64_t size = fits && sizes ? sizes[i] : whole / count;
        parts[i] = nne_end(builder, nn_slice(b, x, axis, start, size, 1));
        start += size;
    }
}

NneOperand *nne_pad(NneBuilder *builder, NneOperand *input, NneList beginning_padding,
                    NneList ending_padding, NnePadMode mode, double value)
{
    G_STATIC_ASSERT((int) NNE_PAD_EDGE == NN_PAD_EDGE &&
                    (int) NNE_PAD_REFLECTION == NN_PAD_REFLECT);
    NnBuilder *b = nne_begin(builder, "pad");
    const NnValue x = nne_value(builder, input);
    const NnShape *shape = nn_shape_of(b, x);
    const NnShape before = nne_numbers(builder, "the padding", beginning_padding, shape->rank, 0);
    const NnShape after = nne_numbers(builder, "the padding", ending_padding, shape->rank, 0);
    nne_require(builder, (unsigned) mode <= NNE_PAD_REFLECTION, "%d is not a mode", mode);

    NnPad pad = {(NnPadMode) mode};
    for (int k = 0; k < shape->rank; k++) {
        pad.before[k] = before.dims[k];
        pad.after[k] = after.dims[k];
        nne_require(builder,
                    mode != NNE_PAD_REFLECTION || MAX(pad.before[k], pad.after[k]) < shape->dims[k],
                    "a reflection must be shorter than axis %d of %s", k, NN_SHAPE_TEXT(shape));
    }
    return nne_end(builder, nn_pad(b, x, &pad, nne_nearest_scalar(b, nn_type_of(b, x), value)));
}

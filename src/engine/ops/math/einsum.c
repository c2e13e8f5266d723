/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each label becomes an axis, the result's first. An operand has size 1 on those that it lacks. */
#include "engine/ops/math/einsum.h"

#include <string.h>

#include "engine/ops/data/layout.h"

/* Letters label themselves. An ellipsis takes the labels below ELLIPSIS_END, ending at the last. */
#define ELLIPSIS_END (1 + NN_MAX_RANK)

typedef struct Labels {
    char text[NN_MAX_RANK + 1];
} Labels;

static bool append(Labels *labels, char label)
{
    const size_t length = strlen(labels->text);
    if (length < NN_MAX_RANK)
        labels->text[length] = label;
    return length < NN_MAX_RANK;
}

static int count_letters(const char *term)
{
    int count = 0;
    for (; *term; term++)
        count += g_ascii_isalpha(*term);
    return count;
}

static bool parse_term(const char *term, int ellipsis, Labels *labels)
{
    bool ok = ellipsis >= 0 && ellipsis <= NN_MAX_RANK;
    while (ok && *term) {
        const bool dots = g_str_has_prefix(term, "...");
        for (int k = ellipsis; dots && k > 0; k--)
            ok &= append(labels, (char) (ELLIPSIS_END - k));
        if (!dots && *term != ' ')
            ok = g_ascii_isalpha(*term) && append(labels, *term);
        term += dots ? 3 : 1;
    }
    return ok;
}

static int axis_of(const Labels *all, char label)
{
    return (int) (strchr(all->text, label) - all->text);
}

/* A repeated label walks a diagonal, which is one long step through the flat operand. */
static NnValue align(NnBuilder *b, NnValue x, const Labels *own, const Labels *all)
{
    const NnShape *from = nn_shape_of(b, x);
    NnShape shape =
        *nn_shape_of(b, nn_with_rank(b, nn_scalar(b, NN_BOOL, 0), (int) strlen(all->text)));
    NnView plain = {0}, flat = {0};
    int64_t strides[NN_MAX_RANK];
    bool repeats = false;
    nn_shape_strides(from, strides);
    for (int k = 0; k < from->rank; k++) {
        const int axis = axis_of(all, own->text[k]);
        repeats |= plain.step[axis] != 0;
        NN_REQUIRE(b, !plain.step[axis] || shape.dims[axis] == from->dims[k],
                   "%s has no such diagonal", NN_SHAPE_TEXT(from));
        shape.dims[axis] = from->dims[k];
        plain.axis[axis] = k;
        plain.step[axis] = 1;
        flat.step[axis] += strides[k];
    }
    return repeats ? nn_view(b, nn_along_axis(b, x, 0, 1), &shape, &flat)
                   : nn_view(b, x, &shape, &plain);
}

static NnAxes long_axes(const NnBuilder *b, NnValue x)
{
    NnAxes axes = 0;
    for (int k = 0; k < nn_rank_of(b, x); k++)
        axes |= nn_dim_of(b, x, k) != 1 ? NN_AXIS(k) : 0;
    return axes;
}

/* Lists three sets' axes, one set after another, and then all others. */
static void order_axes(const NnAxes sets[3], int rank, int order[NN_MAX_RANK])
{
    int next = 0;
    for (int i = 0; i < 4; i++) {
        for (int k = 0; k < rank; k++) {
            if ((i < 3 ? sets[i] : ~(sets[0] | sets[1] | sets[2])) & NN_AXIS(k))
                order[next++] = k;
        }
    }
}

static NnValue as_matrices(NnBuilder *b, NnValue x, NnAxes batch, NnAxes rows, NnAxes columns)
{
    const NnShape *shape = nn_shape_of(b, x);
    int order[NN_MAX_RANK] = {0};
    order_axes((NnAxes[]){batch, rows, columns}, shape->rank, order);
    return NN_RESHAPE(b, nn_transpose(b, x, order), nn_shape_product(shape, batch),
                      nn_shape_product(shape, rows), nn_shape_product(shape, columns));
}

/* The product of two aligned operands, summed over the axes that are not `kept`. */
static NnValue contract(NnBuilder *b, NnValue x, NnValue y, NnAxes kept)
{
    const NnAxes both = long_axes(b, x) & long_axes(b, y), summed = both & ~kept;
    x = nn_reduce(b, x, NN_REDUCE_SUM, long_axes(b, x) & ~(both | kept));
    y = nn_reduce(b, y, NN_REDUCE_SUM, long_axes(b, y) & ~(both | kept));
    NnShape sizes = *nn_shape_of(b, x);
    NN_REQUIRE(b, nn_shape_broadcast(&sizes, nn_shape_of(b, y)), "a label stands for two sizes");
    if (!summed)
        return nn_mul(b, x, y);

    const NnAxes sets[] = {both & kept, long_axes(b, x) & ~both, long_axes(b, y) & ~both};
    const NnValue product = nn_matmul(b, as_matrices(b, x, sets[0], sets[1], summed),
                                      as_matrices(b, y, sets[0], summed, sets[2]));
    int order[NN_MAX_RANK] = {0}, back[NN_MAX_RANK] = {0};
    NnShape shape = {sizes.rank};
    order_axes(sets, sizes.rank, order);
    for (int k = 0; k < sizes.rank; k++) {
        shape.dims[k] = summed & NN_AXIS(order[k]) ? 1 : sizes.dims[order[k]];
        back[order[k]] = k;
    }
    return nn_transpose(b, nn_reshape(b, product, &shape), back);
}

/* Fills each operand's labels, and the list of all. Gives the result's rank, or -1. */
static int parse(NnBuilder *b, const char *equation, const NnValue *operands, int count,
                 Labels *own, Labels *all)
{
    g_auto(GStrv) sides = g_strsplit(equation, "->", 2);
    g_auto(GStrv) terms = g_strsplit(sides[0] ? sides[0] : "", ",", -1);
    int uses['z' + 1] = {0}, ellipsis = 0;
    bool ok = (int) MAX(g_strv_length(terms), 1) == count;
    for (int i = 0; ok && i < count; i++) {
        const char *term = terms[i] ? terms[i] : "";
        const int rank = nn_rank_of(b, operands[i]), rest = rank - count_letters(term);
        ok = parse_term(term, rest, &own[i]) && (int) strlen(own[i].text) == rank;
        ellipsis = MAX(ellipsis, rest);
        for (const char *label = own[i].text; *label; label++)
            uses[(int) *label]++;
    }

    const bool stated = sides[0] && sides[1];
    ok = ok && parse_term(stated ? sides[1] : "...", ellipsis, all);
    for (int label = 'A'; !stated && label <= 'z'; label++)
        ok &= uses[label] != 1 || append(all, (char) label);
    const int rank = (int) strlen(all->text);
    for (int k = 0; k < rank; k++) {
        ok &= uses[(int) all->text[k]] > 0;
        uses[(int) all->text[k]] = 0;
    }
    for (int label = 1; label <= 'z'; label++)
        ok &= !uses[label] || append(all, (char) label);
    return ok ? rank : -1;
}

NnValue nn_einsum(NnBuilder *b, const char *equation, const NnValue *operands, int count)
{
    g_autofree Labels *own = g_new0(Labels, count + 1);
    Labels all = {0};
    const int rank = parse(b, equation, operands, count, own, &all);
    NN_REQUIRE(b, rank >= 0,
               "equation '%s' does not fit its operands, or is over the fixed limit of %d labels",
               equation, NN_MAX_RANK);

    g_autofree NnValue *aligned = g_new0(NnValue, count + 1);
    g_autofree NnAxes *needed = g_new0(NnAxes, count + 1); /* from each operand on */
    needed[count] = NN_AXES(0, rank);
    for (int i = count - 1; i >= 0; i--) {
        aligned[i] = align(b, operands[i], &own[i], &all);
        needed[i] = needed[i + 1] | long_axes(b, aligned[i]);
    }
    NnValue x = aligned[0];
    for (int i = 1; i < count; i++)
        x = contract(b, x, aligned[i], needed[i + 1]);
    const NnAxes rest = NN_AXES(rank, strlen(all.text));
    return nn_squeeze(b, nn_reduce(b, x, NN_REDUCE_SUM, rest), rest);
}

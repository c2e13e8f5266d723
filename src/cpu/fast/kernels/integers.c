/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A formula's instructions on integers. Those of 32 bits are held as they are, and narrower ones as
 * floats. */
#include "cpu/fast/kernels/functions.h"
#include "cpu/fast/kernels/kernels.h"

INLINE Ints decode(Vec held, NnType type)
{
    return nn_type_is_word(type) ? (Ints) held : __builtin_convertvector(held, Ints);
}

/* Wraps to the type. */
INLINE Vec encode(Ints x, NnType type)
{
    if (nn_type_is_word(type))
        return (Vec) x;
    if (type == NN_BOOL)
        return truth(x != 0);
    const int spare = 32 - 8 * (int) nn_types[type].size;
    const Bits top = (Bits) x << spare;
    return __builtin_convertvector(
        nn_types[type].min < 0 ? (Ints) top >> spare : (Ints) (top >> spare), Vec);
}

INLINE Ints either(Ints mask, Ints yes, Ints no)
{
    return (mask & yes) | (~mask & no);
}

static Ints lane_by_lane(int op, NnType type, Ints a, Ints b, Ints c)
{
    const int64_t mask = type == NN_UINT32 ? (int64_t) UINT32_MAX : -1;
    for (int i = 0; i < LANES; i++)
        a[i] = (int32_t) nn_pointwise_ops[op].integer(a[i] & mask, b[i] & mask, c[i] & mask, false);
    return a;
}

INLINE Ints compute(int op, NnType type, Ints a, Ints b, Ints c)
{
    switch (type == NN_UINT32 ? NN_POINTWISE_COUNT : op) {
    case NN_ADD:
        return (Ints) ((Bits) a + (Bits) b);
    case NN_SUB:
        return (Ints) ((Bits) a - (Bits) b);
    case NN_MUL:
        return (Ints) ((Bits) a * (Bits) b);
    case NN_NEG:
        return (Ints) - (Bits) a;
    case NN_ABS:
        return either(a < 0, (Ints) - (Bits) a, a);
    case NN_RELU:
        return a & (a > 0);
    case NN_MIN:
        return either(a < b, a, b);
    case NN_MAX:
        return either(a > b, a, b);
    case NN_CLAMP:
        a = either(a < b, b, a);
        return either(a > c, c, a);
    case NN_EQUAL:
        return a == b;
    case NN_LESS:
        return a < b;
    case NN_LESS_EQUAL:
        return a <= b;
    case NN_NOT:
        return a == 0;
    case NN_AND:
        return a & b;
    case NN_OR:
        return a | b;
    case NN_XOR:
        return a ^ b;
    default:
        return lane_by_lane(op, type, a, b, c);
    }
}

/* Truncates and saturates. The limit is the first float above the type's range. */
INLINE Vec to_word(Vec x, NnType type)
{
    if (type == NN_INT32)
        return (Vec) (__builtin_convertvector(saturate(x, -0x1p31f, 0x1.fffffep30f), Ints) |
                      ((x >= 0x1p31f) & INT32_MAX));
    return (Vec) (__builtin_convertvector(saturate(x, 0, 0x1.fffffep31f), Bits) |
                  (Bits) (x >= 0x1p32f));
}

INLINE Vec cast(Vec held, NnType from, NnType to)
{
    if (nn_type_is_float(from))
        return to_word(held, to);
    if (!nn_type_is_float(to))
        return encode(decode(held, from), to);
    const Vec x = from == NN_INT32 ? __builtin_convertvector((Ints) held, Vec)
                                   : __builtin_convertvector((Bits) held, Vec);
    return to == NN_FLOAT16 ? round_to_half(x) : x;
}

void nn_sweep_integers(const NnInstruction *instruction, const Block *const *blocks, int64_t rows,
                       int64_t columns)
{
    const Block out = *blocks[0], x = *blocks[1], y = *blocks[2], z = *blocks[3];
    const int op = instruction->op;
    const NnType from = instruction->from, to = instruction->type;
    for (int64_t r = 0; r < rows; r++) {
        for (int64_t i = 0; i < columns; i += LANES) {
            const Vec a = load(x.data + r * x.row + i * x.column);
            const Ints b = decode(load(y.data + r * y.row + i * y.column), from);
            const Ints c = decode(load(z.data + r * z.row + i * z.column), from);
            store_some(out.data + r * out.row + i,
                       op == NN_CAST ? cast(a, from, to)
                                     : encode(compute(op, from, decode(a, from), b, c), to),
                       columns - i);
        }
    }
}

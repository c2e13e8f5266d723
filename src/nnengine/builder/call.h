/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One call of an operator: nne_begin(), then the engine's builder, then nne_end(). */
#pragma once

#include "engine/ops/math/activation.h"
#include "nnengine/operators.h"

struct NneOperand {
    NneBuilder *builder;
    NnValue value;
    NnType type;
    NnShape shape;
};

/* `name` is WebNN's; errors and steps carry it. */
NnBuilder *nne_begin(NneBuilder *builder, const char *name);

/* NULL if the builder has failed. */
NneOperand *nne_end(NneBuilder *builder, NnValue result);

/* Fails the builder, and is false, unless `condition` holds. It is false after any failure. */
bool nne_require(NneBuilder *builder, bool condition, const char *format, ...) G_GNUC_PRINTF(3, 4);

NnValue nne_value(NneBuilder *builder, const NneOperand *operand);

/* For operators of several steps, which must round only once: float16 becomes float32, and
 * nne_end() casts back. All such operands of a call must have one type. */
NnValue nne_wide(NneBuilder *builder, const NneOperand *operand);

/* The same, for an operand that must be floating-point, and have `rank` axes unless that is -1. */
NnValue nne_real(NneBuilder *builder, const NneOperand *operand, int rank);

/* The same, for one of a given shape; NN_NONE if it is NULL. */
NnValue nne_parameter(NneBuilder *builder, const char *name, const NneOperand *operand,
                      const NnShape *shape);

/* Numbers from `least` up, and `length` of them unless that is -1. All zeros after a failure. */
NnShape nne_numbers(NneBuilder *builder, const char *name, NneList list, int length, int least);

bool nne_check_axis(NneBuilder *builder, NnValue x, int64_t axis);
bool nne_check_operand_type(NneBuilder *builder, NneType type);

/* A scalar for a bound or a filling: the nearest that the type has. */
NnValue nne_nearest_scalar(NnBuilder *b, NnType type, double value);

/* The engine's form of it, which is `fallback` for the default. */
NnActivation nne_activation(NneBuilder *builder, const NneActivation *activation,
                            NnActivationKind fallback);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Graphs made by hand, in the vocabulary of the W3C's WebNN and with its meaning.
 *
 * The first failure sticks: from then on every call gives NULL, and nne_builder_build() reports it.
 * So calls can be chained freely, and checked once. One thread may use a builder at a time.
 */
#pragma once

#include <nnengine/model.h>

G_BEGIN_DECLS

typedef struct NneBuilder NneBuilder;

/**
 * NneOperand:
 *
 * A value in a graph. It belongs to its builder. Its type is float32, float16, int8, uint8, int32,
 * uint32, int64 or uint64, and it has at most 8 axes, none of them empty.
 */
typedef struct NneOperand NneOperand;

/**
 * NneOutput:
 * @name: not empty, and unlike the other outputs'
 * @operand: its value
 */
typedef struct {
    const char *name;
    NneOperand *operand;
} NneOutput;

NNE_API NneBuilder *nne_builder_new(void);
NNE_API void nne_builder_free(NneBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NneBuilder, nne_builder_free)

/* The first failure so far, or NULL. */
NNE_API const GError *nne_builder_get_error(const NneBuilder *builder);

/* As in a model file: nnfilter takes its settings from keys such as "nnfilter.family". */
NNE_API void nne_builder_set_metadata(NneBuilder *builder, const char *key, const char *value);

/* A builder builds once. The model does not depend on it. */
NNE_API NneModel *nne_builder_build(NneBuilder *builder, const NneOutput *outputs, int count,
                                    GError **error);

NNE_API NneOperand *nne_input(NneBuilder *builder, const char *name, NneType type, NneList shape);
/* Copies `data`, whose `size` in bytes must fit the type and the shape. */
NNE_API NneOperand *nne_constant(NneBuilder *builder, NneType type, NneList shape,
                                 gconstpointer data, gsize size);
/* `value` must be within the type's range, and whole for an integer type. */
NNE_API NneOperand *nne_scalar(NneBuilder *builder, NneType type, double value);

NNE_API NneType nne_operand_get_element_type(const NneOperand *operand);
NNE_API NneList nne_operand_get_shape(const NneOperand *operand);

G_END_DECLS

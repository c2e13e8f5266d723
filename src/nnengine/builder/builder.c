/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <float.h>
#include <math.h>

#include "cpu/reference/reference.h"
#include "import/stored/stored.h"
#include "nnengine/builder/call.h"
#include "nnengine/private.h"

#define MAX_RANK 8
#define HALF_MAX 65504

struct NneBuilder {
    NnBuilder *b;
    GPtrArray *operands;
    GHashTable *metadata;
    GError *error; /* the engine's first, with the name of the call that caused it */

    const char *call;
    const NneOperand *first_wide; /* of that call */
};

NneBuilder *nne_builder_new(void)
{
    NneBuilder *self = g_new0(NneBuilder, 1);
    self->b = nn_builder_new(nn_reference_backend());
    self->operands = g_ptr_array_new_with_free_func(g_free);
    self->metadata = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return self;
}

void nne_builder_free(NneBuilder *builder)
{
    if (!builder)
        return;
    nn_builder_free(builder->b);
    g_ptr_array_unref(builder->operands);
    g_hash_table_unref(builder->metadata);
    g_clear_error(&builder->error);
    g_free(builder);
}

const GError *nne_builder_get_error(const NneBuilder *builder)
{
    return builder->error;
}

void nne_builder_set_metadata(NneBuilder *builder, const char *key, const char *value)
{
    g_return_if_fail(key && value);
    g_hash_table_replace(builder->metadata, g_utf8_make_valid(key, -1),
                         g_utf8_make_valid(value, -1));
}

NnBuilder *nne_begin(NneBuilder *builder, const char *name)
{
    builder->call = name;
    builder->first_wide = NULL;
    nn_builder_set_name(builder->b, name);
    return builder->b;
}

static bool has_failed(NneBuilder *builder)
{
    const GError *error = nn_builder_error(builder->b);
    if (error && !builder->error)
        builder->error =
            g_error_new(error->domain, error->code, "%s: %s", builder->call, error->message);
    return error;
}

NneOperand *nne_end(NneBuilder *builder, NnValue result)
{
    if (builder->first_wide)
        result = nn_cast(builder->b, result, builder->first_wide->type);
    const NnNode *node = nn_builder_node(builder->b, result);
    if (!nne_require(builder, node->shape.rank <= MAX_RANK, "an operand may have at most %d axes",
                     MAX_RANK))
        return NULL;

    const NneOperand made = {builder, result, node->type, node->shape};
    NneOperand *operand = g_memdup2(&made, sizeof made);
    g_ptr_array_add(builder->operands, operand);
    return operand;
}

bool nne_require(NneBuilder *builder, bool condition, const char *format, ...)
{
    if (!condition) {
        va_list arguments;
        va_start(arguments, format);
        nn_builder_take_error(builder->b,
                              g_error_new_valist(NN_ERROR, NN_ERROR_INVALID, format, arguments));
        va_end(arguments);
    }
    return !has_failed(builder) && condition;
}

NnValue nne_value(NneBuilder *builder, const NneOperand *operand)
{
    if (!operand)
        return nn_builder_fail(builder->b, NN_ERROR_INVALID, "an operand is missing");
    if (!nne_require(builder, operand->builder == builder, "an operand belongs to another builder"))
        return NN_NONE;
    return operand->value;
}

NnValue nne_wide(NneBuilder *builder, const NneOperand *operand)
{
    const NnValue x = nne_value(builder, operand);
    if (!operand || x == NN_NONE)
        return NN_NONE;
    if (!builder->first_wide)
        builder->first_wide = operand;
    nne_require(builder, operand->type == builder->first_wide->type,
                "operands must have one type, but are %s and %s",
                nn_types[builder->first_wide->type].name, nn_types[operand->type].name);
    return nn_widen(builder->b, x);
}

NnValue nne_real(NneBuilder *builder, const NneOperand *operand, int rank)
{
    const NnValue x = nne_wide(builder, operand);
    const NnNode *node = nn_builder_node(builder->b, x);
    nne_require(builder, nn_type_is_float(node->type),
                "the operand must be floating-point, but is %s", nn_types[node->type].name);
    return nne_require(builder, rank < 0 || node->shape.rank == rank,
                       "the operand must have %d axes, but is %s", rank,
                       NN_SHAPE_TEXT(&node->shape))
               ? x
               : NN_NONE;
}

NnValue nne_parameter(NneBuilder *builder, const char *name, const NneOperand *operand,
                      const NnShape *shape)
{
    if (!operand)
        return NN_NONE;
    const NnValue x = nne_real(builder, operand, -1);
    nne_require(builder, nn_shape_equal(&operand->shape, shape), "%s must be %s %s, but is %s",
                name, nn_types[operand->type].name, NN_SHAPE_TEXT(shape),
                NN_SHAPE_TEXT(&operand->shape));
    return x;
}

NnShape nne_numbers(NneBuilder *builder, const char *name, NneList list, int length, int least)
{
    NnShape numbers = {0};
    GError *error = NULL;
    if (!nne_list_to_shape(list, &numbers, &error))
        nn_builder_take_error(builder->b, error);
    nne_require(builder, length < 0 || numbers.rank == length,
                "%s must have a number for each axis, so %d, but has %d", name, length,
                list.length);
    for (int i = 0; i < numbers.rank; i++) {
        nne_require(builder, numbers.dims[i] >= least && numbers.dims[i] <= INT32_MAX,
                    "the numbers of %s must be %s, and below 2^31", name,
                    least ? "positive" : "0 or more");
    }
    return has_failed(builder) ? (NnShape){0} : numbers;
}

bool nne_check_axis(NneBuilder *builder, NnValue x, int64_t axis)
{
    const NnShape *shape = nn_shape_of(builder->b, x);
    return nne_require(builder, axis >= 0 && axis < shape->rank,
                       "shape %s has no axis %" G_GINT64_FORMAT, NN_SHAPE_TEXT(shape), axis);
}

bool nne_check_operand_type(NneBuilder *builder, NneType type)
{
    const char *name = nne_type_get_name(type);
    const bool lacking =
        type == NNE_FLOAT64 || type == NNE_INT16 || type == NNE_UINT16 || type == NNE_BOOL;
    return nne_require(builder, name, "%d is not an element type", type) &&
           nne_require(builder, !lacking, "an operand cannot be %s", name);
}

static bool is_name(const char *name)
{
    return name && *name && g_utf8_validate(name, -1, NULL);
}

NneOperand *nne_input(NneBuilder *builder, const char *name, NneType type, NneList shape)
{
    NnBuilder *b = nne_begin(builder, "input");
    const NnShape dims = nne_numbers(builder, "a shape", shape, -1, 1);
    if (!nne_check_operand_type(builder, type) ||
        !nne_require(builder, is_name(name), "an input needs a name, in UTF-8"))
        return NULL;
    return nne_end(builder, nn_input(b, name, (NnType) type, &dims));
}

NneOperand *nne_constant(NneBuilder *builder, NneType type, NneList shape, gconstpointer data,
                         gsize size)
{
    NnBuilder *b = nne_begin(builder, "constant");
    nne_numbers(builder, "a shape", shape, -1, 1);
    if (!nne_check_operand_type(builder, type) ||
        !nne_require(builder, data, "the data is missing"))
        return NULL;
    GError *error = NULL;
    g_autoptr(NneTensor) tensor = nne_tensor_new(type, shape, data, size, &error);
    return nne_end(builder,
                   tensor ? nn_constant(b, (NnTensor *) tensor) : nn_builder_take_error(b, error));
}

static bool is_in_range(NnType type, double value)
{
    if (nn_type_is_float(type))
        return !isfinite(value) || fabs(value) <= (type == NN_FLOAT16 ? HALF_MAX : FLT_MAX);
    const double end = type == NN_UINT64 ? 0x1p64 : (double) nn_types[type].max + 1;
    return value == trunc(value) && value >= (double) nn_types[type].min && value < end;
}

NneOperand *nne_scalar(NneBuilder *builder, NneType type, double value)
{
    NnBuilder *b = nne_begin(builder, "constant");
    if (!nne_check_operand_type(builder, type) ||
        !nne_require(builder, is_in_range((NnType) type, value), "%s cannot hold %g",
                     nne_type_get_name(type), value))
        return NULL;
    return nne_end(builder, nn_scalar(b, (NnType) type, value));
}

NnValue nne_nearest_scalar(NnBuilder *b, NnType type, double value)
{
    return nn_scalar(b, type, nn_type_is_float(type) ? value : nearbyint(value));
}

NneType nne_operand_get_element_type(const NneOperand *operand)
{
    g_return_val_if_fail(operand, NNE_FLOAT32);
    return (NneType) operand->type;
}

NneList nne_operand_get_shape(const NneOperand *operand)
{
    g_return_val_if_fail(operand, NNE_EMPTY);
    return nne_list_of(&operand->shape);
}

NneModel *nne_builder_build(NneBuilder *builder, const NneOutput *outputs, int count,
                            GError **error)
{
    NnBuilder *b = nne_begin(builder, "build");
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; outputs && i < count; i++) {
        const char *name = outputs[i].name;
        if (nne_require(builder, is_name(name), "an output needs a name, in UTF-8") &&
            nne_require(builder, g_hash_table_add(names, (char *) name),
                        "two outputs are named '%s'", name))
            nn_output(b, name, nne_value(builder, outputs[i].operand));
    }
    g_autoptr(NnGraph) graph = nn_builder_finish(b, NULL);
    if (!graph) {
        has_failed(builder);
        g_propagate_error(error, g_error_copy(builder->error));
        return NULL;
    }

    nn_builder_free(b);
    builder->b = nn_builder_new(nn_reference_backend());
    nn_builder_fail(builder->b, NN_ERROR_INVALID, "this builder has already built its graph");

    g_autoptr(GBytes) bytes = nn_graph_store(graph, builder->metadata, error);
    return bytes ? nne_model_new_from_bytes(bytes, error) : NULL;
}

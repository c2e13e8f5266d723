/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/onnx/lower/table.h"

#include <inttypes.h>
#include <string.h>

#include "import/onnx/operators/operators.h"

const OnnxOperator *const onnx_operator_tables[] = {
    onnx_activation_operators,      onnx_arithmetic_operators,
    onnx_constant_operators,        onnx_layout_operators,
    onnx_slice_operators,           onnx_window_operators,
    onnx_matrix_operators,          onnx_norm_operators,
    onnx_reduction_operators,       onnx_resize_operators,
    onnx_index_operators,           onnx_bit_operators,
    onnx_sample_operators,          onnx_attention_operators,
    onnx_quantized_operators,       onnx_fused_operators,
    onnx_fused_attention_operators, onnx_recurrent_operators,
    onnx_dynamic_operators,         NULL,
};

static void *index_operators(void *unused)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; onnx_operator_tables[i]; i++) {
        for (const OnnxOperator *op = onnx_operator_tables[i]; op->name; op++)
            g_hash_table_insert(index, (char *) op->name, (void *) op);
    }
    return index;
}

static const OnnxOperator *find_by_name(const char *name)
{
    static GOnce once = G_ONCE_INIT;
    return g_hash_table_lookup(g_once(&once, index_operators, NULL), name);
}

const OnnxOperator *onnx_find_operator(const OnnxStep *step)
{
    const OnnxOperator *op = find_by_name(step->op);
    return op && step->version >= op->since && step->version <= ONNX_OPSET ? op : NULL;
}

NnValue onnx_lower_as(OnnxCall *c, const char *name, NnValue x)
{
    const OnnxOperator *op = find_by_name(name);
    c->op = name;
    c->variant = op->variant;
    c->stand_in = x;
    const NnValue result = op->lower(c);
    c->stand_in = NN_NONE;
    return result;
}

static void collect(const OnnxBlock *block, GHashTable *names)
{
    for (int i = 0; i < block->n_steps; i++) {
        const OnnxStep *step = block->steps[i];
        collect(&step->branches[0], names);
        collect(&step->branches[1], names);
        if (!find_by_name(step->op))
            g_hash_table_add(names, g_strdup(step->op));
        else if (!onnx_find_operator(step))
            g_hash_table_add(names,
                             g_strdup_printf("%s at opset %" PRId64, step->op, step->version));
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *) a, *(char *const *) b);
}

char **onnx_list_unsupported(const OnnxBlock *block)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    collect(block, names);
    guint count;
    char **list = (char **) g_hash_table_get_keys_as_array(names, &count);
    g_hash_table_steal_all(names);
    qsort(list, count, sizeof(*list), compare_names);
    return list;
}

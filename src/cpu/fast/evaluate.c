/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One node at a time, as the tail needs: its sizes are known only when it runs. A node with enough
 * work becomes a graph of its own, which is compiled, run once and dropped. */
#include "cpu/fast/lower/lowering.h"
#include "cpu/fast/run.h"
#include "cpu/reference/reference.h"
#include "engine/graph/builder.h"

/* The reference does about this many operations in the time that compiling takes, and one in the
 * time of copying so many of an operand's elements. */
#define MIN_WORK 8192
#define COPIES_PER_OPERATION 8

/* Indices and a resample's weights stay constants, as the kernels want them. */
static bool is_fed(const NnNode *node, int operand)
{
    return operand == 0 || (node->op != NN_OP_GATHER && node->op != NN_OP_RESAMPLE);
}

static bool is_worth_compiling(const NnNode *node, NnTensor *const *operands)
{
    if (node->op == NN_OP_RESHAPE || node->op == NN_OP_SCATTER || !nn_type_has_arrays(node->type))
        return false;
    NnNode constants[NN_MAX_OPERANDS];
    const NnNode *inputs[NN_MAX_OPERANDS] = {NULL};
    int64_t copies = 0;
    for (int i = 0; i < node->n_inputs; i++) {
        const NnTensor *operand = operands[i];
        if (operand->size == 0 || (is_fed(node, i) && !nn_type_has_arrays(operand->type)))
            return false;
        constants[i] = (NnNode){NN_OP_CONSTANT, operand->type, operand->shape};
        inputs[i] = &constants[i];
        copies += nn_tensor_count(operand);
    }
    const double work = (double) nn_shape_count(&node->shape) + nn_node_flops(node, inputs);
    return work >= MIN_WORK + (double) copies / COPIES_PER_OPERATION;
}

static NnGraph *isolate(NnNode node, NnTensor *const *operands, GError **error)
{
    g_autoptr(NnBuilder) b = nn_builder_new(nn_reference_backend());
    for (int i = 0; i < node.n_inputs; i++) {
        const char name[] = {(char) ('a' + i), 0};
        node.inputs[i] = is_fed(&node, i)
                             ? nn_input(b, name, operands[i]->type, &operands[i]->shape)
                             : nn_constant(b, operands[i]);
    }
    nn_output(b, "result", nn_builder_add(b, &node));
    return nn_builder_finish(b, error);
}

NnTensor *nn_cpu_evaluate(NnBackend *backend, const NnNode *node, NnTensor *const *operands,
                          GError **error)
{
    if (!is_worth_compiling(node, operands))
        return nn_reference_evaluate(node, operands, error);
    g_autoptr(NnGraph) graph = isolate(*node, operands, error);
    NnExecutable *executable =
        graph ? nn_cpu_compile(backend, graph, &(NnCompileOptions){.unoptimised = true}, error)
              : NULL;
    if (!executable)
        return NULL;

    NnFeed feeds[NN_MAX_OPERANDS] = {{NULL}};
    for (int i = 0; i < graph->n_inputs; i++)
        feeds[i].tensor = operands[i];
    g_autoptr(NnTensor) result = NULL;
    const bool ok = executable->run(executable, &(NnRun){1, feeds, &result}, error);
    executable->free(executable);
    return ok ? g_steal_pointer(&result) : NULL;
}

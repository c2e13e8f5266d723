/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From the bytes of a model, in any format, through a compiled plan to one run. */
#include "import/model.h"
#include "cpu/reference/reference.h"
#include "engine/plan/plan.h"
#include "target.h"

#define FREE_SIZE 4
#define MAX_FLOPS 1e6

static NnTensor *make_input(const NnPort *port)
{
    NnShape shape = port->shape;
    for (int k = 0; k < shape.rank; k++)
        shape.dims[k] = shape.dims[k] < 0 ? FREE_SIZE : shape.dims[k];
    NnTensor *tensor = nn_tensor_new(port->type, &shape, NULL);
    for (int64_t i = 0; tensor && i < nn_tensor_count(tensor); i++)
        nn_store_integer(tensor->type, tensor->data, i, (i + 2) % 5 - 1);
    return tensor;
}

static void run(NnGraph *graph, const NnNamedTensor *feeds, int count)
{
    double flops = 0;
    for (NnValue v = 0; v < graph->n_nodes; v++)
        flops += nn_graph_flops(graph, v);
    g_autoptr(NnPlan) plan = nn_plan_new(graph, nn_reference_backend(), NULL, NULL);
    GPtrArray *outputs =
        plan && flops < MAX_FLOPS ? nn_plan_run_named(plan, feeds, count, NULL) : NULL;
    if (outputs)
        g_ptr_array_unref(outputs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(NnModel) model = nn_model_new_from_bytes(bytes, &error);
    int count = 0;
    const NnPort *ports = model ? nn_model_inputs(model, &count) : NULL;
    g_autofree NnBinding *bindings = g_new0(NnBinding, count + 1);
    g_autofree NnNamedTensor *feeds = g_new0(NnNamedTensor, count + 1);
    for (int i = 0; i < count; i++) {
        feeds[i] = (NnNamedTensor){ports[i].name, make_input(&ports[i])};
        bindings[i] = (NnBinding){ports[i].name, .value = feeds[i].tensor};
    }

    const NnModelParams params = {bindings, count, NULL, nn_reference_backend()};
    g_autoptr(NnGraph) graph = model ? nn_model_build(model, &params, &error) : NULL;
    g_assert(graph ? !error : error && g_utf8_validate(error->message, -1, NULL));
    if (graph)
        run(graph, feeds, count);
    for (int i = 0; i < count; i++)
        nn_tensor_unref(feeds[i].tensor);
    return 0;
}

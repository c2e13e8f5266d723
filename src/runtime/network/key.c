/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/network/key.h"

#include <string.h>

void nn_key_add(GString *key, const char *text)
{
    g_string_append_printf(key, "%zu:%s ", strlen(text), text);
}

static void add_tensor(GString *key, const NnTensor *tensor)
{
    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, tensor->data, tensor->size);
    g_string_append_printf(key, "= %d %s %s ", tensor->type, NN_SHAPE_TEXT(&tensor->shape), digest);
}

static GString *key_new(const char *kind, const NnModel *model, const char *const *outputs)
{
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%s %p ", kind, (const void *) model);
    for (; outputs && *outputs; outputs++)
        nn_key_add(key, *outputs);
    return g_string_append(key, "; ");
}

GString *nn_key_of_network(const NnNetwork *network, NnSize size)
{
    const NnSettings *settings = network->settings;
    GString *key = key_new("network", network->model, (const char *const *) network->outputs);
    g_string_append_printf(key, "%d %d %d %dx%d ", settings->image_input, settings->layout,
                           settings->channels, size.width, size.height);
    for (guint i = 0; i < network->states->len; i++) {
        nn_key_add(key, g_array_index(network->states, NnStateLink, i).output);
        nn_key_add(key, g_array_index(network->states, NnStateLink, i).input);
    }

    int count;
    const NnPort *ports = nn_model_inputs(network->model, &count);
    for (int i = 0; i < count; i++) {
        g_autoptr(NnTensor) value = nn_network_input_value(network, &ports[i], size);
        g_string_append(key, "; ");
        if (value)
            add_tensor(key, value);
    }
    return key;
}

GString *nn_key_of_graph(const NnModel *model, const NnGraph *graph, const char *const *outputs)
{
    GString *key = key_new("graph", model, outputs);
    for (int i = 0; i < graph->n_inputs; i++) {
        const NnGraphInput *input = &graph->inputs[i];
        nn_key_add(key, input->name);
        nn_key_add(key, NN_SHAPE_TEXT(&graph->nodes[input->value]->shape));
        if (input->bound)
            add_tensor(key, input->bound);
    }
    return key;
}

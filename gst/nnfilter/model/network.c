/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "network.h"

#include "../decoding.h"
#include "cpu/reference/reference.h"
#include "lists.h"
#include "runtime/location.h"

static const NnPort *image_port(const NnNetwork *network)
{
    int count;
    return &nn_model_inputs(network->model, &count)[network->settings->image_input];
}

static const NnStateLink *find_state(const NnNetwork *network, const char *name)
{
    for (guint i = 0; i < network->states->len; i++) {
        const NnStateLink *link = &g_array_index(network->states, NnStateLink, i);
        if (g_str_equal(link->input, name) || g_str_equal(link->output, name))
            return link;
    }
    return NULL;
}

/* Gives a value to an input that is not the image, or to a state its shape. */
static bool bind_other(const NnNetwork *network, const NnPort *port, NnSize size, NnShape *shape,
                       NnBinding *binding, GError **error)
{
    if (find_state(network, port->name)) {
        *shape = port->shape;
        for (int i = 0; i < shape->rank; i++)
            shape->dims[i] = shape->dims[i] < 0 ? 1 : shape->dims[i];
        binding->shape = shape->rank < 0 ? NULL : shape;
        return true;
    }
    NnTensor *given = g_hash_table_lookup(network->inputs, port->name);
    binding->value = given ? nn_tensor_ref(given)
                           : nn_settings_feed(network->settings, port, size.width, size.height);
    binding->fixed = true;
    return binding->value ||
           nn_fail(error, NN_ERROR_INPUT,
                   "input '%s' (%s %s) has no value; give it one with the inputs property, or feed "
                   "it from an output with the state property",
                   port->name, nn_types[port->type].name, NN_SHAPE_TEXT(&port->shape));
}

/* A state of free size starts as one zero, which the model spreads out. To stay in one place on the
 * device it needs its full size from the start. Returns whether any shape changed. */
static bool grow_states(const NnNetwork *network, const NnGraph *graph, NnShape *shapes)
{
    bool changed = false;
    for (guint i = 0; i < network->states->len; i++) {
        const NnStateLink *link = &g_array_index(network->states, NnStateLink, i);
        const NnValue value = graph->outputs[nn_graph_find_output(graph, link->output)].value;
        NnShape *shape = &shapes[nn_graph_find_input(graph, link->input)];
        if (value != NN_NONE && !nn_shape_equal(shape, &graph->nodes[value]->shape)) {
            *shape = graph->nodes[value]->shape;
            changed = true;
        }
    }
    return changed;
}

static char **outputs_to_import(const NnNetwork *network)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (char **name = network->outputs; *name; name++) {
        if (!g_str_equal(*name, image_port(network)->name) && !find_state(network, *name))
            g_strv_builder_add(names, *name);
    }
    for (guint i = 0; i < network->states->len; i++)
        g_strv_builder_add(names, g_array_index(network->states, NnStateLink, i).output);
    return g_strv_builder_end(names);
}

NnGraph *nn_network_build(const NnNetwork *network, NnSize size, GError **error)
{
    if (network->graph)
        return nn_graph_ref(network->graph);

    int count;
    const NnPort *ports = nn_model_inputs(network->model, &count);
    g_autofree NnBinding *bindings = g_new0(NnBinding, count);
    g_autofree NnShape *shapes = g_new0(NnShape, count);
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        bindings[i].name = ports[i].name;
        if (i == network->settings->image_input) {
            shapes[i] =
                nn_settings_image_shape(network->settings, &ports[i], size.width, size.height);
            bindings[i].shape = &shapes[i];
            bindings[i].image = network->settings->layout;
        } else {
            ok = bind_other(network, &ports[i], size, &shapes[i], &bindings[i], error);
        }
    }

    g_auto(GStrv) outputs = outputs_to_import(network);
    const NnModelParams params = {bindings, count, (const char *const *) outputs,
                                  nn_reference_backend()};
    NnGraph *graph = ok ? nn_model_build(network->model, &params, error) : NULL;
    if (graph && grow_states(network, graph, shapes)) {
        nn_graph_unref(graph);
        graph = nn_model_build(network->model, &params, error);
    }
    for (int i = 0; i < count; i++)
        nn_tensor_unref(bindings[i].value);
    return graph;
}

static char **choose_outputs(const NnNetwork *network, GError **error)
{
    const GValue *values = network->properties.values;
    g_auto(GStrv) chosen =
        nn_list_parse_outputs(g_value_get_string(&values[NN_PROP_OUTPUTS]), network->model, error);
    if (!chosen)
        return NULL;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_strv_builder_addv(names, (const char **) chosen);

    /* A state stays on the device, unless it is asked for or the model gives nothing else. */
    int count;
    const NnPort *ports = nn_model_outputs(network->model, &count);
    for (int i = 0; !*chosen && i < count; i++) {
        if (!find_state(network, ports[i].name) || network->states->len >= (guint) count)
            g_strv_builder_add(names, ports[i].name);
    }
    if (g_value_get_boolean(&values[NN_PROP_ATTACH_INPUT]))
        g_strv_builder_add(names, image_port(network)->name);
    return g_strv_builder_end(names);
}

/* Takes `model`. */
static NnNetwork *network_new(const NnProperties *properties, NnModel *model, GError **error)
{
    g_autoptr(NnNetwork) network = g_atomic_rc_box_new0(NnNetwork);
    nn_properties_copy(&network->properties, properties);
    network->model = model;
    network->settings = nn_properties_resolve(properties, model, error);
    if (!network->settings)
        return NULL;

    char *const *text = network->settings->text;
    network->states = nn_list_parse_states(text[NN_SETTING_STATE], model, error);
    network->inputs =
        network->states ? nn_list_parse_inputs(text[NN_SETTING_INPUTS], model, error) : NULL;
    if (!network->inputs)
        return NULL;

    const char *image = image_port(network)->name;
    if (g_hash_table_contains(network->inputs, image)) {
        g_set_error(error, NN_ERROR, NN_ERROR_INPUT,
                    "input '%s' takes the frame, so inputs cannot give it a value", image);
        return NULL;
    }
    network->outputs = choose_outputs(network, error);
    if (!network->outputs)
        return NULL;
    network->info = gst_nn_model_info_new(nn_properties_model_name(properties),
                                          gst_nn_decoding_new(network->settings));
    return g_steal_pointer(&network);
}

static NnModel *load_model(const NnProperties *properties, GCancellable *cancellable,
                           GError **error)
{
    const char *location = g_value_get_string(&properties->values[NN_PROP_MODEL]);
    GBytes *bytes = g_value_get_boxed(&properties->values[NN_PROP_MODEL_BYTES]);
    if (bytes)
        return nn_model_new_from_bytes(bytes, NULL, error);
    if (location && *location)
        return nn_location_load_model(location, cancellable, error);
    g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "none is set; set model or model-bytes");
    return NULL;
}

/* Refuses now whatever no frame size could mend. */
static bool build_early(NnNetwork *network, GError **error)
{
    const NnSize size = {network->settings->input_width, network->settings->input_height};
    if (size.width && size.height) {
        network->graph = nn_network_build(network, size, error);
        return network->graph;
    }

    /* The importer names the operators that it lacks before it looks at any size. */
    g_auto(GStrv) unsupported = nn_model_unsupported(network->model);
    if (!*unsupported || g_value_get_string(&network->properties.values[NN_PROP_OUTPUTS]))
        return true;
    g_autoptr(NnGraph) trial = nn_network_build(
        network, nn_geometry_input_size(network->settings, (NnSize){256, 256}, 1), error);
    return trial;
}

NnNetwork *nn_network_load(const NnProperties *properties, GCancellable *cancellable,
                           GError **error)
{
    NnModel *model = load_model(properties, cancellable, error);
    g_autoptr(NnNetwork) network = model ? network_new(properties, model, error) : NULL;
    return network && build_early(network, error) ? g_steal_pointer(&network) : NULL;
}

NnNetwork *nn_network_repack(const NnNetwork *network, const NnProperties *properties,
                             GError **error)
{
    g_auto(NnProperties) mixed = {0};
    nn_properties_copy(&mixed, &network->properties);
    for (NnProperty i = NN_PROP_FIRST_OF_PACKING; i < NN_PROP_COUNT; i++)
        nn_properties_set(&mixed, i, &properties->values[i]);
    NnNetwork *repacked = network_new(&mixed, nn_model_ref(network->model), error);
    if (repacked && network->graph)
        repacked->graph = nn_graph_ref(network->graph);
    return repacked;
}

NnNetwork *nn_network_ref(NnNetwork *network)
{
    return g_atomic_rc_box_acquire(network);
}

static void clear(gpointer data)
{
    NnNetwork *network = data;
    nn_graph_unref(network->graph);
    g_clear_pointer(&network->inputs, g_hash_table_unref);
    g_clear_pointer(&network->states, g_array_unref);
    g_strfreev(network->outputs);
    g_clear_pointer(&network->info, gst_nn_model_info_unref);
    nn_settings_free(network->settings);
    nn_model_unref(network->model);
    nn_properties_clear(&network->properties);
}

void nn_network_unref(NnNetwork *network)
{
    if (network)
        g_atomic_rc_box_release_full(network, clear);
}

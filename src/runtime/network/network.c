/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/network/network.h"

#include <string.h>

#include "cpu/reference/reference.h"
#include "engine/path.h"
#include "runtime/location.h"
#include "runtime/network/key.h"
#include "runtime/network/lists.h"
#include "runtime/npy.h"
#include "runtime/registry.h"

/* Folded constants can be as large as the weights, so networks do not each have their own. */
typedef struct NnSharedGraph {
    NnRegistered entry;
    GMutex building;
    NnGraph *graph;
} NnSharedGraph;

static NnRegistry graphs;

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

NnTensor *nn_network_input_value(const NnNetwork *network, const NnPort *input, NnSize size)
{
    NnTensor *given = g_hash_table_lookup(network->inputs, input->name);
    return given ? nn_tensor_ref(given)
                 : nn_settings_feed(network->settings, input, size.width, size.height);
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
    binding->value = nn_network_input_value(network, port, size);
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
            bindings[i].any_size = network->settings->any_size;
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

static char **choose_outputs(const NnNetwork *network, const NnNetworkParams *params,
                             GError **error)
{
    g_auto(GStrv) chosen = nn_list_parse_outputs(params->outputs, network->model, error);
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
    if (params->attach_input)
        g_strv_builder_add(names, image_port(network)->name);
    return g_strv_builder_end(names);
}

typedef struct Arrays {
    NnNetwork *network;
    const char *location; /* of the model, or NULL */
    GHashTable *earlier;  /* or NULL */
} Arrays;

/* The user may name any file, but a model only those in its own folder. */
static NnTensor *read_array(const Arrays *arrays, const char *name, GError **error)
{
    const NnNetwork *network = arrays->network;
    g_autoptr(GBytes) bytes = network->settings->source[NN_SETTING_INPUTS] > NN_SOURCE_METADATA
                                  ? nn_read_file(name, error)
                                  : nn_location_read_beside(arrays->location, name, error);
    NnTensor *array = bytes ? nn_npy_parse(bytes, error) : NULL;
    if (!array)
        g_prefix_error(error, "%s: ", name);
    return array;
}

static NnTensor *find_array(const char *name, void *data, GError **error)
{
    const Arrays *arrays = data;
    NnTensor *known = arrays->earlier ? g_hash_table_lookup(arrays->earlier, name) : NULL;
    NnTensor *array = known ? nn_tensor_ref(known) : read_array(arrays, name, error);
    if (array)
        g_hash_table_insert(arrays->network->arrays, g_strdup(name), nn_tensor_ref(array));
    return array;
}

static bool resolve(NnNetwork *network, const NnNetworkParams *params, GError **error)
{
    const NnNetwork *earlier = params->earlier;
    g_autofree char *path = params->location ? nn_location_path(params->location) : NULL;
    NnSettingsParams wanted = {path, .reference = nn_reference_backend(),
                               .earlier = earlier ? earlier->settings : NULL};
    memcpy(wanted.properties, params->properties, sizeof wanted.properties);
    network->settings = nn_settings_resolve(network->model, &wanted, error);
    if (!network->settings)
        return false;

    char *const *text = network->settings->text;
    network->states = nn_list_parse_states(text[NN_SETTING_STATE], network->model, error);
    if (!network->states)
        return false;
    Arrays arrays = {network, params->location,
                     earlier && !params->new_inputs ? earlier->arrays : NULL};
    if (!nn_path_check("inputs", text[NN_SETTING_INPUTS], error))
        return false;
    network->inputs =
        nn_list_parse_inputs(text[NN_SETTING_INPUTS], network->model, find_array, &arrays, error);
    if (!network->inputs)
        return false;

    const char *image = image_port(network)->name;
    if (g_hash_table_contains(network->inputs, image))
        return nn_fail(error, NN_ERROR_INPUT,
                       "input '%s' takes the frame, so inputs cannot give it a value", image);
    network->outputs = choose_outputs(network, params, error);
    return network->outputs;
}

static void free_shared_graph(NnSharedGraph *shared)
{
    nn_graph_unref(shared->graph);
    g_mutex_clear(&shared->building);
    g_free(shared->entry.key);
    g_free(shared);
}

static bool share_graph(NnNetwork *network, NnSize size, NnGraph *built, GError **error)
{
    NnSharedGraph *fresh = g_new0(NnSharedGraph, 1);
    fresh->entry.key = g_string_free(nn_key_of_network(network, size), FALSE);
    g_mutex_init(&fresh->building);
    NnSharedGraph *shared = (NnSharedGraph *) nn_registry_join(&graphs, &fresh->entry, NULL);
    if (shared != fresh)
        free_shared_graph(fresh);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shared->building);
    if (!shared->graph)
        shared->graph = built ? nn_graph_ref(built) : nn_network_build(network, size, error);
    network->shared = shared;
    network->graph = shared->graph;
    return network->graph;
}

static bool build_early(NnNetwork *network, const NnNetworkParams *params, GError **error)
{
    const NnSize size = {network->settings->input_width, network->settings->input_height};
    g_autoptr(NnGraph) whole = g_steal_pointer(&network->settings->graph);
    const bool wants_whole = (!params->outputs || !*params->outputs) && !network->states->len;
    if (size.width && size.height)
        return share_graph(network, size, wants_whole ? whole : NULL, error);

    /* The importer names the operators that it lacks before it looks at any size. */
    g_auto(GStrv) unsupported = nn_model_unsupported(network->model);
    if (!*unsupported || params->outputs)
        return true;
    g_autoptr(NnGraph) trial = nn_network_build(
        network, nn_geometry_input_size(network->settings, (NnSize){256, 256}, 1), error);
    return trial;
}

NnNetwork *nn_network_new(NnModel *model, const NnNetworkParams *params, GError **error)
{
    g_autoptr(NnNetwork) network = g_atomic_rc_box_new0(NnNetwork);
    network->model = nn_model_ref(model);
    network->arrays =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify) nn_tensor_unref);
    return resolve(network, params, error) && build_early(network, params, error)
               ? g_steal_pointer(&network)
               : NULL;
}

NnNetwork *nn_network_ref(NnNetwork *network)
{
    return g_atomic_rc_box_acquire(network);
}

static void clear(gpointer data)
{
    NnNetwork *network = data;
    if (network->shared && nn_registry_leave(&graphs, &network->shared->entry))
        free_shared_graph(network->shared);
    g_clear_pointer(&network->inputs, g_hash_table_unref);
    g_hash_table_unref(network->arrays);
    g_clear_pointer(&network->states, g_array_unref);
    g_strfreev(network->outputs);
    nn_settings_free(network->settings);
    nn_model_unref(network->model);
}

void nn_network_unref(NnNetwork *network)
{
    if (network)
        g_atomic_rc_box_release_full(network, clear);
}

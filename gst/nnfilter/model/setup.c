/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "setup.h"

#include "../results/decoding.h"
#include "runtime/location.h"
#include "vision/views/views.h"

NnModel *nn_setup_read_model(const NnProperties *properties, GCancellable *cancellable,
                             GError **error)
{
    const char *location = g_value_get_string(&properties->values[NN_PROP_MODEL]);
    GBytes *bytes = g_value_get_boxed(&properties->values[NN_PROP_MODEL_BYTES]);
    if (bytes)
        return nn_bytes_load_model(bytes, cancellable, error);
    if (location && *location)
        return nn_location_load_model(location, cancellable, error);
    g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "none is set; set model or model-bytes");
    return NULL;
}

NnSetup *nn_setup_new(const NnProperties *properties, NnModel *model, const NnNetwork *earlier,
                      NnPropertySet changed, GError **error)
{
    NnNetwork *network = nn_properties_resolve(properties, model, earlier, changed, error);
    if (!network)
        return NULL;
    NnSetup *setup = g_atomic_rc_box_new0(NnSetup);
    nn_properties_copy(&setup->properties, properties);
    setup->network = network;
    setup->info = gst_nn_model_info_new(nn_properties_model_name(properties),
                                        gst_nn_decoding_new(network->settings));
    return setup;
}

NnSetup *nn_setup_ref(NnSetup *setup)
{
    return g_atomic_rc_box_acquire(setup);
}

static void clear_setup(gpointer data)
{
    NnSetup *setup = data;
    gst_nn_model_info_unref(setup->info);
    nn_network_unref(setup->network);
    nn_properties_clear(&setup->properties);
}

void nn_setup_unref(NnSetup *setup)
{
    if (setup)
        g_atomic_rc_box_release_full(setup, clear_setup);
}

NnHold *nn_hold_new(NnNetwork *network, NnSize size, const NnTarget *target)
{
    NnHold hold = {nn_compiled_for_network(network, size, target), size};
    const NnSize reduced = nn_views_reduced_size(network->settings, size);
    if (reduced.width && !network->states->len)
        hold.reduced = nn_hold_new(network, reduced, target);
    return g_atomic_rc_box_dup(sizeof hold, &hold);
}

NnHold *nn_hold_ref(NnHold *hold)
{
    return g_atomic_rc_box_acquire(hold);
}

static void clear_hold(gpointer data)
{
    NnHold *hold = data;
    nn_contest_free(hold->contest);
    g_free(hold->reason);
    if (hold->state.plan)
        nn_queue_release_state(nn_compiled_queue(hold->compiled), &hold->state);
    nn_compiled_release(hold->compiled);
    nn_hold_unref(hold->reduced);
}

void nn_hold_unref(NnHold *hold)
{
    if (hold)
        g_atomic_rc_box_release_full(hold, clear_hold);
}

bool nn_hold_is_settled(const NnHold *hold)
{
    return nn_compiled_is_settled(hold->compiled) &&
           (!hold->reduced || nn_hold_is_settled(hold->reduced));
}

bool nn_hold_wait(const NnHold *hold, GCancellable *cancellable, GError **error)
{
    const NnHold *reduced = hold->reduced;
    if (reduced)
        nn_compiled_wait(reduced->compiled, cancellable, NULL);
    if (!nn_compiled_wait(hold->compiled, cancellable, error))
        return false;
    if (!reduced || nn_compiled_wait(reduced->compiled, cancellable, error))
        return true;
    g_prefix_error(error,
                   "it cannot take a reduced view of %dx%d (set input-width and input-height, if "
                   "it has only one size): ",
                   reduced->size.width, reduced->size.height);
    return false;
}

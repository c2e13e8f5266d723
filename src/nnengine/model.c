/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "nnengine/private.h"
#include "runtime/location.h"

static NnePort *publish_ports(const NnPort *ports, int count)
{
    NnePort *published = g_new0(NnePort, count + 1);
    for (int i = 0; i < count; i++)
        published[i] =
            (NnePort){ports[i].name, (NneType) ports[i].type, nne_list_of(&ports[i].shape)};
    return published;
}

static NneModel *wrap(NnModel *model, GBytes *bytes)
{
    NneModel *self = g_atomic_rc_box_new0(NneModel);
    const NnPort *inputs = nn_model_inputs(model, &self->n_inputs);
    const NnPort *outputs = nn_model_outputs(model, &self->n_outputs);
    self->model = model;
    self->bytes = bytes ? g_bytes_ref(bytes) : NULL;
    self->inputs = publish_ports(inputs, self->n_inputs);
    self->outputs = publish_ports(outputs, self->n_outputs);
    return self;
}

NneModel *nne_model_load(const char *location, GCancellable *cancellable, GError **error)
{
    g_return_val_if_fail(location, NULL);
    g_autoptr(GError) cause = NULL;
    NnModel *model = nn_location_load_model(location, cancellable, &cause);
    if (model)
        return wrap(model, NULL);

    /* To callers, a file that cannot be read is as invalid as a damaged one. */
    g_autofree char *name = nn_location_name(location);
    const bool unread = cause->domain == G_FILE_ERROR;
    g_set_error(error, unread ? NN_ERROR : cause->domain, unread ? NN_ERROR_INVALID : cause->code,
                "%s: %s", name, cause->message);
    return NULL;
}

NneModel *nne_model_new_from_bytes(GBytes *bytes, GError **error)
{
    g_return_val_if_fail(bytes, NULL);
    NnModel *model = nn_bytes_load_model(bytes, NULL, error);
    return model ? wrap(model, bytes) : NULL;
}

NneModel *nne_model_ref(NneModel *model)
{
    return g_atomic_rc_box_acquire(model);
}

static void clear(void *data)
{
    NneModel *self = data;
    nn_model_unref(self->model);
    g_bytes_unref(self->bytes);
    g_free(self->inputs);
    g_free(self->outputs);
}

void nne_model_unref(NneModel *model)
{
    if (model)
        g_atomic_rc_box_release_full(model, clear);
}

const NnePort *nne_model_get_inputs(const NneModel *model, int *count)
{
    g_return_val_if_fail(model && count, NULL);
    *count = model->n_inputs;
    return model->inputs;
}

const NnePort *nne_model_get_outputs(const NneModel *model, int *count)
{
    g_return_val_if_fail(model && count, NULL);
    *count = model->n_outputs;
    return model->outputs;
}

const char *nne_model_get_metadata(const NneModel *model, const char *key)
{
    g_return_val_if_fail(model && key, NULL);
    return g_hash_table_lookup(nn_model_metadata(model->model), key);
}

GBytes *nne_model_get_bytes(const NneModel *model)
{
    g_return_val_if_fail(model, NULL);
    return model->bytes;
}

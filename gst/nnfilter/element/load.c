/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The model that GstNnElement starts with. */
#include "private.h"
#include "runtime/location.h"

static bool load(GstNnElement *self, GCancellable *cancellable)
{
    g_auto(NnProperties) properties = {0};
    GST_OBJECT_LOCK(self);
    nn_properties_copy(&properties, &self->properties);
    self->staged = self->change = NN_CHANGE_NONE;
    GST_OBJECT_UNLOCK(self);

    const NnAcceptFunc accept = GST_NN_ELEMENT_GET_CLASS(self)->accept;
    g_autoptr(GError) error = NULL;
    g_autoptr(NnNetwork) network = nn_network_load(&properties, cancellable, &error);
    if (network && (!accept || accept(GST_ELEMENT(self), network, NULL, &error))) {
        gst_nn_element_set_network(self, network, true);
        return true;
    }
    if (!g_cancellable_is_cancelled(cancellable))
        gst_nn_element_fail(self, nn_properties_model_name(&properties), error);
    return false;
}

static void unblock(GstNnElement *self)
{
    if (self->download.block)
        gst_pad_remove_probe(self->parent.sinkpad, self->download.block);
    self->download.block = 0;
}

static gpointer download(gpointer data)
{
    GstNnElement *self = data;
    if (load(self, self->download.cancellable))
        unblock(self);
    return NULL;
}

/* Nothing can interrupt a change of state, so the stream waits in its place, at a blocked pad. */
static void start_download(GstNnElement *self)
{
    self->download.block = gst_pad_add_probe(self->parent.sinkpad,
                                             GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM, NULL, NULL, NULL);
    self->download.cancellable = g_cancellable_new();
    self->download.thread = g_thread_new("nn-download", download, self);
}

bool gst_nn_element_load(GstNnElement *self)
{
    g_autofree char *location = NULL;
    g_object_get(self, "model", &location, NULL);
    if (!location || !nn_location_is_remote(location))
        return load(self, NULL);
    start_download(self);
    return true;
}

void gst_nn_element_unload(GstNnElement *self)
{
    g_cancellable_cancel(self->download.cancellable);
    g_clear_pointer(&self->download.thread, g_thread_join);
    g_clear_object(&self->download.cancellable);
    unblock(self);

    const NnJob *job = self->loader.task;
    if (job)
        g_cancellable_cancel(job->cancellable);
    nn_job_free(nn_worker_stop(&self->loader));
    g_clear_pointer(&self->program, nn_program_unref);
    g_clear_pointer(&self->network, nn_network_unref);
}

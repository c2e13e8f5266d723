/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How GstNnElement compiles its model, and replaces it while playing. */
#include "private.h"

GstFlowReturn gst_nn_element_fail(GstNnElement *self, const char *model, const GError *error)
{
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        GST_ELEMENT_ERROR(self, RESOURCE, NOT_FOUND, ("%s: %s", model, error->message), (NULL));
    else
        GST_ELEMENT_ERROR(self, RESOURCE, FAILED, ("%s: %s", model, error->message), (NULL));
    return GST_FLOW_ERROR;
}

void gst_nn_element_warn_unchanged(GstNnElement *self, const char *model, const GError *error)
{
    GST_ELEMENT_WARNING(self, RESOURCE, FAILED,
                        ("%s: %s. %s goes on as before.", model, error->message,
                         gst_nn_model_info_get_name(self->network->info)),
                        (NULL));
}

void gst_nn_element_set_network(GstNnElement *self, NnNetwork *network, bool is_new)
{
    nn_network_unref(self->network);
    self->network = nn_network_ref(network);

    const char *name = gst_nn_model_info_get_name(network->info);
    g_autofree char *settings = nn_settings_describe(network->settings);
    GST_INFO_OBJECT(self, "%s:\n%s", name, settings);

    const GPtrArray *guesses = network->settings->warnings;
    for (guint i = 0; is_new && i < guesses->len; i++)
        GST_ELEMENT_WARNING(self, RESOURCE, SETTINGS,
                            ("%s: %s", name, (const char *) guesses->pdata[i]), (NULL));
}

static void set_program(GstNnElement *self, NnProgram *program)
{
    nn_program_unref(self->program);
    self->program = nn_program_ref(program);
    nn_stats_set_program(&self->stats, program);

    const NnChoice *choice = &program->choice;
    GST_INFO_OBJECT(self, "runs at %dx%d on %s (%s): %s", program->size.width, program->size.height,
                    choice->backend->name, choice->backend->renderer, choice->reason);

    GstStructure *news = nn_stats_to_structure(&self->stats);
    gst_structure_set_name(news, "nn-model-ready");
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_element(GST_OBJECT(self), news));
}

/* Copies the properties if anything changed. */
static NnChange take_change(GstNnElement *self, NnProperties *properties)
{
    GST_OBJECT_LOCK(self);
    const NnChange change = self->staged ? NN_CHANGE_NONE : self->change;
    if (change) {
        nn_properties_copy(properties, &self->properties);
        self->change = NN_CHANGE_NONE;
    }
    GST_OBJECT_UNLOCK(self);
    return change;
}

/* With `properties` it loads a new network; without, it compiles the present one. */
static void start_job(GstNnElement *self, const NnProperties *properties, GstBuffer *frame,
                      NnExtent extent)
{
    NnJob *job = nn_job_new(properties ? properties : &self->network->properties, &self->gl, frame);
    job->network = properties ? NULL : nn_network_ref(self->network);
    job->accept = GST_NN_ELEMENT_GET_CLASS(self)->accept;
    job->pictures = GST_NN_ELEMENT_GET_CLASS(self)->pictures;
    job->extent = extent;
    job->compile_aside = self->program || self->asynchronous;
    job->run_aside = self->asynchronous;
    self->swapping = properties;
    nn_worker_submit(&self->loader, job);
}

static GstFlowReturn finish_job(GstNnElement *self)
{
    g_autoptr(NnJob) job = nn_worker_collect(&self->loader);
    if (!job || g_error_matches(job->error, NN_ERROR, NN_ERROR_CANCELLED))
        return GST_FLOW_OK;

    if (job->program) {
        if (self->swapping)
            gst_nn_element_set_network(self, job->network, true);
        set_program(self, job->program);
    } else if (self->swapping) {
        gst_nn_element_warn_unchanged(self, nn_properties_model_name(&job->properties), job->error);
    } else {
        return gst_nn_element_fail(self, nn_properties_model_name(&job->properties), job->error);
    }
    return GST_FLOW_OK;
}

static void repack(GstNnElement *self, const NnProperties *properties)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NnNetwork) network = nn_network_repack(self->network, properties, &error);
    if (network)
        gst_nn_element_set_network(self, network, false);
    else
        gst_nn_element_warn_unchanged(self, gst_nn_model_info_get_name(self->network->info), error);
}

/* A swap that a newer one has overtaken is not worth finishing. */
static void cancel_stale_swap(GstNnElement *self, const NnJob *job)
{
    GST_OBJECT_LOCK(self);
    const bool stale = self->swapping && self->change == NN_CHANGE_MODEL;
    GST_OBJECT_UNLOCK(self);
    if (stale)
        g_cancellable_cancel(job->cancellable);
}

static void follow_properties(GstNnElement *self, GstBuffer *frame, NnExtent extent)
{
    if (self->loader.task) {
        cancel_stale_swap(self, self->loader.task);
        return;
    }
    g_auto(NnProperties) properties = {0};
    const NnChange change = take_change(self, &properties);
    if (change == NN_CHANGE_PACKING)
        repack(self, &properties);
    else if (change == NN_CHANGE_MODEL)
        start_job(self, &properties, frame, extent);
}

bool gst_nn_element_is_swapping(GstNnElement *self)
{
    GST_OBJECT_LOCK(self);
    const bool wanted = MAX(self->staged, self->change) == NN_CHANGE_MODEL;
    GST_OBJECT_UNLOCK(self);
    return wanted || (self->loader.task && self->swapping);
}

static bool keep_program_if_it_fits(GstNnElement *self, NnExtent extent)
{
    const NnSize size =
        nn_geometry_input_size(self->network->settings, extent.size, extent.pixel_aspect);
    if (self->program &&
        (self->program->size.width != size.width || self->program->size.height != size.height))
        g_clear_pointer(&self->program, nn_program_unref);
    return self->program;
}

GstFlowReturn gst_nn_element_prepare(GstNnElement *self, GstBuffer *frame, NnExtent extent)
{
    nn_stats_count_frame(&self->stats);
    GstFlowReturn flow = finish_job(self);
    if (flow == GST_FLOW_OK)
        follow_properties(self, frame, extent);

    while (flow == GST_FLOW_OK && !keep_program_if_it_fits(self, extent)) {
        if (!self->loader.task)
            start_job(self, NULL, frame, extent);
        if (self->asynchronous)
            break;
        flow = nn_worker_wait(&self->loader) ? finish_job(self) : GST_FLOW_FLUSHING;
    }
    return flow;
}

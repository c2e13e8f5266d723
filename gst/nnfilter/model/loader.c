/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "loader.h"

#include "runtime/location.h"
#include "traffic.h"
#include "vision/depth.h"

#define GST_CAT_DEFAULT gst_nn_element_debug

/* A setup and its compiled model, on their way. */
typedef struct NnLoad {
    NnLoader *loader;
    NnProperties properties;
    NnPropertySet changed; /* none if the present setup is only compiled */
    NnExtent extent;
    NnTarget target;
    NnWorkload workload; /* has no frames if only the GPU is sure to read them */

    GCancellable *overtaken;
    NnErrand *errand; /* unless it took no time; until it is done, the fields below are its own */
    NnSetup *setup;
    NnChoice choice; /* under backend=auto; it keeps the device open for the hold */
    NnHold *hold;
    bool no_model;
    GError *error;

    NnErrand *earlier_disposal;
} NnLoad;

static GMutexLocker *lock(NnLoader *loader)
{
    return g_mutex_locker_new(GST_OBJECT_GET_LOCK(loader->element));
}

void nn_loader_init(NnLoader *loader, GstElement *element, NnGlShare *gl)
{
    /* libsoup's classes register this type. A download and a souphttpsrc that race to do so can
     * deadlock in GObject, so it is done before either starts. */
    g_type_ensure(G_TYPE_INET_SOCKET_ADDRESS);

    *loader = (NnLoader){element, gl};
    nn_properties_init(&loader->properties);
}

void nn_loader_clear(NnLoader *loader)
{
    nn_changes_clear(&loader->changes);
    nn_properties_clear(&loader->properties);
}

void nn_loader_set(NnLoader *loader, NnProperty property, const GValue *value)
{
    g_autoptr(GMutexLocker) locker = lock(loader);
    nn_properties_set(&loader->properties, property, value);
    loader->changes.staged |= NN_PROP_BIT(property);
}

void nn_loader_get(NnLoader *loader, NnProperty property, GValue *value)
{
    g_autoptr(GMutexLocker) locker = lock(loader);
    g_value_copy(&loader->properties.values[property], value);
}

static void end_attempt(NnLoader *loader)
{
    GST_OBJECT_LOCK(loader->element);
    g_autoptr(GCancellable) attempt = g_steal_pointer(&loader->download.attempt);
    GST_OBJECT_UNLOCK(loader->element);
    g_cancellable_cancel(attempt);
}

void nn_loader_commit(NnLoader *loader)
{
    GST_OBJECT_LOCK(loader->element);
    const bool sets_model = loader->changes.staged & NN_PROPS_THAT_LOAD;
    nn_changes_commit(&loader->changes, &loader->properties);
    GST_OBJECT_UNLOCK(loader->element);
    if (sets_model)
        end_attempt(loader);
}

/* As GST_ELEMENT_ERROR(), whose code must be a constant. It takes `text`. */
static void complain(NnLoader *loader, GstMessageType type, const GError *error, char *text)
{
    GST_WARNING_OBJECT(loader->element, "%s", text);
    gst_element_message_full(loader->element, type, GST_RESOURCE_ERROR, nn_resource_error_of(error),
                             text, NULL, __FILE__, GST_FUNCTION, __LINE__);
}

GstFlowReturn nn_loader_fail(NnLoader *loader, const char *model, const GError *error)
{
    if (g_error_matches(error, NN_ERROR, NN_ERROR_CANCELLED))
        return GST_FLOW_FLUSHING;
    complain(loader, GST_MESSAGE_ERROR, error, g_strdup_printf("%s: %s", model, error->message));
    return GST_FLOW_ERROR;
}

/* `is_new` unless only its packing differs from the one before. */
static void set_setup(NnLoader *loader, NnSetup *setup, bool is_new)
{
    nn_setup_unref(loader->setup);
    loader->setup = nn_setup_ref(setup);

    const NnSettings *settings = setup->network->settings;
    g_autofree char *text = nn_settings_describe(settings);
    GST_INFO_OBJECT(loader->element, "%s:\n%s", nn_setup_name(setup), text);
    for (guint i = 0; is_new && i < settings->warnings->len; i++)
        GST_ELEMENT_WARNING(
            loader->element, RESOURCE, SETTINGS,
            ("%s: %s", nn_setup_name(setup), (const char *) settings->warnings->pdata[i]), (NULL));
}

/* The first model */

static bool read_first(NnLoader *loader, GCancellable *cancellable)
{
    g_auto(NnProperties) properties = {0};
    GST_OBJECT_LOCK(loader->element);
    nn_properties_copy(&properties, &loader->properties);
    nn_changes_clear(&loader->changes);
    GST_OBJECT_UNLOCK(loader->element);

    g_autoptr(GError) error = NULL;
    g_autoptr(NnModel) model = nn_setup_read_model(&properties, cancellable, &error);
    g_autoptr(NnSetup) setup = model ? nn_setup_new(&properties, model, NULL, 0, &error) : NULL;
    if (setup && loader->accept(loader->element, setup, NULL, &error)) {
        set_setup(loader, setup, true);
        return true;
    }
    if (!g_cancellable_is_cancelled(cancellable))
        nn_loader_fail(loader, nn_properties_model_name(&properties), error);
    return false;
}

/* Puts a new probe, unless `type` is 0, in the place of the one that guards the sink pad. */
static void guard_stream(NnLoader *loader, GstPadProbeType type, GstPadProbeCallback callback)
{
    g_autoptr(GstPad) pad = gst_element_get_static_pad(loader->element, "sink");
    const gulong old = loader->download.probe;
    loader->download.probe = type ? gst_pad_add_probe(pad, type, callback, NULL, NULL) : 0;
    if (old)
        gst_pad_remove_probe(pad, old);
}

/* Nothing reaches the element, but the pad must have seen the stream start. */
static GstPadProbeReturn refuse(GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
    GstMiniObject *item = GST_PAD_PROBE_INFO_DATA(info);
    if (!GST_IS_EVENT(item))
        GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_ERROR;
    else if (GST_EVENT_IS_STICKY(item))
        gst_pad_store_sticky_event(pad, GST_EVENT(item));
    gst_mini_object_unref(item);
    return GST_PAD_PROBE_HANDLED;
}

/* NULL once the element is stopping. */
static GCancellable *begin_attempt(NnLoader *loader)
{
    g_autoptr(GMutexLocker) locker = lock(loader);
    GCancellable *attempt = loader->download.stopped ? NULL : g_cancellable_new();
    g_set_object(&loader->download.attempt, attempt);
    return attempt;
}

/* Setting another model ends an attempt. After a failure the stream ends, as after any other. */
static void download_first(void *data)
{
    NnLoader *loader = data;
    for (;;) {
        g_autoptr(GCancellable) attempt = begin_attempt(loader);
        if (!attempt)
            return;
        const bool done = read_first(loader, attempt);
        if (done || !g_cancellable_is_cancelled(attempt)) {
            guard_stream(loader, done ? 0 : GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, refuse);
            return;
        }
    }
}

bool nn_loader_start(NnLoader *loader)
{
    g_autofree char *location = NULL;
    NnBackendKind kind;
    g_object_get(loader->element, "model", &location, "backend", &kind, NULL);
    const bool is_remote = location && nn_location_is_remote(location);
    if (!is_remote && !read_first(loader, NULL))
        return false;

    /* A driver may stop GL while it opens a Vulkan device, so that is done before frames flow. The
     * first load reports any failure. */
    if (kind == NN_BACKEND_VULKAN)
        nn_choose_backend(&loader->early, &(NnBackendRequest){kind}, NULL);
    if (!is_remote)
        return true;

    /* Nothing can interrupt a change of state, so the stream waits in its place. */
    guard_stream(loader, GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM, NULL);
    loader->download.stopped = false;
    loader->download.errand = nn_errand_start(NULL, download_first, loader);
    return true;
}

/* Compiling, and later models */

static NnSetup *change_setup(NnLoad *load, const NnNetwork *present)
{
    const bool reads = load->changed & NN_PROPS_THAT_LOAD;
    g_autoptr(NnModel) model =
        reads ? nn_setup_read_model(&load->properties, load->overtaken, &load->error)
              : nn_model_ref(present->model);
    load->no_model = !model;
    g_autoptr(NnSetup) setup = model
                                   ? nn_setup_new(&load->properties, model, reads ? NULL : present,
                                                  load->changed, &load->error)
                                   : NULL;
    const NnLoader *loader = load->loader;
    return setup && loader->accept(loader->element, setup, &load->extent, &load->error)
               ? g_steal_pointer(&setup)
               : NULL;
}

static bool compiles(const NnLoad *load)
{
    return !load->changed || load->changed & NN_PROPS_THAT_COMPILE;
}

static NnSize input_size(const NnSetup *setup, NnExtent extent)
{
    return nn_geometry_input_size(setup->network->settings, extent.size, extent.pixel_aspect);
}

static void make_hold(NnLoad *load)
{
    NnWorkload *work = &load->workload;
    work->network = load->setup->network;
    work->model = work->network->model;
    work->size = input_size(load->setup, load->extent);

    /* The compiled model's own reason is that of whoever asked first. */
    NnChoice *choice = &load->choice;
    if (load->target.backend.kind == NN_BACKEND_AUTO)
        nn_choose_backend(choice, &load->target.backend, NULL);
    if (choice->kind == NN_BACKEND_VULKAN)
        load->target.backend.kind = NN_BACKEND_VULKAN;
    choice->provisional &= work->frames.rows > 0;
    NnContest *contest = nn_contest_new(choice, work, &load->target);

    NnHold *hold = load->hold = nn_hold_new(work->network, work->size, &load->target);
    hold->contest = contest;
    hold->is_judged = contest && load->target.backend.kind != NN_BACKEND_AUTO;
    const char *reason = choice->reason ? choice->reason : NN_REASON_ASKED_FOR;
    hold->reason = g_strdup(hold->is_judged ? nn_contest_verdict(contest)->reason : reason);
}

static void run_load(void *data)
{
    NnLoad *load = data;
    if (load->changed) {
        g_autoptr(NnSetup) present = load->setup;
        load->setup = change_setup(load, present->network);
    }
    if (!load->setup || !compiles(load))
        return;
    NnNetwork *network = load->setup->network;
    load->target.options.pictures =
        load->loader->pictures && !nn_settings_give_depth(network->settings)
            ? network->settings->layout
            : NN_IMAGE_NONE;
    make_hold(load);
}

static void find_target(NnLoad *load, GstBuffer *frame)
{
    const NnLoader *loader = load->loader;
    load->target = nn_properties_target(&load->properties);
    load->target.compile_aside = loader->hold || loader->asynchronous;
    load->target.run_aside = loader->asynchronous;

    const NnBackendKind kind = load->target.backend.kind;
    if (kind != NN_BACKEND_CPU)
        load->target.backend.context =
            nn_gl_share_get_context(loader->gl, frame, kind == NN_BACKEND_GL ? &load->error : NULL);
    g_prefix_error(&load->error, "there is no GL context (backend=cpu needs none): ");
    load->target.backend.precision = load->target.options.precision;
    load->target.backend.is_near_gl = loader->pictures || nn_traffic_is_from_gpu(frame);
    nn_traffic_find(&load->workload, loader->element, frame, load->target.backend.context,
                    loader->pictures);
}

static NnLoad *start_load(NnLoader *loader, const NnProperties *properties, NnPropertySet changed,
                          GstBuffer *frame, NnExtent extent)
{
    NnLoad *load = g_new(NnLoad, 1);
    *load = (NnLoad){loader, .changed = changed, .extent = extent, .overtaken = g_cancellable_new(),
                     .setup = nn_setup_ref(loader->setup)};
    nn_properties_copy(&load->properties, properties);
    if (compiles(load))
        find_target(load, frame);
    if (load->error)
        return load;

    /* Files may be slow to read, and a GL thread may be busy. */
    const NnBackendRequest *backend = &load->target.backend;
    if (changed & NN_PROPS_THAT_COMPILE || (backend->context && loader->asynchronous) ||
        (compiles(load) && backend->kind == NN_BACKEND_AUTO))
        load->errand = nn_errand_start(NULL, run_load, load);
    else
        run_load(load);
    return load;
}

static void free_load(NnLoad *load)
{
    g_cancellable_cancel(load->overtaken);
    nn_errand_free(load->errand);
    nn_hold_unref(load->hold);
    nn_setup_unref(load->setup);
    nn_choice_clear(&load->choice);
    gst_clear_object(&load->target.backend.context);
    nn_properties_clear(&load->properties);
    g_object_unref(load->overtaken);
    g_clear_error(&load->error);
    g_free(load);
}

static void await_disposal(NnErrand **disposal)
{
    if (*disposal)
        nn_errand_wait(*disposal, NULL);
    g_clear_pointer(disposal, nn_errand_free);
}

static void run_disposal(void *data)
{
    NnErrand *earlier = ((NnLoad *) data)->earlier_disposal;
    free_load(data);
    await_disposal(&earlier);
}

/* Dropping a hold may wait for a compiler to stop, and the frames must not. Accepts NULL. */
static void dispose_of(NnLoad *load)
{
    if (load && ((load->errand && !nn_errand_is_done(load->errand)) || load->hold)) {
        NnLoader *loader = load->loader;
        load->earlier_disposal = loader->disposal;
        loader->disposal = nn_errand_start(NULL, run_disposal, load);
    } else if (load) {
        free_load(load);
    }
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnLoad, dispose_of)

static bool is_settled(const NnLoad *load)
{
    return (!load->errand || nn_errand_is_done(load->errand)) &&
           (!load->hold || nn_hold_is_settled(load->hold));
}

/* False if `flushing` fired first. */
static bool await_load(const NnLoad *load, GCancellable *flushing)
{
    if ((!load->errand || nn_errand_wait(load->errand, flushing)) && load->hold)
        nn_hold_wait(load->hold, flushing, NULL);
    return is_settled(load);
}

static void settle_changes(NnLoader *loader, const NnLoad *load)
{
    NnOutcome outcome = load->no_model ? NN_OUTCOME_NO_MODEL : NN_OUTCOME_FAILED;
    if (!load->error)
        outcome = NN_OUTCOME_APPLIED;
    else if (g_cancellable_is_cancelled(load->overtaken))
        outcome = NN_OUTCOME_STOPPED;

    GST_OBJECT_LOCK(loader->element);
    const bool refused = nn_changes_settle(&loader->changes, outcome);
    GST_OBJECT_UNLOCK(loader->element);
    if (refused && load->error)
        complain(loader, GST_MESSAGE_WARNING, load->error,
                 g_strdup_printf("%s: %s. %s goes on as before.",
                                 nn_properties_model_name(&load->properties), load->error->message,
                                 nn_setup_name(loader->setup)));
}

/* For a load that has settled, or that was overtaken after its errand. */
static GstFlowReturn finish_load(NnLoader *loader, NnLoad **slot, bool *replaced)
{
    g_autoptr(NnLoad) load = g_steal_pointer(slot);
    if (load->hold)
        nn_hold_wait(load->hold, load->overtaken, &load->error);
    if (load->changed)
        settle_changes(loader, load);
    else if (load->error)
        return nn_loader_fail(loader, nn_setup_name(loader->setup), load->error);
    if (load->error)
        return GST_FLOW_OK;

    if (load->changed)
        set_setup(loader, load->setup, compiles(load));
    if (load->hold) {
        dispose_of(g_steal_pointer(&loader->fit));
        NnHold *old = loader->hold;
        loader->hold = load->hold;
        load->hold = old;
        nn_choice_clear(&loader->early);
        *replaced = true;
    }
    return GST_FLOW_OK;
}

/* A change is not worth finishing once another model is wanted. */
static bool can_finish(NnLoader *loader)
{
    const NnLoad *load = loader->change;
    GST_OBJECT_LOCK(loader->element);
    const bool overtaken = nn_changes_overtaken(&loader->changes);
    GST_OBJECT_UNLOCK(loader->element);
    if (overtaken)
        g_cancellable_cancel(load->overtaken);
    return is_settled(load) || (overtaken && (!load->errand || nn_errand_is_done(load->errand)));
}

static bool start_change(NnLoader *loader, GstBuffer *frame, NnExtent extent)
{
    g_auto(NnProperties) wanted = {0};
    GST_OBJECT_LOCK(loader->element);
    const NnPropertySet changed =
        nn_changes_take(&loader->changes, &loader->setup->properties, &wanted);
    GST_OBJECT_UNLOCK(loader->element);
    if (changed)
        loader->change = start_load(loader, &wanted, changed, frame, extent);
    return changed;
}

static bool keep_hold_if_it_fits(NnLoader *loader, NnExtent extent)
{
    const NnSize size = input_size(loader->setup, extent);
    if (loader->hold && memcmp(&loader->hold->size, &size, sizeof size) != 0)
        g_clear_pointer(&loader->hold, nn_hold_unref);
    return loader->hold;
}

static bool downloads(const NnLoad *load)
{
    const char *location = g_value_get_string(&load->properties.values[NN_PROP_MODEL]);
    return load->changed & NN_PROPS_THAT_LOAD && location && nn_location_is_remote(location);
}

GstFlowReturn nn_loader_update(NnLoader *loader, GstBuffer *frame, NnExtent extent,
                               GCancellable *flushing, bool *replaced)
{
    GstFlowReturn flow = GST_FLOW_OK;
    if (loader->change && can_finish(loader))
        flow = finish_load(loader, &loader->change, replaced);
    while (flow == GST_FLOW_OK && !loader->change && start_change(loader, frame, extent) &&
           !loader->change->errand)
        flow = finish_load(loader, &loader->change, replaced);

    while (flow == GST_FLOW_OK && !keep_hold_if_it_fits(loader, extent)) {
        /* A change brings a hold too, but a server may take any time. */
        NnLoad **slot =
            loader->change && !downloads(loader->change) ? &loader->change : &loader->fit;
        if (!*slot)
            *slot = start_load(loader, &loader->setup->properties, 0, frame, extent);
        if (loader->asynchronous && !is_settled(*slot))
            break;
        flow =
            await_load(*slot, flushing) ? finish_load(loader, slot, replaced) : GST_FLOW_FLUSHING;
    }
    return flow;
}

static bool stay(NnHold *hold, const NnVerdict *verdict, const char *but)
{
    g_free(hold->reason);
    hold->reason = g_strconcat(verdict->reason, but, NULL);
    return hold->is_judged = true;
}

bool nn_loader_follow_contest(NnLoader *loader, GstBuffer *frame, NnExtent extent)
{
    NnHold *hold = loader->hold;
    if (!hold || !hold->contest || hold->is_judged)
        return false;
    nn_contest_begin(hold->contest, hold->compiled);
    const NnVerdict *verdict = nn_contest_verdict(hold->contest);
    if (!verdict)
        return false;
    if (verdict->winner == nn_compiled_choice(hold->compiled)->kind)
        return stay(hold, verdict, "");
    if (loader->setup->network->states->len)
        return stay(hold, verdict, "; but a stream with state stays where it began");

    if (!loader->fit)
        loader->fit = start_load(loader, &loader->setup->properties, 0, frame, extent);
    if (!is_settled(loader->fit))
        return false;
    g_autoptr(NnLoad) load = g_steal_pointer(&loader->fit);
    if (!load->hold || !nn_hold_wait(load->hold, NULL, NULL))
        return stay(hold, verdict, "; but it cannot be compiled there");
    /* Frames of another size are nn_loader_update()'s matter. */
    if (memcmp(&load->hold->size, &hold->size, sizeof hold->size) != 0)
        return false;
    loader->hold = load->hold;
    load->hold = hold;
    return true;
}

void nn_loader_stop(NnLoader *loader)
{
    GST_OBJECT_LOCK(loader->element);
    loader->download.stopped = true;
    GST_OBJECT_UNLOCK(loader->element);
    end_attempt(loader);
    g_clear_pointer(&loader->download.errand, nn_errand_free);
    guard_stream(loader, 0, NULL);

    g_clear_pointer(&loader->change, free_load);
    g_clear_pointer(&loader->fit, free_load);
    await_disposal(&loader->disposal);
    g_clear_pointer(&loader->hold, nn_hold_unref);
    g_clear_pointer(&loader->setup, nn_setup_unref);
    nn_choice_clear(&loader->early);
}

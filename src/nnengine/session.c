/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "nnengine/session.h"

#include "gl/gl.h"
#include "nnengine/private.h"
#include "runtime/bind.h"
#include "runtime/contest/contest.h"

#define MOST_COMPILED 4

G_STATIC_ASSERT((int) NNE_BACKEND_CPU == NN_BACKEND_CPU && (int) NNE_BACKEND_GL == NN_BACKEND_GL);
G_STATIC_ASSERT((int) NNE_BACKEND_VULKAN == NN_BACKEND_VULKAN);
G_STATIC_ASSERT((int) NNE_PRECISION_FP16 == NN_PRECISION_FP16);

typedef struct Compiled {
    NnCompiled *model;
    char **outputs;     /* as they were asked for; NULL is all */
    NnContest *contest; /* NULL unless the session's choice is provisional */
    bool has_run;
} Compiled;

struct NneSession {
    NneModel *model;
    NnChoice choice;
    NnTarget target; /* its context is the choice's */

    /* Of the model that was used last. They are atomic, and the strings interned. */
    NneBackend backend;
    const char *renderer, *reason;

    GMutex lock;
    GQueue compiled; /* the last one used comes first */
    NnProfile *profile;
    const NnCompiled *profiled;
};

/* One run's arguments, which it owns. */
typedef struct Request {
    NneSession *session;
    NnNamedTensor *inputs;
    int n_inputs;
    char **outputs;
    GCancellable *cancellable; /* its task's */
} Request;

static void compiled_free(void *data)
{
    Compiled *compiled = data;
    nn_contest_free(compiled->contest);
    nn_compiled_release(compiled->model);
    g_strfreev(compiled->outputs);
    g_free(compiled);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Compiled, compiled_free)

static void request_free(Request *request)
{
    for (int i = 0; i < request->n_inputs; i++) {
        g_free((char *) request->inputs[i].name);
        nn_tensor_unref(request->inputs[i].tensor);
    }
    g_free(request->inputs);
    g_strfreev(request->outputs);
    nne_session_unref(request->session);
    g_free(request);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

static bool check_arguments(const NneModel *model, const NneInput *inputs, int n_inputs,
                            const char *const *outputs, GError **error)
{
    for (int i = 0; i < n_inputs; i++) {
        if (!inputs[i].name && (i >= model->n_inputs || n_inputs < model->n_inputs))
            return nn_fail(error, NN_ERROR_INPUT, "the model takes %d inputs, but %d are given",
                           model->n_inputs, n_inputs);
        if (!inputs[i].tensor)
            return nn_fail(error, NN_ERROR_INPUT, "input %d has no tensor", i);
    }
    return !outputs || *outputs ||
           nn_fail(error, NN_ERROR_INPUT, "the list of outputs is empty; NULL asks for all");
}

static Request *request_new(NneSession *session, const NneInput *inputs, int n_inputs,
                            const char *const *outputs, GError **error)
{
    if (!check_arguments(session->model, inputs, n_inputs, outputs, error))
        return NULL;
    Request *request = g_new0(Request, 1);
    request->session = nne_session_ref(session);
    request->outputs = g_strdupv((char **) outputs);
    request->inputs = g_new0(NnNamedTensor, n_inputs + 1);
    request->n_inputs = n_inputs;
    for (int i = 0; i < n_inputs; i++) {
        const char *name = inputs[i].name ? inputs[i].name : session->model->inputs[i].name;
        request->inputs[i].name = g_strdup(name);
        request->inputs[i].tensor = nn_tensor_ref((NnTensor *) inputs[i].tensor);
    }
    return request;
}

static bool serves(const Compiled *compiled, const Request *request)
{
    const NnGraph *graph = nn_plan_info(nn_compiled_plan(compiled->model))->graph;
    const char *const *had = (void *) compiled->outputs, *const *wanted = (void *) request->outputs;
    if (graph->n_inputs != request->n_inputs ||
        (had && wanted ? !g_strv_equal(had, wanted) : had != wanted))
        return false;

    for (int i = 0; i < request->n_inputs; i++) {
        const NnTensor *tensor = request->inputs[i].tensor;
        const int index = nn_graph_find_input(graph, request->inputs[i].name);
        if (index < 0)
            return false;
        const NnGraphInput *input = &graph->inputs[index];
        if (!nn_shape_equal(&tensor->shape, &graph->nodes[input->value]->shape) ||
            (input->bound && !nn_tensor_equal(input->bound, tensor)))
            return false;
    }
    return true;
}

static bool is_still_wanted(void *cancellable, const char *stage, int done, int total)
{
    return !g_cancellable_is_cancelled(cancellable);
}

static NnGraph *build(NneSession *self, const Request *request, GError **error)
{
    return nn_model_build_for(self->model->model, request->inputs, request->n_inputs,
                              (const char *const *) request->outputs, error);
}

static void describe(NneSession *self, const NnChoice *choice, const char *reason)
{
    g_atomic_int_set(&self->backend, (NneBackend) choice->kind);
    g_atomic_pointer_set(&self->renderer, g_intern_string(choice->backend->renderer));
    g_atomic_pointer_set(&self->reason, g_intern_string(reason));
}

/* False if it has lost its contest. Else it is described as the one in use. */
static bool stands(NneSession *self, const Compiled *compiled)
{
    if (!compiled->contest)
        return true;
    const NnVerdict *verdict = nn_contest_verdict(compiled->contest);
    const NnChoice *choice = nn_compiled_choice(compiled->model);
    if (verdict && verdict->winner != choice->kind)
        return false;
    describe(self, choice, verdict ? verdict->reason : self->choice.reason);
    return true;
}

/* It takes the place of `loser`, which may be NULL, or else of the oldest if there is no room. */
static Compiled *compile(NneSession *self, NnGraph *graph, const Request *request, Compiled *loser,
                         GError **error)
{
    NnTarget target = self->target;
    target.options.progress = is_still_wanted;
    target.options.progress_data = request->cancellable;
    g_autoptr(Compiled) compiled = g_new0(Compiled, 1);
    compiled->outputs = g_strdupv(request->outputs);
    const NnWorkload work = {self->model->model, .graph = graph,
                             .outputs = (const char *const *) compiled->outputs};
    compiled->contest = nn_contest_new(&self->choice, &work, &target);
    compiled->model = nn_compiled_for_graph(work.model, graph, work.outputs, &target);
    if (!nn_compiled_wait(compiled->model, request->cancellable, error))
        return NULL;

    self->profiled = NULL; /* a new one may have an old one's address */
    if (!loser && self->compiled.length == MOST_COMPILED)
        loser = g_queue_peek_tail(&self->compiled);
    g_queue_remove(&self->compiled, loser);
    if (loser)
        compiled_free(loser);
    g_queue_push_head(&self->compiled, compiled);
    stands(self, compiled);
    return g_steal_pointer(&compiled);
}

static Compiled *find_compiled(NneSession *self, const Request *request, GError **error)
{
    GList *link = self->compiled.head;
    while (link && !serves(link->data, request))
        link = link->next;
    if (link && stands(self, link->data)) {
        g_queue_unlink(&self->compiled, link);
        g_queue_push_head_link(&self->compiled, link);
        return link->data;
    }
    g_autoptr(NnGraph) graph = build(self, request, error);
    return graph ? compile(self, graph, request, link ? link->data : NULL, error) : NULL;
}

static GPtrArray *serve(const Request *request, GError **error)
{
    NneSession *self = request->session;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    Compiled *compiled = find_compiled(self, request, error);
    if (!compiled)
        return NULL;
    NnCompiled *model = compiled->model;
    /* Shapes that come only once are not worth it. */
    if (compiled->contest && compiled->has_run)
        nn_contest_begin(compiled->contest, model);
    compiled->has_run = true;

    if (self->profile && self->profiled != model)
        nn_profile_set_plan(self->profile, nn_plan_info(nn_compiled_plan(model)));
    self->profiled = model;
    return nn_queue_run_named(nn_compiled_queue(model), request->inputs, request->n_inputs,
                              self->profile, request->cancellable, error);
}

GPtrArray *nne_session_run(NneSession *session, const NneInput *inputs, int n_inputs,
                           const char *const *outputs, GError **error)
{
    g_return_val_if_fail(session && n_inputs >= 0 && (inputs || !n_inputs), NULL);
    g_autoptr(Request) request = request_new(session, inputs, n_inputs, outputs, error);
    return request ? serve(request, error) : NULL;
}

static void serve_task(GTask *task, void *source, void *request, GCancellable *cancellable)
{
    if (g_task_return_error_if_cancelled(task))
        return;
    GError *error = NULL;
    GPtrArray *outputs = serve(request, &error);
    if (outputs)
        g_task_return_pointer(task, outputs, (GDestroyNotify) g_ptr_array_unref);
    else
        g_task_return_error(task, error);
}

static bool is_tied_to_caller(const NneSession *self)
{
    GstGLContext *context = self->choice.context;
    g_autoptr(GstGLWindow) window = context ? gst_gl_context_get_window(context) : NULL;
    return context && !window;
}

void nne_session_run_async(NneSession *session, const NneInput *inputs, int n_inputs,
                           const char *const *outputs, GCancellable *cancellable,
                           GAsyncReadyCallback callback, gpointer user_data)
{
    g_return_if_fail(session && n_inputs >= 0 && (inputs || !n_inputs));
    g_autoptr(GTask) task = g_task_new(NULL, cancellable, callback, user_data);
    GError *error = NULL;
    Request *request = request_new(session, inputs, n_inputs, outputs, &error);
    if (!request) {
        g_task_return_error(task, error);
        return;
    }
    request->cancellable = cancellable;
    g_task_set_task_data(task, request, (GDestroyNotify) request_free);
    if (is_tied_to_caller(session))
        serve_task(task, NULL, request, cancellable);
    else
        g_task_run_in_thread(task, serve_task);
}

GPtrArray *nne_session_run_finish(NneSession *session, GAsyncResult *result, GError **error)
{
    g_return_val_if_fail(g_task_is_valid(result, NULL), NULL);
    return g_task_propagate_pointer(G_TASK(result), error);
}

static bool check_options(const NneOptions *options, GError **error)
{
    if ((unsigned) options->backend > NNE_BACKEND_VULKAN ||
        (unsigned) options->precision > NNE_PRECISION_FP16 || options->threads < 0)
        return nn_fail(error, NN_ERROR_INPUT,
                       "the back end, precision or threads are out of range");
    return true;
}

/* Free sizes wait for the first run. So does a CPU tail, which the inputs' values may shorten. */
static bool compile_early(NneSession *self, GError **error)
{
    const Request no_inputs = {0};
    g_autoptr(GError) failure = NULL;
    g_autoptr(NnGraph) graph = build(self, &no_inputs, &failure);
    if (graph)
        return graph->tail || compile(self, graph, &no_inputs, NULL, error);
    if (g_error_matches(failure, NN_ERROR, NN_ERROR_INPUT))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

NneSession *nne_model_compile(NneModel *model, const NneOptions *options, GError **error)
{
    static const NneOptions defaults;
    g_return_val_if_fail(model, NULL);
    options = options ? options : &defaults;

    g_autoptr(NneSession) self = g_atomic_rc_box_new0(NneSession);
    g_mutex_init(&self->lock);
    self->model = nne_model_ref(model);
    const NnBackendRequest backend = {
        .kind = (NnBackendKind) options->backend,
        .context = options->gl_context,
        .may_create_context = true,
        .threads = options->threads,
        .precision = (NnPrecision) options->precision,
        .is_near_gl = options->gl_context,
        .keeps_to_gl = options->gl_context,
    };
    if (!check_options(options, error) || !nn_choose_backend(&self->choice, &backend, error))
        return NULL;

    /* The caller may be on the thread of a context that is not the session's alone, and another
     * user's request would need that thread. On software, the process has only one context. */
    GstGLContext *context = self->choice.context;
    self->target = (NnTarget){
        .backend = {self->choice.kind, context, .threads = options->threads},
        .options = {(NnPrecision) options->precision, .tune = options->tune},
        .exclusive = context && (options->gl_context || !nn_gl_context_is_hardware(context)),
    };
    self->choice.provisional &= !options->gl_context;
    describe(self, &self->choice, self->choice.reason);
    return compile_early(self, error) ? g_steal_pointer(&self) : NULL;
}

NneSession *nne_session_ref(NneSession *session)
{
    return g_atomic_rc_box_acquire(session);
}

static void clear(void *data)
{
    NneSession *self = data;
    g_clear_pointer(&self->profile, nn_profile_free);
    g_queue_clear_full(&self->compiled, compiled_free);
    nn_choice_clear(&self->choice);
    nne_model_unref(self->model);
    g_mutex_clear(&self->lock);
}

void nne_session_unref(NneSession *session)
{
    if (session)
        g_atomic_rc_box_release_full(session, clear);
}

NneBackend nne_session_get_backend(const NneSession *session)
{
    g_return_val_if_fail(session, NNE_BACKEND_AUTO);
    return g_atomic_int_get(&session->backend);
}

const char *nne_session_get_renderer(const NneSession *session)
{
    g_return_val_if_fail(session, NULL);
    return g_atomic_pointer_get(&((NneSession *) session)->renderer);
}

const char *nne_session_get_backend_reason(const NneSession *session)
{
    g_return_val_if_fail(session, NULL);
    return g_atomic_pointer_get(&((NneSession *) session)->reason);
}

void nne_session_start_profiling(NneSession *session)
{
    g_return_if_fail(session);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session->lock);
    g_clear_pointer(&session->profile, nn_profile_free);
    session->profile = nn_profile_new();
    session->profiled = NULL;
}

char *nne_session_stop_profiling(NneSession *session)
{
    g_return_val_if_fail(session, NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session->lock);
    g_autoptr(NnProfile) profile = g_steal_pointer(&session->profile);
    return profile ? nn_profile_trace(profile) : NULL;
}

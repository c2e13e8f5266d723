/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/compiled/compiled.h"

#include "cpu/fast/fast.h"
#include "gl/gl.h"
#include "runtime/compiled/aside.h"
#include "runtime/network/key.h"
#include "runtime/registry.h"
#include "vision/decode.h"

/* As many runs as the read-back ring lets be queued: more would only wait. */
#define GPU_RUNS 3

/* With the default number of workers, these fill sixteen processors. */
#define CPU_HELPERS 8

#define LONGEST_PAUSE_US 100000

struct NnCompiled {
    NnRegistered entry;
    NnModel *model;  /* the key has its address */
    NnTarget target; /* its context is `origin`, until it has one of its own to run in */
    GWeakRef origin;
    bool on_gpu, on_hardware; /* as far as is known before compiling */

    /* What to compile: a graph, or a network that builds one. */
    NnGraph *graph;
    char **outputs;
    NnNetwork *network;
    NnSize size;

    NnErrand *errand; /* NULL if it is exclusive */
    GCancellable *unwanted;

    /* The errand's, until it is done. */
    NnChoice choice;
    NnPlan *plan;
    NnQueue *queue;
    GError *error;
};

static bool is_still_wanted(void *unwanted, const char *stage, int done, int total)
{
    return !g_cancellable_is_cancelled(unwanted);
}

static NnCompileOptions options_of(const NnCompiled *self)
{
    NnCompileOptions options = self->target.options;
    if (!self->target.exclusive) {
        options.progress = is_still_wanted;
        options.progress_data = self->unwanted;
    }
    return options;
}

/* The gate is not in the key. A network whose decoder needs another gets the whole tensor. */
static void choose_gate(const NnCompiled *self, NnCompileOptions *options)
{
    const NnSettings *settings = self->network->settings;
    if (!settings->outputs)
        return;
    const int count = (int) g_strv_length(settings->outputs);
    g_autofree NnPort *ports = g_new(NnPort, count);
    for (int i = 0; i < count; i++) {
        const int output = nn_graph_find_output(self->graph, settings->outputs[i]);
        const NnValue value = output < 0 ? NN_NONE : self->graph->outputs[output].value;
        if (value == NN_NONE)
            return;
        const NnNode *node = self->graph->nodes[value];
        ports[i] = (NnPort){settings->outputs[i], node->type, node->shape};
    }
    NnGate gate;
    const int gated = nn_decode_gate(settings, ports, count, self->size, &gate);
    for (int i = 0; gated >= 0 && self->outputs[i]; i++) {
        if (g_str_equal(self->outputs[i], settings->outputs[gated])) {
            options->gate = gate;
            options->gated = i;
        }
    }
}

static NnPlan *make_plan(NnCompiled *self, GError **error)
{
    NnPlanParams params = {options_of(self), (const char *const *) self->outputs};
    if (self->network) {
        params.states = (const NnStateLink *) self->network->states->data;
        params.n_states = (int) self->network->states->len;
        self->graph = nn_network_build(self->network, self->size, error);
        if (self->graph)
            choose_gate(self, &params.compile);
    }
    return self->graph ? nn_plan_new(self->graph, self->choice.backend, &params, error) : NULL;
}

typedef struct Pace {
    GCancellable *unwanted;
    int64_t since;
} Pace;

/* A driver may stop all streams while it compiles a shader. They get as long again to catch up. */
static bool give_way(void *data, const char *stage, int done, int total)
{
    Pace *pace = data;
    g_usleep(MIN(g_get_monotonic_time() - pace->since, LONGEST_PAUSE_US));
    pace->since = g_get_monotonic_time();
    return !g_cancellable_is_cancelled(pace->unwanted);
}

/* Frames flow meanwhile, so GL compiles it aside. */
static NnPlan *make_batch(void *data, int members, GError **error)
{
    const NnCompiled *self = data;
    GstGLContext *context = self->choice.context;
    NnBackendRequest request = {self->choice.kind, context,
                                .threads = self->target.backend.threads};
    const bool on_gl = self->choice.kind == NN_BACKEND_GL;
    if (on_gl && self->on_hardware && !(request.loader = nn_aside_borrow(context, error)))
        return NULL;

    NnCompileOptions options = options_of(self);
    options.members = members;
    Pace pace = {self->unwanted, g_get_monotonic_time()};
    if (on_gl && self->queue) {
        options.progress = give_way;
        options.progress_data = &pace;
    }
    g_auto(NnChoice) choice = {0};
    NnPlan *plan = nn_choose_backend(&choice, &request, error)
                       ? nn_plan_batch(self->plan, choice.backend, &options, error)
                       : NULL;
    nn_aside_return(context, request.loader);
    return plan;
}

static NnQueue *make_queue(NnCompiled *self, GError **error)
{
    const NnPlanInfo *info = nn_plan_info(self->plan);
    const int cores = (int) g_get_num_processors(), threads = self->target.backend.threads;
    const int demanded = MIN(self->target.max_batch, NN_MAX_MEMBERS);
    const NnBatching batching = {demanded ? demanded : nn_ladder_choose_most(info), demanded,
                                 make_batch, self};

    /* A GPU takes one run after another, unless its plan leaves it idle for steps on the CPU. */
    if (nn_choice_is_gpu(&self->choice))
        return nn_queue_new(self->plan, info->passes < info->n_steps ? MIN(cores, GPU_RUNS) : 1,
                            GPU_RUNS, &batching, error);

    /* Batches form only where requests wait. */
    const int side_by_side = threads ? MAX(cores / threads, 1) : 1;
    return nn_queue_new(self->plan, batching.most > 1 ? side_by_side : cores,
                        MAX(MIN(cores, CPU_HELPERS), side_by_side), &batching, error);
}

/* Guards each target's context. */
G_LOCK_DEFINE_STATIC(contexts);

/* The origin, and a sink's window with it, may then go before the model does. */
static GstGLContext *move_aside(NnCompiled *self, GstGLContext *origin, GError **error)
{
    GstGLContext *aside = nn_aside_borrow(origin, error);
    if (!aside)
        return NULL;
    g_weak_ref_set(&self->origin, origin);
    G_LOCK(contexts);
    self->target.backend.context = aside;
    G_UNLOCK(contexts);
    gst_object_unref(origin);
    return aside;
}

static void compile(void *data)
{
    NnCompiled *self = data;
    GError **error = &self->error;
    NnBackendRequest request = self->target.backend;
    g_autoptr(GstGLContext) context = request.context ? gst_object_ref(request.context) : NULL;
    if (self->target.compile_aside)
        request.loader = nn_aside_borrow(context, error);
    if (self->target.run_aside && !*error)
        request.context = move_aside(self, context, error);

    if (!*error && nn_choose_backend(&self->choice, &request, error))
        self->plan = make_plan(self, error);
    if (self->plan)
        self->queue = make_queue(self, error);
    nn_aside_return(context, request.loader);
    g_clear_pointer(&self->graph, nn_graph_unref);
    g_clear_pointer(&self->network, nn_network_unref);
}

static void free_compiled(NnCompiled *self)
{
    g_cancellable_cancel(self->unwanted);
    nn_errand_free(self->errand);
    if (self->queue)
        nn_queue_free(self->queue);
    nn_choice_clear(&self->choice);
    g_autoptr(GstGLContext) origin = g_weak_ref_get(&self->origin);
    if (origin)
        nn_aside_return(origin, g_steal_pointer(&self->target.backend.context));
    g_weak_ref_clear(&self->origin);
    gst_clear_object(&self->target.backend.context);
    nn_graph_unref(self->graph);
    nn_network_unref(self->network);
    nn_model_unref(self->model);
    g_strfreev(self->outputs);
    g_object_unref(self->unwanted);
    g_clear_error(&self->error);
    g_free(self->entry.key);
    g_free(self);
}

static bool share_objects(const NnRegistered *known, const NnRegistered *fresh)
{
    const NnCompiled *a = (const NnCompiled *) known, *b = (const NnCompiled *) fresh;
    G_LOCK(contexts);
    GstGLContext *first = a->target.backend.context, *second = b->target.backend.context;
    const bool share =
        !a->on_gpu || first == second ||
        (a->on_hardware && b->on_hardware && gst_gl_context_can_share(first, second));
    G_UNLOCK(contexts);
    return share;
}

static NnRegistry registry = {share_objects};

static void begin(NnRegistered *entry)
{
    NnCompiled *self = (NnCompiled *) entry;
    self->errand = nn_errand_start(NULL, compile, self);
}

/* llvmpipe reads what another of its contexts frees, so a software renderer gets no second one. */
static void settle_target(NnCompiled *self)
{
    NnTarget *target = &self->target;
    const NnBackendKind kind = target->backend.kind;
    const bool wants_gpu = kind == NN_BACKEND_GL || kind == NN_BACKEND_VULKAN;
    self->on_hardware = target->backend.context && (kind == NN_BACKEND_AUTO || wants_gpu) &&
                        nn_gl_context_is_hardware(target->backend.context);
    self->on_gpu = self->on_hardware || wants_gpu;
    target->compile_aside &= self->on_hardware && kind != NN_BACKEND_VULKAN;
    target->run_aside &= self->on_hardware;
}

/* Only what changes the plan on that device. */
static char *full_key(const NnCompiled *self, const GString *graph_key)
{
    const NnTarget *target = &self->target;
    const NnCompileOptions *options = &target->options;
    if (self->on_gpu)
        return g_strdup_printf("%s %d gpu %d %d %d %d %d %d", graph_key->str, target->max_batch,
                               target->backend.kind == NN_BACKEND_VULKAN, options->unoptimised,
                               options->precision, options->tune, options->pictures,
                               target->run_aside);
    g_autoptr(NnBackend) cpu = nn_cpu_backend_new(target->backend.threads);
    const NnBackendKind kind = target->backend.kind ? target->backend.kind : NN_BACKEND_CPU;
    return g_strdup_printf("%s %d %s %d %s", graph_key->str, target->max_batch,
                           nn_backend_kind_names[kind], options->unoptimised, cpu->renderer);
}

static NnCompiled *new_compiled(const NnCompiled *wanted)
{
    NnCompiled *self = g_new(NnCompiled, 1);
    *self = *wanted;
    self->model = nn_model_ref(wanted->model);
    self->graph = wanted->graph ? nn_graph_ref(wanted->graph) : NULL;
    self->network = wanted->network ? nn_network_ref(wanted->network) : NULL;
    self->outputs = g_strdupv(wanted->outputs);
    self->unwanted = g_cancellable_new();
    g_weak_ref_init(&self->origin, NULL);
    if (self->target.backend.context)
        gst_object_ref(self->target.backend.context);
    return self;
}

static NnCompiled *join(const NnCompiled *wanted, const GString *graph_key)
{
    NnCompiled *self = new_compiled(wanted);
    self->entry.key = full_key(self, graph_key);
    NnCompiled *found = (NnCompiled *) nn_registry_join(&registry, &self->entry, begin);
    if (found != self)
        free_compiled(self);
    return found;
}

/* `wanted` borrows its fields. */
static NnCompiled *find_or_compile(NnCompiled *wanted, const GString *graph_key)
{
    NnTarget *target = &wanted->target;
    if (target->exclusive) {
        NnCompiled *self = new_compiled(wanted);
        compile(self);
        return self;
    }

    settle_target(wanted);
    NnCompiled *found = join(wanted, graph_key);
    if (!wanted->on_hardware || target->run_aside ||
        found->target.backend.context == target->backend.context)
        return found;

    /* That one runs on another pipeline's GL thread, which a sink may hold up for any time. */
    nn_compiled_release(found);
    target->run_aside = true;
    return join(wanted, graph_key);
}

NnCompiled *nn_compiled_for_network(NnNetwork *network, NnSize size, const NnTarget *target)
{
    NnCompiled wanted = {.model = network->model,
                         .target = *target,
                         .outputs = network->outputs,
                         .network = network,
                         .size = size};
    g_autoptr(GString) key = nn_key_of_network(network, size);
    return find_or_compile(&wanted, key);
}

NnCompiled *nn_compiled_for_graph(NnModel *model, NnGraph *graph, const char *const *outputs,
                                  const NnTarget *target)
{
    NnCompiled wanted = {
        .model = model, .target = *target, .graph = graph, .outputs = (char **) outputs};
    g_autoptr(GString) key = nn_key_of_graph(model, graph, outputs);
    return find_or_compile(&wanted, key);
}

void nn_compiled_release(NnCompiled *compiled)
{
    if (compiled && (compiled->target.exclusive || nn_registry_leave(&registry, &compiled->entry)))
        free_compiled(compiled);
}

bool nn_compiled_is_settled(NnCompiled *compiled)
{
    return !compiled->errand || nn_errand_is_done(compiled->errand);
}

bool nn_compiled_wait(NnCompiled *compiled, GCancellable *cancellable, GError **error)
{
    if (compiled->errand && !nn_errand_wait(compiled->errand, cancellable))
        return nn_fail(error, NN_ERROR_CANCELLED, "compiling was cancelled");
    if (compiled->error)
        g_propagate_error(error, g_error_copy(compiled->error));
    return !compiled->error;
}

const NnChoice *nn_compiled_choice(const NnCompiled *compiled)
{
    return &compiled->choice;
}

NnQueue *nn_compiled_queue(const NnCompiled *compiled)
{
    return compiled->queue;
}

NnPlan *nn_compiled_plan(const NnCompiled *compiled)
{
    return compiled->plan;
}

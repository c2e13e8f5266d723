/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/compiled/queue.h"

#include <string.h>

#include "runtime/compiled/line.h"

struct NnQueue {
    NnPlan *first; /* the other single ones are its twins */
    int image_input, n_inputs, n_outputs;
    NnTensor **zeros; /* for each input: a state's first value, or NULL */
    bool has_state;
    int width, most, n_helpers;
    GThreadPool *helpers; /* from the first errand on */

    int visits; /* atomic; under way */
    NnLine line;
    NnLadder *ladder;
    GAsyncQueue *idle; /* of single plans */

    /* The leader's, if there is only one at a time: the plans of the last two runs. */
    NnPlan *latest, *earlier;
};

/* A request on its way. Its leader may fill in the outcome. */
typedef struct Visit {
    NnTicket ticket;
    const NnRequest *request;
    NnFrame frame; /* the request's, and staged if that helps */
    int batch;
    GError *error;
} Visit;

static bool find_inputs(NnQueue *queue, GError **error)
{
    const NnGraph *graph = nn_plan_info(queue->first)->graph;
    queue->n_inputs = graph->n_inputs;
    queue->n_outputs = nn_plan_info(queue->first)->n_outputs;
    queue->zeros = g_new0(NnTensor *, graph->n_inputs + 1);
    for (int i = 0; i < graph->n_inputs; i++) {
        if (graph->inputs[i].image != NN_IMAGE_NONE)
            queue->image_input = i;
    }
    for (int i = 0; i < graph->n_outputs; i++) {
        const int input = graph->outputs[i].feeds;
        if (input < 0 || queue->zeros[input])
            continue;
        const NnNode *state = graph->nodes[graph->inputs[input].value];
        queue->has_state = true;
        queue->zeros[input] = nn_tensor_new(state->type, &state->shape, error);
        if (!queue->zeros[input])
            return false;
    }
    return true;
}

NnQueue *nn_queue_new(NnPlan *plan, int width, int helpers, const NnBatching *batching,
                      GError **error)
{
    NnQueue *queue = g_new(NnQueue, 1);
    *queue = (NnQueue){plan, .width = width, .n_helpers = helpers,
                       .idle = g_async_queue_new_full((GDestroyNotify) nn_plan_free)};
    nn_line_init(&queue->line, width);
    g_async_queue_push(queue->idle, plan);
    if (!find_inputs(queue, error)) {
        nn_queue_free(queue);
        return NULL;
    }
    queue->most = queue->has_state ? 1 : batching->most;
    if (queue->most > 1)
        queue->ladder = nn_ladder_new(batching);
    return queue;
}

void nn_queue_free(NnQueue *queue)
{
    if (queue->helpers)
        g_thread_pool_free(queue->helpers, FALSE, FALSE);
    g_clear_pointer(&queue->ladder, nn_ladder_free);
    g_async_queue_unref(queue->idle);
    nn_tensors_clear(queue->zeros, queue->n_inputs);
    g_free(queue->zeros);
    nn_line_clear(&queue->line);
    g_free(queue);
}

NnErrand *nn_queue_start(NnQueue *queue, NnErrandFunc func, void *data)
{
    if (g_once_init_enter(&queue->helpers))
        g_once_init_leave(&queue->helpers, nn_errand_pool_new(queue->n_helpers));
    NnErrand *errand = nn_errand_start(queue->helpers, func, data);

    /* Each member of a batch waits on a thread. */
    const int threads = g_thread_pool_get_max_threads(queue->helpers);
    if (threads < queue->n_helpers * queue->most && g_thread_pool_unprocessed(queue->helpers))
        g_thread_pool_set_max_threads(queue->helpers, threads + 1, NULL);
    return errand;
}

static NnPlan *take_single(NnQueue *queue, GError **error)
{
    NnPlan *plan = g_async_queue_try_pop(queue->idle);
    return plan ? plan : nn_plan_twin(queue->first, error);
}

/* Accepts NULL. */
static void return_plan(NnQueue *queue, NnPlan *plan)
{
    if (plan && nn_plan_info(plan)->members > 1)
        nn_ladder_return(queue->ladder, plan);
    else if (plan)
        g_async_queue_push_front(queue->idle, plan);
}

void nn_queue_release_state(NnQueue *queue, NnState *state)
{
    NnPlan *plan = g_steal_pointer(&state->plan);
    if (plan == queue->first)
        return_plan(queue, plan);
    else if (plan)
        nn_plan_free(plan);
}

static void feed(const NnQueue *queue, const Visit *visit, NnFeed *feeds)
{
    for (ptrdiff_t i = 0; i < visit->request->count; i++)
        feeds[i * queue->n_inputs + queue->image_input] =
            (NnFeed){.frame = &visit->frame, .packing = &visit->request->packings[i]};
}

static bool run_timed(NnPlan *plan, NnRun *run, NnProfile *profile, GError **error)
{
    run->step_ns = profile ? nn_profile_begin(profile) : NULL;
    const bool done = nn_plan_run(plan, run, error);
    if (done && profile)
        nn_profile_end(profile);
    return done;
}

/* A plan has room for the pictures of one run. */
static bool run_and_consume(const NnQueue *queue, NnPlan *plan, const NnRequest *request,
                            const NnFeed *feeds, GError **error)
{
    const int size = nn_plan_info(plan)->members;
    g_autofree NnTensor **outputs = g_new0(NnTensor *, (size_t) size * queue->n_outputs);
    bool ok = true;
    for (ptrdiff_t first = 0; ok && first < request->count; first += size) {
        NnRun run = {(int) MIN(size, request->count - first), &feeds[first * queue->n_inputs],
                     outputs};
        ok = run_timed(plan, &run, request->profile, error);
        for (ptrdiff_t i = 0; ok && i < run.count; i++)
            ok = request->consume(request->data, (int) (first + i), &outputs[i * queue->n_outputs],
                                  error);
        nn_tensors_clear(outputs, run.count * queue->n_outputs);
    }
    return ok;
}

static void serve_alone(const NnQueue *queue, NnPlan *plan, Visit *visit, bool from_zeros)
{
    const NnRequest *request = visit->request;
    g_autofree NnFeed *feeds = g_new0(NnFeed, (size_t) request->count * queue->n_inputs);
    for (int i = 0; from_zeros && i < queue->n_inputs; i++)
        feeds[i].tensor = queue->zeros[i];
    feed(queue, visit, feeds);

    NnRun run = {request->count, feeds, request->outputs};
    if (request->consume ? run_and_consume(queue, plan, request, feeds, &visit->error)
                         : run_timed(plan, &run, request->profile, &visit->error))
        visit->batch = MIN(request->count, nn_plan_info(plan)->members);
}

static Visit *next_of(const Visit *visit)
{
    return (Visit *) visit->ticket.next;
}

static bool serve_together(const NnQueue *queue, NnPlan *plan, Visit *leader)
{
    const size_t n_inputs = queue->n_inputs, n_outputs = queue->n_outputs;
    NnRun run = {0};
    for (const Visit *visit = leader; visit; visit = next_of(visit))
        run.count += visit->request->count;
    g_autofree NnFeed *feeds = g_new0(NnFeed, run.count * n_inputs);
    g_autofree NnTensor **outputs = g_new0(NnTensor *, run.count * n_outputs);
    size_t first = 0;
    for (const Visit *visit = leader; visit; first += visit->request->count, visit = next_of(visit))
        feed(queue, visit, &feeds[first * n_inputs]);

    run.feeds = feeds;
    run.outputs = outputs;
    if (!nn_plan_run(plan, &run, NULL))
        return false;
    first = 0;
    for (Visit *visit = leader; visit; first += visit->request->count, visit = next_of(visit)) {
        memcpy(visit->request->outputs, &outputs[first * n_outputs],
               visit->request->count * n_outputs * sizeof(NnTensor *));
        visit->batch = MIN(run.count, nn_plan_info(plan)->members);
    }
    return true;
}

/* A plan for the leader and for those that it takes along, or NULL for it alone. */
static NnPlan *form_batch(NnQueue *queue, Visit *leader)
{
    NnTicket *ticket = &leader->ticket;
    if (!queue->ladder || leader->request->profile)
        return NULL;
    if (!ticket->members)
        return nn_ladder_take(queue->ladder, leader->request->count);

    /* One run keeps the device busy while the next is put together. Until then the line grows. */
    if (queue->earlier &&
        (nn_plan_info(queue->latest)->members > 1 || nn_queue_count_waiting(queue)))
        nn_plan_await(queue->earlier, queue->earlier == queue->latest);
    NnPlan *plan = nn_ladder_take(queue->ladder, nn_line_count(&queue->line, ticket, queue->most));
    if (plan)
        nn_line_take(&queue->line, ticket,
                     (int) nn_round_up(ticket->members, nn_plan_info(plan)->members));
    return plan;
}

static void lead(NnQueue *queue, Visit *leader)
{
    NnPlan *plan = form_batch(queue, leader);
    if (!plan && !(plan = take_single(queue, &leader->error)))
        return;
    /* After a failure each runs again by itself, so that only the one at fault fails. */
    if (!next_of(leader) || !serve_together(queue, plan, leader)) {
        for (Visit *visit = leader; visit; visit = next_of(visit))
            serve_alone(queue, plan, visit, false);
    }
    if (queue->width == 1) {
        queue->earlier = queue->latest;
        queue->latest = plan;
    }
    return_plan(queue, plan);
}

static void visit_without_state(NnQueue *queue, Visit *visit)
{
    const NnRequest *request = visit->request;
    visit->ticket.members = request->consume || request->profile ? 0 : request->count;
    if (nn_line_enter(&queue->line, &visit->ticket, request->cancellable, &visit->error) &&
        visit->ticket.standing == NN_STANDING_LEADS) {
        lead(queue, visit);
        nn_line_leave(&queue->line, &visit->ticket);
    }
}

/* A state lives among a plan's activations, so its stream keeps that plan. */
static void visit_with_state(NnQueue *queue, Visit *visit)
{
    const NnRequest *request = visit->request;
    NnState *state = request->state;
    const bool from_zeros = !state->plan || state->epoch != request->epoch;
    state->epoch = request->epoch;
    if (!state->plan)
        state->plan = take_single(queue, &visit->error);
    if (!state->plan ||
        !nn_line_enter(&queue->line, &visit->ticket, request->cancellable, &visit->error)) {
        nn_queue_release_state(queue, state);
        return;
    }
    serve_alone(queue, state->plan, visit, from_zeros);
    nn_line_leave(&queue->line, &visit->ticket);
}

int nn_queue_run(NnQueue *queue, const NnRequest *request, GError **error)
{
    NnBackend *backend = nn_plan_info(queue->first)->backend;
    Visit visit = {.request = request, .frame = *request->frame};

    /* Staging keeps the device's thread free for the others. For a lone stream it is a detour. */
    const bool is_crowded = g_atomic_int_add(&queue->visits, 1) > 0;
    if (is_crowded && visit.frame.format.memory == NN_FRAME_HOST && backend->funcs->stage)
        backend->funcs->stage(backend, &visit.frame);

    (queue->has_state ? visit_with_state : visit_without_state)(queue, &visit);
    g_atomic_int_add(&queue->visits, -1);
    if (visit.frame.staged)
        backend->funcs->unstage(backend, &visit.frame);
    if (visit.error)
        g_propagate_error(error, visit.error);
    return visit.batch;
}

int nn_queue_count_waiting(NnQueue *queue)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->line.lock);
    return (int) queue->line.waiting.length;
}

GPtrArray *nn_queue_run_named(NnQueue *queue, const NnNamedTensor *inputs, int count,
                              NnProfile *profile, GCancellable *cancellable, GError **error)
{
    NnTicket ticket = {0};
    if (!nn_line_enter(&queue->line, &ticket, cancellable, error))
        return NULL;
    NnPlan *plan = take_single(queue, error);
    double *step_ns = profile ? nn_profile_begin(profile) : NULL;
    GPtrArray *outputs = plan ? nn_plan_time_named(plan, inputs, count, step_ns, error) : NULL;
    if (outputs && profile)
        nn_profile_end(profile);
    return_plan(queue, plan);
    nn_line_leave(&queue->line, &ticket);
    return outputs;
}

bool nn_queue_lend(NnQueue *queue, bool (*use)(NnPlan *plan, void *data, GError **error),
                   void *data, GCancellable *cancellable, GError **error)
{
    NnTicket ticket = {0};
    if (!nn_line_enter(&queue->line, &ticket, cancellable, error))
        return false;
    NnPlan *plan = take_single(queue, error);
    const bool done = plan && use(plan, data, error);
    return_plan(queue, plan);
    nn_line_leave(&queue->line, &ticket);
    return done;
}

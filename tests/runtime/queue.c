/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A compiled model's queue. A request is held in its `consume`, for as long as a test likes. */
#include "runtime/compiled/queue.h"

#include "cpu/reference/reference.h"
#include "engine/graph/builder.h"

static GAsyncQueue *arrived, *released;

/* Its model gives the one pixel that it is shown. */
static NnPlan *compile(void *largest, int members, GError **error)
{
    if (largest && members > GPOINTER_TO_INT(largest)) {
        g_set_error(error, NN_ERROR, NN_ERROR_LIMIT, "too large");
        return NULL;
    }
    g_autoptr(NnBuilder) b = nn_builder_new(nn_reference_backend());
    const NnValue x = nn_image_input(b, "x", NN_FLOAT32, &NN_SHAPE(1, 1, 1, 1), NN_IMAGE_CHW);
    nn_output(b, "y", nn_unary(b, NN_ABS, x));
    g_autoptr(NnGraph) graph = nn_builder_finish(b, error);
    return nn_plan_new(graph, nn_reference_backend(), &(NnPlanParams){{.members = members}}, error);
}

static NnQueue *new_batching_queue(int width, NnBatching batching)
{
    batching.compile = compile;
    return nn_queue_new(compile(NULL, 1, NULL), width, 1, &batching, NULL);
}

static NnQueue *new_queue(int width)
{
    return new_batching_queue(width, (NnBatching){1});
}

#define MOST_PARTS 8

typedef struct Caller {
    NnQueue *queue;
    GCancellable *cancellable;

    /* With parts it is not held, and each of them is a pixel: `shade`, and then one more. */
    int parts, shade;

    bool fails;

    int batch;
    NnErrand *errand;
    GError *error;
} Caller;

static bool hold(void *data, int packing, NnTensor *const *outputs, GError **error)
{
    const Caller *caller = data;
    g_async_queue_push(arrived, data);
    g_async_queue_pop(released);
    return !caller->fails || nn_fail(error, NN_ERROR_INPUT, "as it was told");
}

static void call(void *data)
{
    Caller *caller = data;
    const NnColorMatrix first_channel = {{{1}}};
    uint8_t pixels[MOST_PARTS];
    NnPacking packings[MOST_PARTS];
    for (int i = 0; i < MOST_PARTS; i++) {
        pixels[i] = caller->shade + i;
        const int x = caller->fails && caller->parts ? MOST_PARTS : i;
        packings[i] = (NnPacking){{x, 0, 1, 1}, {0, 0, 1, 1}, .to_tensor = first_channel};
    }
    const NnFrame frame = {{.components = {{0, 0, 1}, {0, 0, 1}, {0, 0, 1}}},
                           .width = MOST_PARTS,
                           .height = 1,
                           {{pixels, MOST_PARTS}},
                           first_channel};

    NnTensor *outputs[MOST_PARTS] = {0};
    const NnRequest request = {&frame,
                               packings,
                               MAX(caller->parts, 1),
                               outputs,
                               .consume = caller->parts ? NULL : hold,
                               .data = data,
                               .cancellable = caller->cancellable};
    caller->batch = nn_queue_run(caller->queue, &request, &caller->error);
    for (int i = 0; caller->batch && i < caller->parts; i++)
        g_assert_cmpfloat_with_epsilon(nn_tensor_real(outputs[i], 0), pixels[i], 0.01);
    nn_tensors_clear(outputs, MOST_PARTS);
}

static void start(Caller *caller, NnQueue *queue)
{
    caller->queue = queue;
    caller->errand = nn_errand_start(NULL, call, caller);
}

static void assert_ends(Caller *caller, int code)
{
    nn_errand_wait(caller->errand, NULL);
    nn_errand_free(caller->errand);
    g_assert_cmpint(caller->error ? caller->error->code : -1, ==, code);
    g_clear_error(&caller->error);
}

static void assert_nobody_arrives(void)
{
    g_assert_null(g_async_queue_timeout_pop(arrived, 50000));
}

static void test_two_at_once(void)
{
    NnQueue *queue = new_queue(2);
    Caller callers[5] = {0};
    for (int i = 0; i < 5; i++)
        start(&callers[i], queue);
    g_async_queue_pop(arrived);
    for (int i = 1; i < 5; i++) {
        g_async_queue_pop(arrived);
        assert_nobody_arrives();
        g_async_queue_push(released, queue);
    }
    g_async_queue_push(released, queue);
    for (int i = 0; i < 5; i++)
        assert_ends(&callers[i], -1);
    nn_queue_free(queue);
}

static void test_trouble(void)
{
    NnQueue *queue = new_queue(1);
    g_autoptr(GCancellable) cancellable = g_cancellable_new();
    Caller failing = {.fails = true}, leaving = {.cancellable = cancellable}, patient = {0};
    start(&failing, queue);
    g_async_queue_pop(arrived);
    start(&leaving, queue);
    start(&patient, queue);
    assert_nobody_arrives();

    /* It leaves while the device is still busy, and gives up no room that it did not have. */
    g_cancellable_cancel(cancellable);
    assert_ends(&leaving, NN_ERROR_CANCELLED);
    assert_nobody_arrives();

    g_async_queue_push(released, queue);
    assert_ends(&failing, NN_ERROR_INPUT);
    g_assert_true(g_async_queue_pop(arrived) == &patient);
    g_async_queue_push(released, queue);
    assert_ends(&patient, -1);
    nn_queue_free(queue);
}

static void test_withdrawn_errand(void)
{
    NnQueue *queue = new_queue(2);
    Caller running = {queue}, withdrawn = {queue}, last = {queue};
    running.errand = nn_queue_start(queue, call, &running);
    withdrawn.errand = nn_queue_start(queue, call, &withdrawn);
    last.errand = nn_queue_start(queue, call, &last);
    g_assert_true(g_async_queue_pop(arrived) == &running);
    nn_errand_free(withdrawn.errand);

    g_async_queue_push(released, queue);
    g_assert_true(g_async_queue_pop(arrived) == &last);
    g_async_queue_push(released, queue);
    assert_ends(&running, -1);
    assert_ends(&last, -1);
    nn_queue_free(queue);
}

/* Lets the callers come one by one while the device is busy. */
static void line_up(NnQueue *queue, Caller *holder, Caller *callers, int count)
{
    start(holder, queue);
    g_async_queue_pop(arrived);
    for (int i = 0; i < count; i++) {
        start(&callers[i], queue);
        while (nn_queue_count_waiting(queue) <= i)
            g_usleep(100);
    }
}

static void let_go(NnQueue *queue, Caller *holder)
{
    g_async_queue_push(released, queue);
    assert_ends(holder, -1);
}

/* Each batch is the front of the line, so nobody is passed over. */
static void test_batches_in_order(void)
{
    NnQueue *queue = new_batching_queue(1, (NnBatching){4, true});
    Caller holder = {0}, callers[] = {{.parts = 1, .shade = 10}, {.parts = 2, .shade = 20},
                                      {.parts = 3, .shade = 30}, {.parts = 1, .shade = 40},
                                      {.parts = 7, .shade = 50}, {.parts = 1, .shade = 60}};
    line_up(queue, &holder, callers, 6);
    let_go(queue, &holder);
    for (int i = 0; i < 6; i++) {
        assert_ends(&callers[i], -1);
        g_assert_cmpint(callers[i].batch, ==, ((int[]){3, 3, 4, 4, 4, 4})[i]);
    }
    nn_queue_free(queue);
}

static void test_trouble_in_a_batch(void)
{
    NnQueue *queue = new_batching_queue(1, (NnBatching){4, true});
    g_autoptr(GCancellable) cancellable = g_cancellable_new();
    Caller holder = {0}, callers[] = {{.parts = 1, .shade = 10},
                                      {.parts = 1, .cancellable = cancellable},
                                      {.parts = 1, .fails = true},
                                      {.parts = 2, .shade = 40}};
    line_up(queue, &holder, callers, 4);
    g_cancellable_cancel(cancellable);
    assert_ends(&callers[1], NN_ERROR_CANCELLED);
    let_go(queue, &holder);
    assert_ends(&callers[0], -1);
    assert_ends(&callers[2], NN_ERROR_INPUT);
    assert_ends(&callers[3], -1);
    nn_queue_free(queue);
}

/* Requests are served singly while their size is compiled, and 8 turns out to be too large. */
static void test_sizes_on_demand(void)
{
    NnQueue *queue = new_batching_queue(1, (NnBatching){8, .data = GINT_TO_POINTER(4)});
    Caller caller = {queue, .parts = 7};
    call(&caller);
    g_assert_cmpint(caller.batch, ==, 1);
    while (caller.batch == 1)
        call(&caller);
    g_assert_cmpint(caller.batch, ==, 4);
    nn_queue_free(queue);
}

static NnPlan *compile_when_let(void *gate, int members, GError **error)
{
    g_async_queue_pop(gate);
    return compile(NULL, members, error);
}

/* Two members would leave a batch of 64 nearly empty, so they run singly until theirs is ready. */
static void test_a_generous_most(void)
{
    GAsyncQueue *gate = g_async_queue_new();
    g_async_queue_push(gate, gate);
    NnLadder *ladder = nn_ladder_new(&(NnBatching){64, true, compile_when_let, gate});
    g_assert_null(nn_ladder_take(ladder, 2));

    /* That one miss has started it. */
    while (g_async_queue_length(gate) == 0)
        g_usleep(200);
    g_async_queue_push(gate, gate);
    NnPlan *plan;
    while (!(plan = nn_ladder_take(ladder, 2)))
        g_usleep(200);
    g_assert_cmpint(nn_plan_info(plan)->members, ==, 2);
    nn_ladder_return(ladder, plan);
    nn_ladder_free(ladder);
    g_async_queue_unref(gate);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    arrived = g_async_queue_new();
    released = g_async_queue_new();
    g_test_add_func("/queue/width", test_two_at_once);
    g_test_add_func("/queue/trouble", test_trouble);
    g_test_add_func("/queue/withdrawn-errand", test_withdrawn_errand);
    g_test_add_func("/queue/batches-in-order", test_batches_in_order);
    g_test_add_func("/queue/trouble-in-a-batch", test_trouble_in_a_batch);
    g_test_add_func("/queue/sizes-on-demand", test_sizes_on_demand);
    g_test_add_func("/queue/a-generous-most", test_a_generous_most);
    return g_test_run();
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The thread pool, and plans that share it. */
#include <stdatomic.h>

#include "compare.h"
#include "cpu/fast/fast.h"
#include "cpu/fast/pool.h"
#include "cpu/reference/reference.h"

#define THREADS 5
#define MAX_TASKS 23

typedef struct CountJob {
    NnJob job;
    int *runs;
    atomic_int *arrived; /* if set, each task waits for all the others */
} CountJob;

static void count(const void *data, int64_t task, float *scratch)
{
    const CountJob *job = data;
    job->runs[task]++;
    ++*scratch;
    if (job->arrived) {
        ++*job->arrived;
        while (*job->arrived < job->job.tasks)
            g_usleep(100);
    }
}

static void test_each_task_runs_once(void)
{
    NnThreadPool *pool = nn_thread_pool_new(THREADS);
    for (int round = 0; round < 2000; round++) {
        int runs[MAX_TASKS] = {0};
        float scratch[THREADS] = {0}, total = 0;
        const CountJob job = {{count, round % MAX_TASKS + 1}, runs};
        g_assert_true(nn_thread_pool_acquire(pool) == pool);
        g_assert_null(nn_thread_pool_acquire(pool));
        nn_thread_pool_run(pool, &job.job, scratch, 1);
        nn_thread_pool_release(pool);

        for (int i = 0; i < MAX_TASKS; i++)
            g_assert_cmpint(runs[i], ==, i < job.job.tasks);
        for (int i = 0; i < THREADS; i++)
            total += scratch[i];
        g_assert_cmpfloat(total, ==, job.job.tasks);
    }
    nn_thread_pool_free(pool);
}

/* The job can only end if every worker takes part, whether it was awake or asleep. */
static void test_all_workers_wake(void)
{
    NnThreadPool *pool = nn_thread_pool_new(THREADS);
    for (int round = 0; round < 50; round++) {
        int runs[THREADS] = {0};
        float scratch[THREADS] = {0};
        atomic_int arrived = 0;
        const CountJob job = {{count, THREADS}, runs, &arrived};
        nn_thread_pool_run(nn_thread_pool_acquire(pool), &job.job, scratch, 1);
        nn_thread_pool_release(pool);
        for (int i = 0; i < THREADS; i++)
            g_assert_cmpfloat(scratch[i], ==, 1);
        g_usleep(round % 2 * 1000);
    }
    nn_thread_pool_free(pool);
}

static NnTensor *convolve(NnBackend *backend, int runs)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autoptr(NnTensor) input = random_tensor(rand, NN_FLOAT32, &NN_SHAPE(1, 19, 30, 30), -1, 1);
    g_autoptr(NnTensor) weights = random_tensor(rand, NN_FLOAT32, &NN_SHAPE(37, 19, 3, 3), -1, 1);
    g_autoptr(NnBuilder) b = nn_builder_new(nn_reference_backend());
    const NnValue x = nn_input(b, "x", NN_FLOAT32, &input->shape);
    const NnValue y = nn_conv(b, x, nn_constant(b, weights), NN_NONE, &(NnConv){NN_WINDOW_1X1, 1});
    nn_output(b, "y", nn_softmax(b, y, NN_AXIS(1)));
    g_autoptr(NnGraph) graph = nn_builder_finish(b, NULL);
    g_autoptr(NnPlan) plan = nn_plan_new(graph, backend, NULL, NULL);

    NnTensor *first = NULL;
    for (int i = 0; i < runs; i++) {
        g_autoptr(NnTensor) output = NULL;
        g_assert_true(nn_plan_run(plan, &(NnRun){1, &(NnFeed){input}, &output}, NULL));
        first = first ? first : nn_tensor_ref(output);
        g_assert_true(nn_tensor_equal(first, output));
    }
    return first;
}

static void *convolve_often(void *backend)
{
    return convolve(backend, 5);
}

/* The bits depend neither on the number of threads nor on who gets them. */
static void test_plans_share_a_backend(void)
{
    g_autoptr(NnBackend) single = nn_cpu_backend_new(1);
    g_autoptr(NnBackend) shared = nn_cpu_backend_new(THREADS);
    g_autoptr(NnTensor) expected = convolve(single, 1);
    GThread *callers[3];
    for (int i = 0; i < 3; i++)
        callers[i] = g_thread_new("caller", convolve_often, shared);
    for (int i = 0; i < 3; i++) {
        g_autoptr(NnTensor) got = g_thread_join(callers[i]);
        g_assert_true(nn_tensor_equal(got, expected));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cpu/threads/each-task-runs-once", test_each_task_runs_once);
    g_test_add_func("/cpu/threads/all-workers-wake", test_all_workers_wake);
    g_test_add_func("/cpu/threads/plans-share-a-backend", test_plans_share_a_backend);
    return g_test_run();
}

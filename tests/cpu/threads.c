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

static void *count_tasks(void *pool)
{
    NnCrew *crew = nn_crew_new(pool, THREADS);
    for (int round = 0; round < 2000; round++) {
        int runs[MAX_TASKS] = {0};
        float scratch[THREADS] = {0}, total = 0;
        const CountJob job = {{count, round % MAX_TASKS + 1}, runs};
        nn_crew_begin(crew);
        nn_crew_run(crew, &job.job, scratch, 1);
        nn_crew_end(crew);

        for (int i = 0; i < MAX_TASKS; i++)
            g_assert_cmpint(runs[i], ==, i < job.job.tasks);
        for (int i = 0; i < THREADS; i++)
            total += scratch[i];
        g_assert_cmpfloat(total, ==, job.job.tasks);
    }
    nn_crew_free(crew);
    return NULL;
}

/* First alone, and then while workers move between callers. */
static void test_each_task_runs_once(void)
{
    NnThreadPool *pool = nn_thread_pool_new(16);
    count_tasks(pool);
    GThread *callers[3];
    for (int i = 0; i < 3; i++)
        callers[i] = g_thread_new("caller", count_tasks, pool);
    for (int i = 0; i < 3; i++)
        g_thread_join(callers[i]);
    nn_thread_pool_free(pool);
}

/* The job can only end if that many threads take part. */
static void assert_gets_at_least(NnCrew *crew, int threads)
{
    int runs[MAX_TASKS] = {0};
    float scratch[MAX_TASKS] = {0};
    atomic_int arrived = 0;
    const CountJob job = {{count, threads}, runs, &arrived};
    nn_crew_run(crew, &job.job, scratch, 1);
}

static void count_slowly(const void *job, int64_t task, float *scratch)
{
    g_usleep(500);
    count(job, task, scratch);
}

/* The tasks are slow, so that any other worker has time to join in. */
static bool gets_more_than(NnCrew *crew, int threads)
{
    int runs[MAX_TASKS] = {0};
    float scratch[MAX_TASKS] = {0}, by_others = 0;
    const CountJob job = {{count_slowly, MAX_TASKS}, runs};
    nn_crew_run(crew, &job.job, scratch, 1);
    for (int i = threads; i < MAX_TASKS; i++)
        by_others += scratch[i];
    return by_others > 0;
}

/* Each worker whose seat was closed may see one more job before it notices. */
static void assert_gets(NnCrew *crew, int threads)
{
    assert_gets_at_least(crew, threads);
    for (int tries = 0; gets_more_than(crew, threads); tries++)
        g_assert_cmpint(tries, <, MAX_TASKS);
}

/* Awake or asleep, and even with too few processors, since it was asked for. */
static void test_all_workers_wake(void)
{
    NnThreadPool *pool = nn_thread_pool_new(2);
    NnCrew *crew = nn_crew_new(pool, THREADS);
    for (int round = 0; round < 50; round++) {
        nn_crew_begin(crew);
        assert_gets_at_least(crew, THREADS);
        g_usleep(round % 3 * 500);
        assert_gets_at_least(crew, THREADS);
        nn_crew_end(crew);
        g_usleep(round % 2 * 1000);
    }
    nn_crew_free(crew);
    nn_thread_pool_free(pool);
}

#define MAX_CREWS 4

typedef struct Sharing {
    int processors, largest;
    int asks[MAX_CREWS], gets[MAX_CREWS]; /* threads */
} Sharing;

static void assert_sharing(const Sharing *sharing)
{
    NnThreadPool *pool = nn_thread_pool_new(sharing->processors);
    nn_crew_free(nn_crew_new(pool, sharing->largest));
    NnCrew *crews[MAX_CREWS];
    int count = 0;
    for (; count < MAX_CREWS && sharing->asks[count]; count++) {
        crews[count] = nn_crew_new(pool, sharing->asks[count]);
        nn_crew_begin(crews[count]);
        if (count == 0)
            assert_gets(crews[0], sharing->asks[0]);
    }
    for (int i = count - 1; i >= 0; i--)
        assert_gets(crews[i], sharing->gets[i]);

    for (int i = 0; i < count; i++) {
        if (i == count - 1)
            assert_gets(crews[i], sharing->asks[i]);
        nn_crew_end(crews[i]);
        nn_crew_free(crews[i]);
    }
    nn_thread_pool_free(pool);
}

static void test_workers_are_shared(void)
{
    static const Sharing sharings[] = {
        {16, 8, {4, 4}, {4, 4}},      {16, 4, {4, 4}, {3, 2}}, {16, 8, {2, 8, 8}, {2, 4, 4}},
        {4, 4, {4, 4}, {2, 2}},       {4, 4, {4, 1}, {3, 1}},  {4, 4, {4, 4, 4, 4}, {1, 1, 1, 1}},
        {2, 8, {8, 8, 8}, {1, 1, 1}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sharings); i++)
        assert_sharing(&sharings[i]);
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

static int count_workers(void)
{
    g_autoptr(GDir) tasks = g_dir_open("/proc/self/task", 0, NULL);
    int count = 0;
    for (const char *id; (id = g_dir_read_name(tasks));) {
        g_autofree char *path = g_strdup_printf("/proc/self/task/%s/comm", id), *name = NULL;
        count += g_file_get_contents(path, &name, NULL, NULL) && g_str_equal(name, "nn-cpu\n");
    }
    return count;
}

/* A thread names itself after it starts, and is listed for a moment after it is joined. */
static void assert_workers(int expected)
{
    for (int i = 0; i < 30000 && count_workers() != expected; i++)
        g_usleep(1000);
    g_assert_cmpint(count_workers(), ==, expected);
}

static void test_backends_share_the_pool(void)
{
    NnBackend *backends[6];
    for (int i = 0; i < 6; i++) {
        backends[i] = nn_cpu_backend_new(i < 3 ? 3 : THREADS);
        nn_tensor_unref(convolve(backends[i], 1));
        assert_workers(i < 3 ? 2 : THREADS - 1);
    }
    for (int i = 0; i < 6; i++)
        nn_backend_unref(backends[i]);
    assert_workers(0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cpu/threads/each-task-runs-once", test_each_task_runs_once);
    g_test_add_func("/cpu/threads/all-workers-wake", test_all_workers_wake);
    g_test_add_func("/cpu/threads/workers-are-shared", test_workers_are_shared);
    g_test_add_func("/cpu/threads/backends-share-the-pool", test_backends_share_the_pool);
    g_test_add_func("/cpu/threads/plans-share-a-backend", test_plans_share_a_backend);
    return g_test_run();
}

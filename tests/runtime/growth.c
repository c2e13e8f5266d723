/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whether ten times the nodes cost about ten times the processor time and memory, from opening the
 * file to the first result. A benchmark, as it judges times. Usage: runtime-growth [FAMILY...] */
#include <glib/gstdio.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/onnx-text.h"
#include "cpu/reference/reference.h"
#include "runtime/bind.h"
#include "runtime/choice.h"

#define FACTOR 10
/* n log n gives 13, and a larger graph falls out of the caches. A square gives 100. */
#define MAX_TIME_RATIO 25
#define MAX_MEMORY_RATIO 15
#define REPEATS 3

#define SHAPE "float32 1,4,2,2"
#define ADD(text, ...) g_string_append_printf(text, __VA_ARGS__)

static void write_chain(GString *text, int n)
{
    ADD(text, "input v0 " SHAPE "; weight w float32 4,4,1,1 0.25\n");
    for (int i = 0; i < n; i += 2)
        ADD(text, "Conv v%d,w t%d; Tanh t%d v%d\n", i, i, i, i + 2);
    ADD(text, "output v%d\n", n);
}

/* All branches are alive at once. */
static void write_fan(GString *text, int n)
{
    ADD(text, "input x " SHAPE "\n");
    for (int i = 0; i < n; i++)
        ADD(text, "weight w%d float32 4,4,1,1 %d; Conv x,w%d v%d\n", i, i, i, i);
    for (int i = 0; i < n; i++)
        ADD(text, i ? ",v%d" : "Concat v%d", i);
    ADD(text, " y axis=1; output y\n");
}

static void write_outputs(GString *text, int n)
{
    ADD(text, "input v0 " SHAPE "\n");
    for (int i = 0; i < n; i++)
        ADD(text, "Tanh v%d v%d; output v%d\n", i, i + 1, i + 1);
}

static void write_inputs(GString *text, int n)
{
    for (int i = 0; i < n; i++)
        ADD(text, "input x%d " SHAPE "; Tanh x%d y%d; output y%d\n", i, i, i, i);
}

static void refuse_convs(NnBackend *self, const NnGraph *graph, const char **reasons)
{
    for (NnValue v = 0; v < graph->n_nodes; v++)
        reasons[v] = graph->nodes[v]->op == NN_OP_CONV ? "it is a convolution" : NULL;
}

typedef struct Family {
    const char *name;
    void (*write)(GString *text, int n);
    int n;
    NnBackendKind backend;
    bool staged; /* the back end leaves every other node to the reference */
} Family;

static const Family families[] = {
    {"chain", write_chain, 2000, NN_BACKEND_CPU},
    {"fan", write_fan, 2000, NN_BACKEND_CPU},
    {"outputs", write_outputs, 2000, NN_BACKEND_CPU},
    {"inputs", write_inputs, 2000, NN_BACKEND_CPU},
    {"stages", write_chain, 2000, NN_BACKEND_REFERENCE, true},
    {"gl-chain", write_chain, 1000, NN_BACKEND_GL},
    {"gl-outputs", write_outputs, 500, NN_BACKEND_GL},
};

typedef struct Cost {
    double seconds, megabytes;
} Cost;

static Cost spent(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (Cost){(double) clock() / CLOCKS_PER_SEC, (double) usage.ru_maxrss / 1024};
}

static bool run(const char *path, NnBackend *backend, GError **error)
{
    g_autoptr(NnModel) model = nn_model_new_from_file(path, error);
    if (!model)
        return false;
    int count;
    const NnPort *ports = nn_model_inputs(model, &count);
    g_autoptr(NnTensor) zeros = nn_tensor_new(ports->type, &ports->shape, NULL);
    g_autofree NnNamedTensor *inputs = g_new(NnNamedTensor, count);
    for (int i = 0; i < count; i++)
        inputs[i] = (NnNamedTensor){ports[i].name, zeros};

    g_autoptr(NnGraph) graph = nn_model_build_for(model, inputs, count, NULL, error);
    g_autoptr(NnPlan) plan = graph ? nn_plan_new(graph, backend, NULL, error) : NULL;
    g_autoptr(GPtrArray) outputs = plan ? nn_plan_run_named(plan, inputs, count, error) : NULL;
    return outputs;
}

typedef struct Job {
    const Family *family;
    int n;
    const char *path, *warm_up;
} Job;

static Cost save(const Job *job)
{
    g_autoptr(GString) text = g_string_new(NULL);
    job->family->write(text, job->n);
    onnx_text_save(text->str, job->path);
    return (Cost){0};
}

static Cost measure(const Job *job)
{
    g_autoptr(GError) error = NULL;
    g_auto(NnChoice) choice = {0};
    const NnBackendRequest request = {job->family->backend, .may_create_context = true,
                                      .threads = 1};
    nn_choose_backend(&choice, &request, &error);
    g_assert_no_error(error);
    const NnBackendFuncs funcs = {nn_reference_backend()->funcs->compile, refuse_convs};
    NnBackend *backend = job->family->staged ? &(NnBackend){&funcs, "staged"} : choice.backend;

    run(job->warm_up, backend, &error);
    g_assert_no_error(error);
    const Cost before = spent();
    run(job->path, backend, &error);
    g_assert_no_error(error);
    const Cost after = spent();
    return (Cost){after.seconds - before.seconds, after.megabytes - before.megabytes};
}

/* In a process of its own, so that no heap is left over from other work. */
static Cost apart(Cost (*work)(const Job *), Job job)
{
    int ends[2], status;
    Cost cost;
    g_assert_cmpint(pipe(ends), ==, 0);
    if (fork() == 0) {
        cost = work(&job);
        _exit(write(ends[1], &cost, sizeof cost) != sizeof cost);
    }
    close(ends[1]);
    g_assert_cmpint(read(ends[0], &cost, sizeof cost), ==, sizeof cost);
    close(ends[0]);
    wait(&status);
    return cost;
}

static Cost least_cost(const Family *family, int n, const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "model.onnx", NULL);
    g_autofree char *warm_up = g_build_filename(folder, "warm-up.onnx", NULL);
    apart(save, (Job){family, n, path});
    apart(save, (Job){family, FACTOR, warm_up});
    Cost least = {G_MAXDOUBLE, G_MAXDOUBLE};
    for (int i = 0; i < REPEATS; i++) {
        const Cost cost = apart(measure, (Job){family, n, path, warm_up});
        least = (Cost){MIN(least.seconds, cost.seconds), MIN(least.megabytes, cost.megabytes)};
    }
    g_remove(path);
    g_remove(warm_up);
    return least;
}

int main(int argc, char **argv)
{
    g_autofree char *folder = g_dir_make_tmp("nn-growth-XXXXXX", NULL);
    bool all_pass = true;
    printf("%-11s %6s %9s %9s %6s %8s %8s %6s\n", "graph", "n", "ms", "ms at 10n", "ratio", "MB",
           "MB at 10n", "ratio");
    for (const Family *f = families; f < families + G_N_ELEMENTS(families); f++) {
        if (argc > 1 && !g_strv_contains((const char **) argv + 1, f->name))
            continue;
        fflush(stdout);
        const Cost small = least_cost(f, f->n, folder),
                   large = least_cost(f, FACTOR * f->n, folder);
        const Cost ratio = {large.seconds / small.seconds, large.megabytes / small.megabytes};
        const bool passes = ratio.seconds <= MAX_TIME_RATIO && ratio.megabytes <= MAX_MEMORY_RATIO;
        printf("%-11s %6d %9.0f %9.0f %6.1f %8.1f %8.1f %6.1f%s\n", f->name, f->n,
               small.seconds * 1e3, large.seconds * 1e3, ratio.seconds, small.megabytes,
               large.megabytes, ratio.megabytes, passes ? "" : "  TOO STEEP");
        all_pass &= passes;
    }
    g_rmdir(folder);
    return !all_pass;
}

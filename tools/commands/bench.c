/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>
#include <time.h>

#include "commands/commands.h"
#include "report.h"
#include "runtime/profile.h"
#include "specimen.h"

#define MIN_RUNS 5
#define MAX_PROFILED_RUNS 100
#define WARM_UP_SHARE 4 /* a quarter of the measurement, so that clocks have risen */

typedef struct Bench {
    NnChoice choice;
    Specimen specimen;
    double load_ms;
    GArray *times_ms, *cpu_times_ms;
    NnProfile *profile;
    GError *error;
} Bench;

static void bench_clear(Bench *bench)
{
    specimen_clear(&bench->specimen);
    nn_choice_clear(&bench->choice);
    g_clear_pointer(&bench->times_ms, g_array_unref);
    g_clear_pointer(&bench->cpu_times_ms, g_array_unref);
    g_clear_pointer(&bench->profile, nn_profile_free);
    g_clear_error(&bench->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

static double read_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double) now.tv_sec * 1e3 + (double) now.tv_nsec / 1e6;
}

static double now_ms(void)
{
    return read_ms(CLOCK_MONOTONIC);
}

/* From opening the file to the first result. That run leaves the input on the device. */
static bool load(Bench *bench, const Options *options, GError **error)
{
    Specimen *specimen = &bench->specimen;
    double start = now_ms();
    if (!specimen_load(specimen, options, error) || !specimen_build(specimen, error))
        return false;
    bench->load_ms = now_ms() - start;

    if (!specimen_settle_choice(specimen, &bench->choice, true, error))
        return false;
    start = now_ms();
    if (!specimen_compile(specimen, &bench->choice, error))
        return false;
    bench->load_ms += now_ms() - start;

    if (!specimen_invent_feeds(specimen, error))
        return false;
    start = now_ms();
    g_autoptr(GPtrArray) outputs =
        specimen_run_members(specimen, specimen->plan, 0, options->compile.members, error);
    bench->load_ms += now_ms() - start;
    return outputs;
}

static bool run_once(Bench *bench, double *step_ns)
{
    NnPlan *plan = bench->specimen.plan;
    const NnPlanInfo *info = nn_plan_info(plan);
    const int n_outputs = info->members * info->n_outputs;
    g_autofree NnFeed *unchanged =
        g_new0(NnFeed, (size_t) info->members * info->graph->n_inputs + 1);
    g_autofree NnTensor **outputs = g_new0(NnTensor *, n_outputs + 1);

    const NnRun run = {info->members,    unchanged,          outputs,
                       .blocking = true, .step_ns = step_ns, .borrowing = true};
    bool ok = nn_plan_run(plan, &run, &bench->error);
    for (int i = 0; ok && i < n_outputs; i++)
        ok = nn_tensor_wait(outputs[i], &bench->error);
    nn_tensors_clear(outputs, n_outputs);
    return ok;
}

static bool time_runs(Bench *bench, int least, double duration_ms)
{
    g_array_set_size(bench->times_ms, 0);
    g_array_set_size(bench->cpu_times_ms, 0);
    const double end = now_ms() + duration_ms;
    for (int i = 0; i < least || now_ms() < end; i++) {
        const double cpu_start = read_ms(CLOCK_PROCESS_CPUTIME_ID), start = now_ms();
        if (!run_once(bench, NULL))
            return false;
        const double elapsed = now_ms() - start;
        const double used = read_ms(CLOCK_PROCESS_CPUTIME_ID) - cpu_start;
        g_array_append_val(bench->times_ms, elapsed);
        g_array_append_val(bench->cpu_times_ms, used);
    }
    return true;
}

static void measure(GstGLContext *context, void *data)
{
    Bench *bench = data;
    const Options *options = bench->specimen.options;
    const int least = options->runs ? options->runs : MIN_RUNS;
    const double duration_ms = options->runs ? 0 : options->seconds * 1e3;
    if (!time_runs(bench, 1 + least / WARM_UP_SHARE, duration_ms / WARM_UP_SHARE) ||
        !time_runs(bench, least, duration_ms) || !bench->profile)
        return;

    /* Apart from the rest, because timing each step slows a run. */
    nn_profile_set_plan(bench->profile, nn_plan_info(bench->specimen.plan));
    for (guint i = 0; i < MIN(bench->times_ms->len, MAX_PROFILED_RUNS); i++) {
        if (!run_once(bench, nn_profile_begin(bench->profile)))
            return;
        nn_profile_end(bench->profile);
    }
}

static int compare_times(const void *a, const void *b)
{
    const double x = *(const double *) a, y = *(const double *) b;
    return (x > y) - (x < y);
}

/* By nearest rank, of sorted times. */
static double percentile(const GArray *times, double percent)
{
    return g_array_index(times, double, MAX((int) ceil(percent / 100 * times->len), 1) - 1);
}

static void describe_bench(JsonObject *report, const Bench *bench)
{
    const NnPlanInfo *info = nn_plan_info(bench->specimen.plan);
    const bool half = bench->specimen.options->compile.precision == NN_PRECISION_FP16;
    describe_choice(report, &bench->choice);
    set_text(report, "precision", half ? "fp16" : "fp32");
    json_object_set_int_member(report, "batch", info->members);
    set_number(report, "median_ms", percentile(bench->times_ms, 50));
    set_number(report, "p99_ms", percentile(bench->times_ms, 99));
    set_number(report, "min_ms", percentile(bench->times_ms, 0));
    set_number(report, "load_ms", bench->load_ms);
    set_number(report, "cpu_median_ms", percentile(bench->cpu_times_ms, 50));
    set_number(report, "cpu_p99_ms", percentile(bench->cpu_times_ms, 99));
    json_object_set_int_member(report, "runs", bench->times_ms->len);
    json_object_set_int_member(report, "passes", info->passes);
    json_object_set_int_member(report, "cpu_steps", count_cpu_steps(info));
    set_number(report, "flops", count_flops(info));
    if (!bench->specimen.options->profile)
        return;

    JsonArray *steps = add_array(report, "steps");
    for (int i = 0; i < info->n_steps; i++) {
        JsonObject *step = add_object(steps);
        const double ns = nn_profile_mean_ns(bench->profile, i);
        describe_step(step, &info->steps[i]);
        set_number(step, "time_us", ns / 1e3);
        set_number(step, "gflops", info->steps[i].flops / ns);
    }
}

static void print_profile(const Bench *bench)
{
    const NnPlanInfo *info = nn_plan_info(bench->specimen.plan);
    double total_ns = 0;
    for (int i = 0; i < info->n_steps; i++)
        total_ns += nn_profile_mean_ns(bench->profile, i);

    print_line("%4s %9s %5s %9s %9s %7s  %-18s %s", "step", "us", "%", "GFLOP/s", "kB", "GB/s",
               "shape", "kernel");
    for (int i = 0; i < info->n_steps; i++) {
        const NnStep *step = &info->steps[i];
        const double ns = nn_profile_mean_ns(bench->profile, i), per_ns = ns > 0 ? 1 / ns : 0;
        print_line("%4d %9.1f %5.1f %9.1f %9.1f %7.1f  %-18s %s%s (%s)", i, ns / 1e3,
                   100 * ns / MAX(total_ns, 1), step->flops * per_ns, step->bytes / 1e3,
                   step->bytes * per_ns, NN_SHAPE_TEXT(&step->shape),
                   step->cpu_reason ? "CPU: " : "", step->kernel, step->name);
    }
    print_line("%4s %9.1f", "all", total_ns / 1e3);
}

static void print_table(JsonArray *reports)
{
    print_line("%-9s %10s %10s %9s %6s %9s %6s  %s", "back end", "median ms", "p99 ms", "load ms",
               "passes", "CPU steps", "runs", "renderer");
    for (guint i = 0; i < json_array_get_length(reports); i++) {
        JsonObject *row = json_array_get_object_element(reports, i);
        print_line("%-9s %10.3f %10.3f %9.0f %6d %9d %6d  %s",
                   json_object_get_string_member(row, "backend"),
                   json_object_get_double_member(row, "median_ms"),
                   json_object_get_double_member(row, "p99_ms"),
                   json_object_get_double_member(row, "load_ms"),
                   (int) json_object_get_int_member(row, "passes"),
                   (int) json_object_get_int_member(row, "cpu_steps"),
                   (int) json_object_get_int_member(row, "runs"),
                   json_object_get_string_member(row, "renderer"));
    }
}

static bool bench_backend(const Options *options, int index, JsonObject *report, GError **error)
{
    g_auto(Bench) bench = {.times_ms = g_array_new(false, false, sizeof(double)),
                           .cpu_times_ms = g_array_new(false, false, sizeof(double))};
    if (options->profile || options->profile_file)
        bench.profile = nn_profile_new();
    if (!options_open_backend(options, index, &bench.choice, error) ||
        !load(&bench, options, error))
        return false;

    /* On the GL thread, as in an application that has a context of its own. */
    if (bench.choice.context)
        gst_gl_context_thread_add(bench.choice.context, measure, &bench);
    else
        measure(NULL, &bench);
    if (bench.error) {
        g_propagate_error(error, g_steal_pointer(&bench.error));
        return false;
    }

    g_array_sort(bench.times_ms, compare_times);
    g_array_sort(bench.cpu_times_ms, compare_times);
    describe_bench(report, &bench);
    if (!options->json && options->backends[index] == NN_BACKEND_AUTO)
        print_choice(&bench.choice);
    if (!options->json && options->profile)
        print_profile(&bench);
    return !options->profile_file ||
           nn_profile_write_trace(bench.profile, options->profile_file, error);
}

bool command_bench(const Options *options, GError **error)
{
    g_autoptr(JsonArray) reports = json_array_new();
    for (int i = 0; i < options->n_backends; i++) {
        if (!bench_backend(options, i, add_object(reports), error))
            return false;
    }
    if (!options->json)
        print_table(reports);
    else if (options->n_backends == 1)
        print_json_object(json_array_get_object_element(reports, 0));
    else
        print_json_array(reports);
    return true;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "commands/commands.h"
#include "compare.h"
#include "cpu/reference/reference.h"
#include "engine/passes/passes.h"
#include "job.h"
#include "report.h"

static GPtrArray *run_on(const Job *job, NnGraph *graph, NnBackend *backend,
                         const NnCompileOptions *compile, GError **error)
{
    const NnPlanParams params = {.compile = *compile};
    g_autoptr(NnPlan) plan = nn_plan_new(graph, backend, &params, error);
    return plan ? job_run(job, plan, error) : NULL;
}

/* Fails at the first result that differs. */
static bool compare_results(const Job *job, const NnGraph *graph, const char *kind,
                            GPtrArray *const results[2], JsonArray *list, GError **error)
{
    const Tolerance tolerance = tolerance_for(job->model, job->options);
    for (guint i = 0; i < results[0]->len; i++) {
        const NnTensor *reference = results[1]->pdata[i];
        const char *name = graph->outputs[i].name;
        double relative_error;
        const bool matches =
            compare_tensors(results[0]->pdata[i], reference, &tolerance, &relative_error, error);

        JsonObject *entry = add_object(list);
        describe_tensor(entry, name, reference->type, &reference->shape);
        set_number(entry, "relative_error", relative_error);
        json_object_set_boolean_member(entry, "passed", matches);
        if (!job->options->json)
            print_line("%-6s %4u %-7s %8.1e  %-18s %s", kind, i, matches ? "ok" : "DIFFERS",
                       relative_error, NN_SHAPE_TEXT(&reference->shape), name);
        if (!matches) {
            g_prefix_error(error, "%s %u, '%s', is the first to differ from the reference: ", kind,
                           i, name);
            return false;
        }
    }
    return true;
}

static bool check_graph(const Job *job, NnGraph *graph, const char *kind, NnBackend *backend,
                        JsonArray *list, GError **error)
{
    const NnCompileOptions plain = {.unoptimised = true};
    g_autoptr(GPtrArray) ours = run_on(job, graph, backend, &job->options->compile, error);
    g_autoptr(GPtrArray) reference =
        ours ? run_on(job, graph, nn_reference_backend(), &plain, error) : NULL;
    return reference &&
           compare_results(job, graph, kind, (GPtrArray *[]){ours, reference}, list, error);
}

bool command_check(const Options *options, GError **error)
{
    g_auto(NnChoice) choice = {0};
    g_auto(Job) job = {0};
    if (!job_load(&job, options, error) || !job_build(&job, error) ||
        !job_invent_feeds(&job, error) || !options_open_backend(options, 0, &choice, error))
        return false;
    g_autoptr(NnGraph) exposed = nn_graph_expose_steps(job.graph, error);
    if (!exposed)
        return false;

    g_autoptr(JsonObject) report = json_object_new();
    describe_choice(report, &choice);
    if (!options->json)
        print_choice(&choice);

    /* Reading every step back changes what is fused, so the plan that users get is checked too. */
    JsonArray *steps = add_array(report, "steps"), *outputs = add_array(report, "outputs");
    const bool passed = check_graph(&job, exposed, "step", choice.backend, steps, error) &&
                        check_graph(&job, job.graph, "output", choice.backend, outputs, error);

    json_object_set_boolean_member(report, "passed", passed);
    if (options->json)
        print_json_object(report);
    else if (passed)
        print_line("Every step and output matches the reference.");
    return passed;
}

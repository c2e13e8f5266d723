/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "commands/commands.h"
#include "compare.h"
#include "cpu/reference/reference.h"
#include "engine/rewrites/rewrites.h"
#include "report.h"
#include "specimen.h"

static GPtrArray *run_on(const Specimen *specimen, NnGraph *graph, NnBackend *backend,
                         const NnCompileOptions *compile, GError **error)
{
    const NnPlanParams params = {.compile = *compile};
    g_autoptr(NnPlan) plan = nn_plan_new(graph, backend, &params, error);
    return plan ? specimen_run(specimen, plan, error) : NULL;
}

/* Fails at the first result that differs. */
static bool compare_results(const Specimen *specimen, const NnGraph *graph, const char *kind,
                            GPtrArray *const results[2], JsonArray *list, GError **error)
{
    const Tolerance tolerance = tolerance_for(specimen->model, specimen->options);
    const bool batched = specimen->options->compile.members > 1;
    for (guint i = 0; i < results[0]->len; i++) {
        const NnTensor *reference = results[1]->pdata[i];
        const int member = (int) i / graph->n_outputs, index = (int) i % graph->n_outputs;
        const char *name = graph->outputs[index].name;
        g_autofree char *whose = batched ? g_strdup_printf("member %d, ", member) : g_strdup("");
        double relative_error;
        const bool matches =
            compare_tensors(results[0]->pdata[i], reference, &tolerance, &relative_error, error);

        JsonObject *entry = add_object(list);
        describe_tensor(entry, name, reference->type, &reference->shape);
        set_number(entry, "relative_error", relative_error);
        json_object_set_boolean_member(entry, "passed", matches);
        if (batched)
            json_object_set_int_member(entry, "member", member);
        if (!specimen->options->json)
            print_line("%s%-6s %4d %-7s %8.1e  %-18s %s", whose, kind, index,
                       matches ? "ok" : "DIFFERS", relative_error, NN_SHAPE_TEXT(&reference->shape),
                       name);
        if (!matches) {
            g_prefix_error(error, "%s%s %d, '%s', is the first to differ from %s: ", whose, kind,
                           index, name, batched ? "its run alone" : "the reference");
            return false;
        }
    }
    return true;
}

static bool check_graph(const Specimen *specimen, NnGraph *graph, const char *kind,
                        NnBackend *backend, JsonArray *list, GError **error)
{
    const NnCompileOptions plain = {.unoptimised = true};
    g_autoptr(GPtrArray) ours =
        run_on(specimen, graph, backend, &specimen->options->compile, error);
    g_autoptr(GPtrArray) reference =
        ours ? run_on(specimen, graph, nn_reference_backend(), &plain, error) : NULL;
    return reference &&
           compare_results(specimen, graph, kind, (GPtrArray *[]){ours, reference}, list, error);
}

/* Reading every step back changes what is fused, so the plan that users get is checked too. */
static bool check_steps(const Specimen *specimen, NnBackend *backend, JsonArray *steps,
                        JsonArray *outputs, GError **error)
{
    g_autoptr(NnGraph) exposed = nn_graph_expose_steps(specimen->graph, error);
    return exposed && check_graph(specimen, exposed, "step", backend, steps, error) &&
           check_graph(specimen, specimen->graph, "output", backend, outputs, error);
}

static bool check_batch(const Specimen *specimen, NnBackend *backend, JsonArray *list,
                        GError **error)
{
    const NnCompileOptions *options = &specimen->options->compile;
    NnPlanParams params = {*options};
    params.compile.members = 1;
    g_autoptr(NnPlan) single = nn_plan_new(specimen->graph, backend, &params, error);
    g_autoptr(NnPlan) batch = single ? nn_plan_batch(single, backend, options, error) : NULL;
    g_autoptr(GPtrArray) together =
        batch ? specimen_run_members(specimen, batch, 0, options->members, error) : NULL;
    if (!together)
        return false;

    g_autoptr(GPtrArray) alone = g_ptr_array_new_with_free_func((GDestroyNotify) nn_tensor_unref);
    for (int m = 0; m < options->members; m++) {
        GPtrArray *outputs = specimen_run_members(specimen, single, m, 1, error);
        if (!outputs)
            return false;
        g_ptr_array_extend_and_steal(alone, outputs);
    }
    return compare_results(specimen, specimen->graph, "output", (GPtrArray *[]){together, alone},
                           list, error);
}

bool command_check(const Options *options, GError **error)
{
    g_auto(NnChoice) choice = {0};
    g_auto(Specimen) specimen = {0};
    if (!specimen_load(&specimen, options, error) || !specimen_build(&specimen, error) ||
        !specimen_invent_feeds(&specimen, error) ||
        !options_open_backend(options, 0, &choice, error))
        return false;

    g_autoptr(JsonObject) report = json_object_new();
    describe_choice(report, &choice);
    if (!options->json)
        print_choice(&choice);

    const bool batched = options->compile.members > 1;
    JsonArray *steps = add_array(report, "steps"), *outputs = add_array(report, "outputs");
    const bool passed = batched ? check_batch(&specimen, choice.backend, outputs, error)
                                : check_steps(&specimen, choice.backend, steps, outputs, error);

    json_object_set_int_member(report, "batch", options->compile.members);
    json_object_set_boolean_member(report, "passed", passed);
    if (options->json)
        print_json_object(report);
    else if (passed && batched)
        print_line("Every member's outputs match its run alone.");
    else if (passed)
        print_line("Every step and output matches the reference.");
    return passed;
}

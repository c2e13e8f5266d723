/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A folder holds model.onnx, and test_data_set_N/ with input_I.pb and output_I.pb. */
#include <math.h>
#include <stdio.h>

#include "commands/commands.h"
#include "compare.h"
#include "gl/path.h"
#include "import/onnx/tensor.h"
#include "report.h"
#include "runtime/bind.h"
#include "runtime/location.h"
#include "specimen.h"

typedef struct Trial {
    const Options *options;
    NnBackend *backend;
    NnModel *model;
    JsonArray *steps; /* of all data sets' plans */
    int cpu_steps;
    double worst_error;
} Trial;

/* The tensors of `folder`/`kind`_0.pb and on. Their names go to `names`, which owns them. */
static GArray *read_tensors(const char *folder, const char *kind, GPtrArray *names, GError **error)
{
    g_autoptr(GArray) tensors = feeds_new();
    for (;;) {
        g_autofree char *path = g_strdup_printf("%s/%s_%u.pb", folder, kind, tensors->len);
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&tensors);

        char *name = NULL;
        g_autoptr(GBytes) bytes = nn_location_read(path, NULL, error);
        NnTensor *tensor = bytes ? nn_onnx_tensor_parse(bytes, &name, error) : NULL;
        g_ptr_array_add(names, name);
        if (!tensor) {
            g_prefix_error(error, "%s_%u.pb: ", kind, tensors->len);
            return NULL;
        }
        const NnNamedTensor named = {name ? name : "", tensor};
        g_array_append_val(tensors, named);
    }
}

/* Files go by position. One past the model's own inputs overrides a default, and goes by name. */
static void name_inputs(const NnModel *model, GArray *inputs)
{
    int n_ports;
    const NnPort *ports = nn_model_inputs(model, &n_ports);
    for (int i = 0; i < MIN(n_ports, (int) inputs->len); i++) {
        NnNamedTensor *input = &g_array_index(inputs, NnNamedTensor, i);
        if (!*input->name || (int) inputs->len <= n_ports)
            input->name = ports[i].name;
    }
}

static bool compare_outputs(Trial *trial, const NnGraph *graph, GPtrArray *outputs,
                            GArray *expected, GError **error)
{
    if (outputs->len != expected->len)
        return nn_fail(error, NN_ERROR_INVALID, "the model has %u outputs, but there are %u files",
                       outputs->len, expected->len);

    const Tolerance tolerance = tolerance_for(trial->model, trial->options);
    for (guint i = 0; i < outputs->len; i++) {
        const NnTensor *reference = g_array_index(expected, NnNamedTensor, i).tensor;
        double relative_error;
        const bool matches =
            compare_tensors(outputs->pdata[i], reference, &tolerance, &relative_error, error);
        trial->worst_error = fmax(trial->worst_error, relative_error);
        if (!matches) {
            g_prefix_error(error, "output %u, '%s': ", i, graph->outputs[i].name);
            return false;
        }
    }
    return true;
}

static void note_steps(Trial *trial, const NnPlanInfo *info)
{
    trial->cpu_steps = MAX(trial->cpu_steps, count_cpu_steps(info));
    for (int i = 0; i < info->n_steps; i++) {
        JsonObject *step = add_object(trial->steps);
        set_text(step, "kernel", info->steps[i].kernel);
        set_text(step, "backend", info->steps[i].backend);
    }
}

static bool run_data_set(Trial *trial, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) inputs = read_tensors(folder, "input", names, error);
    g_autoptr(GArray) expected = inputs ? read_tensors(folder, "output", names, error) : NULL;
    if (!expected)
        return false;
    name_inputs(trial->model, inputs);

    const NnNamedTensor *feeds = (NnNamedTensor *) inputs->data;
    const int n_feeds = (int) inputs->len;
    const NnPlanParams params = {.compile = trial->options->compile};
    g_autoptr(NnGraph) graph = nn_model_build_for(trial->model, feeds, n_feeds, NULL, error);
    g_autoptr(NnPlan) plan = graph ? nn_plan_new(graph, trial->backend, &params, error) : NULL;
    if (!plan)
        return false;
    note_steps(trial, nn_plan_info(plan));

    g_autoptr(GPtrArray) outputs = nn_plan_run_named(plan, feeds, n_feeds, error);
    return outputs && compare_outputs(trial, graph, outputs, expected, error);
}

static NnModel *load_model(const char *folder, GError **error)
{
    static const char *const files[] = {"model.onnx", "model.ort", "model.tflite"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(folder, files[i], NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return nn_model_new_from_file(path, error);
    }
    g_set_error(error, NN_ERROR, NN_ERROR_INPUT,
                "not a folder with model.onnx, model.ort or model.tflite");
    return NULL;
}

static bool run_folder(Trial *trial, const char *folder, GError **error)
{
    g_autoptr(NnModel) model = trial->model = load_model(folder, error);
    g_autoptr(GDir) entries = model ? g_dir_open(folder, 0, error) : NULL;
    if (!entries)
        return false;

    int n_sets = 0;
    for (const char *name; (name = g_dir_read_name(entries));) {
        if (!g_str_has_prefix(name, "test_data_set_"))
            continue;
        n_sets++;
        g_autofree char *set = g_build_filename(folder, name, NULL);
        if (!run_data_set(trial, set, error)) {
            g_prefix_error(error, "%s: ", name);
            return false;
        }
    }
    return n_sets > 0 || nn_fail(error, NN_ERROR_INPUT, "there is no test_data_set_0");
}

/* Which of the back end's kinds of kernels run. */
static const char *path_of(const NnChoice *choice)
{
    return choice->kind == NN_BACKEND_GL ? nn_gl_backend_path(choice->backend)
                                         : choice->backend->name;
}

static bool test_folder(const Options *options, const NnChoice *choice, const char *folder,
                        JsonObject *result)
{
    NnBackend *backend = choice->backend;
    Trial trial = {options, backend, .steps = add_array(result, "steps"), .worst_error = NAN};
    g_autoptr(GError) error = NULL;
    const bool passed = run_folder(&trial, folder, &error);
    const char *cause = error ? error->message : NULL;

    g_autofree char *name = nn_location_name(folder);
    set_text(result, "folder", name);
    set_text(result, "backend", backend->name);
    set_text(result, "path", path_of(choice));
    json_object_set_boolean_member(result, "passed", passed);
    json_object_set_int_member(result, "cpu_steps", trial.cpu_steps);
    set_number(result, "relative_error", trial.worst_error);
    set_text(result, "error", cause);
    if (options->json)
        return passed;

    if (!passed)
        print_line("FAIL %s (%s): %s", name, backend->name, cause);
    else if (trial.cpu_steps)
        print_line("PASS %s (%s, error %.1e, %d CPU steps)", name, backend->name, trial.worst_error,
                   trial.cpu_steps);
    else
        print_line("PASS %s (%s, error %.1e)", name, backend->name, trial.worst_error);
    fflush(stdout);
    return passed;
}

bool command_test(const Options *options, GError **error)
{
    g_autoptr(JsonObject) report = json_object_new();
    JsonArray *results = add_array(report, "results");
    g_autoptr(GString) failures = g_string_new(NULL);
    int passed = 0, failed = 0;
    for (int i = 0; i < options->n_backends; i++) {
        g_auto(NnChoice) choice = {0};
        if (!options_open_backend(options, i, &choice, error))
            return false;
        if (!options->json)
            print_choice(&choice);
        for (char **folder = options->operands; *folder; folder++) {
            JsonObject *result = add_object(results);
            if (test_folder(options, &choice, *folder, result))
                passed++;
            else if (failed++ == 0)
                g_string_printf(failures, "%s: %s", json_object_get_string_member(result, "folder"),
                                json_object_get_string_member(result, "error"));
        }
    }

    json_object_set_int_member(report, "passed", passed);
    json_object_set_int_member(report, "failed", failed);
    if (options->json)
        print_json_object(report);
    else
        print_line("%d passed, %d failed", passed, failed);
    if (failed > 1)
        g_string_append_printf(failures, " (and %d more)", failed - 1);
    return failed == 0 || nn_fail(error, NN_ERROR_INVALID, "%s", failures->str);
}

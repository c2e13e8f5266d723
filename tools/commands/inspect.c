/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "commands/commands.h"
#include "cpu/reference/reference.h"
#include "dot.h"
#include "report.h"
#include "runtime/location.h"
#include "specimen.h"
#include "vision/settings.h"

#define MAX_METADATA_CHARACTERS 70

/* Each section goes into `report`, and is printed as text unless that is NULL. */
static void show_ports(const char *key, const char *title, const NnPort *ports, int count,
                       JsonObject *report)
{
    JsonArray *list = report ? add_array(report, key) : NULL;
    if (!report)
        print_line("%s:", title);
    for (const NnPort *port = ports; port < ports + count; port++) {
        if (report)
            describe_tensor(add_object(list), port->name, port->type, &port->shape);
        else
            print_line("  %s: %s %s", port->name, nn_types[port->type].name,
                       port->shape.rank < 0 ? "of any shape" : NN_SHAPE_TEXT(&port->shape));
    }
}

/* The graph's shapes are inferred, so they replace those that the file declares. */
static void show_edges(const Specimen *specimen, JsonObject *report)
{
    const NnGraph *graph = specimen->graph;
    int n_inputs, n_outputs;
    const NnPort *declared = nn_model_inputs(specimen->model, &n_inputs);
    show_ports("inputs", "Inputs", declared, n_inputs, report);

    declared = nn_model_outputs(specimen->model, &n_outputs);
    g_autofree NnPort *outputs = g_memdup2(declared, n_outputs * sizeof *declared);
    for (int i = 0; graph && i < n_outputs; i++) {
        const int index = nn_graph_find_output(graph, outputs[i].name);
        if (index >= 0 && graph->outputs[index].value != NN_NONE) {
            const NnNode *node = graph->nodes[graph->outputs[index].value];
            outputs[i].type = node->type;
            outputs[i].shape = node->shape;
        }
    }
    show_ports("outputs", "Outputs", outputs, n_outputs, report);
}

static void show_metadata(const NnModel *model, JsonObject *report)
{
    GHashTable *metadata = nn_model_metadata(model);
    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(metadata), (GCompareFunc) g_strcmp0);
    JsonObject *entries = report ? json_object_new() : NULL;
    if (report)
        json_object_set_object_member(report, "metadata", entries);
    else if (keys)
        print_line("Metadata:");

    for (GList *key = keys; key; key = key->next) {
        const char *value = g_hash_table_lookup(metadata, key->data);
        const bool cut = g_utf8_strlen(value, -1) > MAX_METADATA_CHARACTERS;
        g_autofree char *start = cut ? g_utf8_substring(value, 0, MAX_METADATA_CHARACTERS) : NULL;
        if (report)
            set_text(entries, key->data, value);
        else
            print_line("  %s: %s%s", (char *) key->data, cut ? start : value, cut ? "..." : "");
    }
}

static char **list_evidence(const NnSettings *settings)
{
    g_autofree char *text = g_utf8_make_valid(settings->evidence ? settings->evidence : "", -1);
    return g_strsplit(g_strchomp(text), "\n", -1);
}

static void describe_settings(JsonObject *report, const NnSettings *settings)
{
    set_text(report, "family", settings->family ? settings->text[NN_SETTING_FAMILY] : NULL);
    JsonArray *list = add_array(report, "preprocessing");
    JsonArray *decoding = add_array(report, "decoding");
    for (NnSetting setting = 0; setting < NN_SETTING_COUNT; setting++) {
        if (!settings->text[setting])
            continue;
        JsonObject *entry = add_object(nn_setting_is_for_decoder(setting) ? decoding : list);
        set_text(entry, "name", nn_setting_name(setting));
        set_text(entry, "value", settings->text[setting]);
        set_text(entry, "source", nn_source_name(settings->source[setting]));
    }
    list = add_array(report, "evidence");
    g_auto(GStrv) findings = list_evidence(settings);
    for (char **line = findings; *line; line++)
        json_array_add_string_element(list, *line);
    list = add_array(report, "warnings");
    for (guint i = 0; i < settings->warnings->len; i++)
        json_array_add_string_element(list, settings->warnings->pdata[i]);
}

/* A model that nnfilter refuses may still be good for the other commands. */
static void show_settings(const Specimen *specimen, JsonObject *report)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = nn_location_path(specimen->options->operands[0]);
    const NnSettingsParams params = {path, .reference = nn_reference_backend()};
    g_autoptr(NnSettings) settings = nn_settings_resolve(specimen->model, &params, &error);
    if (report && settings) {
        describe_settings(report, settings);
    } else if (report) {
        set_text(report, "family", NULL);
        set_text(report, "video_error", error->message);
    } else if (settings) {
        g_autofree char *text = nn_settings_describe(settings);
        g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
        print_line("Family: %s", settings->family ? settings->text[NN_SETTING_FAMILY] : "none");
        print_line("Preprocessing and decoding, with each setting's source:");
        for (char **line = lines; *line; line++)
            print_line("  %s", *line);
        g_auto(GStrv) findings = list_evidence(settings);
        if (*findings)
            print_line("Evidence for its layout, from running its head on made-up values:");
        for (char **line = findings; *line; line++)
            print_line("  %s", *line);
        for (guint i = 0; i < settings->warnings->len; i++)
            print_line("Warning: %s", (char *) settings->warnings->pdata[i]);
    } else {
        print_line("Family: none; nnfilter refuses it: %s", error->message);
    }
}

static void show_unsupported(const NnModel *model, JsonObject *report)
{
    g_auto(GStrv) operators = nn_model_unsupported(model);
    if (report) {
        JsonArray *list = add_array(report, "unsupported");
        for (char **name = operators; *name; name++) {
            g_autofree char *valid = g_utf8_make_valid(*name, -1);
            json_array_add_string_element(list, valid);
        }
    } else {
        g_autofree char *list = g_strjoinv(", ", operators);
        print_line("Unsupported operators: %s", *operators ? list : "none");
    }
}

static void describe_plan(JsonObject *report, const NnPlanInfo *info)
{
    json_object_set_int_member(report, "passes", info->passes);
    json_object_set_int_member(report, "cpu_steps", count_cpu_steps(info));
    set_number(report, "flops", count_flops(info));
    json_object_set_int_member(report, "weight_bytes", (gint64) info->weight_bytes);
    json_object_set_int_member(report, "activation_bytes", (gint64) info->activation_bytes);
    json_object_set_int_member(report, "live_bytes", (gint64) info->live_bytes);
    JsonArray *steps = add_array(report, "steps");
    for (int i = 0; i < info->n_steps; i++)
        describe_step(add_object(steps), &info->steps[i]);
}

static void print_plan(const NnPlanInfo *info, bool every_step)
{
    g_autofree char *weights = g_format_size(info->weight_bytes);
    g_autofree char *activations = g_format_size(info->activation_bytes);
    g_autofree char *live = g_format_size(info->live_bytes);
    print_line("Passes: %d", info->passes);
    print_line("Arithmetic: %.4g GFLOPs", count_flops(info) / 1e9);
    print_line("Memory: %s of weights, %s of activations (%.2f times the live peak of %s)", weights,
               activations, (double) info->activation_bytes / (double) MAX(info->live_bytes, 1),
               live);

    print_line("CPU steps: %d", count_cpu_steps(info));
    for (const NnStep *step = info->steps; step < info->steps + info->n_steps; step++) {
        if (step->cpu_reason)
            print_line("  %s (%s): %s", step->name, step->kernel, step->cpu_reason);
    }
    if (every_step)
        print_line("Steps:");
    for (int i = 0; every_step && i < info->n_steps; i++) {
        const NnStep *step = &info->steps[i];
        print_line("  %4d %-4s %-18s %s (%s)", i, step->backend, NN_SHAPE_TEXT(&step->shape),
                   step->kernel, step->name);
    }
}

static void show_plan(const Specimen *specimen, const NnChoice *choice, JsonObject *report)
{
    if (report) {
        describe_choice(report, choice);
        describe_plan(report, nn_plan_info(specimen->plan));
    } else {
        print_choice(choice);
        print_plan(nn_plan_info(specimen->plan), specimen->options->steps);
    }
}

bool command_inspect(const Options *options, GError **error)
{
    g_auto(NnChoice) choice = {0};
    g_auto(Specimen) specimen = {0};
    if (!specimen_load(&specimen, options, error))
        return false;

    g_autoptr(GError) no_plan = NULL;
    const bool planned = specimen_build(&specimen, &no_plan) &&
                         options_open_backend(options, 0, &choice, &no_plan) &&
                         specimen_settle_choice(&specimen, &choice, true, &no_plan) &&
                         specimen_compile(&specimen, &choice, &no_plan);
    /* A model that leaves sizes to its user is not at fault. */
    const bool needs_sizes = !specimen.graph && specimen.bindings->len == 0 && !options->outputs &&
                             !options->dot && g_error_matches(no_plan, NN_ERROR, NN_ERROR_INPUT);

    g_autoptr(JsonObject) report = options->json ? json_object_new() : NULL;
    if (!options->dot) {
        show_edges(&specimen, report);
        show_metadata(specimen.model, report);
        show_settings(&specimen, report);
        show_unsupported(specimen.model, report);
    }
    if (planned && options->dot)
        print_dot(nn_plan_info(specimen.plan));
    else if (planned)
        show_plan(&specimen, &choice, report);
    else if (report)
        set_text(report, "error", no_plan->message);
    else if (needs_sizes)
        print_line("To see the plan, give --shape or --input: %s", no_plan->message);

    if (report)
        print_json_object(report);
    if (!planned && !needs_sizes)
        g_propagate_error(error, g_steal_pointer(&no_plan));
    return planned || needs_sizes;
}

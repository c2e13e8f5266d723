/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "specimen.h"

#include <string.h>

#include "cpu/reference/reference.h"
#include "runtime/location.h"
#include "runtime/npy.h"
#include "runtime/parse.h"

#define SEED 1

static bool blame_model(const Specimen *specimen, GError **error)
{
    g_autofree char *name = nn_location_name(specimen->options->operands[0]);
    g_prefix_error(error, "%s: ", name);
    return false;
}

static void clear_feed(void *feed)
{
    nn_tensor_unref(((NnNamedTensor *) feed)->tensor);
}

GArray *feeds_new(void)
{
    GArray *feeds = g_array_new(false, false, sizeof(NnNamedTensor));
    g_array_set_clear_func(feeds, clear_feed);
    return feeds;
}

static void clear_binding(void *data)
{
    NnBinding *binding = data;
    g_free((char *) binding->name);
    g_free((NnShape *) binding->shape);
}

/* The binding that "NAME=VALUE" speaks of; a bare value is for the input at its `position`. */
static NnBinding *find_binding(Specimen *specimen, const char *text, int position,
                               const char **value, GError **error)
{
    int n_ports;
    const NnPort *ports = nn_model_inputs(specimen->model, &n_ports);
    g_autofree char *name = nn_parse_assignment(text, value);
    if (!name && position >= n_ports) {
        g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "'%s' is one too many for %d inputs", text,
                    n_ports);
        return NULL;
    }
    if (!name)
        name = g_strdup(ports[position].name);

    for (guint i = 0; i < specimen->bindings->len; i++) {
        if (g_str_equal(g_array_index(specimen->bindings, NnBinding, i).name, name)) {
            g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "input '%s' is given twice", name);
            return NULL;
        }
    }
    const NnBinding binding = {.name = g_steal_pointer(&name)};
    g_array_append_val(specimen->bindings, binding);
    return &g_array_index(specimen->bindings, NnBinding, specimen->bindings->len - 1);
}

static bool read_bindings(Specimen *specimen, GError **error)
{
    char **inputs = specimen->options->inputs, **shapes = specimen->options->shapes;
    const char *value;
    for (int i = 0; inputs && inputs[i]; i++) {
        NnBinding *binding = find_binding(specimen, inputs[i], i, &value, error);
        if (!binding || !(binding->value = nn_npy_read(value, error)))
            return false;
        binding->shape = g_memdup2(&binding->value->shape, sizeof(NnShape));
        const NnNamedTensor feed = {binding->name, binding->value};
        g_array_append_val(specimen->feeds, feed);
    }
    for (int i = 0; shapes && shapes[i]; i++) {
        NnShape shape;
        NnBinding *binding = find_binding(specimen, shapes[i], i, &value, error);
        if (!binding || !nn_parse_shape(value, &shape, error))
            return false;
        binding->shape = g_memdup2(&shape, sizeof shape);
    }
    return true;
}

bool specimen_load(Specimen *specimen, const Options *options, GError **error)
{
    specimen->options = options;
    specimen->feeds = feeds_new();
    specimen->bindings = g_array_new(false, false, sizeof(NnBinding));
    g_array_set_clear_func(specimen->bindings, clear_binding);
    specimen->model = nn_location_load_model(options->operands[0], NULL, error);
    return specimen->model ? read_bindings(specimen, error) : blame_model(specimen, error);
}

bool specimen_build(Specimen *specimen, GError **error)
{
    const NnModelParams params = {
        .bindings = (NnBinding *) specimen->bindings->data,
        .n_bindings = (int) specimen->bindings->len,
        .outputs = (const char *const *) specimen->options->outputs,
        .reference = nn_reference_backend(),
    };
    specimen->graph = nn_model_build(specimen->model, &params, error);
    return specimen->graph || blame_model(specimen, error);
}

static NnTarget target_of(const Specimen *specimen, const NnChoice *choice)
{
    return (NnTarget){
        .backend = {choice->kind, choice->context, .threads = specimen->options->threads},
        .options = specimen->options->compile,
        .exclusive = true,
    };
}

bool specimen_compile(Specimen *specimen, const NnChoice *choice, GError **error)
{
    const NnTarget target = target_of(specimen, choice);
    specimen->compiled =
        nn_compiled_for_graph(specimen->model, specimen->graph,
                              (const char *const *) specimen->options->outputs, &target);
    if (!nn_compiled_wait(specimen->compiled, NULL, error))
        return blame_model(specimen, error);
    specimen->plan = nn_compiled_plan(specimen->compiled);
    return true;
}

bool specimen_settle_choice(Specimen *specimen, NnChoice *choice, bool may_time, GError **error)
{
    const NnWorkload work = {specimen->model, .graph = specimen->graph,
                             .outputs = (const char *const *) specimen->options->outputs};
    NnTarget target = target_of(specimen, choice);
    choice->provisional &= target.options.members <= 1;
    g_autoptr(NnContest) contest = nn_contest_new(choice, &work, &target);
    if (contest && may_time && !nn_contest_verdict(contest)) {
        if (!specimen_compile(specimen, choice, error))
            return false;
        nn_contest_begin(contest, specimen->compiled);
    }
    const NnVerdict *verdict = contest ? nn_contest_await(contest) : NULL;
    if (!verdict)
        return true;

    g_clear_pointer(&specimen->compiled, nn_compiled_release);
    target.backend.kind = verdict->winner;
    g_auto(NnChoice) provisional = *choice;
    *choice = (NnChoice){0};
    if (!nn_choose_backend(choice, &target.backend, error))
        return false;
    g_free(choice->reason);
    choice->reason = g_strdup(verdict->reason);
    return true;
}

/* Whether one of the first `given` feeds has that name. */
static bool is_fed(const Specimen *specimen, guint given, const char *name)
{
    for (guint i = 0; i < given; i++) {
        if (g_str_equal(g_array_index(specimen->feeds, NnNamedTensor, i).name, name))
            return true;
    }
    return false;
}

/* Bytes are pixels. Wider integers may be indices or sizes, so they stay small, unless there are
 * as many as in a picture. */
static void fill_randomly(NnTensor *tensor, GRand *random)
{
    const int64_t count = nn_tensor_count(tensor);
    const bool pixels = nn_types[tensor->type].size == 1 || tensor->shape.rank >= 4;
    const int most = (int) MIN(nn_types[tensor->type].max, pixels ? UINT8_MAX : 1);
    for (int64_t i = 0; i < count; i++) {
        if (nn_type_is_float(tensor->type))
            nn_store_real(tensor->type, tensor->data, i, g_rand_int(random) * 0x1p-32);
        else
            nn_store_integer(tensor->type, tensor->data, i, g_rand_int_range(random, 0, most + 1));
    }
}

bool specimen_invent_feeds(Specimen *specimen, GError **error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    const guint given = specimen->feeds->len;
    for (int i = 0; i < specimen->graph->n_inputs; i++) {
        const NnGraphInput *input = &specimen->graph->inputs[i];
        if (input->bound || is_fed(specimen, given, input->name))
            continue;
        const NnNode *node = specimen->graph->nodes[input->value];
        const NnNamedTensor feed = {input->name, nn_tensor_new(node->type, &node->shape, error)};
        if (!feed.tensor)
            return blame_model(specimen, error);
        fill_randomly(feed.tensor, random);
        g_array_append_val(specimen->feeds, feed);
    }
    return true;
}

GPtrArray *specimen_run(const Specimen *specimen, NnPlan *plan, GError **error)
{
    GPtrArray *outputs = nn_plan_run_named(plan, (NnNamedTensor *) specimen->feeds->data,
                                           (int) specimen->feeds->len, error);
    if (!outputs)
        blame_model(specimen, error);
    return outputs;
}

/* Whatever range or meaning the values have, these have it too. */
static NnTensor *turned(NnTensor *tensor, int member, GError **error)
{
    const int64_t count = nn_tensor_count(tensor);
    const size_t cut = count ? member * (count / 67 + 1) % count * nn_types[tensor->type].size : 0;
    NnTensor *copy = nn_tensor_new(tensor->type, &tensor->shape, error);
    if (copy && count) {
        memcpy(copy->data, (const char *) tensor->data + cut, tensor->size - cut);
        memcpy((char *) copy->data + tensor->size - cut, tensor->data, cut);
    }
    return copy;
}

GPtrArray *specimen_run_members(const Specimen *specimen, NnPlan *plan, int first, int count,
                                GError **error)
{
    const NnPlanInfo *info = nn_plan_info(plan);
    const int n_inputs = info->graph->n_inputs;
    g_autofree NnFeed *feeds = g_new0(NnFeed, (size_t) count * n_inputs + 1);
    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func((GDestroyNotify) nn_tensor_unref);
    g_ptr_array_set_size(outputs, count * info->n_outputs);

    bool ok = true;
    for (guint i = 0; ok && i < specimen->feeds->len; i++) {
        const NnNamedTensor *given = &g_array_index(specimen->feeds, NnNamedTensor, i);
        const int input = nn_graph_require_input(info->graph, given->name, error);
        ok = input >= 0;
        for (int m = 0; ok && m < count && !info->graph->inputs[input].bound; m++) {
            feeds[m * n_inputs + input].tensor = turned(given->tensor, first + m, error);
            ok = feeds[m * n_inputs + input].tensor;
        }
    }
    const NnRun run = {count, feeds, (NnTensor **) outputs->pdata, .blocking = true};
    ok = ok && nn_plan_run(plan, &run, error);
    for (guint i = 0; ok && i < outputs->len; i++)
        ok = nn_tensor_wait(outputs->pdata[i], error);
    for (int i = 0; i < count * n_inputs; i++)
        nn_tensor_unref(feeds[i].tensor);
    return ok || blame_model(specimen, error) ? g_steal_pointer(&outputs) : NULL;
}

void specimen_clear(Specimen *specimen)
{
    g_clear_pointer(&specimen->compiled, nn_compiled_release);
    g_clear_pointer(&specimen->feeds, g_array_unref);
    g_clear_pointer(&specimen->bindings, g_array_unref);
    nn_graph_unref(specimen->graph);
    nn_model_unref(specimen->model);
}

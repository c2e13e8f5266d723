/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "job.h"

#include "cpu/reference/reference.h"
#include "runtime/location.h"
#include "runtime/npy.h"
#include "runtime/parse.h"

#define SEED 1

static bool blame_model(const Job *job, GError **error)
{
    g_prefix_error(error, "%s: ", job->options->operands[0]);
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
static NnBinding *find_binding(Job *job, const char *text, int position, const char **value,
                               GError **error)
{
    int n_ports;
    const NnPort *ports = nn_model_inputs(job->model, &n_ports);
    g_autofree char *name = nn_parse_assignment(text, value);
    if (!name && position >= n_ports) {
        g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "'%s' is one too many for %d inputs", text,
                    n_ports);
        return NULL;
    }
    if (!name)
        name = g_strdup(ports[position].name);

    for (guint i = 0; i < job->bindings->len; i++) {
        if (g_str_equal(g_array_index(job->bindings, NnBinding, i).name, name)) {
            g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "input '%s' is given twice", name);
            return NULL;
        }
    }
    const NnBinding binding = {.name = g_steal_pointer(&name)};
    g_array_append_val(job->bindings, binding);
    return &g_array_index(job->bindings, NnBinding, job->bindings->len - 1);
}

static bool read_bindings(Job *job, GError **error)
{
    char **inputs = job->options->inputs, **shapes = job->options->shapes;
    const char *value;
    for (int i = 0; inputs && inputs[i]; i++) {
        NnBinding *binding = find_binding(job, inputs[i], i, &value, error);
        if (!binding || !(binding->value = nn_npy_read(value, error)))
            return false;
        binding->shape = g_memdup2(&binding->value->shape, sizeof(NnShape));
        const NnNamedTensor feed = {binding->name, binding->value};
        g_array_append_val(job->feeds, feed);
    }
    for (int i = 0; shapes && shapes[i]; i++) {
        NnShape shape;
        NnBinding *binding = find_binding(job, shapes[i], i, &value, error);
        if (!binding || !nn_parse_shape(value, &shape, error))
            return false;
        binding->shape = g_memdup2(&shape, sizeof shape);
    }
    return true;
}

bool job_load(Job *job, const Options *options, GError **error)
{
    job->options = options;
    job->feeds = feeds_new();
    job->bindings = g_array_new(false, false, sizeof(NnBinding));
    g_array_set_clear_func(job->bindings, clear_binding);
    job->model = nn_location_load_model(options->operands[0], NULL, error);
    return job->model ? read_bindings(job, error) : blame_model(job, error);
}

bool job_build(Job *job, GError **error)
{
    const NnModelParams params = {
        .bindings = (NnBinding *) job->bindings->data,
        .n_bindings = (int) job->bindings->len,
        .outputs = (const char *const *) job->options->outputs,
        .reference = nn_reference_backend(),
    };
    job->graph = nn_model_build(job->model, &params, error);
    return job->graph || blame_model(job, error);
}

bool job_compile(Job *job, NnBackend *backend, GError **error)
{
    const NnPlanParams params = {job->options->compile,
                                 (const char *const *) job->options->outputs};
    job->plan = nn_plan_new(job->graph, backend, &params, error);
    return job->plan || blame_model(job, error);
}

/* Whether one of the first `given` feeds has that name. */
static bool is_fed(const Job *job, guint given, const char *name)
{
    for (guint i = 0; i < given; i++) {
        if (g_str_equal(g_array_index(job->feeds, NnNamedTensor, i).name, name))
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

bool job_invent_feeds(Job *job, GError **error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    const guint given = job->feeds->len;
    for (int i = 0; i < job->graph->n_inputs; i++) {
        const NnGraphInput *input = &job->graph->inputs[i];
        if (input->bound || is_fed(job, given, input->name))
            continue;
        const NnNode *node = job->graph->nodes[input->value];
        const NnNamedTensor feed = {input->name, nn_tensor_new(node->type, &node->shape, error)};
        if (!feed.tensor)
            return blame_model(job, error);
        fill_randomly(feed.tensor, random);
        g_array_append_val(job->feeds, feed);
    }
    return true;
}

GPtrArray *job_run(const Job *job, NnPlan *plan, GError **error)
{
    GPtrArray *outputs =
        nn_plan_run_named(plan, (NnNamedTensor *) job->feeds->data, (int) job->feeds->len, error);
    if (!outputs)
        blame_model(job, error);
    return outputs;
}

void job_clear(Job *job)
{
    g_clear_pointer(&job->plan, nn_plan_free);
    g_clear_pointer(&job->feeds, g_array_unref);
    g_clear_pointer(&job->bindings, g_array_unref);
    nn_graph_unref(job->graph);
    nn_model_unref(job->model);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "harness.h"

#include <math.h>
#include <string.h>

#include "common/fallbacks.h"
#include "cpu/reference/reference.h"

Scene scene_new(guint32 seed, int round)
{
    return (Scene){nn_builder_new(nn_reference_backend()), g_rand_new_with_seed(seed), round,
                   g_ptr_array_new_with_free_func((GDestroyNotify) nn_tensor_unref)};
}

void scene_clear(Scene *s)
{
    nn_builder_free(s->b);
    g_rand_free(s->rand);
    g_ptr_array_unref(s->inputs);
}

int pick(Scene *s, int low, int high)
{
    return g_rand_int_range(s->rand, low, high + 1);
}

NnTensor *random_tensor(GRand *rand, NnType type, const NnShape *shape, double low, double high)
{
    NnTensor *tensor = nn_tensor_new(type, shape, NULL);
    for (int64_t i = 0, count = nn_tensor_count(tensor); i < count; i++) {
        const double value = g_rand_double_range(rand, low, high);
        nn_store_real(type, tensor->data, i, type == NN_BOOL ? value > (low + high) / 2 : value);
    }
    return tensor;
}

NnValue given_input(Scene *s, NnTensor *tensor)
{
    g_autofree char *name = g_strdup_printf("x%u", s->inputs->len);
    g_ptr_array_add(s->inputs, tensor);
    return nn_input(s->b, name, tensor->type, &tensor->shape);
}

NnValue typed_input(Scene *s, NnType type, NnShape shape, double low, double high)
{
    return given_input(s, random_tensor(s->rand, type, &shape, low, high));
}

NnValue float_input(Scene *s, NnShape shape)
{
    return typed_input(s, NN_FLOAT32, shape, -1, 1);
}

NnValue float_constant(Scene *s, NnShape shape, double reach)
{
    g_autoptr(NnTensor) tensor = random_tensor(s->rand, NN_FLOAT32, &shape, -reach, reach);
    return nn_constant(s->b, tensor);
}

void output(Scene *s, NnValue value)
{
    nn_output(s->b, nn_node_kind(nn_builder_node(s->b, value)), value);
}

NnValue random_conv(Scene *s, NnValue x, int filters, int size, NnConv conv)
{
    const int64_t depth = nn_shape_of(s->b, x)->dims[1] / conv.groups;
    const NnValue weights =
        float_constant(s, NN_SHAPE(filters, depth, size, size), 1.7 / size / sqrt((double) depth));
    return nn_conv(s->b, x, weights,
                   pick(s, 0, 3) ? float_constant(s, NN_SHAPE(filters), 1) : NN_NONE, &conv);
}

int64_t find_difference(const NnTensor *got, const NnTensor *expected, double relative,
                        double absolute)
{
    g_assert_true(got->type == expected->type && nn_shape_equal(&got->shape, &expected->shape));
    for (int64_t i = 0, count = nn_tensor_count(got); i < count; i++) {
        const double a = nn_tensor_real(got, i), b = nn_tensor_real(expected, i);
        const bool near = nn_type_is_float(got->type) && isfinite(b) &&
                          fabs(a - b) <= absolute + relative * fabs(b);
        if (a != b && !near && !(isnan(a) && isnan(b)))
            return i;
    }
    return -1;
}

void assert_no_fallback(const NnPlan *plan)
{
    const NnPlanInfo *info = nn_plan_info(plan);
    const NnGraph *graph = info->graph;
    const NnType type = graph->n_inputs ? graph->nodes[graph->inputs[0].value]->type : NN_FLOAT32;
    g_autofree char *test = g_strdup_printf("%s/%s", g_test_get_path(), nn_types[type].name);
    g_autoptr(GError) error = NULL;
    for (int i = 0; !error && i < info->n_steps; i++)
        check_step(test, info->backend->name, info->steps[i].backend, info->steps[i].kernel,
                   &error);
    if (error)
        g_test_fail_printf("%s", error->message);
}

/* The scene's inputs, with their elements turned round by a step for each member. */
static NnTensor *input_of_member(const NnTensor *input, int member)
{
    NnTensor *tensor = nn_tensor_new(input->type, &input->shape, NULL);
    const size_t turn = input->size ? member * nn_types[input->type].size % input->size : 0;
    memcpy(tensor->data, (const char *) input->data + turn, input->size - turn);
    memcpy((char *) tensor->data + input->size - turn, input->data, turn);
    return tensor;
}

/* Gives the outputs of each of `count` runs in turn. */
static GPtrArray *run(const Scene *s, NnGraph *graph, NnBackend *backend,
                      const NnCompileOptions *options, int count)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NnPlan) plan =
        nn_plan_new(graph, backend, &(NnPlanParams){.compile = *options}, &error);
    g_assert_no_error(error);
    assert_no_fallback(plan);

    const int n_feeds = count * graph->n_inputs;
    g_autofree NnFeed *feeds = g_new0(NnFeed, n_feeds + 1);
    for (int i = 0; i < n_feeds; i++)
        feeds[i].tensor =
            input_of_member(s->inputs->pdata[i % graph->n_inputs], i / graph->n_inputs);
    GPtrArray *outputs = g_ptr_array_new_with_free_func((GDestroyNotify) nn_tensor_unref);
    g_ptr_array_set_size(outputs, count * nn_plan_info(plan)->n_outputs);
    nn_plan_run(plan, &(NnRun){count, feeds, (NnTensor **) outputs->pdata}, &error);
    for (guint i = 0; !error && i < outputs->len; i++)
        nn_tensor_wait(outputs->pdata[i], &error);
    g_assert_no_error(error);
    for (int i = 0; i < n_feeds; i++)
        nn_tensor_unref(feeds[i].tensor);
    return outputs;
}

void assert_scene(Scene *s, NnBackend *backend, const NnCompileOptions *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NnGraph) graph = nn_builder_finish(s->b, &error);
    g_assert_no_error(error);
    /* A full batch, and one that is not. */
    const int count = options->members > 1 ? options->members + 1 : 1;
    g_autoptr(GPtrArray) expected =
        run(s, graph, nn_reference_backend(), &(NnCompileOptions){.unoptimised = true}, count);
    g_autoptr(GPtrArray) got = run(s, graph, backend, options, count);

    const bool halves = options->precision == NN_PRECISION_FP16;
    for (guint i = 0; i < got->len; i++) {
        const NnTensor *a = got->pdata[i], *b = expected->pdata[i];
        const int64_t at = find_difference(a, b, halves ? 3e-2 : 1e-4, halves ? 1e-2 : 1e-5);
        if (at >= 0)
            g_test_fail_printf("round %d: element %d of output %u (%s, %s %s) is %.9g, not %.9g",
                               s->round, (int) at, i, graph->outputs[i % (got->len / count)].name,
                               nn_types[a->type].name, NN_SHAPE_TEXT(&a->shape),
                               nn_tensor_real(a, at), nn_tensor_real(b, at));
        if (at >= 0)
            return;
    }
}

typedef struct Trial {
    const Subject *subject;
    const SceneKind *kind;
} Trial;

static void run_trial(const void *data)
{
    const Subject *subject = ((const Trial *) data)->subject;
    const SceneKind *kind = ((const Trial *) data)->kind;
    const char *factor = g_getenv("HARNESS_ROUNDS");
    const int rounds = kind->rounds * (factor ? (int) g_ascii_strtoll(factor, NULL, 10) : 1);
    const int first = (int) (g_str_hash(subject->name) % MIN(subject->share, rounds));
    for (int round = first; round < rounds && !g_test_failed(); round += subject->share) {
        g_auto(Scene) scene = scene_new(g_str_hash(kind->name) + round, round);
        g_autoptr(NnBackend) backend = subject->open(subject, round);
        kind->build(&scene);
        assert_scene(&scene, backend, &subject->options);
    }
    if (subject->check)
        subject->check();
}

void harness_add(const Subject *subject)
{
    /* Kept here, since GLib frees only the data of tests that it runs. */
    static GSList *trials;
    for (const SceneKind *kind = scene_kinds; kind->name; kind++) {
        if (subject->kinds && !g_regex_match_simple(subject->kinds, kind->name, 0, 0))
            continue;
        g_autofree char *path = g_strdup_printf("/%s/%s", subject->name, kind->name);
        trials = g_slist_prepend(trials, g_memdup2(&(Trial){subject, kind}, sizeof(Trial)));
        g_test_add_data_func(path, trials->data, run_trial);
    }
}

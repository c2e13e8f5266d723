/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support.h"

#include <json-glib/json-glib.h>
#include <math.h>

#include "common/fallbacks.h"
#include "gl/path.h"
#include "runtime/choice.h"

static NnChoice gpu;
static NneOptions options = {NNE_BACKEND_CPU};

const NneOptions *start_tests(int *argc, char ***argv)
{
    g_test_init(argc, argv, NULL);
    g_assert_cmpint(*argc, >, 1);
    g_autoptr(GError) error = NULL;
    if (g_str_equal((*argv)[1], "vulkan")) {
        nn_choose_backend(&gpu, &(NnBackendRequest){NN_BACKEND_VULKAN}, &error);
        g_assert_no_error(error);
        options.backend = NNE_BACKEND_VULKAN;
    } else if (!g_str_equal((*argv)[1], "cpu")) {
        nn_choose_backend(&gpu, &(NnBackendRequest){NN_BACKEND_GL, .may_create_context = true},
                          &error);
        g_assert_no_error(error);
        if (!g_pattern_match_simple((*argv)[1], nn_gl_backend_path(gpu.backend)))
            g_error("the context is for %s, not %s", nn_gl_backend_path(gpu.backend), (*argv)[1]);
        options = (NneOptions){NNE_BACKEND_GL, .gl_context = gpu.context};
    }
    return &options;
}

const char *backend_name(void)
{
    return gpu.backend ? gpu.backend->name : "cpu";
}

static bool check_trace(const char *test, const char *trace, GError **error)
{
    g_autoptr(JsonNode) root = json_from_string(trace, NULL);
    JsonArray *events = json_object_get_array_member(json_node_get_object(root), "traceEvents");
    for (guint i = 0; i < json_array_get_length(events); i++) {
        JsonObject *event = json_array_get_object_element(events, i);
        JsonObject *args = json_object_get_object_member(event, "args");
        if (!check_step(test, backend_name(), json_object_get_string_member(event, "cat"),
                        json_object_get_string_member(args, "kernel"), error))
            return false;
    }
    return true;
}

bool check_where_it_runs(const char *test, NneSession *session, const NneInput *inputs, int count,
                         GError **error)
{
    g_assert_cmpint(nne_session_get_backend(session), ==, options.backend);
    if (gpu.backend)
        g_assert_cmpstr(nne_session_get_renderer(session), ==, gpu.backend->renderer);

    nne_session_start_profiling(session);
    g_autoptr(GPtrArray) outputs = nne_session_run(session, inputs, count, NULL, error);
    g_autofree char *trace = nne_session_stop_profiling(session);
    return outputs && check_trace(test, trace, error);
}

NneTensor *new_floats(NneList shape, const float *values, size_t size)
{
    g_autoptr(GError) error = NULL;
    NneTensor *tensor = nne_tensor_new(NNE_FLOAT32, shape, values, size, &error);
    g_assert_no_error(error);
    return tensor;
}

void assert_floats(const NneTensor *tensor, NneList shape, const float *values, size_t size)
{
    size_t actual_size;
    const float *actual = nne_tensor_get_data(tensor, &actual_size);
    const NneList actual_shape = nne_tensor_get_shape(tensor);
    g_assert_cmpint(nne_tensor_get_element_type(tensor), ==, NNE_FLOAT32);
    g_assert_cmpint(actual_shape.length, ==, shape.length);
    for (int i = 0; i < shape.length; i++)
        g_assert_cmpint(actual_shape.values[i], ==, shape.values[i]);
    g_assert_cmpuint(actual_size, ==, size);
    for (size_t i = 0; i < size / sizeof *values; i++)
        g_assert_cmpfloat_with_epsilon(actual[i], values[i], 1e-5 * fmaxf(fabsf(values[i]), 1));
}

void assert_message(GError **error, const char *words)
{
    if (!*error || !strstr((*error)->message, words))
        g_error("expected an error with '%s', but got: %s", words,
                *error ? (*error)->message : "none");
    g_clear_error(error);
}

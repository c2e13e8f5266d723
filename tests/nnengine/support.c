/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support.h"

#include <math.h>

#include "runtime/choice.h"

const NneOptions *start_tests(int *argc, char ***argv)
{
    static NneOptions options = {NNE_BACKEND_CPU};
    static NnChoice gl;
    g_test_init(argc, argv, NULL);
    g_assert_cmpint(*argc, >, 1);
    if (g_str_equal((*argv)[1], "gl")) {
        g_autoptr(GError) error = NULL;
        nn_choose_backend(&gl, &(NnBackendRequest){NN_BACKEND_GL, .may_create_context = true},
                          &error);
        g_assert_no_error(error);
        options = (NneOptions){NNE_BACKEND_GL, .gl_context = gl.context};
    }
    return &options;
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

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A stored graph of version 1, with each kind of node that the public builder made, still runs. */
#include <math.h>
#include <nnengine/nnengine.h>

#include "engine/type.h"

#define INPUTS 2

/* The tensor that a section of the key file describes. */
static NneTensor *read_tensor(GKeyFile *file, const char *name)
{
    g_autofree char *type_name = g_key_file_get_string(file, name, "type", NULL);
    NneType type = 0;
    while (!g_str_equal(nne_type_get_name(type), type_name))
        type++;

    gsize rank, count;
    g_autofree int *dims = g_key_file_get_integer_list(file, name, "shape", &rank, NULL);
    g_autofree gint64 *shape = g_new(gint64, rank);
    for (gsize i = 0; i < rank; i++)
        shape[i] = dims[i];

    g_autofree double *values = g_key_file_get_double_list(file, name, "values", &count, NULL);
    g_autofree void *data = g_malloc(count * nn_types[type].size);
    nn_convert((NnType) type, data, NN_FLOAT64, values, (int64_t) count);
    return nne_tensor_new(type, (NneList){(int) rank, shape}, data, count * nn_types[type].size,
                          NULL);
}

static void assert_fits(const NneTensor *tensor, NneType type, NneList shape)
{
    const NneList own = nne_tensor_get_shape(tensor);
    g_assert_cmpint(nne_tensor_get_element_type(tensor), ==, type);
    g_assert_cmpmem(own.values, own.length * sizeof(gint64), shape.values,
                    shape.length * sizeof(gint64));
}

static void assert_output(GKeyFile *file, const NnePort *port, const NneTensor *found)
{
    g_autoptr(NneTensor) wanted = read_tensor(file, port->name);
    assert_fits(wanted, port->type, port->shape);
    assert_fits(found, port->type, port->shape);

    const NnType type = (NnType) port->type;
    gsize size;
    const void *a = nne_tensor_get_data(found, &size), *b = nne_tensor_get_data(wanted, NULL);
    for (int64_t i = 0; i < (int64_t) (size / nn_types[type].size); i++) {
        if (!G_APPROX_VALUE(nn_load_real(type, a, i), nn_load_real(type, b, i), 1e-5))
            g_error("%s[%d] is %g, not %g", port->name, (int) i, nn_load_real(type, a, i),
                    nn_load_real(type, b, i));
    }
}

static void test_graph(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NneModel) model = nne_model_load(SAMPLES "/graph-1.nngraph", NULL, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(nne_model_get_metadata(model, "nnfilter.family"), ==, "none");
    g_assert_cmpstr(nne_model_get_metadata(model, "author"), ==, "Zoë");

    g_autoptr(GKeyFile) file = g_key_file_new();
    g_assert_true(g_key_file_load_from_file(file, SAMPLES "/graph-1.ini", 0, NULL));
    g_auto(GStrv) names = g_key_file_get_groups(file, NULL);
    g_autoptr(NneTensor) x = read_tensor(file, "x"), k = read_tensor(file, "k");
    const NneInput inputs[INPUTS] = {{"x", x}, {"k", k}};

    int count;
    const NnePort *ports = nne_model_get_inputs(model, &count);
    g_assert_cmpint(count, ==, INPUTS);
    for (int i = 0; i < INPUTS; i++) {
        g_assert_cmpstr(ports[i].name, ==, inputs[i].name);
        assert_fits(inputs[i].tensor, ports[i].type, ports[i].shape);
    }

    g_autoptr(NneSession) session =
        nne_model_compile(model, &(NneOptions){NNE_BACKEND_CPU}, &error);
    g_assert_no_error(error);
    g_autoptr(GPtrArray) outputs = nne_session_run(session, inputs, INPUTS, NULL, &error);
    g_assert_no_error(error);

    ports = nne_model_get_outputs(model, &count);
    g_assert_cmpint(INPUTS + count, ==, g_strv_length(names));
    for (int i = 0; i < count; i++) {
        g_assert_cmpstr(ports[i].name, ==, names[INPUTS + i]);
        assert_output(file, &ports[i], outputs->pdata[i]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/graph-1", test_graph);
    return g_test_run();
}

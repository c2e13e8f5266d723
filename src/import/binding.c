/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/binding.h"

static bool fits(const NnShape *declared, const NnShape *shape)
{
    for (int i = 0; i < MIN(declared->rank, shape->rank); i++) {
        if (declared->dims[i] >= 0 && declared->dims[i] != shape->dims[i])
            return false;
    }
    return declared->rank < 0 || declared->rank == shape->rank;
}

bool nn_binding_shape(const NnBinding *binding, const NnPort *port, NnShape *shape, GError **error)
{
    const NnTensor *value = binding->value;
    const NnShape *given = binding->shape ? binding->shape : value ? &value->shape : NULL;
    if (given && !binding->any_size && !fits(&port->shape, given))
        return nn_fail(error, NN_ERROR_INPUT, "must be %s, but is %s", NN_SHAPE_TEXT(&port->shape),
                       NN_SHAPE_TEXT(given));
    if (value && (value->type != port->type || !nn_shape_equal(given, &value->shape)))
        return nn_fail(error, NN_ERROR_INPUT, "must be %s %s, but is %s %s",
                       nn_types[port->type].name, NN_SHAPE_TEXT(given), nn_types[value->type].name,
                       NN_SHAPE_TEXT(&value->shape));
    if (binding->fixed && !value)
        return nn_fail(error, NN_ERROR_INPUT, "is fixed, but has no value");

    *shape = given ? *given : port->shape;
    if (shape->rank < 0)
        return nn_fail(error, NN_ERROR_INPUT, "has no shape in the file; give it one");
    if (shape->rank > 0 && shape->dims[0] < 0)
        shape->dims[0] = 1;
    return true;
}

NnValue nn_binding_add(NnBuilder *b, const NnBinding *binding, const NnPort *port,
                       const NnShape *shape)
{
    for (int k = 0; k < shape->rank; k++) {
        if (shape->dims[k] < 0)
            nn_builder_fail(b, NN_ERROR_INPUT, "input '%s' is %s, so its free sizes must be given",
                            port->name, NN_SHAPE_TEXT(shape));
    }
    return binding->fixed ? nn_bound_input(b, port->name, binding->value)
                          : nn_image_input(b, port->name, port->type, shape, binding->image);
}

int nn_port_require(const GArray *ports, const char *kind, const char *name, GError **error)
{
    for (guint i = 0; i < ports->len; i++) {
        if (g_str_equal(g_array_index(ports, NnPort, i).name, name))
            return (int) i;
    }
    g_autoptr(GString) names = g_string_new(ports->len ? "" : "none");
    for (guint i = 0; i < ports->len; i++)
        g_string_append_printf(names, "%s'%s'", i ? ", " : "",
                               g_array_index(ports, NnPort, i).name);
    g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "the model has no %s '%s'; it has %s", kind, name,
                names->str);
    return -1;
}

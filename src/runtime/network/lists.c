/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/network/lists.h"

#include <math.h>

#include "engine/list.h"
#include "runtime/parse.h"

typedef const NnPort *(*PortsFunc)(const NnModel *model, int *count);

static const NnPort *find_port(const NnModel *model, PortsFunc ports_of, const char *name)
{
    int count;
    const NnPort *ports = ports_of(model, &count);
    for (int i = 0; i < count; i++) {
        if (g_str_equal(ports[i].name, name))
            return &ports[i];
    }
    return NULL;
}

static char *list_ports(const NnModel *model, PortsFunc ports_of)
{
    int count;
    const NnPort *ports = ports_of(model, &count);
    GString *names = g_string_new(NULL);
    for (int i = 0; i < count; i++)
        g_string_append_printf(names, "%s'%s'", i ? ", " : "", ports[i].name);
    return g_string_free(names, FALSE);
}

char **nn_list_parse_outputs(const char *text, const NnModel *model, GError **error)
{
    g_auto(GStrv) names = nn_list_split(text);
    for (char **name = names; *name; name++) {
        if (find_port(model, nn_model_outputs, *name))
            continue;
        g_autofree char *outputs = list_ports(model, nn_model_outputs);
        g_set_error(error, NN_ERROR, NN_ERROR_INPUT,
                    "outputs: there is no '%s'; the outputs are %s", *name, outputs);
        return NULL;
    }
    return g_steal_pointer(&names);
}

/* Names can hold colons themselves, so the model decides where the pair splits. */
static bool parse_link(const char *pair, const NnModel *model, NnStateLink *link, GError **error)
{
    for (const char *colon = strchr(pair, ':'); colon; colon = strchr(colon + 1, ':')) {
        g_autofree char *left = g_strndup(pair, colon - pair);
        const NnPort *output = find_port(model, nn_model_outputs, left);
        const NnPort *input = find_port(model, nn_model_inputs, colon + 1);
        if (output && input) {
            *link = (NnStateLink){output->name, input->name};
            return true;
        }
    }
    g_autofree char *outputs = list_ports(model, nn_model_outputs);
    g_autofree char *inputs = list_ports(model, nn_model_inputs);
    return nn_fail(error, NN_ERROR_INPUT,
                   "state: '%s' is not OUTPUT:INPUT; the outputs are %s, and the inputs are %s",
                   pair, outputs, inputs);
}

GArray *nn_list_parse_states(const char *text, const NnModel *model, GError **error)
{
    g_auto(GStrv) pairs = nn_list_split(text);
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(NnStateLink));
    for (char **pair = pairs; *pair; pair++) {
        NnStateLink link;
        if (!parse_link(*pair, model, &link, error))
            return NULL;
        g_array_append_val(links, link);
    }
    return g_steal_pointer(&links);
}

static bool store_number(NnTensor *tensor, int64_t index, const char *text, GError **error)
{
    const NnTypeInfo *type = &nn_types[tensor->type];
    if (!nn_type_is_float(tensor->type)) {
        gint64 integer;
        if (!g_ascii_string_to_signed(text, 10, type->min, type->max, &integer, error))
            return false;
        nn_store_integer(tensor->type, tensor->data, index, integer);
        return true;
    }
    char *end;
    const double real = g_ascii_strtod(text, &end);
    if (end == text || *end || isnan(real))
        return nn_fail(error, NN_ERROR_INPUT, "'%s' is not a number", text);
    nn_store_real(tensor->type, tensor->data, index, real);
    return true;
}

/* One number fills the tensor. Else the last free dimension takes up what the others leave. */
static NnTensor *tensor_from_numbers(const NnPort *port, const GPtrArray *numbers, GError **error)
{
    NnShape shape = port->shape.rank < 0 ? NN_SHAPE(-1) : port->shape;
    int64_t rest = numbers->len;
    int last_free = -1;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] < 0) {
            shape.dims[i] = 1;
            last_free = i;
        }
        rest /= MAX(shape.dims[i], 1);
    }
    if (last_free >= 0)
        shape.dims[last_free] = MAX(rest, 1);

    g_autoptr(NnTensor) tensor = nn_tensor_new(port->type, &shape, error);
    if (!tensor)
        return NULL;
    const int64_t count = nn_tensor_count(tensor);
    if (numbers->len != 1 && numbers->len != count) {
        g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "%u numbers do not fit its shape, %s",
                    numbers->len, NN_SHAPE_TEXT(&port->shape));
        return NULL;
    }
    for (int64_t i = 0; i < count; i++) {
        if (!store_number(tensor, i, numbers->pdata[i % numbers->len], error))
            return NULL;
    }
    return g_steal_pointer(&tensor);
}

/* Reads "NAME=VALUE" and the bare values after it. Returns the item that follows, or NULL. */
static char **parse_input(char **item, const NnModel *model, NnArrayFunc read_array, void *data,
                          GHashTable *values, GError **error)
{
    const char *first;
    g_autofree char *name = nn_parse_assignment(*item, &first);
    const NnPort *port = name ? find_port(model, nn_model_inputs, name) : NULL;
    if (!port) {
        g_autofree char *inputs = list_ports(model, nn_model_inputs);
        g_set_error(error, NN_ERROR, NN_ERROR_INPUT,
                    "inputs: '%s' is not INPUT=VALUE; the inputs are %s", *item, inputs);
        return NULL;
    }

    g_autoptr(GPtrArray) numbers = g_ptr_array_new();
    g_ptr_array_add(numbers, (char *) first);
    for (item++; *item && !strchr(*item, '='); item++)
        g_ptr_array_add(numbers, *item);

    const bool is_file = numbers->len == 1 && g_str_has_suffix(first, ".npy");
    NnTensor *tensor =
        is_file ? read_array(first, data, error) : tensor_from_numbers(port, numbers, error);
    if (!tensor) {
        g_prefix_error(error, "inputs: '%s': ", name);
        return NULL;
    }
    g_hash_table_insert(values, (char *) port->name, tensor);
    return item;
}

GHashTable *nn_list_parse_inputs(const char *text, const NnModel *model, NnArrayFunc read_array,
                                 void *data, GError **error)
{
    g_auto(GStrv) items = nn_list_split(text);
    g_autoptr(GHashTable) values =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify) nn_tensor_unref);
    char **item = items;
    while (item && *item)
        item = parse_input(item, model, read_array, data, values, error);
    return item ? g_steal_pointer(&values) : NULL;
}

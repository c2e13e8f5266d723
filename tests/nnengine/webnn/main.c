/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Usage: webnn cpu|GL-PATH FOLDER KNOWN-FAILURES [FILE-PATTERN] */
#include <math.h>
#include <stdio.h>

#include "../support.h"
#include "engine/tensor.h"
#include "webnn.h"

#define MAX_OPERANDS 16
#define LEAST_PASSING 0.98

static const NneOptions *options;

static void store(NnTensor *tensor, int64_t index, JsonNode *node)
{
    const char *text = json_node_get_string(node);
    if (nn_type_is_float(tensor->type))
        nn_store_real(tensor->type, tensor->data, index, number_of(node));
    else if (text)
        nn_store_integer(tensor->type, tensor->data, index,
                         (int64_t) g_ascii_strtoull(text, NULL, 10));
    else
        nn_store_integer(tensor->type, tensor->data, index, json_node_get_int(node));
}

/* One number stands for all. */
static NnTensor *read_tensor(const Call *call, JsonObject *description)
{
    JsonObject *descriptor = json_object_get_object_member(description, "descriptor");
    const NneList dims = list_of(call, json_object_get_array_member(descriptor, "shape"));
    NnShape shape = {dims.length};
    memcpy(shape.dims, dims.values, dims.length * sizeof *dims.values);
    NnType type = 0;
    while (!g_str_equal(nn_types[type].name, json_object_get_string_member(descriptor, "dataType")))
        g_assert_cmpint(++type, <, NN_TYPE_COUNT);

    NnTensor *tensor = nn_tensor_new(type, &shape, NULL);
    JsonNode *data = json_object_get_member(description, "data");
    JsonArray *values = JSON_NODE_HOLDS_ARRAY(data) ? json_node_get_array(data) : NULL;
    store(tensor, 0, values ? json_array_get_element(values, 0) : data);
    const size_t width = nn_types[type].size;
    for (size_t i = 1; i < tensor->size / width; i++) {
        if (values)
            store(tensor, (int64_t) i, json_array_get_element(values, i));
        else
            memcpy((char *) tensor->data + i * width, tensor->data, width);
    }
    return tensor;
}

/* Its place among all numbers of its type, in order. */
static double rank_of(const NnTensor *tensor, int64_t index)
{
    const bool half = tensor->type == NN_FLOAT16;
    const uint32_t bits = nn_load_integer(half ? NN_UINT16 : NN_UINT32, tensor->data, index);
    const uint32_t sign = half ? 0x8000 : 0x80000000;
    return bits & sign ? -(double) (bits - sign) : bits;
}

static bool compare(const NneTensor *output, const NnTensor *want, Tolerance tolerance,
                    GError **error)
{
    const NneList shape = nne_tensor_get_shape(output);
    NnTensor got = *want;
    got.data = (void *) nne_tensor_get_data(output, NULL);
    if ((int) nne_tensor_get_element_type(output) != (int) want->type ||
        shape.length != want->shape.rank ||
        memcmp(shape.values, want->shape.dims, shape.length * sizeof *shape.values) != 0)
        return nn_fail(error, NN_ERROR_INVALID, "the type or the shape is wrong");
    if (memcmp(got.data, want->data, want->size) == 0)
        return true;

    for (int64_t i = 0, count = nn_tensor_count(want); i < count; i++) {
        const double x = nn_tensor_real(&got, i), y = nn_tensor_real(want, i);
        const double ulps =
            nn_type_is_float(want->type) ? fabs(rank_of(&got, i) - rank_of(want, i)) : 0;
        const bool matches = nn_type_is_float(want->type)
                                 ? (isnan(x) && isnan(y)) || ulps <= tolerance.ulps ||
                                       fabs(x - y) <= tolerance.absolute
                                 : nn_tensor_integer(&got, i) == nn_tensor_integer(want, i);
        if (!matches)
            return nn_fail(error, NN_ERROR_INVALID,
                           "%.9g should be %.9g: %.0f ULP, of %.0f allowed", x, y, ulps,
                           tolerance.ulps);
    }
    return true;
}

static void add_arguments(JsonObject *from, const char *key, JsonNode *value, void *to)
{
    if (g_str_equal(key, "options"))
        json_object_foreach_member(json_node_get_object(value), add_arguments, to);
    else
        json_object_set_member(to, key, json_node_copy(value));
}

/* Gives the number of `feeds`, whose tensors go to `owner`. */
static int add_inputs(const Call *call, JsonObject *inputs, NneInput *feeds, GPtrArray *owner)
{
    int count = 0;
    g_autoptr(GList) names = json_object_get_members(inputs);
    for (GList *name = names; name; name = name->next) {
        JsonObject *input = json_object_get_object_member(inputs, name->data);
        g_autoptr(NnTensor) tensor = read_tensor(call, input);
        const NneType type = (NneType) tensor->type;
        const NneList shape = {tensor->shape.rank, tensor->shape.dims};
        NneOperand *operand;
        if (json_object_get_boolean_member_with_default(input, "constant", false)) {
            operand = nne_constant(call->builder, type, shape, tensor->data, tensor->size);
        } else {
            operand = nne_input(call->builder, name->data, type, shape);
            g_assert_cmpint(count, <, MAX_OPERANDS);
            feeds[count].name = name->data;
            feeds[count].tensor = nne_tensor_new(type, shape, tensor->data, tensor->size, NULL);
            g_ptr_array_add(owner, feeds[count++].tensor);
        }
        g_hash_table_insert(call->operands, name->data, operand);
    }
    return count;
}

static int add_operator(Call *call, JsonObject *operator, NneOutput * outputs)
{
    JsonArray *arguments = json_object_get_array_member(operator, "arguments");
    for (guint i = 0; i < json_array_get_length(arguments); i++)
        json_object_foreach_member(json_array_get_object_element(arguments, i), add_arguments,
                                   call->arguments);
    call->name = json_object_get_string_member(operator, "name");

    JsonNode *name = json_object_get_member(operator, "outputs");
    JsonArray *names = JSON_NODE_HOLDS_ARRAY(name) ? json_node_get_array(name) : NULL;
    const int count = names ? (int) json_array_get_length(names) : 1;
    NneOperand *results[MAX_OPERANDS];
    g_assert_cmpint(count, <=, MAX_OPERANDS);
    apply_operator(call, results, count);
    for (int i = 0; i < count; i++)
        outputs[i] = (NneOutput){names ? json_array_get_string_element(names, i)
                                       : json_node_get_string(name),
                                 results[i]};
    return count;
}

static bool run_case(const char *name, JsonObject *graph, GError **error)
{
    g_autoptr(NneBuilder) builder = nne_builder_new();
    g_autoptr(GHashTable) operands = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(JsonObject) arguments = json_object_new();
    g_autoptr(GPtrArray) scratch = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) fed = g_ptr_array_new_with_free_func((GDestroyNotify) nne_tensor_unref);
    Call call = {NULL, builder, operands, arguments, scratch};

    NneInput feeds[MAX_OPERANDS];
    NneOutput outputs[MAX_OPERANDS];
    JsonArray *operators = json_object_get_array_member(graph, "operators");
    g_assert_cmpuint(json_array_get_length(operators), ==, 1);
    const int n_feeds =
        add_inputs(&call, json_object_get_object_member(graph, "inputs"), feeds, fed);
    const int n_outputs = add_operator(&call, json_array_get_object_element(operators, 0), outputs);

    g_autoptr(NneModel) model = nne_builder_build(builder, outputs, n_outputs, error);
    g_autoptr(NneSession) session = model ? nne_model_compile(model, options, error) : NULL;
    g_autoptr(GPtrArray) results =
        session ? nne_session_run(session, feeds, n_feeds, NULL, error) : NULL;
    JsonObject *expected = json_object_get_object_member(graph, "expectedOutputs");
    for (int i = 0; results && i < n_outputs; i++) {
        g_autoptr(NnTensor) want =
            read_tensor(&call, json_object_get_object_member(expected, outputs[i].name));
        if (!compare(results->pdata[i], want, tolerance_of(&call, outputs[i].operand), error))
            return false;
    }
    return results && check_where_it_runs(name, session, feeds, n_feeds, error);
}

typedef struct Tally {
    int passed, known, failed;
} Tally;

static void run_file(const char *path, GKeyFile *known, const char *backend, Tally *tally)
{
    g_autoptr(JsonParser) parser = json_parser_new();
    g_assert_true(json_parser_load_from_file(parser, path, NULL));
    JsonArray *cases =
        json_object_get_array_member(json_node_get_object(json_parser_get_root(parser)), "tests");
    for (guint i = 0; i < json_array_get_length(cases); i++) {
        JsonObject *test = json_array_get_object_element(cases, i);
        const char *name = json_object_get_string_member(test, "name");
        g_autoptr(GError) error = NULL;
        if (run_case(name, json_object_get_object_member(test, "graph"), &error)) {
            tally->passed++;
            continue;
        }
        const bool listed = g_key_file_has_key(known, name, backend, NULL);
        printf("%s %s: %s\n", listed ? "known" : "FAIL", name, error->message);
        ++*(listed ? &tally->known : &tally->failed);
    }
}

int main(int argc, char **argv)
{
    options = start_tests(&argc, &argv);
    g_assert_cmpint(argc, >=, 4);
    g_autoptr(GKeyFile) known = g_key_file_new();
    g_assert_true(g_key_file_load_from_file(known, argv[3], 0, NULL));
    g_autoptr(GDir) folder = g_dir_open(argv[2], 0, NULL);
    g_assert_nonnull(folder);

    Tally tally = {0};
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(argv[2], name, NULL);
        if (g_pattern_match_simple(argc > 4 ? argv[4] : "*.json", name))
            run_file(path, known, backend_name(), &tally);
    }
    const int total = tally.passed + tally.known + tally.failed;
    printf("%d of %d passed; %d known failures\n", tally.passed, total, tally.known);
    return total == 0 || tally.failed > 0 || tally.passed < LEAST_PASSING * total;
}

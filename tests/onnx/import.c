/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Files as they come, and what is said about those that we refuse. */
#include <glib/gstdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cases.h"
#include "common/onnx-text.h"
#include "cpu/reference/reference.h"
#include "engine/plan/plan.h"
#include "import/model.h"

#define MAX_INPUTS 4

static void describe(GString *text, const NnGraph *graph, const GPtrArray *outputs)
{
    for (guint i = 0; i < outputs->len; i++) {
        const NnTensor *output = outputs->pdata[i];
        g_string_append_printf(text, "%s %s", nn_types[output->type].name,
                               NN_SHAPE_TEXT(&output->shape));
        for (int64_t k = 0; k < nn_tensor_count(output); k++)
            g_string_append_printf(text, " %g", nn_tensor_real(output, k));
        g_string_append_c(text, ';');
    }
    for (int i = 0; i < graph->n_inputs; i++) {
        if (graph->inputs[i].bound)
            g_string_append_printf(text, " bound %s;", graph->inputs[i].name);
    }
    if (graph->tail)
        g_string_append_printf(text, " %u late;", g_strv_length((char **) graph->tail->steps));
}

/* Gives what a Case expects. Takes ownership of both arguments, of which one is NULL. */
static char *outcome(NnModel *loaded, GError **load_error)
{
    g_autoptr(NnModel) model = loaded;
    g_autoptr(GError) error = g_steal_pointer(load_error);
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func((GDestroyNotify) nn_tensor_unref);
    NnBinding bindings[MAX_INPUTS];
    NnNamedTensor feeds[MAX_INPUTS];
    int count = 0;
    const NnPort *ports = model ? nn_model_inputs(model, &count) : NULL;
    for (int i = 0; i < count; i++) {
        NnTensor *value = nn_tensor_new(ports[i].type, &ports[i].shape, NULL);
        for (int64_t k = 0; value && k < nn_tensor_count(value); k++)
            nn_store_integer(value->type, value->data, k, k);
        g_ptr_array_add(values, value);
        bindings[i] = (NnBinding){ports[i].name, .value = value};
        feeds[i] = (NnNamedTensor){ports[i].name, value};
    }

    const NnModelParams params = {bindings, count, NULL, nn_reference_backend()};
    g_autoptr(NnGraph) graph = model ? nn_model_build(model, &params, &error) : NULL;
    if (!graph)
        return g_strconcat("!", error->message, NULL);
    g_autoptr(NnPlan) plan = nn_plan_new(graph, nn_reference_backend(), NULL, &error);
    g_autoptr(GPtrArray) outputs = plan ? nn_plan_run_named(plan, feeds, count, &error) : NULL;
    if (!outputs)
        return g_strconcat("at run time: ", error->message, NULL);
    GString *text = g_string_new(NULL);
    describe(text, graph, outputs);
    return g_string_free(text, false);
}

static void expect(NnModel *model, GError **error, const char *expected)
{
    g_autofree char *text = outcome(model, error);
    if (*expected != '!' || *text != '!' || !strstr(text, expected + 1))
        g_assert_cmpstr(text, ==, expected);
}

static void expect_of_bytes(GBytes *bytes, const char *expected)
{
    GError *error = NULL;
    expect(nn_model_new_from_bytes(bytes, &error), &error, expected);
    g_bytes_unref(bytes);
}

static void expect_of_file(const char *path, const char *expected)
{
    GError *error = NULL;
    expect(nn_model_new_from_file(path, &error), &error, expected);
}

static void test_case(const void *data)
{
    const Case *c = data;
    expect_of_bytes(onnx_from_text(c->model), c->expected);
}

static char *enter_new_folder(void)
{
    char *folder = g_dir_make_tmp("onnx-import-XXXXXX", NULL);
    g_assert_true(folder && g_chdir(folder) == 0);
    return folder;
}

static void remove_tree(const char *path)
{
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        remove_tree(child);
    }
    g_assert_cmpint(g_remove(path), ==, 0);
}

static void leave_folder(const char *folder)
{
    g_assert_cmpint(g_chdir(g_get_tmp_dir()), ==, 0);
    remove_tree(folder);
}

static void test_wrong_files(void)
{
    static const char *const files[][2] = {
        {"", "!is empty"},
        {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "!Git LFS pointer"},
        {"\n<!DOCTYPE html><html></html>", "!HTML page"},
        {"PK\x03\x04 archive/data.pkl", "!zip archive or a PyTorch checkpoint"},
        {"\x1c\1\1\1TFL3\1\1", "!damaged TFLite"},
        {"\x1c\1\1\1ORTM\1\1", "!damaged .ort"},
        {"\1\1PK\x03\x04 face_detector.tflite", "!MediaPipe task"},
        {"hello", "!not an ONNX or TFLite model"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        expect_of_bytes(g_bytes_new_static(files[i][0], strlen(files[i][0])), files[i][1]);

    g_autoptr(GBytes) whole = onnx_from_text(cases[0].model);
    for (size_t size = 1; size < g_bytes_get_size(whole); size++)
        expect_of_bytes(g_bytes_new_from_bytes(whole, 0, size), "!truncated");

    g_autofree char *folder = enter_new_folder();
    g_assert_cmpint(mkfifo("pipe", 0600), ==, 0);
    expect_of_file("pipe", "!not a regular file");
    expect_of_file(".", "!directory");
    expect_of_file("absent.onnx", "!No such file");
    leave_folder(folder);
}

static void expect_of_location(const char *path, const char *where, const char *expected)
{
    g_autofree char *text = g_strdup_printf("weight w uint8 2 location=%s; output w", where);
    onnx_text_save(text, path);
    expect_of_file(path, expected);
}

static void test_external_data(void)
{
    g_autofree char *folder = enter_new_folder();
    g_assert_true(g_mkdir("model", 0700) == 0 && g_mkdir("model-blobs", 0700) == 0);
    g_assert_true(g_file_set_contents("model/data", "\1\2\3", 3, NULL));
    g_assert_true(g_file_set_contents("model-blobs/data", "\4\5", 2, NULL));
    g_assert_true(symlink("../model-blobs/data", "model/link") == 0 &&
                  symlink("../model-blobs/m", "model/cached") == 0);
    g_autofree char *absolute = g_canonicalize_filename("model/data", NULL);

    expect_of_location("model/m", "data offset=1 length=2", "uint8 [2] 2 3;");
    expect_of_location("model/m", "data offset=2", "!'data': it is too short");
    expect_of_location("model/m", "data length=3", "!takes 2 bytes");
    expect_of_location("model/m", "data offset=-1", "!no whole number");
    expect_of_location("model/m", "other", "!'other': it is missing");
    expect_of_location("model/m", "../model-blobs/data",
                       "!'../model-blobs/data': a location outside");
    expect_of_location("model/m", absolute, "!a location outside");
    expect_of_location("model/m", "link", "!'link': a link that leads outside");
    onnx_text_save("weight w uint8 2 location=link; output w", "model-blobs/m");
    expect_of_file("model/cached", "uint8 [2] 4 5;");
    expect_of_bytes(onnx_from_text("weight w uint8 2 location=data; output w"), "!no folder");
    leave_folder(folder);
}

/* Large tensors take another way through the reader than small ones, wherever they lie. */
static void test_large_tensors(void)
{
    g_autofree char *folder = enter_new_folder();
    onnx_text_save("weight a float32 5000 1,2; weight b float32 255 3; weight c float32 256 4;"
                   "weight d float32 70000 5; weight e float32 300 6 listed;"
                   "Concat a,b,c,d,e all axis=0; ReduceSum all y keepdims=0; output y",
                   "m");
    expect_of_file("m", "float32 [] 361089;");
    g_autoptr(GBytes) whole = nn_read_file("m", NULL);
    expect_of_bytes(g_bytes_ref(whole), "float32 [] 361089;");
    for (size_t size = 1; size < g_bytes_get_size(whole); size += 997)
        expect_of_bytes(g_bytes_new_from_bytes(whole, 0, size), "!truncated");
    leave_folder(folder);
}

static void expect_under_limit(const char *variable, const char *limit, const char *model,
                               const char *expected)
{
    g_setenv(variable, limit, true);
    expect_of_bytes(onnx_from_text(model), expected);
    g_unsetenv(variable);
}

static void test_limits_can_be_set(void)
{
    static const char *const variables[] = {"GST_NN_MAX_FILE_BYTES", "GST_NN_MAX_NODES",
                                            "GST_NN_MAX_TENSOR_BYTES", "GST_NN_MAX_TOTAL_BYTES"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        g_autofree char *expected =
            g_strconcat("!limit of 1; to raise it, set ", variables[i], NULL);
        expect_under_limit(variables[i], "1", cases[0].model, expected);
    }
}

static void test_tail_has_its_own_work_limit(void)
{
    const char *model = "input x float32 41; output y; NonZero x n; Cast n f to=1; Transpose f t; "
                        "MatMul t,f m; ReduceMax m y keepdims=0";
    expect_under_limit("GST_NN_MAX_FOLDING_WORK", "1000", model, "float32 [] 1600; 5 late;");
    expect_under_limit(
        "GST_NN_MAX_TAIL_WORK", "1000", model,
        "at run time: node 'm' (MatMul): 4922 operations in one run of the CPU tail are over "
        "the limit of 1000; to raise it, set GST_NN_MAX_TAIL_WORK to a larger whole number");
}

/* Each of these reads much and writes little. One fits the limit, and three do not. */
static void test_work_on_constants_adds_up(void)
{
    static const struct {
        const char *text, *size;
    } nodes[] = {
        {"NonZero mask", "int64 [] 0;"},
        {"NonMaxSuppression boxes,scores,most", "int64 [] 75;"},
        {"ScatterND one,indices,updates", "int64 [] 20;"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++) {
        g_autofree char *model = g_strdup_printf(
            "weight mask bool 400 0; weight boxes float32 1,25,4 0; weight scores float32 1,1,25 1;"
            "weight most int64 1 25; weight one float32 1,20 0; weight indices int64 20,1 0;"
            "weight updates float32 20,20 0; %s a; %s b; %s c; Size a n; output n",
            nodes[i].text, nodes[i].text, nodes[i].text);
        g_autofree char *thrice = g_strconcat(model, "; output b; output c", NULL);
        expect_under_limit("GST_NN_MAX_FOLDING_WORK", "1000", model, nodes[i].size);
        expect_under_limit("GST_NN_MAX_FOLDING_WORK", "1000", thrice, "!GST_NN_MAX_FOLDING_WORK");
    }
}

/* Each function calls the last twice. */
static void test_function_bomb(void)
{
    g_autoptr(GString) text =
        g_string_new("input x float32 1; output y; my.F30 x y; function my.F0 a b; Abs a b; end");
    for (int i = 0; i < 30; i++)
        g_string_append_printf(text, "; function my.F%d a b; my.F%d a t; my.F%d t b; end", i + 1, i,
                               i);
    expect_of_bytes(onnx_from_text(text->str), "!GST_NN_MAX_NODES");
}

static void test_wide_nodes_count(void)
{
    g_autoptr(GString) text = g_string_new(
        "input x float32 1; output y; weight c bool - 1; graph a; output x; end; graph b; Sum x");
    for (int i = 0; i < 1000; i++)
        g_string_append(text, ",x");
    g_string_append(text, " s; output s; end; If c y then_branch=$a else_branch=$b");
    expect_of_bytes(onnx_from_text(text->str), "float32 [1] 0;");
    expect_under_limit("GST_NN_MAX_NODES", "100", text->str, "!GST_NN_MAX_NODES");
}

/* Backwards, so that sorting goes as deep as it can. Quadratic work would not end in time. */
static void test_long_chain(void)
{
    const int length = 100000;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "input v0 float32 2; output v%d", length);
    for (int i = length; i > 0; i--)
        g_string_append_printf(text, "; Neg v%d v%d", i - 1, i);
    expect_of_bytes(onnx_from_text(text->str), "float32 [2] 0 1;");
}

/* against_runtime.py makes the file. */
static void test_ort(void)
{
    char *data;
    size_t size;
    g_assert_true(g_file_get_contents(g_test_get_filename(G_TEST_DIST, "small.ort", NULL), &data,
                                      &size, NULL));
    g_autoptr(GBytes) whole = g_bytes_new_take(data, size);
    expect_of_bytes(g_bytes_ref(whole), "float32 [1,1,2,2] 3 1 -0.5 -1.5;");
    expect_of_bytes(g_bytes_new_from_bytes(whole, 0, size / 2), "!damaged .ort");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (const Case *c = cases; c->name; c++) {
        g_autofree char *path = g_strconcat("/", c->name, NULL);
        g_test_add_data_func(path, c, test_case);
    }
    g_test_add_func("/file/ort", test_ort);
    g_test_add_func("/file/long-chain", test_long_chain);
    g_test_add_func("/file/large-tensors", test_large_tensors);
    g_test_add_func("/file/external-data", test_external_data);
    g_test_add_func("/refused/wrong-files", test_wrong_files);
    g_test_add_func("/limit/variables", test_limits_can_be_set);
    g_test_add_func("/limit/tail", test_tail_has_its_own_work_limit);
    g_test_add_func("/limit/work-adds-up", test_work_on_constants_adds_up);
    g_test_add_func("/limit/function-bomb", test_function_bomb);
    g_test_add_func("/limit/wide-nodes", test_wide_nodes_count);
    return g_test_run();
}

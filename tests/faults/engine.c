/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each kind of model file, loaded, compiled and run through the public library. */
#include <nnengine/nnengine.h>

#include "common/onnx-text.h"
#include "runtime/npy.h"
#include "sweep.h"

#define SHAPE 1, 16, 32, 32
#define COUNT (16 * 32 * 32)
G_STATIC_ASSERT(COUNT * sizeof(float) >= LARGE_BYTES);

/* Weights stored in each way, one that is folded, a step for the reference kernels, and a tail. */
static const char onnx[] =
    "input x float32 1,16,32,32\n"
    "weight outside float32 1,16,32,32 location=weights.bin\n"
    "weight halves float16 1,16,32,32 1,2,3\n"
    "weight listed float32 1,16,32,32 0.5,0.25 listed\n"
    "weight w float32 128,16,3,3 0.5,-0.25,0.125,1,-1\n"
    "weight flat int64 1 -1; weight quads int64 3 1,-1,4; weight row int64 3 1,4,-1\n"
    "weight two int64 1 2\n"
    "Cast halves wide to=1; Mul wide,listed folded\n"
    "Add x,outside a; Mul a,folded m; Conv m,w y\n"
    "Cast m doubles to=11; Reshape doubles,flat line; TopK line,two best,where\n"
    "Reshape m,quads boxes; Reshape m,row scores; NonMaxSuppression boxes,scores,two kept\n"
    "output y; output where; output kept";

typedef struct Case {
    const char *name;
    const char *model; /* or NULL, to build one */
    const char *input;
    NneBackend backend;
    int least_errors[2]; /* for each kind of fault */
} Case;

static float values[COUNT];

static NneModel *build(GError **error)
{
    g_autoptr(NneBuilder) b = nne_builder_new();
    NneOperand *constant = nne_constant(b, NNE_FLOAT32, NNE_LIST(SHAPE), values, sizeof values);
    NneOperand *y =
        nne_add(b, nne_input(b, "x", NNE_FLOAT32, NNE_LIST(SHAPE)), nne_neg(b, constant));
    return nne_builder_build(b, &(NneOutput){"y", nne_max_pool2d(b, y, NULL)}, 1, error);
}

static char *attempt(const void *data, GError **error)
{
    const Case *c = data;
    const NneOptions options = {c->backend, .threads = 2,
                                .gl_context =
                                    c->backend == NNE_BACKEND_GL ? shared_context() : NULL};
    g_autoptr(NneModel) model =
        c->model ? nne_model_load(scratch_path(c->model), NULL, error) : build(error);
    g_autoptr(NneSession) session = model ? nne_model_compile(model, &options, error) : NULL;
    g_autoptr(NnTensor) x = session ? nn_npy_read(scratch_path(c->input), error) : NULL;
    g_autoptr(GPtrArray) outputs =
        x ? nne_session_run(session, &(NneInput){NULL, (NneTensor *) x}, 1, NULL, error) : NULL;
    if (!outputs)
        return NULL;

    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_MD5);
    for (guint i = 0; i < outputs->len; i++) {
        gsize size;
        const guchar *bytes = nne_tensor_get_data(outputs->pdata[i], &size);
        g_checksum_update(digest, bytes, (gssize) size);
    }
    return g_strdup(g_checksum_get_string(digest));
}

static void test_memory(const void *data)
{
    sweep(FAULT_MEMORY, attempt, data, ((const Case *) data)->least_errors[FAULT_MEMORY]);
}

static void test_files(const void *data)
{
    sweep(FAULT_FILE, attempt, data, ((const Case *) data)->least_errors[FAULT_FILE]);
}

static void save_array(const char *name, const NnShape *shape)
{
    g_autoptr(NnTensor) tensor = nn_tensor_new(NN_FLOAT32, shape, NULL);
    memcpy(tensor->data, values + 1, tensor->size - sizeof(float));
    g_assert_true(nn_npy_write(scratch_path(name), tensor, NULL));
}

static void save_files(void)
{
    for (int i = 0; i < COUNT; i++)
        values[i] = (float) (i * 7919 % 1009) / 100;
    save("weights.bin", values, sizeof values);
    save_array("x.npy", &NN_SHAPE(SHAPE));
    save_array("small.npy", &NN_SHAPE(1, 1, 2, 2));

    g_autofree char *note = g_strnfill(LARGE_BYTES, 'a');
    g_autofree char *text = g_strdup_printf("meta note %s\n%s", note, onnx);
    onnx_text_save(text, scratch_path("model.onnx"));

    g_autoptr(NneModel) built = build(NULL);
    GBytes *bytes = nne_model_get_bytes(built);
    save("model.graph", g_bytes_get_data(bytes, NULL), (gssize) g_bytes_get_size(bytes));

    /* Zeros at its end make the file large. */
    g_autofree char *ort = NULL, *padded = g_malloc0(LARGE_BYTES);
    gsize size;
    g_assert_true(g_file_get_contents(SMALL_ORT, &ort, &size, NULL));
    save("model.ort", memcpy(padded, ort, size), LARGE_BYTES);
}

void add_engine_tests(void)
{
    static const Case cases[] = {
        {"onnx-cpu", "model.onnx", "x.npy", NNE_BACKEND_CPU, {20, 6}},
        {"onnx-gl", "model.onnx", "x.npy", NNE_BACKEND_GL, {20, 6}},
        {"ort", "model.ort", "small.npy", NNE_BACKEND_CPU, {2, 4}},
        {"stored", "model.graph", "x.npy", NNE_BACKEND_CPU, {5, 4}},
        {"built", NULL, "x.npy", NNE_BACKEND_CPU, {7, 2}},
    };
    save_files();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *memory = g_strdup_printf("/engine/%s-memory", cases[i].name);
        g_autofree char *files = g_strdup_printf("/engine/%s-files", cases[i].name);
        g_test_add_data_func(memory, &cases[i], test_memory);
        g_test_add_data_func(files, &cases[i], test_files);
    }
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What shader.h promises a driver. This program links no GL, and so has no context. */
#include <string.h>

#include "harness.h"
#include "shader/shader.h"

#define LIMITS "es=1,max_texture_size=2048,max_samplers=16,max_buffer_bytes=134217728,"
#define COMPUTE                                                                             \
    "compute=1,max_invocations=128,max_shared_bytes=16384,max_images=4,max_buffers=12,max_" \
    "resources=12"

typedef struct Device {
    const char *name, *limits;
} Device;

static const float bias[] = {0.125f, 17, -3, 4096};

/* A classifier that takes a frame. */
static NnGraph *new_graph(void)
{
    static const NnWindow same_3x3 = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
    g_auto(Scene) s = scene_new(1, 0);
    NnValue x = float_input(&s, NN_SHAPE(1, 3, 12, 10));
    x = nn_unary(s.b, NN_RELU, random_conv(&s, x, 8, 3, (NnConv){same_3x3, 1}));
    x = random_conv(&s, x, 4, 1, (NnConv){NN_WINDOW_1X1, 1});
    g_autoptr(GBytes) bytes = g_bytes_new_static(bias, sizeof(bias));
    g_autoptr(NnTensor) added =
        nn_tensor_new_from_bytes(NN_FLOAT32, &NN_SHAPE(1, 4, 1, 1), bytes, NULL);
    x = nn_binary(s.b, NN_ADD, x, nn_constant(s.b, added));
    output(&s, x);
    output(&s, nn_softmax(s.b, x, NN_AXES(1, 2)));
    NnGraph *graph = nn_builder_finish(s.b, NULL);
    graph->inputs[0].image = NN_IMAGE_CHW;
    return graph;
}

static NnShaderPlan *plan_in(NnPrecision precision, const NnGraph *graph, const Device *device)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *defaults = nn_shader_vendor_caps(device->name);
    g_autofree char *changes = g_strjoin(",", device->limits, defaults, NULL);
    NnShaderCaps caps = {0};
    g_assert_true(nn_shader_caps_change(&caps, changes, NULL));
    NnShaderPlan *plan = nn_shader_plan_new(graph, &caps, &(NnCompileOptions){precision}, &error);
    g_assert_no_error(error);
    nn_shader_plan_write(plan, &error);
    g_assert_no_error(error);
    return plan;
}

static NnShaderPlan *plan_of(const NnGraph *graph, const Device *device)
{
    return plan_in(NN_PRECISION_FP32, graph, device);
}

static NnShaderPlan *new_plan(const Device *device)
{
    g_autoptr(NnGraph) graph = new_graph();
    return plan_of(graph, device);
}

static const NnShaderStorage *storage_of(const NnShaderPlan *plan, int id)
{
    g_assert_cmpuint(id, <, plan->storages->len);
    const NnShaderStorage *storage = plan->storages->pdata[id];
    g_assert_cmpint(storage->id, ==, id);
    return storage;
}

/* Follows a dispatch as a driver would. `filled` says which storages hold something. */
static void launch(const NnShaderPlan *plan, const NnShaderDispatch *dispatch, bool *filled)
{
    g_assert_true(g_str_has_prefix(dispatch->source,
                                   plan->caps.compute ? "#version 310 es" : "#version 300 es"));
    g_assert_cmpint(dispatch->groups, >, 0);
    g_assert_cmpint(dispatch->target_width == 0, ==, plan->caps.compute);
    for (guint i = 0; i < dispatch->bindings->len; i++) {
        const NnShaderBinding *b = &g_array_index(dispatch->bindings, NnShaderBinding, i);
        g_assert_cmpint(storage_of(plan, b->storage)->is_buffer, ==, b->access == NN_SHADER_BLOCK);
        g_autofree char *read = g_strdup_printf("readonly%d_", b->unit);
        if (b->access == NN_SHADER_SAMPLE ||
            (b->access == NN_SHADER_BLOCK && strstr(dispatch->source, read)))
            g_assert_true(filled[b->storage]);
        else
            filled[b->storage] = true;
    }
    if (dispatch->target_width)
        filled[storage_of(plan, dispatch->target)->id] = true;
}

static void test_a_frame_reaches_the_outputs(const void *device)
{
    g_autoptr(NnShaderPlan) plan = new_plan(device);
    g_autofree bool *filled = g_new0(bool, plan->storages->len);
    for (guint i = 0; i < plan->storages->len; i++)
        filled[i] = storage_of(plan, (int) i)->role == NN_SHADER_CONSTANTS;
    filled[plan->frame_bytes->id] = true;

    NnShaderDispatch *pack =
        nn_shader_write_pack(plan, 0, &(NnFrameFormat){.memory = NN_FRAME_HOST}, 4, NULL);
    launch(plan, pack, filled);
    nn_shader_dispatch_free(pack);
    for (guint i = 0; i < plan->dispatches->len; i++)
        launch(plan, plan->dispatches->pdata[i], filled);

    g_assert_cmpuint(plan->steps->len, ==, plan->dispatches->len);
    g_assert_true(filled[plan->outputs[0].storage->id] && filled[plan->outputs[1].storage->id]);
    g_assert_cmpint(plan->outputs[1].first_word, >=, 4 * 12 * 10);
    g_assert_cmpint(4 * plan->exports->texels, >=, plan->outputs[1].first_word + 4 * 12 * 10);
}

static void test_constants_have_their_bytes(const void *device)
{
    g_autoptr(NnShaderPlan) plan = new_plan(device);
    const NnShaderStorage *pool = storage_of(plan, (int) plan->storages->len - 1);
    g_assert_cmpint(pool->role, ==, NN_SHADER_CONSTANTS);
    g_assert_cmpuint(nn_shader_storage_bytes(pool), ==, plan->weight_bytes);

    g_autoptr(GBytes) bytes = nn_shader_plan_constants(plan, pool, NULL);
    size_t size;
    const void *data = g_bytes_get_data(bytes, &size);
    g_assert_cmpuint(size, ==, pool->texels * NN_SHADER_TEXEL_BYTES);
    g_assert_nonnull(memmem(data, size, bias, sizeof(bias)));
}

static void test_a_tiling_changes_no_storage(const void *device)
{
    g_autoptr(NnShaderPlan) plan = new_plan(device);
    const guint storages = plan->storages->len, dispatches = plan->dispatches->len;
    const size_t weights = plan->weight_bytes;
    g_autofree char *before = g_strdup(((NnShaderDispatch *) plan->dispatches->pdata[0])->source);

    NnShaderProduct product;
    g_assert_true(nn_shader_task_product(plan, 0, &product));
    g_autoptr(GArray) tilings = nn_shader_tilings(&plan->caps, &product);
    plan->tasks[0].tiling = g_array_index(tilings, NnShaderTiling, tilings->len - 1);
    g_assert_true(nn_shader_plan_write(plan, NULL));

    g_assert_cmpstr(((NnShaderDispatch *) plan->dispatches->pdata[0])->source, !=, before);
    g_assert_cmpuint(plan->dispatches->len, ==, dispatches);
    g_assert_cmpuint(plan->storages->len, ==, storages);
    g_assert_cmpuint(plan->weight_bytes, ==, weights);
}

static int count_attending(const NnShaderPlan *plan)
{
    int count = 0;
    NnShaderProduct product;
    for (int t = 0; t < plan->schedule->n_tasks; t++)
        count += nn_shader_task_product(plan, t, &product) && product.attends;
    return count;
}

static bool stores_scores(const NnShaderPlan *plan)
{
    const NnNode *softmax = NULL;
    for (NnValue v = 0; v < plan->graph->n_nodes; v++)
        softmax = plan->graph->nodes[v]->op == NN_OP_SOFTMAX ? plan->graph->nodes[v] : softmax;
    g_assert_nonnull(softmax);
    bool stores = false;
    for (int t = 0; t < plan->schedule->n_tasks; t++) {
        const NnTask *task = &plan->schedule->tasks[t];
        stores |= task->anchor != NN_NONE &&
                  nn_shape_equal(&plan->graph->nodes[task->anchor]->shape, &softmax->shape);
    }
    return stores;
}

static void test_attention_is_one_task(const void *device)
{
    /* The first third of the rounds have many keys. */
    for (int round = 0; round < ATTENTION_ROUNDS / 3; round++) {
        g_auto(Scene) s = scene_new(round, round);
        build_attention(&s);
        g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
        g_autoptr(NnShaderPlan) plan = plan_of(graph, device);
        g_assert_cmpint(count_attending(plan), ==, 1);
        g_assert_cmpint(stores_scores(plan), ==, !is_fusable_attention(round));
    }
}

static void test_a_small_plane_stays_in_its_group(const void *device)
{
    static const NnWindow same_3x3 = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
    g_auto(Scene) s = scene_new(1, 0);
    NnValue x = float_input(&s, NN_SHAPE(1, 24, 7, 7));
    x = nn_unary(s.b, NN_RELU, random_conv(&s, x, 96, 1, (NnConv){NN_WINDOW_1X1, 1}));
    x = random_conv(&s, x, 96, 3, (NnConv){same_3x3, 96});
    x = random_conv(&s, x, 200, 1, (NnConv){NN_WINDOW_1X1, 1});
    output(&s, nn_reduce(s.b, x, NN_REDUCE_SUM, NN_AXES(2, 4)));
    g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
    g_autoptr(NnShaderPlan) plan = plan_of(graph, device);
    g_assert_cmpuint(plan->dispatches->len, ==, 3); /* two pairs, and the output */
}

static void test_scores_get_no_memory(const void *device)
{
    g_autoptr(NnGraph) graph = long_attention();
    g_autoptr(NnShaderPlan) plan = plan_of(graph, device);
    g_assert_cmpuint(plan->activation_bytes, <, 16 << 20);
}

/* Of three products, where the second and the third read the first through a scale. */
static int count_halves(float scale, const Device *device)
{
    static const float zeros[64 * 64];
    g_auto(Scene) s = scene_new(1, 0);
    g_autoptr(GBytes) bytes = g_bytes_new_static(zeros, sizeof(zeros));
    g_autoptr(NnTensor) tensor =
        nn_tensor_new_from_bytes(NN_FLOAT32, &NN_SHAPE(64, 64), bytes, NULL);
    const NnValue weights = nn_constant(s.b, tensor);
    const NnValue x = nn_matmul(s.b, float_input(&s, NN_SHAPE(4096, 64)), weights);
    for (int i = 1; i <= 2; i++)
        output(&s, nn_matmul(s.b, nn_binary_scalar(s.b, NN_MUL, x, scale * (float) i), weights));
    g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
    g_autoptr(NnShaderPlan) plan = plan_in(NN_PRECISION_FP16, graph, device);
    int halves = 0;
    for (NnValue v = 0; v < plan->graph->n_nodes; v++)
        halves += plan->places[v].format == NN_SHADER_HALF;
    return halves;
}

static void test_only_a_mild_scale_reads_halves(const void *device)
{
    g_assert_cmpint(count_halves(0.125f, device), ==, 1);
    g_assert_cmpint(count_halves(1e-5f, device), ==, 0);
    g_assert_cmpint(count_halves(1e8f, device), ==, 0);
}

int main(int argc, char **argv)
{
    static const Device buffers = {"NVIDIA", LIMITS COMPUTE}, textures = {"V3D", LIMITS COMPUTE},
                        fragments = {"Vivante", LIMITS "float_targets=1"};
    static const Device matrices = {
        "NVIDIA",
        LIMITS COMPUTE ",vulkan=1,subgroup=32,matrix_pixels=16,matrix_filters=16,matrix_depth=16"};
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/dispatches/buffers", &buffers, test_a_frame_reaches_the_outputs);
    g_test_add_data_func("/dispatches/textures", &textures, test_a_frame_reaches_the_outputs);
    g_test_add_data_func("/dispatches/fragments", &fragments, test_a_frame_reaches_the_outputs);
    g_test_add_data_func("/constants/buffer", &buffers, test_constants_have_their_bytes);
    g_test_add_data_func("/constants/texture", &fragments, test_constants_have_their_bytes);
    g_test_add_data_func("/tiling", &buffers, test_a_tiling_changes_no_storage);
    g_test_add_data_func("/planes", &buffers, test_a_small_plane_stays_in_its_group);
    g_test_add_data_func("/attention/tasks", &textures, test_attention_is_one_task);
    g_test_add_data_func("/attention/memory/buffers", &buffers, test_scores_get_no_memory);
    g_test_add_data_func("/attention/memory/textures", &textures, test_scores_get_no_memory);
    g_test_add_data_func("/halves/scales", &matrices, test_only_a_mild_scale_reads_halves);
    return g_test_run();
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames in and pictures out, as compute shaders and as draws. */
#include "cpu/reference/reference.h"
#include "fixture.h"

#define WIDTH 38
#define HEIGHT 22
#define STRIDE (4 * WIDTH)

static const NnFrameFormat formats[] = {
    {NN_FRAME_HOST, {{0, 2, 4}, {0, 1, 4}, {0, 0, 4}}},
    {NN_FRAME_HOST, {{0, 0, 1}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}}},
    {NN_FRAME_TEXTURE_2D, {{0, 0, 4}, {0, 1, 4}, {0, 2, 4}}},
    {NN_FRAME_TEXTURE_2D, {{0, 0, 4}, {1, 0, 4, 1, 1}, {1, 1, 4, 1, 1}}},
    {NN_FRAME_TEXTURE_RECTANGLE, {{0, 0, 4}, {0, 1, 4}, {0, 2, 4}}},
};

/* Each plane is the same RGBA noise, in host memory and in a texture. */
typedef struct Noise {
    uint8_t bytes[HEIGHT * STRIDE];
    GLenum target;
    GLuint texture;
} Noise;

static bool upload_noise(void *data, GError **error)
{
    Noise *noise = data;
    const NnGlFunctions *gl = &fixture_device()->gl;
    noise->texture = nn_gl_create(fixture_device(), NN_GL_TEXTURE);
    gl->BindTexture(noise->target, noise->texture);
    gl->TexStorage2D(noise->target, 1, GL_RGBA8, WIDTH, HEIGHT);
    gl->TexSubImage2D(noise->target, 0, 0, 0, WIDTH, HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE,
                      noise->bytes);
    gl->BindTexture(noise->target, 0);
    return true;
}

static bool delete_noise(void *noise, GError **error)
{
    nn_gl_delete(fixture_device(), NN_GL_TEXTURE, &((Noise *) noise)->texture);
    return true;
}

static NnTensor *run(NnPlan *plan, const NnFeed *feed)
{
    g_autoptr(GError) error = NULL;
    NnTensor *y = NULL;
    nn_plan_run(plan, &(NnRun){1, feed, &y}, &error);
    g_assert_no_error(error);
    return y;
}

static void assert_packs(NnBackend *backend, NnGraph *graph, NnFrame frame, NnPacking packing)
{
    NnFrame in_memory = frame;
    in_memory.format.memory = NN_FRAME_HOST;
    g_autoptr(NnPlan) plan = nn_plan_new(graph, backend, NULL, NULL);
    g_autoptr(NnPlan) reference = nn_plan_new(graph, nn_reference_backend(), NULL, NULL);
    /* A byte may round the other way. */
    const double allowed = graph->nodes[graph->inputs[0].value]->type == NN_UINT8 ? 1 : 2e-3;
    for (int i = 0; i < 2 * NN_TURN_COUNT + 2; i++) {
        packing.warped = i >= 2 * NN_TURN_COUNT;
        packing.warp =
            (NnMapping){{{2.31, -1.17, 9.4}, {1.13, 2.27, -4.3}, {i % 2 * 0.021, 0.0, 1}}};
        packing.turn = i % NN_TURN_COUNT;
        packing.extend = i >= NN_TURN_COUNT;
        g_autoptr(NnTensor) got = run(plan, &(NnFeed){NULL, &frame, &packing});
        g_autoptr(NnTensor) expected = run(reference, &(NnFeed){NULL, &in_memory, &packing});
        g_assert_true(nn_tensor_wait(got, NULL));
        g_assert_cmpint(find_difference(got, expected, 0, allowed), ==, -1);
    }
}

static void test_packing(const void *caps)
{
    static const NnColorMatrix mixing = {
        {{0.9f, 0.2f, 0, -9}, {0, 0.8f, 0.1f, 3}, {0.3f, 0, 0.6f}}};
    g_autoptr(NnBackend) backend = fixture_backend(caps);
    for (int i = 0; i < (int) G_N_ELEMENTS(formats); i++) {
        const bool is_rectangle = formats[i].memory == NN_FRAME_TEXTURE_RECTANGLE,
                   planar = i % 2 == 0;
        if ((is_rectangle && fixture_device()->caps.es) ||
            (formats[i].memory != NN_FRAME_HOST && !gpu_reads_textures()))
            continue;
        g_auto(Scene) s = scene_new(i, 0);
        Noise noise = {.target = is_rectangle ? GL_TEXTURE_RECTANGLE : GL_TEXTURE_2D};
        for (size_t k = 0; k < sizeof(noise.bytes); k++)
            noise.bytes[k] = pick(&s, 0, 255);
        nn_gl_call(fixture_context(), upload_noise, &noise, NULL);

        const NnValue x = nn_image_input(s.b, "image", i % 3 == 1 ? NN_UINT8 : NN_FLOAT32,
                                         planar ? &NN_SHAPE(1, 3, 11, 13) : &NN_SHAPE(1, 11, 13, 3),
                                         planar ? NN_IMAGE_CHW : NN_IMAGE_HWC);
        output(&s, nn_unary(s.b, NN_NEG, nn_cast(s.b, x, NN_FLOAT32)));
        g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
        const NnPlane plane = {noise.bytes, (size_t) STRIDE, noise.texture};
        assert_packs(backend, graph, (NnFrame){formats[i], WIDTH, HEIGHT, {plane, plane}, mixing},
                     (NnPacking){{3, 1, 33, 20},
                                 {1, 2, 11, 7},
                                 i % 2 ? NN_INTERPOLATION_AREA : NN_INTERPOLATION_LINEAR,
                                 {114, 7, 200},
                                 mixing});
        nn_gl_call(fixture_context(), delete_noise, &noise, NULL);
    }
}

/* A picture is checked as the next model's frame. */
static void test_pictures(const void *caps)
{
    static const NnColorMatrix identity = {{{1}, {0, 1}, {0, 0, 1}}};
    static const NnColorMatrix to_unit = {{{1 / 255.0f}, {0, 1 / 255.0f}, {0, 0, 1 / 255.0f}}};
    const NnShape shape = NN_SHAPE(1, 3, 5, 7);
    g_autoptr(NnBackend) backend = fixture_backend(caps);
    g_auto(Scene) s = scene_new(0, 0);
    output(&s,
           nn_unary(s.b, NN_ABS, nn_image_input(s.b, "image", NN_FLOAT32, &shape, NN_IMAGE_CHW)));
    g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
    g_autoptr(NnPlan) painter =
        nn_plan_new(graph, backend, &(NnPlanParams){.compile.pictures = NN_IMAGE_CHW}, NULL);
    g_autoptr(NnPlan) reader = nn_plan_new(graph, backend, NULL, NULL);

    g_autoptr(NnTensor) x = random_tensor(s.rand, NN_FLOAT32, &shape, 0, 1);
    g_autoptr(NnTensor) picture = run(painter, &(NnFeed){x});
    g_assert_cmpuint(picture->texture, !=, 0);
    const NnFrame frame = {formats[2], 7, 5, {{.texture = picture->texture}}, identity};
    g_autoptr(NnTensor) y =
        run(reader, &(NnFeed){NULL, &frame,
                              &(NnPacking){{0, 0, 7, 5}, {0, 0, 7, 5}, .to_tensor = to_unit}});
    g_assert_true(nn_tensor_wait(y, NULL));
    g_assert_cmpint(find_difference(y, x, 0, 1e-3), ==, -1);
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    g_test_add_data_func("/packing/device", "", test_packing);
    g_test_add_data_func("/packing/in-parts", "max_work=9000", test_packing);
    if (gpu_reads_textures())
        g_test_add_data_func("/pictures/device", "", test_pictures);
    if (!on_vulkan()) {
        g_test_add_data_func("/packing/buffers", "buffer_weights=1,buffer_activations=1",
                             test_packing);
        g_test_add_data_func("/packing/fragment", "compute=0", test_packing);
        g_test_add_data_func("/packing/floats-as-bits", "compute=0,float_targets=0", test_packing);
        g_test_add_data_func("/pictures/fragment", "compute=0", test_pictures);
    }
    return fixture_run();
}

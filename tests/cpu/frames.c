/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frame packing against the reference. Planes end with their last sample, for the sanitizers. */
#include "compare.h"
#include "cpu/reference/reference.h"

#define ROUNDS 64

typedef struct Format {
    const char *name;
    NnComponent components[3];
    int word_bits;
} Format;

static const Format formats[] = {
    {"GRAY8", {{0, 0, 1}, {0, 0, 1}, {0, 0, 1}}},
    {"BGR", {{0, 2, 3}, {0, 1, 3}, {0, 0, 3}}},
    {"xRGB", {{0, 1, 4}, {0, 2, 4}, {0, 3, 4}}},
    {"I420", {{0, 0, 1}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1}}},
    {"NV12", {{0, 0, 1}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}}},
    {"YUY2", {{0, 0, 2}, {0, 1, 4, 1}, {0, 3, 4, 1}}},
    {"Y41B", {{0, 0, 1}, {1, 0, 1, 2}, {2, 0, 1, 2}}},
    {"P016", {{0, 0, 2}, {1, 0, 4, 1, 1}, {1, 2, 4, 1, 1}}, 16},
    {"Y216", {{0, 0, 4}, {0, 2, 8, 1}, {0, 6, 8, 1}}, 16},
};

static const NnColorMatrix from_yuv = {{{1.164f, 0, 1.596f, -222.9f},
                                        {1.164f, -0.392f, -0.813f, 135.6f},
                                        {1.164f, 2.017f, 0, -276.8f}}};

static void fill_planes(GRand *rand, NnFrame *frame, NnTensor **planes)
{
    for (int i = 2; i >= 0; i--) {
        const NnComponent *c = &frame->format.components[i];
        const int64_t stride = 4 * frame->width + 5;
        const int64_t size = ((frame->height - 1) >> c->y_shift) * stride +
                             ((frame->width - 1) >> c->x_shift) * c->step + c->offset +
                             nn_sample_size(&frame->format);
        if (planes[c->plane] && nn_tensor_count(planes[c->plane]) >= size)
            continue;
        nn_tensor_unref(planes[c->plane]);
        planes[c->plane] = random_tensor(rand, NN_UINT8, &NN_SHAPE(size), 0, 256);
        frame->planes[c->plane] = (NnPlane){planes[c->plane]->data, stride};
    }
}

static NnRect random_rect(GRand *rand, int width, int height)
{
    const int x = g_rand_int_range(rand, 0, width / 2 + 1);
    const int y = g_rand_int_range(rand, 0, height / 2 + 1);
    return (NnRect){x, y, g_rand_int_range(rand, 0, width - x) + 1,
                    g_rand_int_range(rand, 0, height - y) + 1};
}

/* Turns, shrinks or enlarges around the middle, in perspective. Some have a horizon inside. */
static NnMapping random_warp(GRand *rand, const NnFrame *frame, int width, int height)
{
    const double angle = g_rand_double_range(rand, 0, 2 * G_PI);
    const double scale = exp2(g_rand_double_range(rand, -2, 2));
    const double c = scale * cos(angle), s = scale * sin(angle);
    return (NnMapping){{
        {c, -s, (frame->width - c * width + s * height) / 2},
        {s, c, (frame->height - s * width - c * height) / 2},
        {g_rand_double_range(rand, -0.03, 0.03), g_rand_double_range(rand, -0.01, 0.01), 1},
    }};
}

static void check_round(const Format *format, int round, bool warped)
{
    static const NnType types[] = {NN_FLOAT32, NN_FLOAT32, NN_UINT8, NN_FLOAT16, NN_INT32};
    g_autoptr(GRand) rand = g_rand_new_with_seed(round);
    const int width = g_rand_int_range(rand, 1, 50), height = g_rand_int_range(rand, 1, 30);
    const int channels = round % 7 ? 3 : 1, zoom = round % 3 + 1;
    NnFrame frame = {.width = zoom * width, .height = zoom * height, .to_rgb = from_yuv};
    memcpy(frame.format.components, format->components, sizeof(format->components));
    frame.format.word_bits = format->word_bits;
    for (int i = 0; format->word_bits && i < 9; i++)
        frame.to_rgb.m[i / 3][i % 3] /= 256;
    NnTensor *planes[NN_MAX_PLANES] = {NULL};
    fill_planes(rand, &frame, planes);

    NnPacking packing = {
        .source = random_rect(rand, frame.width, frame.height),
        .target = random_rect(rand, width, height),
        .interpolation = g_rand_boolean(rand) ? NN_INTERPOLATION_AREA : NN_INTERPOLATION_LINEAR,
        .pad = {10, 114, 250},
        .to_tensor = {{{0.1f, 0.2f, 0.9f, -20}, {0, 1, 0, 0}, {0.5f, 0, 0, 3}}},
        .extend = round % 5 == 1,
        .turn = round < 24 ? NN_TURN_NONE : (round - 24) / 5,
    };
    packing.warped = warped;
    if (warped)
        packing.warp = random_warp(rand, &frame, width, height);
    if (round % 4 == 0) {
        packing.source = (NnRect){0, 0, frame.width, frame.height};
        packing.target = (NnRect){0, 0, width, height};
    }

    const NnType type = types[round % G_N_ELEMENTS(types)];
    const bool planar = g_rand_boolean(rand);
    g_autoptr(NnBuilder) b = nn_builder_new(nn_reference_backend());
    const NnValue x = nn_image_input(b, "x", type,
                                     planar ? &NN_SHAPE(1, channels, height, width)
                                            : &NN_SHAPE(1, height, width, channels),
                                     planar ? NN_IMAGE_CHW : NN_IMAGE_HWC);
    /* The input takes the order of axes that its user wants. */
    const int orders[2][4] = {{0, 2, 3, 1}, {0, 3, 1, 2}};
    nn_output(b, format->name,
              nn_cast(b, nn_transpose(b, x, orders[g_rand_boolean(rand)]), NN_FLOAT32));

    /* A value beside a tie may round either way, but it must be rounded. */
    if (!nn_type_is_float(type)) {
        const NnValue real = nn_cast(b, x, NN_FLOAT32);
        const NnValue rest = nn_binary(b, NN_SUB, real, nn_unary(b, NN_FLOOR, real));
        nn_output(b, "fraction", nn_binary_scalar(b, NN_MUL, rest, 1e6));
    }
    assert_like_reference(b, &(NnFeed){.frame = &frame, .packing = &packing},
                          type == NN_FLOAT16 ? 1e-3 : 0, nn_type_is_float(type) ? 2e-4 : 1);
    nn_tensors_clear(planes, NN_MAX_PLANES);
}

static void test_format(const void *format)
{
    for (int round = 0; round < ROUNDS; round++) {
        check_round(format, round, false);
        check_round(format, round, true);
    }
}

static void test_turns(void)
{
    static const char *const upright[NN_TURN_COUNT] = {"abcdef", "adbecf", "cbafed", "cfbead",
                                                       "defabc", "daebfc", "fedcba", "fcebda"};
    static const NnColorMatrix identity = {{{1}, {0, 1}, {0, 0, 1}}};
    NnFrame frame = {.width = 3, .height = 2, {{(const uint8_t *) "abcdef", 3}}, identity};
    memcpy(frame.format.components, formats[0].components, sizeof(formats[0].components));
    for (NnTurn turn = 0; turn < NN_TURN_COUNT; turn++) {
        const int width = turn & NN_TURN_TRANSPOSE ? 2 : 3, height = 6 / width;
        const NnPacking packing = {
            {0, 0, 3, 2}, {0, 0, width, height}, .to_tensor = identity, .turn = turn};
        g_autoptr(NnTensor) tensor = nn_tensor_new(NN_UINT8, &NN_SHAPE(1, height, width), NULL);
        nn_reference_pack(&frame, &packing, NN_IMAGE_CHW, tensor, 0);
        g_assert_cmpmem(tensor->data, 6, upright[turn], 6);
    }

    /* A shear, which takes the last element out of the frame. */
    const NnPacking packing = {{0, 0, 3, 2},   {0, 0, 3, 2},
                               .pad = {'-'},   .to_tensor = identity,
                               .warped = true, .warp = {{{1, 1, -0.5}, {0, 1, 0}, {0, 0, 1}}}};
    g_autoptr(NnTensor) tensor = nn_tensor_new(NN_UINT8, &NN_SHAPE(1, 2, 3), NULL);
    nn_reference_pack(&frame, &packing, NN_IMAGE_CHW, tensor, 0);
    g_assert_cmpmem(tensor->data, 6, "abcef-", 6);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autofree char *path = g_strconcat("/cpu/frames/", formats[i].name, NULL);
        g_test_add_data_func(path, &formats[i], test_format);
    }
    g_test_add_func("/cpu/frames/turns", test_turns);
    return g_test_run();
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Both texel layouts: their sizes, their order, and the trip through a shader and back. */
#include <string.h>

#include "fixture.h"
#include "shader/storage.h"

static const struct {
    NnShape shape;
    int rows, columns; /* of blocks */
} grids[] = {
    {{0}, 1, 1},
    {{1, {1}}, 1, 1},
    {{1, {16}}, 1, 8},
    {{1, {9}}, 1, 5},
    {{2, {1, 1}}, 1, 1},
    {{2, {4, 4}}, 2, 2},
    {{2, {2, 8}}, 1, 4},
    {{2, {8, 2}}, 4, 1},
    {{2, {3, 5}}, 2, 3},
    {{2, {3, 6}}, 2, 3},
    {{2, {2, 5}}, 1, 3},
    {{2, {1, 6}}, 1, 3},
    {{2, {6, 1}}, 3, 1},
    {{2, {5, 1}}, 3, 1},
    {{2, {1, 5}}, 1, 3},
    {{3, {1, 1, 1}}, 1, 1},
    {{3, {2, 2, 4}}, 2, 2},
    {{3, {2, 3, 4}}, 4, 2},
    {{3, {5, 3, 2}}, 10, 1},
    {{3, {1, 3, 3}}, 2, 2},
    {{3, {1, 4, 2}}, 2, 1},
    {{3, {4, 2, 1}}, 4, 1},
    {{3, {4, 1, 2}}, 4, 1},
    {{4, {1, 1, 1, 1}}, 1, 1},
    {{4, {1, 1, 3, 5}}, 2, 3},
    {{4, {1, 2, 2, 4}}, 2, 2},
    {{4, {2, 2, 2, 4}}, 4, 2},
    {{4, {2, 2, 3, 3}}, 8, 2},
    {{4, {2, 5, 2, 4}}, 10, 2},
    {{4, {2, 1, 3, 2}}, 4, 1},
    {{4, {4, 1, 1, 2}}, 4, 1},
    {{4, {1, 1, 48, 80}}, 24, 40},
    {{6, {1, 1, 2, 2, 2, 4}}, 4, 2},
    {{6, {1, 1, 2, 24, 2, 40}}, 48, 20},
    {{5, {2, 3, 1, 5, 3}}, 18, 2},
};

static NnTensor *counting(NnType type, const NnShape *shape)
{
    NnTensor *tensor = nn_tensor_new(type, shape, NULL);
    for (int64_t i = 0; i < nn_tensor_count(tensor); i++)
        nn_store_integer(type, tensor->data, i, i + 1);
    return tensor;
}

static void test_block_sizes(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(grids); i++) {
        const NnShape grid = nn_shader_texel_shape(&grids[i].shape, NN_SHADER_BLOCKS);
        const int64_t columns = grid.rank ? grid.dims[grid.rank - 1] : 1;
        g_assert_cmpint(columns, ==, grids[i].columns);
        g_assert_cmpint(nn_shader_texel_count(&grids[i].shape, NN_SHADER_BLOCKS), ==,
                        grids[i].rows * columns);
    }
}

static void test_texel_order(void)
{
    /* What packing does not write stays at -1. */
    static const struct {
        NnShape shape;
        int lanes;
        float texels[32];
    } cases[] = {
        {{0}, NN_SHADER_BLOCKS, {1, 0, 0, 0}},
        {{1, {8}}, NN_SHADER_BLOCKS, {1, 2, 0, 0, 3, 4, 0, 0, 5, 6, 0, 0, 7, 8, 0, 0}},
        {{2, {3, 6}}, NN_SHADER_BLOCKS, {1,  2,  7, 8, 3,  4,  9, 10, 5,  6,  11, 12,
                                         13, 14, 0, 0, 15, 16, 0, 0,  17, 18, 0,  0}},
        {{2, {2, 3}}, NN_SHADER_BLOCKS, {1, 2, 4, 5, 3, 0, 6, 0}},
        {{3, {2, 3, 4}}, NN_SHADER_BLOCKS, {1,  2,  5,  6,  3, 4,  7,  8,  9,  10, 0,
                                            0,  11, 12, 0,  0, 13, 14, 17, 18, 15, 16,
                                            19, 20, 21, 22, 0, 0,  23, 24, 0,  0}},
        {{0}, -1, {1, -1, -1, -1}},
        {{1, {6}}, 0, {1, 2, 3, 4, 5, 6, -1, -1}},
        {{2, {2, 5}}, 1, {1, 2, 3, 4, 6, 7, 8, 9, 5, -1, -1, -1, 10, -1, -1, -1}},
        {{4, {1, 3, 2, 2}}, 1, {1, 5, 9, -1, 2, 6, 10, -1, 3, 7, 11, -1, 4, 8, 12, -1}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(NnTensor) tensor = counting(NN_FLOAT32, &cases[i].shape);
        float texels[32];
        for (size_t k = 0; k < G_N_ELEMENTS(texels); k++)
            texels[k] = -1;
        nn_shader_pack_texels(tensor, cases[i].lanes, NN_SHADER_FLOAT, texels);
        const size_t size =
            nn_shader_texel_count(&tensor->shape, cases[i].lanes) * NN_SHADER_TEXEL_BYTES;
        g_assert_cmpmem(texels, size, cases[i].texels, size);
    }
}

/* Unfused, so that a shader unpacks the input and packs it again, and another unpacks that. */
static void test_round_trip(const void *caps)
{
    g_autoptr(NnBackend) backend = fixture_backend(caps);
    g_auto(Scene) s = scene_new(0, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(grids); i++) {
        const NnValue x = given_input(&s, counting(i % 3 ? NN_FLOAT32 : NN_INT32, &grids[i].shape));
        output(&s, nn_unary(s.b, NN_NEG, x));
    }
    assert_scene(&s, backend, &(NnCompileOptions){.unoptimised = true});
}

/* A product reads blocks and writes them. */
static void test_trip_through_a_product(void)
{
    g_autoptr(NnBackend) backend = fixture_backend("compute=0");
    g_auto(Scene) s = scene_new(0, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(grids); i++) {
        const NnShape *shape = &grids[i].shape;
        if (shape->rank < 2)
            continue;
        NnShape square = *shape;
        square.dims[square.rank - 2] = square.dims[square.rank - 1];
        const NnValue x = given_input(&s, counting(NN_FLOAT32, shape));
        output(&s, nn_matmul(s.b, x, typed_input(&s, NN_FLOAT32, square, 0, 1)));
    }
    assert_scene(&s, backend, &(NnCompileOptions){0});
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    g_test_add_func("/block-sizes", test_block_sizes);
    g_test_add_func("/texel-order", test_texel_order);
    g_test_add_data_func("/round-trip/lanes", "", test_round_trip);
    g_test_add_data_func("/round-trip/drawn-lanes", "compute=0", test_round_trip);
    g_test_add_data_func("/round-trip/blocks", "compute=0,inputs_in_blocks=1", test_round_trip);
    g_test_add_func("/round-trip/product", test_trip_through_a_product);
    return fixture_run();
}

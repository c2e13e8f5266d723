/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where each alignment lays the input over the frame. */
#include "vision/align.h"

#include <math.h>

#include "fake.h"

static const NnRect frame = {0, 0, 1000, 1000};

static NnAligned pack(const char *ports, const char *align, const NnOutline *object, NnTurn turn,
                      NnPacking *packing)
{
    g_autoptr(Fake) fake =
        fake_new(ports, NULL, &(NnSettingsParams){.properties[NN_SETTING_OBJECT_ALIGN] = align});
    const NnSize input = {fake->settings->input_width, fake->settings->input_height};
    return nn_align_pack(fake->settings, object, frame, 1, turn, input, packing);
}

static void assert_maps(const NnPacking *packing, float x, float y, const float *to)
{
    nn_mapping_apply(&packing->warp, &x, &y);
    g_assert_cmpfloat_with_epsilon(x, to[0], 0.3);
    g_assert_cmpfloat_with_epsilon(y, to[1], 0.3);
}

/* A face that is the template, twice as large and tilted, in a frame that lies any way up. */
static void test_face(void)
{
    static const float template[5][2] = {
        {38.8f, 52.2f}, {74, 52}, {56.5f, 72.2f}, {42, 92.9f}, {71.2f, 92.7f}};
    const NnMapping tilt = {{{1.6, -1.2, 400}, {1.2, 1.6, 300}, {0, 0, 1}}};
    for (NnTurn turn = 0; turn < 8; turn++) {
        const NnMapping stored =
            nn_mapping_between(nn_rect_corners(frame), nn_rect_corners(frame), turn);
        const NnMapping both = nn_mapping_then(&tilt, &stored);
        NnKeypoint points[5];
        for (int i = 0; i < 5; i++) {
            points[i] = (NnKeypoint){template[i][0], template[i][1]};
            nn_mapping_apply(&both, &points[i].x, &points[i].y);
        }
        NnPacking packing;
        g_assert_cmpint(
            pack("x:1,3,112,112 > y:1,512", NULL, &(NnOutline){{0}, points, 5}, turn, &packing), ==,
            NN_ALIGNED);
        for (int i = 0; i < 5; i++)
            assert_maps(
                &packing, template[i][0], template [i][1], (float[]) { points[i].x, points[i].y });
    }
}

static void test_rotate(void)
{
    /* The eyes are one above the other, so the input's top left is the square's top right. */
    const NnKeypoint eyes[6] = {{500, 480}, {500, 520}};
    NnPacking packing;
    const NnOutline face = {{460, 450, 540, 550}, eyes, 6};
    g_assert_cmpint(pack("x:1,192,192,3 > a:1,1404 b:1,1", NULL, &face, 0, &packing), ==,
                    NN_ALIGNED);
    assert_maps(&packing, 0, 0, (float[]){575, 425});
    assert_maps(&packing, 192, 0, (float[]){575, 575});

    /* The fingers point right, and reach well past the palm. */
    const NnKeypoint joints[7] = {{450, 500}, [2] = {550, 500}};
    const NnOutline palm = {{450, 450, 550, 550}, joints, 7};
    g_assert_cmpint(pack("x:1,224,224,3 > a:1,63 b:1,1", NULL, &palm, 0, &packing), ==, NN_ALIGNED);
    assert_maps(&packing, 112, 112, (float[]){550, 500});
    assert_maps(&packing, 112, 0, (float[]){680, 500});
}

static void test_quad(void)
{
    /* In perspective, 100 long at the most and 50 high: it fills 64 of the reader's 320. */
    const NnQuad quad = {{{100, 100}, {196, 128}, {196, 148}, {100, 150}}};
    NnPacking packing;
    g_assert_cmpint(
        pack("x:1,3,32,320 > y:1,80,97", NULL, &(NnOutline){.corners = &quad}, 0, &packing), ==,
        NN_ALIGNED);
    g_assert_cmpint(packing.target.width, ==, 64);
    for (int i = 0; i < 4; i++)
        assert_maps(&packing, i == 1 || i == 2 ? 64 : 0, i < 2 ? 0 : 32, quad.at[i]);
}

static void test_without_points(void)
{
    static const char embedding[] = "x:1,3,112,112 > y:1,512";
    const NnOutline bare = {{10, 10, 90, 90}};
    NnPacking packing;
    g_assert_cmpint(pack(embedding, NULL, &bare, 0, &packing), ==, NN_ALIGNED_NOT);
    g_assert_cmpint(pack(embedding, "face", &bare, 0, &packing), ==, NN_ALIGNED_LACKING);

    const NnKeypoint heap[5] = {{0}}, wild[5] = {{NAN, 1}, {INFINITY, 2}};
    const NnQuad crossed = {{{0, 0}, {90, 90}, {90, 0}, {0, 90}}};
    g_assert_cmpint(pack(embedding, "face", &(NnOutline){bare.box, heap, 5}, 0, &packing), ==,
                    NN_ALIGNED_NOT);
    g_assert_cmpint(pack(embedding, "rotate", &(NnOutline){bare.box, wild, 5}, 0, &packing), ==,
                    NN_ALIGNED_NOT);
    g_assert_cmpint(pack(embedding, "quad", &(NnOutline){.corners = &crossed}, 0, &packing), ==,
                    NN_ALIGNED_NOT);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/align/face", test_face);
    g_test_add_func("/align/rotate", test_rotate);
    g_test_add_func("/align/quad", test_quad);
    g_test_add_func("/align/without-points", test_without_points);
    return g_test_run();
}

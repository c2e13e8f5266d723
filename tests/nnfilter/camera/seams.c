/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What several views of a frame show becomes one list of objects. No model runs here. */
#include "vision/views/seams.h"

#include "../../../gst/nnfilter/decode/views.h"
#include "gst/nn/private.h"
#include "support/rig.h"
#include "vision/views/views.h"

#define WIDTH 1920
#define HEIGHT 1080
#define TILE 400

/* What a perfect detector would see: all that has this many pixels a side in its input. */
#define LEAST_SEEN 6

static GArray *lay_views(double overlap)
{
    GArray *views = g_array_new(FALSE, FALSE, sizeof(NnFrameView));
    g_array_append_vals(views, &(NnFrameView){{0, 0, WIDTH, HEIGHT}, (float) WIDTH / TILE}, 1);
    g_autoptr(GArray) tiles =
        nn_views_tile((NnRect){0, 0, WIDTH, HEIGHT}, &(NnTiles){{TILE, TILE}, overlap}, NULL);
    for (guint i = 0; i < tiles->len; i++)
        g_array_append_vals(views,
                            &(NnFrameView){nn_rect_corners(g_array_index(tiles, NnRect, i)), 1}, 1);
    return views;
}

static GArray *look_at(const GArray *views, const NnBox *things, int count, GRand *rand)
{
    GArray *glimpses = g_array_new(FALSE, FALSE, sizeof(NnGlimpse));
    for (int v = 0; v < (int) views->len; v++) {
        const NnFrameView *view = &g_array_index(views, NnFrameView, v);
        for (int i = 0; i < count; i++) {
            const NnBox box = nn_box_intersect(things[i], view->region);
            const NnGlimpse glimpse = {box, (float) g_rand_double_range(rand, 0.5, 1), 0, v};
            if (MIN(box.x2 - box.x1, box.y2 - box.y1) >= LEAST_SEEN * view->scale)
                g_array_append_val(glimpses, glimpse);
        }
    }
    return glimpses;
}

static void assert_each_once(const GArray *views, const NnBox *things, int count, GRand *rand)
{
    g_autoptr(GArray) glimpses = look_at(views, things, count, rand);
    NnGlimpse *seen = (NnGlimpse *) glimpses->data;
    nn_seams_join((NnFrameView *) views->data, (int) views->len, seen, (int) glimpses->len);
    for (guint i = 0; i < glimpses->len; i++) {
        if (seen[i].is_piece)
            seen[seen[i].keeper].box = nn_box_hull(seen[seen[i].keeper].box, seen[i].box);
    }

    int objects = 0;
    for (int i = 0; i < (int) glimpses->len; i++)
        objects += seen[i].keeper == i;
    for (int k = 0; k < count; k++) {
        int found = 0;
        for (int i = 0; i < (int) glimpses->len; i++)
            found += seen[i].keeper == i && nn_box_iou(seen[i].box, things[k]) > 0.7f;
        fail_unless(found == 1 && objects == count, "%d for %g,%g to %g,%g; %d for all %d", found,
                    things[k].x1, things[k].y1, things[k].x2, things[k].y2, objects, count);
    }
}

static const double overlaps[] = {0, 0.2, 0.5, 0.9};

static NnBox random_box(GRand *rand, int width, int height)
{
    const int x = g_rand_int_range(rand, 0, WIDTH - width + 1);
    const int y = g_rand_int_range(rand, 0, HEIGHT - height + 1);
    return nn_rect_corners((NnRect){x, y, width, height});
}

GST_START_TEST(an_object_of_any_size_is_found_once_and_whole)
{
    static const int sizes[][2] = {{24, 24},  {25, 200},  {900, 24},   {24, 900},
                                   {90, 250}, {500, 500}, {1800, 1000}};
    g_autoptr(GArray) views = lay_views(overlaps[__i__]);
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (size_t i = 0; i < 8 * G_N_ELEMENTS(sizes); i++) {
        const int *size = sizes[i % G_N_ELEMENTS(sizes)];
        const NnBox thing = random_box(rand, size[0], size[1]);
        assert_each_once(views, &thing, 1, rand);
    }
}
GST_END_TEST

/* In rows, each of which stands partly behind the next. */
GST_START_TEST(a_crowd_keeps_its_number)
{
    g_autoptr(GArray) views = lay_views(overlaps[__i__]);
    g_autoptr(GRand) rand = g_rand_new_with_seed(2);
    for (int round = 0; round < (overlaps[__i__] < 0.9 ? 20 : 2); round++) {
        const int width = round % 2 ? 26 : 60, height = 2 * width;
        const NnBox all = random_box(rand, 10 * width, 5 * height);
        NnBox things[50];
        for (int i = 0; i < 50; i++) {
            const int row = i / 10;
            things[i] =
                nn_rect_corners((NnRect){(int) all.x1 + i % 10 * width * 4 / 5 + 5 * row,
                                         (int) all.y1 + row * height * 3 / 4, width, height});
        }
        assert_each_once(views, things, 50, rand);
    }
}
GST_END_TEST

/* The full view takes an eye for a face, and also sees a true one beside the large face's chin. */
GST_START_TEST(a_close_up_takes_in_its_parts_but_no_other_object)
{
    const NnFrameView views[] = {{{0, 0, 2000, 3000}, 1}, {{0, 0, 2000, 3000}, 8}};
    NnGlimpse seen[] = {
        {{500, 500, 1500, 1800}, 0.9f, 0, 1},  {{600, 800, 900, 1100}, 0.6f, 0, 0},
        {{510, 1700, 560, 1770}, 0.85f, 0, 0}, {{1100, 800, 1400, 1100}, 0.6f, 1, 0},
        {{100, 100, 180, 180}, 0.7f, 0, 1},
    };
    static const int keepers[] = {0, 0, 2, 3, -1};
    nn_seams_join(views, 2, seen, G_N_ELEMENTS(seen));
    for (size_t i = 0; i < G_N_ELEMENTS(seen); i++) {
        assert_equals_int(seen[i].keeper, keepers[i]);
        fail_if(seen[i].is_piece);
    }
}
GST_END_TEST

/* The reduced view takes three lines for one, and their ends for another. Only it sees the
 * headline. */
GST_START_TEST(lines_that_a_coarse_view_runs_together_stay_apart)
{
    const NnFrameView views[] = {{{0, 0, 1280, 960}, 1}, {{0, 0, 1280, 960}, 3.75f}};
    NnGlimpse seen[] = {
        {{30, 33, 760, 50}, 0.99f, 0, 0},   {{30, 57, 850, 77}, 0.99f, 0, 0},
        {{30, 81, 930, 101}, 0.99f, 0, 0},  {{20, 23, 857, 109}, 0.89f, 0, 1},
        {{20, 200, 1200, 900}, 0.8f, 0, 1}, {{770, 60, 1010, 117}, 0.9f, 0, 1},
    };
    nn_seams_join(views, 2, seen, G_N_ELEMENTS(seen));
    for (int i = 0; i < (int) G_N_ELEMENTS(seen); i++)
        assert_equals_int(seen[i].keeper, i == 3 || i == 5 ? -1 : i);
}
GST_END_TEST

/* A frame of 300x100 in three tiles of 100x100, after a whole view that shows nothing. */
typedef struct Strip {
    GstNnTensorMeta metas[4];
    GstNnFindings findings[4];
    GstNnView views[4];
} Strip;

static void strip_init(Strip *strip)
{
    *strip = (Strip){0};
    for (int i = 0; i < 4; i++) {
        const NnBox region = nn_rect_corners((NnRect){100 * MAX(i - 1, 0), 0, i ? 100 : 300, 100});
        const NnMapping mapping =
            nn_mapping_between((NnBox){0, 0, i ? 100 : 300, 100}, region, NN_TURN_NONE);
        strip->metas[i].mapping.input_width = i ? 100 : 300;
        strip->metas[i].mapping.input_height = 100;
        gst_nn_tensor_meta_place(&strip->metas[i], &mapping, region);
        strip->findings[i].objects =
            g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_object_free);
        strip->findings[i].details = gst_nn_details_new();
        strip->views[i] = (GstNnView){&strip->metas[i], &strip->findings[i]};
    }
}

static void strip_clear(Strip *strip)
{
    for (int i = 0; i < 4; i++) {
        g_ptr_array_unref(strip->findings[i].objects);
        gst_nn_details_free(strip->findings[i].details);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Strip, strip_clear)

/* That tile's part of a bar from 50,40 to 250,60, with a mask of a byte for 5x5 pixels. */
static GstNnObject *add_piece(Strip *strip, int tile, float score, guint8 level)
{
    const GstNnBox box = {tile ? 0 : 50, 40, tile == 1 ? 100 : 50, 20};
    GstNnObject *piece = gst_nn_object_new("bar", 0, score, &box);
    guint8 bytes[20 * 4];
    memset(bytes, level, sizeof bytes);
    const int width = (int) box.width / 5;
    g_autoptr(GBytes) data = g_bytes_new(bytes, (gsize) width * 4);
    g_ptr_array_add(piece->details->masks,
                    gst_nn_mask_new(GST_NN_MASK_ALPHA, &box, width, 4, data));
    g_ptr_array_add(strip->findings[1 + tile].objects, piece);
    return piece;
}

/* Each tile is unsure of the point that it shows, and sure of its wrong guesses at the others. */
GST_START_TEST(keypoints_and_masks_come_from_the_view_that_shows_them)
{
    static const float points[] = {60, 150, 240};
    g_auto(Strip) strip;
    strip_init(&strip);
    for (int tile = 0; tile < 3; tile++) {
        GstNnObject *piece = add_piece(&strip, tile, tile == __i__ ? 0.9f : 0.5f, 100 + tile);
        for (int k = 0; k < 3; k++) {
            const float guess = k < tile ? -5 : 105;
            const GstNnKeypoint point = {k == tile ? points[k] - 100.f * tile : guess, 50, 0,
                                         k == tile ? 0.3f : 0.8f};
            g_array_append_val(piece->keypoints, point);
        }
    }

    GstNnFindings *merged = gst_nn_views_merge(strip.views, 4, 10);
    assert_equals_int(merged->objects->len, 1);
    const GstNnObject *bar = merged->objects->pdata[0];
    assert_near(bar->score, 0.9, 1e-6);
    assert_near(bar->box.x, 50, 1e-3);
    assert_near(bar->box.width, 200, 1e-3);
    for (int k = 0; k < 3; k++)
        assert_near(g_array_index(bar->keypoints, GstNnKeypoint, k).x, points[k], 1e-3);

    const GstNnMask *mask = bar->details->masks->pdata[0];
    const guint8 *bytes = g_bytes_get_data(mask->data, NULL);
    assert_near(mask->box.x, 50, 1e-3);
    assert_equals_int(mask->width, 40);
    assert_equals_int(mask->height, 4);
    for (int i = 0; i < 40 * 4; i++)
        assert_equals_int(bytes[i], 100 + (i % 40 + 10) / 20);
    gst_nn_findings_free(merged);
}
GST_END_TEST

/* A line of text, 5 pixels thick, that falls by one in ten. */
GST_START_TEST(corners_go_round_all_pieces)
{
    g_auto(Strip) strip;
    strip_init(&strip);
    for (int tile = 0; tile < 3; tile++) {
        GstNnObject *piece = add_piece(&strip, tile, tile == __i__ ? 0.9f : 0.5f, 255);
        const float left = piece->box.x, right = left + piece->box.width, y = 35 + 10.f * tile;
        const float corners[] = {left,         y + left / 10,      right,       y + right / 10,
                                 right - 0.5f, y + right / 10 + 5, left - 0.5f, y + left / 10 + 5};
        piece->corners = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(float)), corners, 8);
    }

    static const float whole[] = {50, 40, 250, 60, 249.5f, 65, 49.5f, 45};
    GstNnFindings *merged = gst_nn_views_merge(strip.views, 4, 10);
    assert_equals_int(merged->objects->len, 1);
    const GstNnObject *line = merged->objects->pdata[0];
    for (int i = 0; i < 8; i++)
        assert_near(g_array_index(line->corners, float, i), whole[i], 0.01);
    gst_nn_findings_free(merged);
}
GST_END_TEST

void add_seam_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, an_object_of_any_size_is_found_once_and_whole, 0,
                        G_N_ELEMENTS(overlaps));
    tcase_add_loop_test(tcase, a_crowd_keeps_its_number, 0, G_N_ELEMENTS(overlaps));
    tcase_add_test(tcase, a_close_up_takes_in_its_parts_but_no_other_object);
    tcase_add_test(tcase, lines_that_a_coarse_view_runs_together_stay_apart);
    tcase_add_loop_test(tcase, keypoints_and_masks_come_from_the_view_that_shows_them, 0, 3);
    tcase_add_loop_test(tcase, corners_go_round_all_pieces, 0, 3);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a decoder keeps of its candidates, whatever the family: ranking, overlaps, limits and
 * doubts. */
#include <math.h>

#include "expect.h"

/* The best lie early and late, among rising scores. Of equal ones the first class wins. */
static void test_top_classes(void)
{
    g_autoptr(Fake) fake = fake_new(IMAGES "y:1,100:scores", NULL, NULL);
    for (int i = 0; i < 100; i++)
        FAKE_WRITE(fake, 0, i, i / 1000.);
    FAKE_SPREAD(fake, 0, 3, 16, 0.5, 0.9, 0.5, NAN, 0.5, 0.5, 0.7);
    const GArray *classes = fake_decode(fake)->classes;
    const int best[] = {19, 99, 3};
    g_assert_cmpuint(classes->len, ==, G_N_ELEMENTS(best));
    for (guint i = 0; i < classes->len; i++)
        g_assert_cmpint(g_array_index(classes, NnClass, i).id, ==, best[i]);
}

/* Scores are scanned in groups, and the last anchor and class are in no full one. */
static void test_last_score(void)
{
    static const struct {
        const char *ports, *metadata;
        int start, step;
    } cases[] = {
        {IMAGES "y:1,7,43", "nnfilter.layout=cx,cy,w,h,classes:3", 42, 43},
        {IMAGES "y:1,43,7", "nnfilter.layout=cx,cy,w,h,classes:3", 42 * 7, 1},
        {IMAGES "y:1,43,7", "nnfilter.layout=cx,cy,w,h,_,class,score", 42 * 7, 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Fake) fake = fake_new(cases[i].ports, cases[i].metadata, NULL);
        FAKE_SPREAD(fake, 0, cases[i].start, cases[i].step, 16, 32, 16, 32, 0, 0, 0.9);
        expect_one(fake, usual, i < 2 ? 2 : 0, 0.9);
        FAKE_WRITE(fake, 0, cases[i].start + 6 * cases[i].step, NAN);
        assert_mentions(fake_decode(fake)->doubt, "NaN");
    }
}

/* The tree must change nothing against comparing every pair. */
static void test_suppression(void)
{
    enum {
        COUNT = 1000
    };
    g_autoptr(Fake) fake =
        fake_new("x:1,3,320,320 > y:1,1000,6", "nnfilter.iou-threshold=0.1", NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    NnBox kept[COUNT];
    float scores[COUNT];
    int classes[COUNT];
    guint n_kept = 0;
    for (int i = 0; i < COUNT; i++) {
        const double size = exp(g_rand_double_range(random, 2.5, 5));
        const NnBox box = nn_box_around(g_rand_double_range(random, 0, 320),
                                        g_rand_double_range(random, 0, 320), size, size / 2);
        const float score = 1 - i / 2000.f;
        FAKE_WRITE(fake, 0, (COUNT - 1 - i) * 6, box.x1, box.y1, box.x2, box.y2, score, i % 7);
        bool overlapped = false;
        for (guint k = 0; k < n_kept; k++)
            overlapped |= classes[k] == i % 7 && nn_box_iou(kept[k], box) > 0.1f;
        kept[n_kept] = box;
        scores[n_kept] = score;
        classes[n_kept] = i % 7;
        n_kept += !overlapped;
    }
    fake->max_detections = COUNT;
    const GArray *objects = fake_decode(fake)->objects;
    g_assert_cmpuint(objects->len, ==, n_kept);
    for (guint i = 0; i < objects->len; i++)
        g_assert_cmpfloat(g_array_index(objects, NnObject, i).class.score, ==, scores[i]);
}

/* An untrained model. Boxes of a pixel do not overlap, so the limit alone leaves the best. */
static void test_every_anchor_fires(void)
{
    enum {
        ANCHORS = 8400
    };
    g_autoptr(Fake) fake = fake_new("images:1,3,640,640 > output0:1,6,8400", NULL, NULL);
    for (int i = 0; i < ANCHORS; i++) {
        const int x = 10 + i % 100 * 6, y = 10 + i / 100 * 6;
        FAKE_SPREAD(fake, 0, i, ANCHORS, x, y, 1, 1, 0.5 + i / 20000.0, i % 2 ? NAN : 0);
    }
    const GArray *objects = fake_decode(fake)->objects;
    g_assert_cmpuint(objects->len, ==, 300);
    g_assert_true(fake->results->cut && fake->results->doubt);
    for (guint i = 0; i < objects->len; i++)
        g_assert_cmpfloat(g_array_index(objects, NnObject, i).class.score, ==,
                          (float) (0.5 + (ANCHORS - 1 - i) / 20000.0));

    for (int i = 0; i < ANCHORS; i++)
        FAKE_SPREAD(fake, 0, i, ANCHORS, 16, 32, 16, 32, 0.9, 0.9);
    expect_one(fake, usual, 0, 0.9);
}

/* A model that gives its best rows has left some out if all of them count. */
static void test_a_full_list(void)
{
    g_autoptr(Fake) fake = fake_new(IMAGES "output0:1,300,6", TWO_CLASSES "detect", NULL);
    for (int i = 0; i < 300; i++) {
        g_assert_false(fake_decode(fake)->cut);
        FAKE_WRITE(fake, 0, 6 * i, 8, 16, 24, 48, 0.9, 0);
    }
    g_assert_true(fake_decode(fake)->cut);
}

/* Layouts that share their shapes with another. One odd row among sound ones is only dropped. */
static void test_doubts(void)
{
    static const struct {
        double row[6];
        const char *doubt;
    } cases[] = {
        {{8, 16, 24, 48, 17, 1}, "scores go past 1"},
        {{20, 40, 8, 16, 0.9, 1}, "out of order"},
        {{0.2, 0.2, 0.6, 0.7, 0.9, 1}, "fractions"},
        {{8, 16, 24, 48, 1, 0.9}, "not whole numbers"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Fake) fake = fake_new(IMAGES "output0:1,300,6", TWO_CLASSES "detect", NULL);
        fake_write(fake, 0, 0, 1, cases[i].row, 6);
        FAKE_WRITE(fake, 0, 6, 8, 16, 24, 48, 0.7, 1);
        g_assert_cmpuint(fake_decode(fake)->objects->len, ==, 1);
        assert_mentions(fake->results->doubt, cases[i].doubt);

        fake_write(fake, 0, 6, 1, cases[i].row, 6);
        g_assert_null(fake_decode(fake));
        assert_mentions(fake->error->message, cases[i].doubt);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/candidates/top-classes", test_top_classes);
    g_test_add_func("/candidates/last-score", test_last_score);
    g_test_add_func("/candidates/suppression", test_suppression);
    g_test_add_func("/candidates/every-anchor-fires", test_every_anchor_fires);
    g_test_add_func("/candidates/full-list", test_a_full_list);
    g_test_add_func("/candidates/doubts", test_doubts);
    return g_test_run();
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the tests of decoding expect of a fake model. */
#pragma once

#include "fake.h"

#define IMAGES "images:1,3,64,32 > " /* 32 wide; its grids have 32, 8, 2 and 1 cells */
#define TWO_CLASSES "names={0: 'a', 1: 'b'}|task="

#define assert_near(a, b) g_assert_cmpfloat_with_epsilon(a, b, 2e-3)

static inline const NnObject *expect_one(Fake *fake, NnBox box, int class_id, double score)
{
    const NnResults *results = fake_decode(fake);
    g_assert_no_error(fake->error);
    g_assert_cmpstr(results->doubt, ==, NULL);
    g_assert_cmpuint(results->objects->len, ==, 1);
    const NnObject *object = &g_array_index(results->objects, NnObject, 0);
    assert_near(object->box.x1, box.x1);
    assert_near(object->box.y1, box.y1);
    assert_near(object->box.x2, box.x2);
    assert_near(object->box.y2, box.y2);
    g_assert_cmpint(object->class.id, ==, class_id);
    assert_near(object->class.score, score);
    return object;
}

static inline void expect_point(const NnObject *object, int index, double x, double y, double score)
{
    g_assert_cmpint(index, <, object->n_points);
    assert_near(object->points[index].x, x);
    assert_near(object->points[index].y, y);
    assert_near(object->points[index].score, score);
}

static const NnBox usual = {8, 16, 24, 48};

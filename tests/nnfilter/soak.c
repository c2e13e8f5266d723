/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Many frames through a camera's pipeline, in which an object comes and goes. NN_SOAK_FRAMES sets
 * how many. It prints a line for each tenth, with the processor time of a frame, which only
 * tests/nnfilter/endurance judges. */
#include <time.h>

#include "support/census.h"
#include "support/rig.h"

/* Allocators keep a little in reserve. In the short run, a leak of 64 bytes a frame shows. */
#define HEAP_SLACK (256 << 10)
#define RESIDENT_SLACK (4 << 20)

#define VISIT_FRAMES 256

/* As a sink would. Otherwise the driver's queue of draws, whose length varies, counts as heap. */
static void wait_until_drawn(GstBuffer *frame)
{
    guint8 pixel[4];
    assert_equals_int(gst_buffer_extract(frame, 0, pixel, sizeof pixel), sizeof pixel);
}

static double process_frames(Rig *rig, int count)
{
    const clock_t start = clock();
    for (int i = 0; i < count; i++) {
        const int level = (int) (rig->frames % VISIT_FRAMES);
        g_autoptr(GstBuffer) out = rig_process_flat(rig, level);
        assert_near(result_of(first_meta(out), "boxes"), 1 + (level - 255) / 16.0, 1e-3);
        wait_until_drawn(out);
        if (level == VISIT_FRAMES - 1) {
            const GstNnObject *object = gst_buffer_get_nn_results_meta(out)->objects->pdata[0];
            fail_unless(object->track_id > (rig->frames - 1) / VISIT_FRAMES, "no new track began");
        }
    }
    return 1e6 * (double) (clock() - start) / CLOCKS_PER_SEC / count;
}

GST_START_TEST(nothing_grows)
{
    g_autoptr(Rig) rig =
        rig_new("glupload ! nnfilter name=nn backend=%s model=%s family=boxes mean=255 std=16 ! "
                "nndecode ! nntrack ! nnlog location=/dev/null ! nnoverlay",
                BACKEND, model_detector());
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    const int tenth = rounds("NN_SOAK_FRAMES", 5000) / 10;
    process_frames(rig, tenth);

    const Census before = take_census();
    for (int i = 1; i < 10; i++) {
        const double microseconds = process_frames(rig, tenth);
        const Census now = take_census();
        g_print("soak %s frames %d us %.1f heap %zu resident %zu gl-objects %d descriptors %d\n",
                BACKEND, (i + 1) * tenth, microseconds, now.heap_bytes, now.resident_bytes,
                now.gl_objects, now.descriptors);
        assert_no_growth(before);
        fail_unless(now.heap_bytes <= before.heap_bytes + HEAP_SLACK);
        fail_unless(now.resident_bytes <= before.resident_bytes + RESIDENT_SLACK);
    }
}
GST_END_TEST

void add_soak_tests(TCase *tcase)
{
    add_test_on_backends(tcase, nothing_grows);
}

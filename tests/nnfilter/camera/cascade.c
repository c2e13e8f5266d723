/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A second model on the objects that came before it. */
#include "support/oracle.h"
#include "support/rig.h"

#define SIZE 16

static const Box whole_input = {0, 0, SIZE, SIZE};

static Rig *cascade_rig(const char *backend, const char *properties)
{
    Rig *rig = rig_new("nnfilter name=nn backend=%s model=%s inference-region=objects "
                       "attach-input=true pad-color=0 object-margin=0 %s " RAW_PIXELS,
                       backend, model_plain(SIZE, SIZE), properties);
    rig_set_format(rig, GST_VIDEO_FORMAT_NV12, 160, 120);
    return rig;
}

/* As most detectors do, it leaves the id at 0. */
static GstVideoRegionOfInterestMeta *add_region(GstBuffer *frame, const char *label, Box box)
{
    return gst_buffer_add_video_region_of_interest_meta(frame, label, box.x, box.y, box.width,
                                                        box.height);
}

static void add_tracked(GstBuffer *frame, guint64 track, Box box)
{
    GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(frame);
    results = results ? results : gst_buffer_add_nn_results_meta(frame, 160, 120);
    GstNnObject *object =
        gst_nn_object_new("car", 0, 1, &(GstNnBox){box.x, box.y, box.width, box.height});
    object->track_id = track;
    object->id = (gint) results->objects->len;
    g_ptr_array_add(results->objects, object);
    add_region(frame, "car", box)->id = object->id;
}

static guint count_results(GstBuffer *frame)
{
    return gst_buffer_get_n_meta(frame, GST_NN_TENSOR_META_API_TYPE);
}

GST_START_TEST(each_object_gets_its_own_crop)
{
    g_autoptr(Rig) rig = cascade_rig(BACKEND, "");
    GstBuffer *frame = noise_frame(&rig->info, FALSE);
    g_autoptr(Image) image = image_from_frame(&rig->info, frame);
    for (int i = 0; i < 70; i++)
        add_region(frame, "face", (Box){i, 70 - i, 5 + i, 50 - i / 2});

    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    assert_equals_int(count_results(out), 70);
    for (int i = 0; i < 70; i++) {
        const GstNnTensorMeta *meta = gst_buffer_get_nn_tensor_meta(out, i);
        const GstVideoRegionOfInterestMeta *parent =
            gst_buffer_get_video_region_of_interest_meta_id(out, meta->parent_id);
        assert_equals_int(parent->x, i);
        assert_input_is(meta, image,
                        (Resize){SIZE, SIZE, {i, 70 - i, 5 + i, 50 - i / 2}, whole_input});
        assert_near(meta->mapping.offset_y, 70 - i, 1e-9);
    }
    assert_equals_uint64(stats_count(rig->filter, "frames-inferred"), 1);
    assert_equals_uint64(stats_count(rig->filter, "runs"), 70);
}
GST_END_TEST

GST_START_TEST(margins_and_edges)
{
    g_autoptr(Rig) rig = cascade_rig(BACKEND, "object-margin=0.5");
    GstBuffer *frame = noise_frame(&rig->info, FALSE);
    g_autoptr(Image) image = image_from_frame(&rig->info, frame);
    static const Box boxes[] = {
        {40, 40, 20, 10},
        {0, 104, 16, 16},
        {-8, 20, 16, 16},
        {50, 50, 0, 0},
        {50, 50, 1, 30},
        {160, 0, 20, 20},
        {G_MAXINT, G_MAXINT, G_MAXINT, G_MAXINT},
        {10, 10, -5, 20},
    };
    static const Resize seen[] = {
        {SIZE, SIZE, {30, 35, 40, 20}, {0, 0, SIZE, SIZE}},
        {SIZE, SIZE, {0, 96, 24, 24}, {4, 0, 12, 12}},
        {SIZE, SIZE, {0, 12, 16, 32}, {8, 0, 8, SIZE}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(boxes); i++)
        add_region(frame, "face", boxes[i]);

    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    assert_equals_int(count_results(out), G_N_ELEMENTS(seen));
    for (guint i = 0; i < G_N_ELEMENTS(seen); i++)
        assert_input_is(gst_buffer_get_nn_tensor_meta(out, i), image, seen[i]);
    assert_near(gst_buffer_get_nn_tensor_meta(out, 1)->mapping.offset_x, -8, 1e-9);

    g_autoptr(GstBuffer) empty = rig_process_flat(rig, 0);
    assert_equals_int(count_results(empty), 0);
}
GST_END_TEST

GST_START_TEST(class_and_roi_choose_objects)
{
    g_autoptr(Rig) rig = cascade_rig(BACKEND, "object-class=\"car, fire engine\" roi=0,0,100,120");
    GstBuffer *frame = noise_frame(&rig->info, FALSE);
    add_region(frame, "person", (Box){0, 0, 20, 20})->id = 5;
    add_region(frame, "car", (Box){0, 0, 20, 20})->id = 6;
    add_region(frame, "car", (Box){95, 0, 20, 20})->id = 7;
    add_region(frame, "fire engine", (Box){85, 0, 20, 20})->id = 8;
    add_region(frame, NULL, (Box){0, 0, 20, 20})->id = 9;

    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    assert_equals_int(count_results(out), 2);
    assert_equals_int(first_meta(out)->parent_id, 6);
    assert_equals_int(gst_buffer_get_nn_tensor_meta(out, 1)->parent_id, 8);
}
GST_END_TEST

/* Track 1 jumps too far to overlap itself. Track 2 comes at frame 2, and takes its id. */
GST_START_TEST(tracked_objects_keep_their_results)
{
    g_autoptr(Rig) rig = cascade_rig(BACKEND, "inference-interval=4");
    for (int i = 0; i < 8; i++) {
        GstBuffer *frame = noise_frame(&rig->info, FALSE);
        if (i >= 2)
            add_tracked(frame, 2, (Box){0, 0, 32, 32});
        add_tracked(frame, 1, (Box){16 * i, 50, 8 + i, 8});
        g_autoptr(GstBuffer) out = rig_process(rig, frame);

        const GstNnTensorMeta *one = gst_buffer_get_nn_tensor_meta(out, i >= 2);
        assert_equals_int(one->parent_id, i >= 2);
        assert_equals_uint64(one->source_pts, i / 4 * 4 * FRAME_TIME);
        assert_near(one->mapping.offset_x, 16 * i, 1e-9);
        assert_near(one->mapping.scale_x * SIZE, 8 + i, 1e-9);
        if (i >= 2)
            assert_equals_uint64(first_meta(out)->source_pts, (i < 6 ? 2 : 6) * FRAME_TIME);
    }
    assert_equals_uint64(stats_count(rig->filter, "runs"), 4);
}
GST_END_TEST

/* They come in the opposite order, and a pixel further on. */
GST_START_TEST(a_crowd_is_recognised_by_overlap)
{
    g_autoptr(Rig) rig = cascade_rig(BACKEND, "inference-interval=2");
    GstBuffer *before = noise_frame(&rig->info, FALSE), *after = noise_frame(&rig->info, FALSE);
    for (int i = 0; i < 60; i++) {
        add_region(before, "face", (Box){i % 10 * 15, i / 10 * 15, 12, 12});
        add_region(after, "face", (Box){(59 - i) % 10 * 15 + 1, (59 - i) / 10 * 15, 12, 12});
    }
    g_autoptr(GstBuffer) earlier = rig_process(rig, before);
    g_autoptr(GstBuffer) later = rig_process(rig, after);
    for (guint i = 0; i < 60; i++)
        assert_equals_uint64(gst_buffer_get_nn_tensor_meta(later, 59 - i)->sequence,
                             gst_buffer_get_nn_tensor_meta(earlier, i)->sequence);
}
GST_END_TEST

static GstBuffer *process_one_region(Rig *rig, Box box)
{
    GstBuffer *frame = noise_frame(&rig->info, FALSE);
    add_region(frame, "face", box);
    return rig_process(rig, frame);
}

GST_START_TEST(async_follows_untracked_objects_by_overlap)
{
    g_autoptr(Rig) rig = cascade_rig(BACKEND, "async=true");
    for (guint results = 0; !results; g_usleep(1000)) {
        g_autoptr(GstBuffer) out = process_one_region(rig, (Box){20, 20, 40, 40});
        results = count_results(out);
    }
    g_autoptr(GstBuffer) nudged = process_one_region(rig, (Box){23, 20, 40, 40});
    assert_near(first_meta(nudged)->mapping.offset_x, 23, 1e-9);
    g_autoptr(GstBuffer) stranger = process_one_region(rig, (Box){100, 60, 40, 40});
    assert_equals_int(count_results(stranger), 0);
}
GST_END_TEST

void add_cascade_tests(TCase *tcase)
{
    add_test_on_backends(tcase, each_object_gets_its_own_crop);
    add_test_on_backends(tcase, margins_and_edges);
    add_test_on_backends(tcase, class_and_roi_choose_objects);
    add_test_on_backends(tcase, tracked_objects_keep_their_results);
    add_test_on_backends(tcase, a_crowd_is_recognised_by_overlap);
    add_test_on_backends(tcase, async_follows_untracked_objects_by_overlap);
}

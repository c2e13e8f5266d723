/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tiles, reduced views, and scenes that stand still. */
#include "support/oracle.h"
#include "support/rig.h"

/* Finds the bounds of all that is bright in an input of any size, or in one of 32x32. */
static const char *model_finder(bool free_size)
{
    return model_from("opset 17; input image float32 1,3,%s; weight half float32 - 128; "
                      "Greater image,half lit; Cast lit bright to=1;"
                      "ReduceMax bright across axes=0,1,2 keepdims=0; ReduceMax bright down "
                      "axes=0,1,3 keepdims=0;"
                      "ArgMax across left; ArgMax down top; ArgMax across right "
                      "select_last_index=1; ArgMax down bottom select_last_index=1;"
                      "Concat left,top,right,bottom cells axis=0; Cast cells real to=1; weight "
                      "ends float32 1,4 0,0,1,1;"
                      "Add real,ends boxes; ReduceMax across scores; output boxes; output scores",
                      free_size ? "?,?" : "32,32");
}

static Rig *finder_rig(const char *backend, bool free_size, const char *properties, int width,
                       int height)
{
    Rig *rig =
        rig_new("nnfilter name=nn backend=%s model=%s family=boxes mean=0 std=1 %s ! nndecode",
                backend, model_finder(free_size), properties);
    rig_set_format(rig, GST_VIDEO_FORMAT_GRAY8, width, height);
    return rig;
}

static GstBuffer *frame_with(const Rig *rig, Box box, int background)
{
    GstBuffer *frame = gst_buffer_new_allocate(NULL, rig->info.size, NULL);
    gst_buffer_memset(frame, 0, background, rig->info.size);
    for (int y = box.y; y < box.y + box.height; y++)
        gst_buffer_memset(frame, y * rig->info.stride[0] + box.x, 255, box.width);
    return frame;
}

static void assert_finds(Rig *rig, Box box, double slack)
{
    g_autoptr(GstBuffer) out = rig_process(rig, frame_with(rig, box, 0));
    const GPtrArray *objects = gst_buffer_get_nn_results_meta(out)->objects;
    fail_unless(objects->len == 1, "%u objects for one at %d,%d", objects->len, box.x, box.y);
    const GstNnBox found = ((GstNnObject *) objects->pdata[0])->box;
    assert_near(found.x, box.x, slack);
    assert_near(found.y, box.y, slack);
    assert_near(found.x + found.width, box.x + box.width, slack);
    assert_near(found.y + found.height, box.y + box.height, slack);
}

/* The whole frame's view is too coarse to show the thin ones, which only their pieces give. */
GST_START_TEST(an_object_on_a_seam_is_found_once_and_whole)
{
    static const char *const properties[] = {"", "tile-overlap=0 max-batch=8",
                                             "video-direction=90r max-batch=3"};
    g_autofree char *all =
        g_strconcat("inference-region=tiles interpolation=area ", properties[__i__ / 2], NULL);
    g_autoptr(Rig) rig = finder_rig(BACKEND, false, all, 128, 96);
    for (int at = 0; at < 90; at += 7) {
        assert_finds(rig, (Box){at + 20, at, 6, 5}, __i__ / 2 == 1 ? 4 : 0.01);
        assert_finds(rig, (Box){at / 2, at, 80, 1}, 0.01);
        assert_finds(rig, (Box){at, at / 3, 36, 60}, 4);
    }
}
GST_END_TEST

GST_START_TEST(views_are_numbered_and_repeated_together)
{
    g_autoptr(Rig) rig = finder_rig(
        "cpu", false, "inference-region=tiles tile-size=64x48 tile-overlap=0 inference-interval=2",
        128, 96);
    for (int frame = 0; frame < 2; frame++) {
        g_autoptr(GstBuffer) out = rig_process(rig, frame_with(rig, (Box){60, 40, 10, 10}, 0));
        assert_equals_int(gst_buffer_get_n_meta(out, GST_NN_TENSOR_META_API_TYPE), 5);
        assert_equals_int(gst_buffer_get_nn_results_meta(out)->objects->len, 1);

        g_autoptr(GBytes) bytes =
            gst_nn_tensor_meta_serialize(gst_buffer_get_nn_tensor_meta(out, 4));
        g_autoptr(GstBuffer) other = gst_buffer_new();
        const GstNnTensorMeta *last = gst_nn_tensor_meta_deserialize(other, bytes);
        assert_equals_int(last->view, 4);
        assert_equals_int(last->freshness,
                          frame ? GST_NN_FRESHNESS_REPEATED : GST_NN_FRESHNESS_NEW);
        assert_near(last->mapping.region_x, 64, 0);
        assert_near(last->mapping.region_y, 48, 0);
    }
}
GST_END_TEST

GST_START_TEST(a_large_frame_gets_a_reduced_view)
{
    static const struct {
        const char *properties;
        int height, views;
    } cases[] = {{"", 640, 1}, {"", 768, 2}, {"input-width=1024 input-height=768", 768, 1}};
    g_autoptr(Rig) rig =
        finder_rig("cpu", true, cases[__i__].properties, 1024, cases[__i__].height);
    assert_finds(rig, (Box){100, 20, 700, 600}, 0.01);
    assert_finds(rig, (Box){100, 20, 7, 6}, 0.01);
    g_autoptr(GstBuffer) out = rig_process_flat(rig, 0);
    assert_equals_int(gst_buffer_get_n_meta(out, GST_NN_TENSOR_META_API_TYPE), cases[__i__].views);
    assert_equals_int(first_meta(out)->mapping.input_width, 1024);
}
GST_END_TEST

/* It takes only multiples of 64, which the frames are, and says so wrongly or not at all. */
GST_START_TEST(a_reduced_view_keeps_the_frames_multiple)
{
    const char *model = model_from(
        "opset 17; input image float32 1,3,?,?; SpaceToDepth image cells blocksize=64;"
        "ReduceMax cells top axes=1,2,3 keepdims=0; Neg top scores; weight box float32 1,4 0,0,9,9;"
        "Add box,scores boxes; output boxes; output scores; meta nnfilter.size-multiple %d",
        __i__ ? 1024 : 32);
    g_autoptr(Rig) rig =
        rig_new("nnfilter name=nn backend=cpu model=%s family=boxes mean=0 std=1", model);
    rig_set_format(rig, GST_VIDEO_FORMAT_GRAY8, 768, 704);
    g_autoptr(GstBuffer) out = rig_process_flat(rig, 0);
    assert_equals_int(gst_buffer_get_n_meta(out, GST_NN_TENSOR_META_API_TYPE), __i__ ? 1 : 2);
}
GST_END_TEST

GST_START_TEST(wrong_tiles_are_refused)
{
    static const char *const cases[][2] = {
        {"family=boxes tile-size=64x", "tile-size: '64x' is not"},
        {"family=boxes tile-size=4", "the limit is 1024; raise tile-size"},
        {"family=classifier outputs=boxes", "tiles are for detectors"},
    };
    g_autoptr(GstElement) pipeline =
        pipeline_new("videotestsrc num-buffers=1 ! nnfilter model=%s inference-region=tiles mean=0 "
                     "std=1 %s ! fakesink",
                     model_finder(false), cases[__i__][0]);
    g_autofree char *error = pipeline_run(pipeline);
    assert_contains(error, cases[__i__][1]);
}
GST_END_TEST

static Rig *watchful_rig(int variant)
{
    Rig *rig = rig_new("%s nnfilter name=nn backend=%s model=%s motion-threshold=0.001 " RAW_PIXELS,
                       variant < 2 ? "" : "glupload ! video/x-raw(memory:GLMemory) !",
                       variant % 2 ? tested_gpu() : "cpu", model_plain(8, 8));
    rig_set_format(rig, GST_VIDEO_FORMAT_GRAY8, 320, 240);
    return rig;
}

/* With noise of 7 levels' deviation. */
static bool infers(Rig *rig, Box box, int background)
{
    GstBuffer *frame = frame_with(rig, box, background);
    g_autoptr(GRand) rand = g_rand_new_with_seed(rig->frames);
    GstMapInfo map;
    gst_buffer_map(frame, &map, GST_MAP_WRITE);
    for (gsize i = 0; i < map.size; i++)
        map.data[i] = MIN(map.data[i] + g_rand_int_range(rand, 0, 25), 255);
    gst_buffer_unmap(frame, &map);
    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    return first_meta(out)->freshness == GST_NN_FRESHNESS_NEW;
}

GST_START_TEST(motion_wakes_the_model_and_noise_does_not)
{
    g_autoptr(Rig) rig = watchful_rig(__i__);
    for (int i = 0; i < 50; i++)
        assert_equals_int(infers(rig, (Box){50 + 4 * MAX(i - 39, 0), 50, 20, 20}, 60),
                          i == 0 || i >= 40);
    assert_equals_uint64(stats_count(rig->filter, "frames-skipped"), 39);
    rig_flush(rig);
    fail_unless(infers(rig, (Box){90, 50, 20, 20}, 60));
}
GST_END_TEST

GST_START_TEST(slow_change_and_time_wake_it_too)
{
    g_autoptr(Rig) rig = watchful_rig(0);
    int by_change = 0, by_time = 0;
    for (int i = 0; i < 45; i++)
        by_change += infers(rig, (Box){0}, 60 + i / 2);
    rig_flush(rig);
    for (int i = 0; i < 120; i++)
        by_time += infers(rig, (Box){0}, 60);
    fail_unless(by_change > 1 && by_change < 8, "%d runs", by_change);
    assert_equals_int(by_time, 3);
}
GST_END_TEST

void add_view_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, an_object_on_a_seam_is_found_once_and_whole, 0, 6);
    tcase_add_test(tcase, views_are_numbered_and_repeated_together);
    tcase_add_loop_test(tcase, a_large_frame_gets_a_reduced_view, 0, 3);
    tcase_add_loop_test(tcase, a_reduced_view_keeps_the_frames_multiple, 0, 2);
    tcase_add_loop_test(tcase, wrong_tiles_are_refused, 0, 3);
    tcase_add_loop_test(tcase, motion_wakes_the_model_and_noise_does_not, 0, 4);
    tcase_add_test(tcase, slow_change_and_time_wake_it_too);
}

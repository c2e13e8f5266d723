/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tensor meta on its way downstream. */
#include "runtime/npy.h"
#include "support/rig.h"

static Rig *rig_with_tail(const char *backend, const char *head, const char *tail)
{
    Rig *rig =
        rig_new("%s nnfilter name=nn backend=%s model=%s resize-mode=letterbox " RAW_PIXELS " %s",
                head, backend, model_plain(16, 16), tail);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 64, 32);
    return rig;
}

GST_START_TEST(survives_other_elements)
{
    static const struct {
        const char *head, *tail;
        double x_scale, y_scale;
    } ways[] = {
        {"", "! tee name=t ! queue ! fakesink async=false t. ! queue", 1, 1},
        {"glupload ! tee name=t ! queue ! fakesink async=false t. ! queue !", "", 1, 1},
        {"", "! videoconvert ! capsfilter caps=video/x-raw,format=I420", 1, 1},
        {"glupload !", "! gldownload ! capsfilter caps=video/x-raw", 1, 1},
        {"", "! videoscale add-borders=false ! capsfilter caps=video/x-raw,width=32,height=96", 0.5,
         3},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        g_autoptr(Rig) rig = rig_with_tail(BACKEND, ways[i].head, ways[i].tail);
        g_autoptr(GstBuffer) out = rig_process_flat(rig, 200);
        g_autoptr(GstBuffer) copy = gst_buffer_copy_deep(out);
        const GstNnTensorMeta *meta = first_meta(copy);
        fail_if(gst_buffer_get_nn_tensor_meta(copy, 1));
        assert_near(result_of(meta, "peak"), 200, 1e-3);
        assert_equals_uint64(meta->sequence, first_meta(out)->sequence);
        assert_equals_int(meta->frame_width, 64 * ways[i].x_scale);
        assert_equals_int(meta->frame_height, 32 * ways[i].y_scale);
        assert_near(meta->mapping.scale_x, 4 * ways[i].x_scale, 1e-9);
        assert_near(meta->mapping.scale_y, 4 * ways[i].y_scale, 1e-9);
        assert_near(meta->mapping.offset_y, -16 * ways[i].y_scale, 1e-9);
        assert_near(meta->mapping.region_height, 32 * ways[i].y_scale, 1e-9);
    }
}
GST_END_TEST

/* They do not say what they did to the picture, so the mapping would be wrong. */
GST_START_TEST(is_dropped_by_flips_and_crops)
{
    static const char *const tails[] = {"! videoflip video-direction=horiz", "! videocrop left=8"};
    g_autoptr(Rig) rig = rig_with_tail("cpu", "", tails[__i__]);
    g_autoptr(GstBuffer) out = rig_process_flat(rig, 200);
    fail_if(gst_buffer_get_nn_tensor_meta(out, 0));
}
GST_END_TEST

GST_START_TEST(two_filters_each_add_their_own)
{
    g_autofree char *another = g_strdup_printf("! nnfilter backend=%s model=%s family=none",
                                               tested_gpu(), model_plain(8, 8));
    g_autoptr(Rig) rig = rig_with_tail(BACKEND, "glupload !", another);
    gst_buffer_unref(rig_process_flat(rig, 0));
    g_autoptr(GstBuffer) out = rig_process_flat(rig, 51);

    const GstNnTensorMeta *a = first_meta(out), *b = gst_buffer_get_nn_tensor_meta(out, 1);
    assert_equals_string(gst_nn_model_info_get_name(a->model), model_plain(16, 16));
    assert_equals_string(gst_nn_model_info_get_name(b->model), model_plain(8, 8));
    assert_near(result_of(a, "peak"), 51, 1e-3);
    assert_near(result_of(b, "peak"), 0.2, 1e-5);
    assert_equals_uint64(b->source_pts, FRAME_TIME);
    assert_equals_int(b->parent_id, GST_NN_NO_PARENT);
    fail_if(a->sequence == b->sequence);
}
GST_END_TEST

/* They are first read after the element has gone. */
GST_START_TEST(consumer_holds_1000_buffers)
{
    g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func((GDestroyNotify) gst_buffer_unref);
    Rig *rig = rig_with_tail(BACKEND, "glupload !", "");
    for (int i = 0; i < 1000; i++)
        g_ptr_array_add(held, rig_process_flat(rig, 1 + i % 251));
    rig_free(rig);
    for (int i = 999; i >= 0; i--)
        assert_near(result_of(first_meta(held->pdata[i]), "peak"), 1 + i % 251, 1e-3);
}
GST_END_TEST

GST_START_TEST(tensor_as_memory_and_bytes)
{
    g_autoptr(Rig) rig = rig_with_tail(BACKEND, "", "");
    GstBuffer *out = rig_process_flat(rig, 9);
    GstNnTensor *peak = gst_nn_tensor_meta_find_tensor(first_meta(out), "peak");
    g_autoptr(GstMemory) memory = gst_nn_tensor_to_memory(peak);
    g_autoptr(GBytes) bytes = gst_nn_tensor_get_bytes(peak, NULL);
    gst_buffer_unref(out);

    GstMapInfo map;
    fail_if(gst_memory_map(memory, &map, GST_MAP_WRITE));
    fail_unless(gst_memory_map(memory, &map, GST_MAP_READ));
    fail_unless(map.data == g_bytes_get_data(bytes, NULL));
    assert_equals_int(map.size, sizeof(float));
    assert_near(*(const float *) map.data, 9, 1e-3);
    gst_memory_unmap(memory, &map);

    fail_if(gst_nn_tensor_new("short", GST_NN_TENSOR_TYPE_FLOAT32, (gint64[]){2}, 1, bytes));
    fail_if(gst_nn_tensor_new("negative", GST_NN_TENSOR_TYPE_INT8, (gint64[]){-2, -2}, 2, bytes));
}
GST_END_TEST

GST_START_TEST(log_writes_each_new_tensor)
{
    const char *folder = scratch_file(BACKEND, NULL, 0);
    g_autofree char *tail =
        g_strdup_printf("inference-interval=2 ! nnlog tensor-dir=%s/made", folder);
    g_autoptr(Rig) rig = rig_with_tail(BACKEND, "glupload !", tail);
    for (int frame = 0; frame < 4; frame++) {
        gst_buffer_unref(rig_process_flat(rig, 10 + frame));
        g_autofree char *path = g_strdup_printf("%s/made/00000%d-1.npy", folder, frame);
        g_autoptr(NnTensor) peak = nn_npy_read(path, NULL);
        assert_equals_int(peak != NULL, frame % 2 == 0);
        if (peak)
            assert_near(nn_tensor_real(peak, 0), 10 + frame, 1e-3);
    }
}
GST_END_TEST

GST_START_TEST(allocation_is_downstreams)
{
    g_autoptr(Rig) rig = rig_with_tail(BACKEND, "", "");
    gst_buffer_unref(rig_process_flat(rig, 0));
    g_autoptr(GstCaps) caps = gst_video_info_to_caps(&rig->info);
    g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
    fail_unless(gst_pad_peer_query(rig->harness->srcpad, query));
    assert_equals_int(gst_query_get_n_allocation_metas(query), 1);
    fail_unless(gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL));
}
GST_END_TEST

/* If it learnt that the sink can turn pictures, gltransformation would leave the pixels be. */
GST_START_TEST(sees_what_the_sink_would_show)
{
    g_autoptr(Rig) rig = rig_new(
        "glupload ! gltransformation ortho=true scale-y=-1 ! nnfilter name=nn backend=%s model=%s "
        "roi=0,0,16,4 " RAW_PIXELS,
        BACKEND, model_plain(8, 8));
    gst_harness_add_propose_allocation_meta(rig->harness,
                                            GST_VIDEO_AFFINE_TRANSFORMATION_META_API_TYPE, NULL);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    GstBuffer *frame = gst_buffer_new_wrapped(g_malloc0(rig->info.size), rig->info.size);
    gst_buffer_memset(frame, rig->info.size / 2, 255, rig->info.size / 2);
    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    assert_near(result_of(first_meta(out), "mean"), 255, 1e-3);
}
GST_END_TEST

void add_meta_tests(TCase *tcase)
{
    add_test_on_backends(tcase, survives_other_elements);
    tcase_add_loop_test(tcase, is_dropped_by_flips_and_crops, 0, 2);
    add_test_on_backends(tcase, two_filters_each_add_their_own);
    add_test_on_backends(tcase, consumer_holds_1000_buffers);
    add_test_on_backends(tcase, tensor_as_memory_and_bytes);
    add_test_on_backends(tcase, log_writes_each_new_tensor);
    add_test_on_backends(tcase, allocation_is_downstreams);
    add_test_on_backends(tcase, sees_what_the_sink_would_show);
}

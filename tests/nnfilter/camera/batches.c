/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Members of a batch get what they would get alone. */
#include <math.h>

#include "../../../gst/nnfilter/model/gstnnelement.h"
#include "support/oracle.h"
#include "support/rig.h"

#define SIZE 16
#define STREAMS 5

static Rig *stream_of(const char *backend, const char *model, const char *properties)
{
    return rig_new("nnfilter name=nn backend=%s model=%s max-batch=4 %s " RAW_PIXELS, backend,
                   model, properties);
}

GST_START_TEST(objects_run_together)
{
    g_autoptr(Rig) rig = stream_of(BACKEND, model_plain(SIZE, SIZE),
                                   "inference-region=objects attach-input=true object-margin=0");
    rig_set_format(rig, GST_VIDEO_FORMAT_NV12, 160, 120);
    GstBuffer *frame = noise_frame(&rig->info, FALSE);
    g_autoptr(Image) image = image_from_frame(&rig->info, frame);
    for (int i = 0; i < 7; i++)
        gst_buffer_add_video_region_of_interest_meta(frame, "face", 9 * i, 70 - i, 5 + i, 50 - i);

    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    for (int i = 0; i < 7; i++)
        assert_input_is(gst_buffer_get_nn_tensor_meta(out, i), image,
                        (Resize){SIZE, SIZE, {9 * i, 70 - i, 5 + i, 50 - i}, {0, 0, SIZE, SIZE}});
    assert_equals_uint64(stats_count(rig->filter, "largest-batch"), 4);
}
GST_END_TEST

/* Keeps the device until the test lets go. */
typedef struct Plug {
    NnQueue *queue;
    GAsyncQueue *inside, *released;
    GThread *thread;
} Plug;

static bool stay(void *data, int packing, NnTensor *const *outputs, GError **error)
{
    const Plug *plug = data;
    g_async_queue_push(plug->inside, data);
    return g_async_queue_pop(plug->released);
}

static void *occupy(void *data)
{
    const NnFrame frame = {
        {.components = {{0, 0, 1}, {0, 0, 1}, {0, 0, 1}}}, 1, 1, {{(const uint8_t *) "x", 1}}};
    const NnPacking packing = {{0, 0, 1, 1}, {0, 0, 1, 1}};
    nn_queue_run(((Plug *) data)->queue,
                 &(NnRequest){&frame, &packing, 1, .consume = stay, .data = data}, NULL);
    return NULL;
}

static void plug_in(Plug *plug, const Rig *rig)
{
    *plug = (Plug){nn_compiled_queue(gst_nn_element_hold(GST_NN_ELEMENT(rig->filter))->compiled),
                   g_async_queue_new(), g_async_queue_new()};
    plug->thread = g_thread_new("plug", occupy, plug);
    g_async_queue_pop(plug->inside);
}

static void await_line(const Plug *plug, int length)
{
    while (nn_queue_count_waiting(plug->queue) < length)
        g_usleep(200);
}

static void unplug(Plug *plug)
{
    g_async_queue_push(plug->released, plug);
    g_thread_join(plug->thread);
    g_async_queue_unref(plug->inside);
    g_async_queue_unref(plug->released);
}

typedef struct Camera {
    Rig *rig;
    GstBuffer *frame;
    GThread *thread;
} Camera;

static void *process(void *data)
{
    Camera *camera = data;
    return rig_process(camera->rig, camera->frame);
}

/* Its second frame has been lined up with the others'. */
static void line_up(Camera *cameras, int count)
{
    for (int i = 0; i < count; i++)
        gst_buffer_unref(rig_process_flat(cameras[i].rig, 1));
    Plug plug;
    plug_in(&plug, cameras->rig);
    for (int i = 0; i < count; i++) {
        cameras[i].thread = g_thread_new("camera", process, &cameras[i]);
        await_line(&plug, i + 1);
    }
    unplug(&plug);
}

GST_START_TEST(streams_of_any_size_and_format_run_together)
{
    static const GstVideoFormat formats[STREAMS] = {GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_NV12,
                                                    GST_VIDEO_FORMAT_BGR, GST_VIDEO_FORMAT_I420,
                                                    GST_VIDEO_FORMAT_RGBA};
    Camera cameras[STREAMS];
    Image *images[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        Rig *rig = stream_of(BACKEND, model_plain(SIZE, SIZE), "attach-input=true");
        rig_set_format(rig, formats[i], 64 - 8 * i, 20 + 4 * i);
        cameras[i] = (Camera){rig, noise_frame(&rig->info, i % 2)};
        images[i] = image_from_frame(&rig->info, cameras[i].frame);
    }
    line_up(cameras, STREAMS);
    for (int i = 0; i < STREAMS; i++) {
        g_autoptr(GstBuffer) out = g_thread_join(cameras[i].thread);
        assert_input_is(first_meta(out), images[i],
                        (Resize){SIZE, SIZE, {0, 0, 64 - 8 * i, 20 + 4 * i}, {0, 0, SIZE, SIZE}});
        assert_equals_uint64(stats_count(cameras[i].rig->filter, "largest-batch"), i < 4 ? 4 : 1);
        image_free(images[i]);
        rig_free(cameras[i].rig);
    }
}
GST_END_TEST

/* Each bit of `__i__` puts a member in a texture. */
GST_START_TEST(textures_run_together_with_frames_in_memory)
{
    Camera cameras[4];
    Image *images[4];
    for (int i = 0; i < 4; i++) {
        Rig *rig = rig_new("%s nnfilter name=nn backend=%s model=%s max-batch=4 "
                           "attach-input=true resize-mode=stretch " RAW_PIXELS,
                           __i__ >> i & 1 ? "glupload ! video/x-raw(memory:GLMemory) !" : "",
                           tested_gpu(), model_plain(SIZE, SIZE));
        rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 64 - 8 * i, 20 + 4 * i);
        cameras[i] = (Camera){rig, noise_frame(&rig->info, FALSE)};
        images[i] = image_from_frame(&rig->info, cameras[i].frame);
    }
    line_up(cameras, 4);
    for (int i = 0; i < 4; i++) {
        g_autoptr(GstBuffer) out = g_thread_join(cameras[i].thread);
        assert_input_is(first_meta(out), images[i],
                        (Resize){SIZE, SIZE, {0, 0, 64 - 8 * i, 20 + 4 * i}, {0, 0, SIZE, SIZE}});
        assert_equals_uint64(stats_count(cameras[i].rig->filter, "largest-batch"), 4);
        assert_equals_int(rig_is_copying(cameras[i].rig),
                          !(__i__ >> i & 1 && gpu_reads_textures()));
        image_free(images[i]);
        rig_free(cameras[i].rig);
    }
}
GST_END_TEST

GST_START_TEST(a_members_nan_is_its_own)
{
    const char *model = model_from(
        "input image float32 1,3,4,4; weight w float32 5,3,3,3 1; weight all int64 1 -1;"
        "Sqrt image r; Conv r,w c; Reshape c,all flat; Softmax flat s axis=0; Mul s,flat m;"
        "ReduceSum m y; output y");
    Camera cameras[3];
    for (int i = 0; i < 3; i++) {
        Rig *rig = stream_of(BACKEND, model, "");
        g_object_set(rig->filter, "mean", "50", NULL);
        rig_set_format(rig, GST_VIDEO_FORMAT_RGB, 4, 4);
        cameras[i] = (Camera){rig, gst_buffer_new_allocate(NULL, rig->info.size, NULL)};
        gst_buffer_memset(cameras[i].frame, 0, i == 1 ? 0 : 54 + 6 * i, rig->info.size);
    }
    line_up(cameras, 3);
    for (int i = 0; i < 3; i++) {
        g_autoptr(GstBuffer) out = g_thread_join(cameras[i].thread);
        if (i == 1)
            fail_unless(isnan(result_of(first_meta(out), "y")));
        else
            assert_near(result_of(first_meta(out), "y"), 27 * (2 + i), 1e-2);
        assert_equals_uint64(stats_count(cameras[i].rig->filter, "largest-batch"), 3);
        rig_free(cameras[i].rig);
    }
}
GST_END_TEST

/* Nobody reads its results while the others go round the read-back ring many times. */
GST_START_TEST(a_stalled_stream_holds_up_nobody)
{
    Camera cameras[2];
    for (int i = 0; i < 2; i++) {
        Rig *rig = stream_of(BACKEND, model_plain(SIZE, SIZE), "");
        rig_set_format(rig, GST_VIDEO_FORMAT_RGB, 8, 8);
        cameras[i].rig = rig;
    }
    GstBuffer *held[6];
    for (int round = 0; round < 6; round++) {
        for (int i = 0; i < 2; i++) {
            cameras[i].frame = gst_buffer_new_allocate(NULL, cameras[i].rig->info.size, NULL);
            gst_buffer_memset(cameras[i].frame, 0, 10 * round + i, G_MAXSSIZE);
        }
        line_up(cameras, 2);
        g_autoptr(GstBuffer) read = g_thread_join(cameras[0].thread);
        assert_near(result_of(first_meta(read), "mean"), 10 * round, 1e-3);
        held[round] = g_thread_join(cameras[1].thread);
    }
    rig_free(cameras[0].rig);
    rig_free(cameras[1].rig);
    for (int round = 0; round < 6; round++) {
        assert_near(result_of(first_meta(held[round]), "mean"), 10 * round + 1, 1e-3);
        gst_buffer_unref(held[round]);
    }
}
GST_END_TEST

/* Its file spells the batch out, and `mixed` moves it to another axis and back. */
GST_START_TEST(a_fixed_batch_takes_single_frames)
{
    const char *model = model_from(
        "input image float32 4,3,2,2; weight rows int64 2 4,12; weight w float32 12,2 1,2;"
        "Reshape image,rows flat; MatMul flat,w y; Transpose y t; Neg t n; Transpose n mixed;"
        "output y; output mixed");
    g_autoptr(Rig) rig = stream_of(BACKEND, model, "");
    rig_set_format(rig, GST_VIDEO_FORMAT_RGB, 8, 8);
    g_autoptr(GstBuffer) out = rig_process_flat(rig, 10);
    for (int i = 0; i < 2; i++) {
        GstNnTensor *tensor = gst_nn_tensor_meta_get_tensor(first_meta(out), i);
        assert_equals_int(gst_nn_tensor_get_size(tensor), 2 * sizeof(float));
        assert_near(tensor_value(tensor, 1), i ? -240 : 240, 1e-2);
    }
}
GST_END_TEST

GST_START_TEST(a_fixed_batch_leaves_its_priors_whole)
{
    const char *model =
        model_from("input image float32 4,3,2,2; weight w float32 8,1 1,2,3,4,5,6,7,8;"
                   "Identity w priors; Relu image y; output priors; output y");
    g_autoptr(Rig) rig = stream_of("cpu", model, "");
    rig_set_format(rig, GST_VIDEO_FORMAT_RGB, 8, 8);
    g_autoptr(GstBuffer) out = rig_process_flat(rig, 10);
    GstNnTensor *priors = gst_nn_tensor_meta_get_tensor(first_meta(out), 0);
    assert_equals_int(gst_nn_tensor_get_size(priors), 8 * sizeof(float));
    assert_near(tensor_value(priors, 7), 8, 0);
}
GST_END_TEST

/* A text reader's steps come first, and their number may be the batch's, or a multiple of it. */
GST_START_TEST(a_fixed_batch_is_followed_to_another_axis)
{
    const int steps = (int[]){4, 8, 5}[__i__];
    const char *model = model_from(
        "input image float32 4,3,1,%d; weight rows int64 2 -1,3; weight w float32 3,1 1;"
        "weight shape int64 3 -1,4,1; Transpose image t perm=3,0,2,1; Reshape t,rows flat;"
        "MatMul flat,w sums; Reshape sums,shape y; output y",
        steps);
    g_autoptr(Rig) rig = stream_of("cpu", model, "");
    rig_set_format(rig, GST_VIDEO_FORMAT_GRAY8, steps, 1);
    GstBuffer *frame = gst_buffer_new_allocate(NULL, rig->info.size, NULL);
    for (int x = 0; x < steps; x++)
        gst_buffer_memset(frame, x, 10 * x, 1);

    g_autoptr(GstBuffer) out = rig_process(rig, frame);
    GstNnTensor *tensor = gst_nn_tensor_meta_get_tensor(first_meta(out), 0);
    assert_equals_int(gst_nn_tensor_get_size(tensor), steps * sizeof(float));
    for (int x = 0; x < steps; x++)
        assert_near(tensor_value(tensor, x), 30 * x, 1e-2);
}
GST_END_TEST

GST_START_TEST(a_fixed_batch_is_followed_into_a_constant)
{
    const char *model =
        model_from("input image float32 4,3,1,1; weight ones float32 4,2,3,1,1 1;"
                   "weight at int64 4,2 0,1,1,1,2,1,3,1; ScatterND ones,at,image y; output y");
    g_autoptr(Rig) rig = stream_of("cpu", model, "");
    rig_set_format(rig, GST_VIDEO_FORMAT_RGB, 8, 8);
    g_autoptr(GstBuffer) out = rig_process_flat(rig, 10);
    GstNnTensor *tensor = gst_nn_tensor_meta_get_tensor(first_meta(out), 0);
    assert_equals_int(gst_nn_tensor_get_size(tensor), 6 * sizeof(float));
    for (int i = 0; i < 6; i++)
        assert_near(tensor_value(tensor, i), i < 3 ? 1 : 10, 1e-3);
}
GST_END_TEST

/* All but the first have a first axis of the batch's length, which is not the batch. */
GST_START_TEST(a_fixed_batch_that_is_lost_is_refused)
{
    static const char *const nodes[] = {
        "ReduceSum image y keepdims=0",
        "weight shape int64 3 4,4,-1; Neg image n; Concat image,n,n,n all axis=0;"
        "Reshape all,shape y",
        "Flatten image flat; Transpose flat t; MatMul flat,t y",
        "weight axes int64 1 0; ReduceSum image,axes s keepdims=0;"
        "weight shape int64 2 4,-1; Reshape s,shape y",
    };
    g_autoptr(GstElement) pipeline =
        pipeline_new("videotestsrc num-buffers=1 ! nnfilter model=%s " RAW_PIXELS " ! fakesink",
                     model_from("input image float32 4,3,2,8; %s; output y", nodes[__i__]));
    g_autofree char *error = pipeline_run(pipeline);
    assert_contains(error, "export it with a batch of 1");
}
GST_END_TEST

void add_batch_tests(TCase *tcase)
{
    add_test_on_backends(tcase, objects_run_together);
    add_test_on_backends(tcase, streams_of_any_size_and_format_run_together);
    tcase_add_loop_test(tcase, textures_run_together_with_frames_in_memory, 0x9, 0x10);
    add_test_on_backends(tcase, a_members_nan_is_its_own);
    add_test_on_backends(tcase, a_stalled_stream_holds_up_nobody);
    add_test_on_backends(tcase, a_fixed_batch_takes_single_frames);
    tcase_add_test(tcase, a_fixed_batch_leaves_its_priors_whole);
    tcase_add_loop_test(tcase, a_fixed_batch_is_followed_to_another_axis, 0, 3);
    tcase_add_test(tcase, a_fixed_batch_is_followed_into_a_constant);
    tcase_add_loop_test(tcase, a_fixed_batch_that_is_lost_is_refused, 0, 4);
}

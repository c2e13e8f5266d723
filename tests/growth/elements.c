/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The elements, on frames with many objects. */
#include "growth.h"
#include "vision/frames.h"

#define WIDTH 640
#define HEIGHT 480

enum {
    TENSORS,
    RESULTS,
    SECOND_STAGE /* a classifier has run on each of another element's regions */
};

static GstNnBox box_at(int index)
{
    const int column = index % 100, row = index / 100;
    return (GstNnBox){(float) column * 0.9f, 25 + (float) row * 0.45f, 0.8f, 0.4f};
}

static void add_detections(GstBuffer *frame, GstNnModelInfo *model, int count)
{
    g_autofree float *rows = g_new(float, 6 * (size_t) count);
    for (int i = 0; i < count; i++) {
        const GstNnBox box = box_at(i);
        const float row[] = {box.x + 3, box.y, box.x + 3 + box.width, box.y + box.height, 0.9f, 0};
        memcpy(&rows[6 * (size_t) i], row, sizeof row);
    }
    add_run(frame, model, count, 6, rows);
}

static void add_second_stage(GstBuffer *frame, GstNnModelInfo *model, int count)
{
    for (int i = 0; i < count; i++)
        gst_buffer_add_video_region_of_interest_meta(frame, "thing", 10, 10, 20, 20)->id = i;
    for (int i = 0; i < count; i++)
        aim_at(add_run(frame, model, 1, 2, (float[]){0.3f, 0.7f}), i, (GstNnBox){10, 10, 20, 20});
}

/* No tag is on two frames, so no cache can help. The label has what JSON must escape. */
static void add_results(GstBuffer *frame, int number, int count)
{
    GstNnResultsMeta *results = gst_buffer_add_nn_results_meta(frame, WIDTH, HEIGHT);
    for (int i = 0; i < count; i++) {
        const GstNnBox box = {box_at(i).x * 6, box_at(i).y * 6, 24, 32};
        GstNnObject *object = gst_nn_object_new("\"a\x1f", 0, 0.9f, &box);
        object->id = i + 1;
        object->track_id = (guint64) number * count + i + 1;
        g_ptr_array_add(results->objects, object);
    }
}

static void run_element(const Case *self, int size)
{
    gst_init(NULL, NULL);
    g_autoptr(GstNnModelInfo) model =
        model_new(self->variant == SECOND_STAGE ? "family=classifier" : "family=yolo-end2end");
    g_autoptr(GstHarness) harness = gst_harness_new_parse(self->text);
    gst_harness_set_src_caps_str(harness,
                                 "video/x-raw,format=GRAY8,framerate=10/1,"
                                 "width=" G_STRINGIFY(WIDTH) ",height=" G_STRINGIFY(HEIGHT));
    for (int number = 0; measuring(); number++) {
        GstBuffer *frame = frame_new(number);
        gst_buffer_append_memory(frame, gst_allocator_alloc(NULL, (gsize) WIDTH * HEIGHT, NULL));
        gst_buffer_memset(frame, 0, 0, (gsize) WIDTH * HEIGHT);
        if (self->variant == TENSORS)
            add_detections(frame, model, size);
        else if (self->variant == RESULTS)
            add_results(frame, number, size);
        else
            add_second_stage(frame, model, size);

        restart_round();
        g_autoptr(GstBuffer) out = gst_harness_push_and_pull(harness, frame);
        g_assert_cmpuint(gst_buffer_get_nn_results_meta(out)->objects->len, ==, size);
    }
}

#define DECODE "nndecode max-detections=10000"

const Case element_cases[] = {
    {"nndecode, objects", run_element, 1000, 10000, DECODE " post-messages=true", TENSORS},
    {"nndecode, second stages", run_element, 1000, 10000, "nndecode", SECOND_STAGE},
    {"nndecode and nntrack, objects", run_element, 1000, 10000, DECODE " ! nntrack", TENSORS},
    {"nnlog, objects", run_element, 1000, 10000, "nnlog location=/dev/null", RESULTS},
    {"nnoverlay, objects", run_element, 300, 3000, "nnoverlay", RESULTS},
    {"nnoverlay, blurred objects", run_element, 300, 3000, "nnoverlay mode=blur-objects", RESULTS},
    {0},
};

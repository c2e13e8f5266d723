/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GStreamer's own decoders read nnfilter's tensors, and its analytics meta mirrors our results. */
#include <glib/gstdio.h>
#include <gst/analytics/analytics.h>

#include "common/onnx-text.h"
#include "frames.h"

#define SIZE 32
/* A model that gives `weight NAME_values` as its output NAME, whatever the picture. */
#define IMAGE                                                                                     \
    "input images float32 1,3,32,32; weight zero float32 1 0; ReduceMax images peak keepdims=0; " \
    "Mul peak,zero nothing;"
#define GIVES(name) "Add " name "_values,nothing " name "; output " name ";"

static GstBuffer *run_model(const char *model, const char *after)
{
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp("XXXXXX.onnx", &path, NULL), NULL);
    onnx_text_save(model, path);
    g_autofree char *line = g_strdup_printf("nnfilter backend=cpu model=\"%s\" ! %s", path, after);
    g_autoptr(GstHarness) h = gst_harness_new_parse(line);
    gst_harness_set_src_caps_str(h, "video/x-raw,format=RGB,width=32,height=32,framerate=10/1");
    const gsize size = 3 * SIZE * SIZE;
    GstBuffer *out = gst_harness_push_and_pull(
        h, gst_buffer_append(frame_new(0), gst_buffer_new_wrapped(g_malloc0(size), size)));
    g_unlink(path);
    g_assert_nonnull(out);
    return out;
}

/* A list of `count` zeros, but for `values` that lie `step` apart. */
static char *sparse(int count, int step, const char *values)
{
    g_auto(GStrv) items = g_strsplit(values, ",", -1);
    GString *list = g_string_new(items[0]);
    for (int i = 1; i < count; i++)
        g_string_append_printf(
            list, ",%s",
            i % step || i / step >= (int) g_strv_length(items) ? "0" : items[i / step]);
    return g_string_free(list, FALSE);
}

static GstAnalyticsMtd only_entry(GstBuffer *frame, GstAnalyticsMtdType type)
{
    GstAnalyticsRelationMeta *relations = gst_buffer_get_analytics_relation_meta(frame);
    gpointer state = NULL;
    GstAnalyticsMtd entry;
    g_assert_nonnull(relations);
    g_assert_true(gst_analytics_relation_meta_iterate(relations, &state, type, &entry));
    g_assert_false(
        gst_analytics_relation_meta_iterate(relations, &state, type, &(GstAnalyticsMtd){0}));
    return entry;
}

static void expect_detection(GstBuffer *frame, int x, int y, int width, int height)
{
    const GstAnalyticsMtd entry = only_entry(frame, gst_analytics_od_mtd_get_mtd_type());
    GstVideoRectangle box;
    gfloat score;
    g_assert_true(
        gst_analytics_od_mtd_get_location(&entry, &box.x, &box.y, &box.w, &box.h, &score));
    assert_box((GstNnBox){box.x, box.y, box.w, box.h}, x, y, width, height);
    g_assert_cmpfloat_with_epsilon(score, 0.9, 1e-3);
}

static char *yolo_model(void)
{
    g_autofree char *values = sparse(7 * 21, 21, "16,12,8,16,0.1,0.9");
    return g_strconcat(IMAGE "weight y_values float32 1,7,21 ", values, ";" GIVES("y"), NULL);
}

static void test_yolo(void)
{
    g_autofree char *model = yolo_model();
    g_autoptr(GstBuffer) theirs = run_model(model, "yolov8tensordec"),
                         ours = run_model(model, "nndecode");
    expect_detection(theirs, 12, 4, 8, 16);
    expect_detection(ours, 12, 4, 8, 16);

    const GstTensor *tensor = gst_tensor_meta_get(gst_buffer_get_tensor_meta(theirs), 0);
    GstMapInfo map;
    g_assert_true(gst_buffer_map(tensor->data, &map, GST_MAP_READ));
    g_assert_true(
        map.data ==
        gst_nn_tensor_get_data(gst_buffer_get_nn_tensor_meta(theirs, 0)->tensors->pdata[0], NULL));
    gst_buffer_unmap(tensor->data, &map);
}

static void test_ultraface(void)
{
    g_autofree char *scores = sparse(61 * 2, 1, "0.1,0.9"),
                    *boxes = sparse(61 * 4, 1, "0.25,0.25,0.75,0.75");
    g_autofree char *model =
        g_strconcat(IMAGE "weight s_values float32 1,61,2 ", scores,
                    "; weight b_values float32 1,61,4 ", boxes, ";" GIVES("s") GIVES("b"), NULL);
    g_autoptr(GstBuffer) theirs = run_model(model, "ultralightfacedetectortensordec"),
                         ours = run_model(model, "nndecode");
    expect_detection(theirs, 8, 8, 16, 16);
    expect_detection(ours, 8, 8, 16, 16);
}

static void test_classifier(void)
{
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    g_assert_true(g_file_set_contents(path, "a\nb\nc\n", -1, NULL));
    static const char *const models[] = {
        IMAGE "weight y_values float32 1,3 0,2.890372,0;" GIVES("y"),
        IMAGE
        "weight v float32 1,3,1,1 0,2.890372,0; Add v,nothing z; Softmax z y axis=1; output y",
    };
    for (int i = 0; i < 4; i++) {
        g_autofree char *decoder = g_strdup_printf(
            "%s labels-file=\"%s\"", i % 2 ? "nndecode" : "classifiertensordecoder", path);
        g_autoptr(GstBuffer) frame = run_model(models[i / 2], decoder);
        const GstAnalyticsMtd entry = only_entry(frame, gst_analytics_cls_mtd_get_mtd_type());
        g_assert_cmpstr(g_quark_to_string(gst_analytics_cls_mtd_get_quark(&entry, 0)), ==, "b");
        g_assert_cmpfloat_with_epsilon(gst_analytics_cls_mtd_get_level(&entry, 0), 0.9, 1e-3);
    }
    g_unlink(path);
}

static void test_tracks(void)
{
    g_autofree char *model = yolo_model();
    static const char *const lines[] = {"nndecode ! nntrack", "nndecode ! ioutracker"};
    for (int i = 0; i < 2; i++) {
        g_autoptr(GstBuffer) frame = run_model(model, lines[i]);
        expect_detection(frame, 12, 4, 8, 16);
        const GstAnalyticsMtd box = only_entry(frame, gst_analytics_od_mtd_get_mtd_type());
        const GstAnalyticsMtd track = only_entry(frame, gst_analytics_tracking_mtd_get_mtd_type());
        g_assert_true(gst_analytics_relation_meta_get_relation(box.meta, box.id, track.id));
    }
}

static void test_foreign_entries_stay(void)
{
    g_autofree char *model = yolo_model();
    g_autoptr(GstBuffer) frame = run_model(model, "yolov8tensordec ! nndecode ! nntrack");
    gpointer state = NULL;
    int count = 0;
    while (gst_analytics_relation_meta_iterate(gst_buffer_get_analytics_relation_meta(frame),
                                               &state, gst_analytics_od_mtd_get_mtd_type(),
                                               &(GstAnalyticsMtd){0}))
        count++;
    g_assert_cmpint(count, ==, 2);
}

#define DETECTOR "family=yolo-end2end, labels=(string)\"cat\\012dog\", threshold=(string)0.25"
#define HALVE "videoscale ! capsfilter caps=video/x-raw,width=100,height=50"
#define DETECTION gst_analytics_od_mtd_get_mtd_type()
#define TRACK gst_analytics_tracking_mtd_get_mtd_type()
#define CLASSES gst_analytics_cls_mtd_get_mtd_type()

/* A dog at 20,10 and a cat at 140,10, both 40 by 40. */
static GstBuffer *with_run(GstBuffer *frame)
{
    static const float rows[] = {10, 30, 30, 50, 0.9f, 1, 70, 30, 90, 50, 0.8f, 0};
    g_autoptr(GstNnModelInfo) model = model_new(DETECTOR);
    add_run(frame, model, 2, 6, rows);
    return frame;
}

/* Takes the frame. The element gets it shared, and so works on a copy. */
static GstBuffer *through(const char *element, GstBuffer *frame)
{
    g_autoptr(GstHarness) h = harness_new(element);
    g_autoptr(GstBuffer) shared = frame;
    return gst_harness_push_and_pull(h, gst_buffer_ref(shared));
}

static GstAnalyticsRelationMeta *relations_of(GstBuffer *frame)
{
    return gst_buffer_add_analytics_relation_meta(frame);
}

static guint add_foreign(GstBuffer *frame, const char *label, int x, float score)
{
    GstAnalyticsMtd entry;
    gst_analytics_relation_meta_add_od_mtd(relations_of(frame), g_quark_from_string(label), x, 10,
                                           40, 40, score, &entry);
    return entry.id;
}

static void describe(GString *text, GstAnalyticsMtd *entry)
{
    const GstAnalyticsMtdType type = gst_analytics_mtd_get_mtd_type(entry);
    if (type == DETECTION) {
        GstVideoRectangle box;
        gst_analytics_od_mtd_get_location(entry, &box.x, &box.y, &box.w, &box.h, NULL);
        g_string_append_printf(text, "%s@%d",
                               g_quark_to_string(gst_analytics_od_mtd_get_obj_type(entry)), box.x);
    } else if (type == TRACK) {
        guint64 id;
        gboolean lost;
        gst_analytics_tracking_mtd_get_info(entry, &id, NULL, NULL, &lost);
        g_string_append_printf(text, "%s%d", lost ? "lost" : "track", (int) id);
    } else if (type == CLASSES) {
        for (gsize i = 0; i < gst_analytics_cls_mtd_get_length(entry); i++)
            g_string_append_printf(text, "[%s]",
                                   g_quark_to_string(gst_analytics_cls_mtd_get_quark(entry, i)));
    }
}

/* All entries in order. "dog@20>2" is a detection with that left edge, related to entry 2. */
static void expect_entries(GstBuffer *frame, const char *expected)
{
    GstAnalyticsRelationMeta *relations = relations_of(frame);
    const guint length = gst_analytics_relation_get_length(relations);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint id = 0; id < length; id++) {
        g_string_append(text, id ? " " : "");
        describe(text, &(GstAnalyticsMtd){id, relations});
        for (guint other = 0; other < length; other++) {
            if (gst_analytics_relation_meta_get_relation(relations, id, other))
                g_string_append_printf(text, ">%u", other);
        }
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static GstBuffer *decoded_frame(void)
{
    return through("nndecode", with_run(frame_new(0)));
}

static void expect_tracked(GstBuffer *frame, const char *expected)
{
    g_autoptr(GstBuffer) tracked = through("nntrack", frame);
    expect_entries(tracked, expected);
}

static void test_own_entries_are_rewritten(void)
{
    GstBuffer *frame = decoded_frame();
    expect_entries(frame, "dog@20 cat@140");
    expect_tracked(frame, "dog@20>1 track1 cat@140>3 track2");
}

static void test_as_many_foreign_entries(void)
{
    GstBuffer *frame = decoded_frame();
    gst_buffer_remove_meta(frame, (GstMeta *) relations_of(frame));
    add_foreign(frame, "dog", 21, 0.9f);
    add_foreign(frame, "bird", 140, 0.8f);
    expect_tracked(frame, "dog@21 bird@140");
}

static void test_foreign_relations_stay(void)
{
    GstBuffer *frame = decoded_frame();
    gst_analytics_relation_meta_set_relation(relations_of(frame), GST_ANALYTICS_REL_TYPE_CONTAIN, 0,
                                             1);
    expect_tracked(frame, "dog@20>1>2 cat@140>3 track1 track2");

    g_autoptr(GstBuffer) tracked = through("nntrack", decoded_frame());
    gst_analytics_relation_meta_set_relation(relations_of(tracked), GST_ANALYTICS_REL_TYPE_CONTAIN,
                                             0, 1);
    tracked = through("nntrack", tracked);
    g_assert_cmpint(gst_analytics_relation_meta_get_relation(relations_of(tracked), 0, 1), ==,
                    GST_ANALYTICS_REL_TYPE_CONTAIN);
}

static void test_foreign_changes_stay(void)
{
    GstBuffer *frame = through("nntrack", decoded_frame());
    gst_analytics_tracking_mtd_set_lost(&(GstAnalyticsMtd){1, relations_of(frame)});
    expect_tracked(frame, "dog@20>1 lost1 cat@140>3 track2");
}

/* The first has the very values of one of ours. */
static GstBuffer *mixed_frame(void)
{
    GstBuffer *frame = with_run(frame_new(0));
    add_foreign(frame, "dog", 20, 0.9f);
    frame = through("nndecode", frame);
    add_foreign(frame, "bird", 120, 0.5f);
    return frame;
}

static void test_tracks_among_foreign_entries(void)
{
    GstBuffer *frame = mixed_frame();
    object_at(frame, 1)->box.x = 150;
    g_ptr_array_add(object_at(frame, 0)->details->classes, gst_nn_class_new("pug", 0, 1));
    frame = through("nntrack", frame);
    expect_entries(frame, "dog@20 dog@20>4>5 cat@150>6 bird@120 [pug] track1 track2");

    g_ptr_array_add(object_at(frame, 0)->details->classes, gst_nn_class_new("old", 0, 1));
    g_ptr_array_add(gst_buffer_get_nn_results_meta(frame)->details->classes,
                    gst_nn_class_new("park", 0, 1));
    expect_tracked(through("nntrack", frame),
                   "dog@20 dog@20>4>5>8 cat@150>6 bird@120 [pug] track1 track2 [park] [old]");
}

static void test_entries_outlive_their_results(void)
{
    GstBuffer *frame = decoded_frame();
    gst_buffer_remove_meta(frame, &gst_buffer_get_nn_results_meta(frame)->meta);
    expect_tracked(through("nndecode", with_run(frame)),
                   "dog@20 cat@140 dog@20>4 cat@140>5 track1 track2");
}

static GstBuffer *resize(const char *element, GstBuffer *frame)
{
    g_autoptr(GstHarness) h = harness_new(element);
    const gsize size = (gsize) FRAME_WIDTH * FRAME_HEIGHT;
    gst_harness_set_src_caps_str(h, "video/x-raw,format=GRAY8,width=200,height=100,framerate=10/1");
    return gst_harness_push_and_pull(
        h, gst_buffer_append(frame, gst_buffer_new_wrapped(g_malloc0(size), size)));
}

static void test_ownership_after_scaling(void)
{
    expect_tracked(resize(HALVE, decoded_frame()), "dog@10>1 track1 cat@70>3 track2");
    expect_tracked(resize(HALVE, mixed_frame()), "dog@10 dog@10>4 cat@70>5 bird@60 track1 track2");
}

static gboolean only_copy(GstBuffer *to, GstAnalyticsMtd *entry, GstBuffer *from, GQuark type,
                          gpointer data)
{
    return GST_META_TRANSFORM_IS_COPY(type);
}

/* An entry that cannot be scaled leaves a hole, and the next copy numbers all entries anew. */
static void test_ownership_after_a_hole(void)
{
    static const GstAnalyticsMtdImpl rigid = {"rigid", only_copy};
    GstBuffer *frame = with_run(frame_new(0));
    gst_analytics_relation_meta_add_mtd(relations_of(frame), &rigid, 1, &(GstAnalyticsMtd){0});
    frame = through("nndecode ! nntrack", frame);
    add_foreign(frame, "bird", 120, 0.5f);
    frame = resize(HALVE, frame);
    object_at(frame, 0)->box.x = 12;
    expect_tracked(frame, "dog@12>2 cat@70>3 track1 track2 bird@60");
}

static void test_first_and_last_sighting(void)
{
    GstBuffer *frame = decoded_frame();
    GstNnObject *dog = object_at(frame, 0);
    dog->track_id = 1;
    dog->first_pts = 300;
    dog->source_pts = 500;
    g_autoptr(GstBuffer) out = through("nndecode", with_run(frame));

    const GstAnalyticsMtd track = only_entry(out, TRACK);
    GstClockTime first, last;
    gst_analytics_tracking_mtd_get_info(&track, NULL, &first, &last, NULL);
    g_assert_cmpuint(first, ==, 300);
    g_assert_cmpuint(last, ==, 500);
}

static void test_serialisation(void)
{
    g_autofree char *model = yolo_model();
    g_autoptr(GstBuffer) frame = run_model(model, "nndecode"), copy = frame_new(0);
    const GstMeta *metas[] = {&gst_buffer_get_nn_tensor_meta(frame, 0)->meta,
                              &gst_buffer_get_nn_results_meta(frame)->meta};
    for (int i = 0; i < 2; i++) {
        g_autoptr(GByteArray) bytes = g_byte_array_new();
        g_assert_true(gst_meta_serialize_simple(metas[i], bytes));
        g_assert_nonnull(gst_meta_deserialize(copy, bytes->data, bytes->len, &(guint32){0}));
    }
    assert_box(object_at(copy, 0)->box, 12, 4, 8, 16);
    const float *values =
        gst_nn_tensor_get_data(gst_buffer_get_nn_tensor_meta(copy, 0)->tensors->pdata[0], NULL);
    g_assert_cmpfloat(values[21], ==, 12);
}

static void test_sources_are_not_asked_for_tensors(void)
{
    g_autoptr(GstHarness) h =
        gst_harness_new_parse("nnfilter backend=cpu model=\"" QR_MODEL "\" ! yolov8tensordec");
    g_autoptr(GstCaps) caps = gst_pad_peer_query_caps(h->srcpad, NULL);
    g_assert_false(gst_caps_is_empty(caps));
    for (guint i = 0; i < gst_caps_get_size(caps); i++)
        g_assert_false(gst_structure_has_field(gst_caps_get_structure(caps, i), "tensors"));
}

int main(int argc, char **argv)
{
    gst_init(NULL, NULL);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/upstream/yolo", test_yolo);
    g_test_add_func("/upstream/ultraface", test_ultraface);
    g_test_add_func("/upstream/classifier", test_classifier);
    g_test_add_func("/upstream/tracks", test_tracks);
    g_test_add_func("/upstream/foreign-entries-stay", test_foreign_entries_stay);
    g_test_add_func("/upstream/own-entries-are-rewritten", test_own_entries_are_rewritten);
    g_test_add_func("/upstream/as-many-foreign-entries", test_as_many_foreign_entries);
    g_test_add_func("/upstream/foreign-relations-stay", test_foreign_relations_stay);
    g_test_add_func("/upstream/foreign-changes-stay", test_foreign_changes_stay);
    g_test_add_func("/upstream/tracks-among-foreign-entries", test_tracks_among_foreign_entries);
    g_test_add_func("/upstream/entries-outlive-their-results", test_entries_outlive_their_results);
    g_test_add_func("/upstream/ownership-after-scaling", test_ownership_after_scaling);
    g_test_add_func("/upstream/ownership-after-a-hole", test_ownership_after_a_hole);
    g_test_add_func("/upstream/first-and-last-sighting", test_first_and_last_sighting);
    g_test_add_func("/upstream/serialisation", test_serialisation);
    g_test_add_func("/upstream/sources-are-not-asked-for-tensors",
                    test_sources_are_not_asked_for_tensors);
    return g_test_run();
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Usage: fuzz-vision-seeds FOLDER
 * Writes to FOLDER/sidecar, FOLDER/metadata and FOLDER/meta. */
#include "vision/families/family.h"
#include "vision/frames.h"

static const char metadata[] =
    "task=pose|names={0: 'a\\xe9', 1: \"\\ud83d\\ude00\"}|imgsz=[32, 32]|stride=32|kpt_shape=[2, "
    "3]|"
    "end2end=False|head=Pose|nnfilter.skeleton=0-1|Image.NominalPixelRange=Normalized_1_1";
static const char sidecar[] =
    "\0[modelinfo]\r\nversion=1.0\nlabels=a;b\\;c\nmean=1\nthreshold=0.5\nresize-mode=crop\n"
    "pad-color=0x101010\nactivation=softmax\nkeypoint-shape=2,3\nskeleton=0-1\nfamily=auto\n"
    "[images]\ndims=1,3,32,32\nranges=-1,1\n[output0]\nid=yolo-v8-out\n";

static void save(const char *folder, const char *target, GBytes *bytes)
{
    static int number;
    g_autofree char *path = g_strdup_printf("%s/%s/seed-%d", folder, target, number++);
    g_assert_true(g_file_set_contents_full(path, g_bytes_get_data(bytes, NULL),
                                           (gssize) g_bytes_get_size(bytes),
                                           G_FILE_SET_CONTENTS_NONE, 0644, NULL));
    g_bytes_unref(bytes);
}

static GBytes *for_model(char model, const char *text, size_t size)
{
    return g_string_free_to_bytes(g_string_prepend_c(g_string_new_len(text, (gssize) size), model));
}

static GBytes *stored_results(void)
{
    g_autoptr(GstBuffer) frame = frame_new(0);
    GstNnResultsMeta *results = gst_buffer_add_nn_results_meta(frame, 4, 4);
    GstNnObject *object = gst_nn_object_new("a", 1, 0.5f, &(GstNnBox){1, 1, 2, 2});
    g_ptr_array_add(results->objects, object);
    g_array_append_vals(object->keypoints, (GstNnKeypoint[2]){0}, 2);
    g_array_append_vals(object->skeleton, (guint16[]){0, 1}, 2);
    g_autoptr(GBytes) pixels = g_bytes_new_static("abcd", 4);
    g_ptr_array_add(object->details->masks,
                    gst_nn_mask_new(GST_NN_MASK_ALPHA, &object->box, 2, 2, pixels));
    g_ptr_array_add(results->details->classes, gst_nn_class_new("b", 2, 1));
    results->details->text = g_strdup("text");
    results->details->embedding = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(float)), 2);
    return gst_nn_results_meta_serialize(results);
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 2);
    gst_init(NULL, NULL);
    for (char model = 0; model < 7; model++) {
        save(argv[1], "metadata", for_model(model, metadata, sizeof metadata - 1));
        save(argv[1], "sidecar", for_model(model, sidecar, sizeof sidecar - 1));
    }
    save(argv[1], "meta", stored_results());

    static const int shapes[][2] = {{6, 6}, {17, 3}, {1, 8}};
    static const float values[51] = {0.1f, 0.2f, 30, 40, 0.9f, 1, 0.5f, 0.6f, 0.7f};
    for (const NnFamily *const *family = nn_families; *family; family++) {
        g_autofree char *fields = g_strconcat("family=", (*family)->name, NULL);
        g_autoptr(GstNnModelInfo) model = model_new(fields);
        g_autoptr(GstBuffer) frame = frame_new(0);
        for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
            save(argv[1], "meta",
                 gst_nn_tensor_meta_serialize(
                     add_run(frame, model, shapes[i][0], shapes[i][1], values)));
    }
    return 0;
}

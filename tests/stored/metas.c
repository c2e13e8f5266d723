/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Serialised metas of version 1 give back every field. */
#include "contents.h"

#define assert_same(field) g_assert_cmpmem(&a->field, sizeof a->field, &b->field, sizeof b->field)

static GBytes *read_sample(const char *path)
{
    char *data;
    gsize size;
    g_assert_true(g_file_get_contents(path, &data, &size, NULL));
    return g_bytes_new_take(data, size);
}

static void assert_same_array(GArray *a, GArray *b)
{
    g_assert_cmpint(!a, ==, !b);
    if (a && b)
        g_assert_cmpmem(a->data, a->len * g_array_get_element_size(a), b->data,
                        b->len * g_array_get_element_size(b));
}

static void assert_same_classes(const GPtrArray *found, const GPtrArray *wanted)
{
    g_assert_cmpuint(found->len, ==, wanted->len);
    for (guint i = 0; i < found->len; i++) {
        const GstNnClass *a = found->pdata[i], *b = wanted->pdata[i];
        g_assert_cmpstr(a->label, ==, b->label);
        assert_same(class_id);
        assert_same(score);
    }
}

static void assert_same_mask(const GstNnMask *a, const GstNnMask *b)
{
    assert_same(kind);
    assert_same(box);
    assert_same(width);
    assert_same(height);
    g_assert_true(g_bytes_equal(a->data, b->data));
    assert_same_classes(a->classes, b->classes);
}

static void assert_same_details(const GstNnDetails *a, const GstNnDetails *b)
{
    assert_same_classes(a->classes, b->classes);
    g_assert_cmpuint(a->masks->len, ==, b->masks->len);
    for (guint i = 0; i < a->masks->len; i++)
        assert_same_mask(a->masks->pdata[i], b->masks->pdata[i]);
    g_assert_cmpstr(a->text, ==, b->text);
    assert_same_array(a->embedding, b->embedding);
}

static void assert_same_object(const GstNnObject *a, const GstNnObject *b)
{
    assert_same(id);
    assert_same(parent_id);
    g_assert_cmpstr(a->label, ==, b->label);
    assert_same(class_id);
    assert_same(score);
    assert_same(box);
    assert_same(track_id);
    assert_same(source_pts);
    assert_same_array(a->keypoints, b->keypoints);
    assert_same_array(a->skeleton, b->skeleton);
    assert_same_details(a->details, b->details);
}

static void test_results(void)
{
    g_autoptr(GstBuffer) found = gst_buffer_new(), wanted = gst_buffer_new();
    g_autoptr(GBytes) bytes = read_sample(SAMPLES "/results-1.bin");
    const GstNnResultsMeta *a = gst_nn_results_meta_deserialize(found, bytes);
    const GstNnResultsMeta *b = add_sample_results(wanted);
    g_assert_nonnull(a);
    assert_same(width);
    assert_same(height);
    assert_same(source_pts);
    assert_same(detections);
    assert_same_details(a->details, b->details);
    g_assert_cmpuint(a->objects->len, ==, b->objects->len);
    for (guint i = 0; i < a->objects->len; i++)
        assert_same_object(a->objects->pdata[i], b->objects->pdata[i]);
}

static void assert_same_tensor(GstNnTensor *a, GstNnTensor *b)
{
    g_assert_cmpstr(gst_nn_tensor_get_name(a), ==, gst_nn_tensor_get_name(b));
    g_assert_cmpint(gst_nn_tensor_get_element_type(a), ==, gst_nn_tensor_get_element_type(b));
    guint a_rank, b_rank;
    const gint64 *a_dims = gst_nn_tensor_get_dims(a, &a_rank);
    const gint64 *b_dims = gst_nn_tensor_get_dims(b, &b_rank);
    g_assert_cmpmem(a_dims, a_rank * sizeof *a_dims, b_dims, b_rank * sizeof *b_dims);
    g_assert_cmpmem(gst_nn_tensor_get_data(a, NULL), gst_nn_tensor_get_size(a),
                    gst_nn_tensor_get_data(b, NULL), gst_nn_tensor_get_size(b));
}

static void test_tensors(void)
{
    g_autoptr(GstBuffer) found = gst_buffer_new(), wanted = gst_buffer_new();
    g_autoptr(GBytes) bytes = read_sample(SAMPLES "/tensors-1.bin");
    const GstNnTensorMeta *a = gst_nn_tensor_meta_deserialize(found, bytes);
    const GstNnTensorMeta *b = add_sample_tensors(wanted);
    g_assert_nonnull(a);
    g_assert_cmpstr(gst_nn_model_info_get_name(a->model), ==, gst_nn_model_info_get_name(b->model));
    g_assert_true(gst_structure_is_equal(gst_nn_model_info_get_description(a->model),
                                         gst_nn_model_info_get_description(b->model)));
    assert_same(sequence);
    assert_same(freshness);
    assert_same(source_pts);
    assert_same(parent_id);
    assert_same(frame_width);
    assert_same(frame_height);
    assert_same(mapping);
    assert_same(decoded);
    g_assert_cmpuint(a->tensors->len, ==, b->tensors->len);
    for (guint i = 0; i < a->tensors->len; i++)
        assert_same_tensor(a->tensors->pdata[i], b->tensors->pdata[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    gst_init(NULL, NULL);
    g_test_add_func("/results-1", test_results);
    g_test_add_func("/tensors-1", test_tensors);
    return g_test_run();
}

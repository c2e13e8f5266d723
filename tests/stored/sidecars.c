/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each key of a .modelinfo file of version 1.0 keeps its meaning. */
#include "../vision/fake.h"
#include "vision/families/family.h"

#define assert_channels(values, ...) \
    g_assert_cmpmem(values, sizeof(values), ((float[]){__VA_ARGS__}), 3 * sizeof(float))

/* For a detector of two birds, at 96x64. */
static Fake *open_sidecar(const char *model, const char *ports)
{
    Fake *fake = fake_new(ports, NULL, &(NnSettingsParams){.path = model});
    g_autofree char *warnings = fake_warnings(fake);
    g_assert_cmpstr(warnings, ==, "");

    const NnSettings *settings = fake->settings;
    g_assert_cmpstr(settings->family->name, ==, "yolov8");
    g_assert_cmpint(settings->source[NN_SETTING_FAMILY], ==, NN_SOURCE_SIDECAR);
    g_assert_cmpint(settings->input_width, ==, 96);
    g_assert_cmpint(settings->input_height, ==, 64);
    g_assert_cmpint(settings->n_labels, ==, 2);
    g_assert_cmpstr(settings->labels[0], ==, "wren");
    g_assert_cmpstr(settings->labels[1], ==, "robin");
    return fake;
}

static void test_our_keys(void)
{
    g_autoptr(Fake) fake =
        open_sidecar(SAMPLES "/ours-1.onnx", "images:1,3,-1,-1 > output:1,12,126");
    const NnSettings *settings = fake->settings;
    g_assert_cmpint(settings->resize_mode, ==, NN_RESIZE_LETTERBOX_TOP_LEFT);
    g_assert_cmpint(settings->interpolation, ==, NN_INTERPOLATION_AREA);
    g_assert_cmphex(settings->pad_color, ==, 0x102030);
    g_assert_cmpint(settings->color_order, ==, NN_COLOR_BGR);
    assert_channels(settings->mean, 104, 117, 123.5f);
    assert_channels(settings->std, 58, 57.5f, 57);
    g_assert_cmpint(settings->size_multiple, ==, 16);
    g_assert_cmpfloat(settings->object_margin, ==, 0.25);
    g_assert_true(settings->object_square);
    g_assert_cmpfloat(settings->threshold, ==, 0.375);
    g_assert_cmpfloat(settings->iou_threshold, ==, 0.625);
    g_assert_cmpint(settings->n_keypoints, ==, 3);
    g_assert_cmpint(settings->keypoint_values, ==, 2);
    g_autoptr(GBytes) skeleton = g_bytes_new((guint16[]){0, 1, 1, 2}, 4 * sizeof(guint16));
    g_assert_true(g_bytes_equal(settings->skeleton, skeleton));
    g_assert_cmpint(settings->activation, ==, NN_SCORING_SIGMOID);
}

static void test_other_inputs(void)
{
    g_autoptr(Fake) fake = fake_new("images:1,3,8,8 previous:1,4 gain:1 > next:1,4", NULL,
                                    &(NnSettingsParams){.path = SAMPLES "/recurrent-1.onnx"});
    g_assert_no_error(fake->error);
    g_assert_cmpstr(fake->settings->text[NN_SETTING_STATE], ==, "next:previous");
    g_assert_cmpstr(fake->settings->text[NN_SETTING_INPUTS], ==, "gain=0.5");
}

static void test_upstream_keys(void)
{
    g_autoptr(Fake) fake =
        open_sidecar(SAMPLES "/upstream-1.onnx", "images:1,3,-1,-1 > output:1,6,126");
    const NnSettings *settings = fake->settings;
    assert_channels(settings->mean, 0, 127.5f, 0);
    assert_channels(settings->std, 255, 127.5f, 1);
    g_assert_cmpstr(g_hash_table_lookup(settings->tensor_ids, "output"), ==, "yolo-v8-out");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/our-keys-1", test_our_keys);
    g_test_add_func("/other-inputs-1", test_other_inputs);
    g_test_add_func("/upstream-keys-1", test_upstream_keys);
    return g_test_run();
}

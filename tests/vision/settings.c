/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The order of sources, and sidecars, label files and metadata as people write them. */
#include <glib/gstdio.h>

#include "fake.h"
#include "vision/settings/private.h"

#define DETECTOR "images:1,3,-1,-1 > output:1,2100,8"
#define BOM "\xef\xbb\xbf"

static char *folder;

static void remove_file(const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_assert_no_errno(g_unlink(path));
}

static char *write_file(const char *name, const char *contents, gssize size)
{
    char *path = g_build_filename(folder, name, NULL);
    g_assert_true(g_file_set_contents(path, contents, size, NULL));
    return path;
}

static Fake *with_sidecar(const char *sidecar, const char *metadata, NnSettingsParams params)
{
    g_free(write_file("m.modelinfo", sidecar, -1));
    g_autofree char *model = g_build_filename(folder, "m.onnx", NULL);
    params.path = model;
    Fake *fake = fake_new(DETECTOR, metadata, &params);
    remove_file("m.modelinfo");
    return fake;
}

static void test_order(void)
{
    g_autoptr(Fake) fake = with_sidecar(
        "[modelinfo]\nmean=2\nStd=2\n", "nnfilter.mean=3|nnfilter.std=3|nnfilter.resize-mode=crop",
        (NnSettingsParams){.properties = {[NN_SETTING_MEAN] = "1", [NN_SETTING_STD] = "auto"}});
    g_autofree char *lines = nn_settings_describe(fake->settings);
    assert_mentions(lines, "mean=1 (property)\nstd=2 (sidecar)\n");
    assert_mentions(lines, "resize-mode=crop (metadata)\ninterpolation=linear (default)\n");
    assert_mentions(lines, "color-order=bgr (family)\n");
    g_assert_true(fake->settings->mean[2] == 1 && fake->settings->std[2] == 2);
    g_assert_cmphex(fake->settings->pad_color, ==, 0x727272);
}

static void test_upstream_sidecar(void)
{
    g_free(write_file(
        "m.onnx.modelinfo",
        BOM "[modelinfo]\r\nversion=1.0\r\ngroup-id=g\r\n\r\n[images]\r\nid=image\r\ndir=input\r\n"
            "dims=1,3,320,320\r\nranges=0.0,1.0;-1.0,1.0;0,255;\r\n[output]\r\nid=yolo-v8-out "
            "\r\ndims-order=col-major\r\n",
        -1));
    g_autoptr(Fake) fake = with_sidecar("the longer name comes first", NULL, (NnSettingsParams){0});
    remove_file("m.onnx.modelinfo");
    g_autofree char *warnings = fake_warnings(fake);
    const NnSettings *settings = fake->settings;
    g_assert_cmpstr(warnings, ==, "");
    g_assert_cmpstr(settings->text[NN_SETTING_MEAN], ==, "0,127.5,0");
    g_assert_cmpstr(settings->text[NN_SETTING_STD], ==, "255,127.5,1");
    g_assert_cmpstr(settings->family->name, ==, "yolov8");
    g_assert_cmpint(settings->input_width, ==, 320);
    g_assert_cmpstr(g_hash_table_lookup(settings->tensor_ids, "output"), ==, "yolo-v8-out");
}

static void test_bad_sidecars(void)
{
    static const char *const refused[][2] = {
        {"mean=1", "m.modelinfo"},
        {"[modelinfo]\nversion=2.0", "version"},
        {"[modelinfo]\nthreshold=0,5", "threshold is \"0,5\""},
        {"[modelinfo]\nmean=1,5", "one or three"},
        {"[modelinfo]\nstd=0", "not 0"},
        {"[modelinfo]\nlabels=\"a;b\"", "no quotes"},
        {"[modelinfo]\nmean=nan", "mean"},
        {"[modelinfo]\nresize-mode=fit", "letterbox-top-left"},
        {"[modelinfo]\nfamily=yolo", "yolov8"},
        {"[modelinfo]\nfamily=yunet", "cannot read its outputs"},
        {"[modelinfo]\nskeleton=0-1,2", "pairs"},
        {"[modelinfo]\nlabels-file=missing.txt", "missing.txt"},
        {"[modelinfo]\nlabels-file=.", "not a regular file"},
        {"[images]\nranges=0,0,1,0", "ranges"},
        {"[modelinfo]\nlabels=caf\xe9", "UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autoptr(Fake) fake = with_sidecar(refused[i][0], NULL, (NnSettingsParams){0});
        g_assert_nonnull(fake->error);
        assert_mentions(fake->error->message, refused[i][1]);
    }

    g_autoptr(Fake) typos =
        with_sidecar("[modelinfo]\ncolour-order=rgb\n[image]\nmean=1", NULL, (NnSettingsParams){0});
    g_autofree char *warnings = fake_warnings(typos);
    assert_mentions(warnings, "\"colour-order\" is unknown");
    assert_mentions(warnings, "[image] names no tensor");
}

static void test_label_files(void)
{
    static const char *const files[] = {"a\n\nfire truck", "a\n\nfire truck\n",
                                        BOM "a\r\n\r\nfire truck\r\n\r\n",
                                        "a \r\rfire truck\t\r \r"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_free(write_file("labels.txt", files[i], -1));
        g_autoptr(Fake) fake = with_sidecar("[modelinfo]\nlabels-file=labels.txt", "names=['x']",
                                            (NnSettingsParams){0});
        g_assert_no_error(fake->error);
        g_assert_cmpint(fake->settings->n_labels, ==, 3);
        g_assert_cmpstr(fake->settings->text[NN_SETTING_LABELS], ==, "a\n\nfire truck");
        g_assert_cmpstr(fake->settings->labels[0], ==, "a");
        g_assert_cmpstr(fake->settings->labels[2], ==, "fire truck");
    }

    g_autofree char *utf16 = write_file("utf16.txt",
                                        "\xff\xfe"
                                        "a\0\n\0",
                                        6);
    g_autoptr(NnSettings) settings = nn_settings_new();
    g_autoptr(GError) error = NULL;
    g_assert_false(nn_settings_read_labels(settings, utf16, NN_SOURCE_PROPERTY, &error));
    assert_mentions(error->message, "save it as UTF-8");
    remove_file("labels.txt");
    remove_file("utf16.txt");
}

static void test_label_count(void)
{
    g_autoptr(Fake) fake = with_sidecar("[modelinfo]\nlabels=a;b", NULL, (NnSettingsParams){0});
    FAKE_WRITE(fake, 0, 0, 1, 1, 0, 0, 1, 1);
    const NnResults *results = fake_decode(fake);
    assert_mentions(results->warning, "2 labels for the model's 3 classes");
    g_assert_null(g_array_index(results->objects, NnObject, 0).class.label);
}

static void test_assumed_labels(void)
{
    static const char *const cases[][3] = {
        {"images:1,3,32,32 > output:1,21,85", NULL,
         "labels=80 names, assumed from the number of classes: person, bicycle, car, motorcycle, "
         "... (family)"},
        {"x:1,3,8,8 > seg:1,21,8,8", NULL,
         "21 names, assumed from the number of classes: background, aeroplane"},
        {"images:1,3,32,32 > output:1,21,85", "names=['a']", "labels=1 names (metadata)"},
        {"x:1,128,128,3 > a:1,896,16 b:1,896,1", NULL, "labels=1 names (family)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Fake) fake = fake_new(cases[i][0], cases[i][1], NULL);
        g_autofree char *lines = nn_settings_describe(fake->settings);
        assert_mentions(lines, cases[i][2]);
    }
}

static void test_doubtful_normalisation(void)
{
    static const struct {
        const char *mean, *std, *doubt;
    } cases[] = {
        {NULL, "255", "guess: color-order=rgb mean=123.675,116.28,103.53 std=255"},
        {"0", NULL, "guess: color-order=rgb mean=0 std=58.395"},
        {"0.485,0.456,0.406", "0.229,0.224,0.225", "multiply both by 255"},
        {"0", "255"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const NnSettingsParams params = {
            .properties = {[NN_SETTING_MEAN] = cases[i].mean, [NN_SETTING_STD] = cases[i].std}};
        g_autoptr(Fake) fake = fake_new("x:1,3,8,8 > logits:1,10", NULL, &params);
        g_autofree char *warnings = fake_warnings(fake);
        if (cases[i].doubt)
            assert_mentions(warnings, cases[i].doubt);
        else
            g_assert_cmpstr(warnings, ==, "");
    }
}

static char *describe_folder(const char *ports, const char *model, const char *preprocessor)
{
    g_free(write_file("config.json", "{\"id2label\": {\"1\": \"dog\", \"0\": \"cat\"}}", -1));
    g_free(write_file("preprocessor_config.json", preprocessor, -1));
    g_autofree char *path = g_build_filename(folder, model, NULL);
    g_autoptr(Fake) fake = fake_new(ports, NULL, &(NnSettingsParams){path});
    remove_file("config.json");
    remove_file("preprocessor_config.json");
    if (fake->error)
        return g_strdup(fake->error->message);

    g_autoptr(Fake) again =
        fake_new(ports, NULL, &(NnSettingsParams){path, .earlier = fake->settings});
    g_assert_cmpstr(again->settings->text[NN_SETTING_LABELS], ==, "cat\ndog");
    return nn_settings_describe(again->settings);
}

static void test_folder(void)
{
    static const char *const cases[][2] = {
        {"{'size': 224, 'crop_pct': 0.875}",
         "resize-mode=crop (folder)\ninterpolation=area (folder)\ncrop-share=0.875 (folder)"},
        {"{'size': {'shortest_edge': 256}, 'do_center_crop': true, "
         "'crop_size': {'height': 192, 'width': 192}}",
         "crop-share=0.75 (folder)"},
        {"{'size': {'height': 96, 'width': 128}}",
         "input-width=128 (folder)\ninput-height=96 (folder)"},
        {"{'size': 224}", "resize-mode=stretch (folder)"},
        {"{'size': 800, 'max_size': 1333}", "std=255 (folder)\ninput-height=800 (folder)"},
        {"{'image_mean': [0.5, 0.4, 0.2], 'image_std': 0.5}",
         "mean=127.5,102,51 (folder)\nstd=127.5 (folder)"},
        {"{'do_normalize': false, 'image_mean': [0.5, 0.5, 0.5], 'do_flip_channel_order': true}",
         "color-order=bgr (folder)\nmean=0 (folder)\nstd=255 (folder)"},
        {"{'image_mean': null, 'image_std': null, 'size': null}",
         "mean=0 (folder)\nstd=255 (folder)"},
        {"{'image_mean': 0.5, 'image_std': [0.5], 'include_top': true, 'rescale_offset': true, "
         "'rescale_factor': 0.01}",
         "mean=150 (folder)\nstd=25 (folder)"},
        {"{'image_mean': [0.5, 0.5]}", "preprocessor_config.json: mean is"},
        {"{'image_std': [0, 0, 0]}", "preprocessor_config.json: std is"},
        {"{'size': ", "preprocessor_config.json: it is not valid JSON"},
    };
    g_autofree char *inner = g_build_filename(folder, "onnx", NULL);
    g_assert_no_errno(g_mkdir(inner, 0700));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *json = g_strdelimit(g_strdup(cases[i][0]), "'", '"');
        g_autofree char *lines =
            describe_folder("x:-1,-1,-1,-1 > logits:1,2", i % 2 ? "onnx/m.onnx" : "m.onnx", json);
        assert_mentions(lines, cases[i][1]);
    }
    g_rmdir(inner);

    g_free(write_file("m.modelinfo", "[modelinfo]\nmean=7", -1));
    g_autofree char *lines =
        describe_folder("x:1,3,64,64 > logits:1,2", "m.onnx", "{\"size\": 224}");
    remove_file("m.modelinfo");
    assert_mentions(lines, "mean=7 (sidecar)\nstd=255 (folder)\ninput-width=64 (metadata)");
}

static void test_label_limit(void)
{
    g_setenv("GST_NN_MAX_LABELS", "2", TRUE);
    g_autoptr(Fake) fake = fake_new(DETECTOR, "names=['a', 'b', 'c']", NULL);
    g_unsetenv("GST_NN_MAX_LABELS");
    g_assert_error(fake->error, NN_ERROR, NN_ERROR_LIMIT);
}

static void test_names(void)
{
    static const char *const literals[][2] = {
        {"{0: 'a, b', 1: \"it's\", 2: 'both \\' and \"'}", "a, b|it's|both ' and \""},
        {"{1: '猫', 0: 'caf\\xe9 \\u732b\\\\',}", "café 猫\\|猫"},
        {"{\"0\": \"\\ud83d\\ude00\", \"1\": \"a\\nb\"}", "😀|a b"},
        {" ['}', 7]\n", "}|7"},
        {"{0: 'a', 2: 'b'}", "a||b"},
        {"{0: 'a', 0: 'b'}"},
        {"{99999999999999999999: 'a'}"},
        {"['a' 'b']"},
        {"['a"},
        {"['\\"},
        {"['\\u12']"},
        {"['a'] b"},
        {"[[[["},
        {"a, b"},
        {""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(literals); i++) {
        g_auto(GStrv) names = nn_parse_names(literals[i][0]);
        g_autofree char *joined = names ? g_strjoinv("|", names) : NULL;
        g_assert_cmpstr(joined, ==, literals[i][1]);
    }
}

static void test_inputs(void)
{
    g_autoptr(Fake) bytes = fake_new("mask:1,8,8 x:1,8,6,3:uint8 > logits:1,10", NULL, NULL);
    const NnSettings *settings = bytes->settings;
    g_assert_true(settings->image_input == 1 && settings->layout == NN_IMAGE_HWC &&
                  settings->input_width == 6);
    g_assert_true(settings->mean[0] == 0 && settings->std[0] == 1 && !settings->warnings->len);

    g_autoptr(Fake) sized = fake_new("x:1,3,-1,-1 > y:1,5,1", "imgsz=[96, 160]", NULL);
    g_assert_true(sized->settings->input_width == 160 && sized->settings->input_height == 96);

    g_autoptr(Fake) fixed =
        fake_new("x:1,3,8,8 > y:1,10", NULL,
                 &(NnSettingsParams){.properties[NN_SETTING_INPUT_WIDTH] = "16"});
    assert_mentions(fixed->error->message, "fixed at 8");
    g_autoptr(Fake) blind = fake_new("tokens:1,128 > y:1,10", NULL, NULL);
    assert_mentions(blind->error->message, "no input is an image");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    folder = g_dir_make_tmp(NULL, NULL);
    g_test_add_func("/settings/order", test_order);
    g_test_add_func("/settings/upstream-sidecar", test_upstream_sidecar);
    g_test_add_func("/settings/bad-sidecars", test_bad_sidecars);
    g_test_add_func("/settings/label-files", test_label_files);
    g_test_add_func("/settings/label-count", test_label_count);
    g_test_add_func("/settings/label-limit", test_label_limit);
    g_test_add_func("/settings/folder", test_folder);
    g_test_add_func("/settings/names", test_names);
    g_test_add_func("/settings/inputs", test_inputs);
    g_test_add_func("/settings/assumed-labels", test_assumed_labels);
    g_test_add_func("/settings/doubtful-normalisation", test_doubtful_normalisation);
    const int status = g_test_run();
    g_rmdir(folder);
    g_free(folder);
    return status;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Label files in each form, and as editors save them. */
#include <glib/gstdio.h>

#include "fake.h"

#define WHOLE "ant|bee|red fox"
#define GAP "ant||red fox"

/* The labels joined by '|', or the error. */
static char *read_labels(const char *contents)
{
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    g_assert_true(g_file_set_contents_full(path, contents, -1, 0, 0600, NULL));
    g_autoptr(NnSettings) settings = nn_settings_new();
    g_autoptr(GError) error = NULL;
    nn_settings_read_labels(settings, path, NN_SOURCE_PROPERTY, &error);
    g_unlink(path);
    return error ? g_strdup(error->message)
                 : g_strdelimit(g_strdup(settings->text[NN_SETTING_LABELS]), "\n", '|');
}

static void test_forms(void)
{
    static const char *const forms[][2] = {
        {"ant\nbee\nred fox\n", WHOLE},
        {"ant\n\n# with wings\nbee  # busy\nred fox", WHOLE},
        {"ant;bee;red fox;\n", WHOLE},
        {"ant, bee, \"red fox\"", WHOLE},
        {"0 ant\n1 bee\n2 red fox\n", WHOLE},
        {"0  ant\n\n2  red fox\n", GAP},
        {"1 ant\n2 bee\n", "|ant|bee"},
        {"2: red fox\n0: 'ant',\n", GAP},
        {"id,name\n0,ant\n1,bee\n2,red fox\n", WHOLE},
        {"[\"ant\", \"bee\",\n \"red fox\"]", WHOLE},
        {"{\"a\": [1], \"id2label\": {\"2\": \"red fox\", \"0\": \"ant\"}}", GAP},
        {"{\"0\": [\"n01\", \"ant\"], \"2\": [\"n02\", \"red fox\"]}", GAP},
        {"{\"red fox\": 2, \"ant\": 0}", GAP},
        {"{\"categories\": [{\"id\": 1, \"name\": \"it's\"}]}", "|it's"},
        {"{0: 'ant',\n 2: 'red fox'}", GAP},
        {"names = ['ant', 'bee', 'red fox']", WHOLE},
        {"path: x\nnc: 3\nnames: [ant, 'bee', red fox]  # all\n", WHOLE},
        {"names:\n  0: ant\n  2: red fox\n", GAP},
        {"label_list:\n- ant\n- bee\n- red fox\n", WHOLE},
        {"item {\n name: '/m/1' id: 2\n display_name: \"red fox\" keypoints { id: 9 }\n}\n"
         "item { id: 0, name: \"ant\" }",
         GAP},
        {"20 km/h\n30 km/h\n50 km/h", "20 km/h|30 km/h|50 km/h"},
        {"1 star\n2 stars\n3 stars", "1 star|2 stars|3 stars"},
        {"1 cent\n10 euros\n7 up", "1 cent|10 euros|7 up"},
        {"1:1\n4:3\n16:9", "1:1|4:3|16:9"},
        {"[unknown]\n3d printer\n10", "[unknown]|3d printer|10"},
    };
    static const char *const edits[][2] = {
        {"\n", "\n"}, {"\n", "\r\n"}, {" ", "\t"}, {" ", "\xc2\xa0"}, {"\n", " \n"}};
    static const char *const starts[] = {"", "\xef\xbb\xbf", "# the garden's [animals\n\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(edits) * G_N_ELEMENTS(starts); k++) {
            g_autoptr(GString) text = g_string_new(starts[k / G_N_ELEMENTS(edits)]);
            const char *const *edit = edits[k % G_N_ELEMENTS(edits)];
            g_string_replace(g_string_append(text, forms[i][0]), edit[0], edit[1], 0);
            g_autofree char *labels = read_labels(text->str);
            g_assert_cmpstr(labels, ==, forms[i][1]);
        }
    }
}

static void test_dictionary(void)
{
    g_autofree char *labels = read_labels("[\n\"\n#\n0\n;\n\xc2\xa0\n \n-\n{\n");
    g_assert_cmpstr(labels, ==, "[|\"|#|0|;|\xc2\xa0||-|{");
}

static void test_refusals(void)
{
    static const char *const refused[][2] = {
        {"# nothing\n", "no labels"},
        {"0: ant\n0: bee", "class 0 is both \"ant\" and \"bee\""},
        {"0 ant\nbee\n2 fox", "\"bee\" has no class number"},
        {"4 ant\n5 bee", "may be classes or a part of the labels"},
        {"0: ant\n2000000000: bee", "GST_NN_MAX_LABELS"},
        {"[\"ant\", \"bee\"", "not valid JSON"},
        {"{\"model\": \"x\"}", "no list of labels"},
        {"[\"ant\", 1.5]", "item 1 is not a label"},
        {"nc: 3\nnames: [ant, bee]", "nc is 3, but it has 2 names"},
        {"names: [ant, bee", "not valid YAML"},
        {"names:\n- [ant]", "line 2 is no label"},
        {"item { id: 1 }", "no quoted name"},
        {"item { id: 1 name: 'a", "has no end"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autofree char *message = read_labels(refused[i][0]);
        assert_mentions(message, refused[i][1]);
    }
    g_autofree char *deep = g_strnfill(1000000, '[');
    g_autofree char *message = read_labels(deep);
    assert_mentions(message, "nest more than");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/labels/forms", test_forms);
    g_test_add_func("/labels/dictionary", test_dictionary);
    g_test_add_func("/labels/refusals", test_refusals);
    return g_test_run();
}

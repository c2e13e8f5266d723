/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support.h"

#include <ftw.h>
#include <json-glib/json-glib.h>

void init_tests(int *argc, char ***argv)
{
    gst_init(NULL, NULL);
    gst_object_unref(gst_plugin_load_by_name("nnfilter"));
    g_test_init(argc, argv, NULL);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    return remove(path);
}

static void run_in_folder(gconstpointer test)
{
    g_autofree char *before = g_get_current_dir();
    g_autofree char *folder = g_dir_make_tmp("nnlog-XXXXXX", NULL);
    g_assert_no_errno(g_chdir(folder));
    ((GTestFunc) test)();
    g_assert_no_errno(g_chdir(before));
    g_assert_no_errno(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

void add_test(const char *name, GTestFunc test)
{
    g_test_add_data_func(name, test, run_in_folder);
}

GstHarness *log_new(const char *properties, ...)
{
    va_list arguments;
    va_start(arguments, properties);
    g_autofree char *text = g_strdup_vprintf(properties, arguments);
    va_end(arguments);

    g_autofree char *line = g_strconcat("nnlog ", text, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GstElement) element = gst_object_ref_sink(gst_parse_launch(line, &error));
    g_assert_no_error(error);
    g_autoptr(GstBus) bus = gst_bus_new();
    gst_element_set_bus(element, bus);

    /* A harness insists that its element starts, so it first gets one that has nowhere to write. */
    g_autofree char *location = NULL, *folder = NULL;
    g_object_get(element, "location", &location, "tensor-dir", &folder, NULL);
    g_object_set(element, "location", NULL, "tensor-dir", NULL, NULL);
    GstHarness *log = gst_harness_new_with_element(element, "sink", "src");
    log_stop(log);
    g_object_set(element, "location", location, "tensor-dir", folder, NULL);
    log_start(log);
    return log;
}

void log_free(GstHarness *log)
{
    gst_bus_set_flushing(GST_ELEMENT_BUS(log->element), TRUE);
    gst_harness_teardown(log);
}

void log_stop(GstHarness *log)
{
    g_assert_cmpint(gst_element_set_state(log->element, GST_STATE_NULL), ==,
                    GST_STATE_CHANGE_SUCCESS);
}

bool log_start(GstHarness *log)
{
    if (gst_element_set_state(log->element, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
        return false;
    gst_harness_push_event(log, gst_event_new_stream_start("camera"));
    gst_harness_set_src_caps_str(log, "video/x-raw,format=GRAY8,width=768,height=576");
    return true;
}

GstFlowReturn log_try(GstHarness *log, guint8 mark)
{
    g_autoptr(GBytes) data = g_bytes_new(&mark, 1);
    g_autoptr(GPtrArray) tensors =
        g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_tensor_unref);
    g_ptr_array_add(tensors, gst_nn_tensor_new("y", GST_NN_TENSOR_TYPE_UINT8, NULL, 0, data));
    g_autoptr(GstNnModelInfo) model = gst_nn_model_info_new("m", gst_structure_new_empty("none"));

    GstBuffer *frame = gst_buffer_new();
    GST_BUFFER_PTS(frame) = mark;
    gst_buffer_add_nn_tensor_meta(frame, model, tensors);
    return gst_harness_push(log, frame);
}

void assert_error_says(GstElement *element, const char *words)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(element);
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
    g_autoptr(GError) error = NULL;
    g_assert_nonnull(message);
    gst_message_parse_error(message, &error, NULL);
    g_assert_true(error->domain == GST_RESOURCE_ERROR);
    if (!strstr(error->message, words))
        g_assert_cmpstr(error->message, ==, words);
}

char *read_text(const char *path)
{
    char *text;
    g_autoptr(GError) error = NULL;
    g_file_get_contents(path, &text, NULL, &error);
    g_assert_no_error(error);
    return text;
}

void write_text(const char *path, const char *text)
{
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

char *summarise(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autoptr(JsonNode) node = **line == '{' ? json_from_string(*line, NULL) : NULL;
        if (!node)
            continue;
        JsonObject *keys = json_node_get_object(node);
        g_free(*line);
        *line = g_strdup_printf("%d:%d", (int) json_object_get_int_member(keys, "frame"),
                                (int) json_object_get_int_member(keys, "pts"));
    }
    return g_strchomp(g_strjoinv(" ", lines));
}

void assert_log(const char *path, const char *summary)
{
    g_autofree char *text = read_text(path), *found = summarise(text);
    g_assert_cmpstr(found, ==, summary);
}

void assert_listing(const char *folder, const char *names)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_assert_nonnull(listing);
    g_autoptr(GList) sorted = NULL;
    for (const char *name; (name = g_dir_read_name(listing));)
        sorted =
            g_list_insert_sorted(sorted, (char *) g_intern_string(name), (GCompareFunc) strcmp);

    g_autoptr(GString) found = g_string_new(NULL);
    for (const GList *name = sorted; name; name = name->next)
        g_string_append_printf(found, name->prev ? " %s" : "%s", (char *) name->data);
    g_assert_cmpstr(found->str, ==, names);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs the pipeline in its arguments, and gives each line of its input to the element named "nn"
 * as its new model. */
#include <gst/gst.h>
#include <locale.h>
#include <stdio.h>

static gpointer read_models(gpointer filter)
{
    g_autofree char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, stdin) > 0) {
        if (*g_strstrip(line))
            g_object_set(filter, "model", line, NULL);
    }
    gst_object_unref(filter);
    return NULL;
}

/* Returns the exit status once the stream has ended, and until then -1. */
static int report(GstMessage *message)
{
    const GstMessageType type = GST_MESSAGE_TYPE(message);
    g_autoptr(GError) error = NULL;
    if (type == GST_MESSAGE_ERROR)
        gst_message_parse_error(message, &error, NULL);
    else if (type == GST_MESSAGE_WARNING)
        gst_message_parse_warning(message, &error, NULL);
    else if (gst_message_has_name(message, "nn-model-ready"))
        g_print("Now running %s\n",
                gst_structure_get_string(gst_message_get_structure(message), "model"));

    if (error)
        g_printerr("%s\n", error->message);
    return type == GST_MESSAGE_EOS ? 0 : type == GST_MESSAGE_ERROR ? 1 : -1;
}

int main(int argc, char **argv)
{
    setlocale(LC_ALL, "");
    gst_init(&argc, &argv);
    g_autoptr(GError) error = NULL;
    g_autoptr(GstElement) pipeline = gst_parse_launchv((const char **) argv + 1, &error);
    if (error) {
        g_printerr("%s\n", error->message);
        return 1;
    }

    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_thread_unref(
        g_thread_new("models", read_models, gst_bin_get_by_name(GST_BIN(pipeline), "nn")));
    int status = -1;
    while (status < 0) {
        g_autoptr(GstMessage) message = gst_bus_timed_pop(bus, GST_CLOCK_TIME_NONE);
        status = report(message);
    }
    gst_element_set_state(pipeline, GST_STATE_NULL);
    return status;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analysis.h"

#define LINE                                                                           \
    "queue name=queue max-size-buffers=4 max-size-bytes=0 max-size-time=0 "            \
    "! nnfilter name=nnfilter ! nndecode name=nndecode ! nntrack name=nntrack "        \
    "! nnzones name=nnzones ! nnoverlay name=nnoverlay ! nnsnapshot name=nnsnapshot "  \
    "! nnlog name=nnlog only=events wall-clock=true ! fakesink name=sink async=false " \
    "enable-last-sample=false"

#define LEAK_OLDEST 2

static bool configure(GstElement *pipeline, const Config *config, const char *group, GError **error)
{
    g_autofree char *model = config_path(config, group, "model");
    g_autofree char *labels = config_path(config, group, "labels-file");
    GstClockTime dwell_time = 0;
    if (!model)
        return fail(error, "it needs a model, here or in [recorder]");
    if (!config_seconds(config, group, "dwell-seconds", 1e6, &dwell_time, error))
        return false;
    program_set(pipeline, "nnfilter", "model", model);
    program_set(pipeline, "nndecode", "labels-file", labels);
    program_set(pipeline, "nnzones", "dwell-time", dwell_time);
    return config_apply(config, group, pipeline, error);
}

GstElement *analysis_start(const Config *config, const char *group, const Outlets *outlets,
                           bool live, GError **error)
{
    g_autoptr(GstElement) pipeline =
        gst_parse_launch_full(LINE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
    if (!pipeline || !configure(pipeline, config, group, error))
        return NULL;
    program_set(pipeline, "queue", "leaky", live ? LEAK_OLDEST : 0);
    program_set(pipeline, "nnsnapshot", "directory", outlets->snapshots);
    program_set(pipeline, "nnlog", "location", outlets->log, "source-id", outlets->source_id);
    if (gst_element_set_state(pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE)
        return gst_object_ref_sink(g_steal_pointer(&pipeline));

    g_autoptr(GstMessage) message =
        gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_MESSAGE_ERROR);
    if (message)
        gst_message_parse_error(message, error, NULL);
    else
        (void) fail(error, "its elements do not start");
    gst_element_set_state(pipeline, GST_STATE_NULL);
    return NULL;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pipelines on 1080p frames, in one process and one GL context. It prints one JSON object.
 *
 *   nn-streams --model M --picture P.png --streams 8          frames a second, all streams together
 *   nn-streams --model M --picture P.png --streams 128 --live the latency of cameras that tick
 * together nn-streams --model M --picture P.png --second M2          what a second stage adds to a
 * frame nn-streams --model M --picture P.png --gaps --swap M2     the largest gap in a live stream
 *
 * The picture is prepared once and then repeated, so the source is no bottleneck. */
#include <gst/gst.h>
#include <json-glib/json-glib.h>
#include <locale.h>
#include <stdbool.h>
#include <sys/resource.h>

#define WARM_UP_FRAMES 30
#define MAX_STREAMS 512

static struct {
    char *model, *picture, *swap, *second, *backend, *precision, *with;
    int streams, rate;
    double seconds, settle;
    gboolean gaps, live, system, source;
} options = {.backend = "gl",
             .precision = "fp32",
             .with = "",
             .streams = 1,
             .rate = 30,
             .seconds = 5,
             .settle = 5};

static const GOptionEntry entries[] = {
    {"model", 0, 0, G_OPTION_ARG_FILENAME, &options.model, "The model", "FILE"},
    {"picture", 0, 0, G_OPTION_ARG_FILENAME, &options.picture, "A PNG picture", "FILE"},
    {"backend", 0, 0, G_OPTION_ARG_STRING, &options.backend, "gl (default), vulkan or cpu", "NAME"},
    {"precision", 0, 0, G_OPTION_ARG_STRING, &options.precision, "fp32 (default) or fp16", "NAME"},
    {"streams", 0, 0, G_OPTION_ARG_INT, &options.streams, "Streams side by side (1)", "N"},
    {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &options.seconds, "Of each measurement (5)", "S"},
    {"settle", 0, 0, G_OPTION_ARG_DOUBLE, &options.settle, "Before it, for batches to compile (5)",
     "S"},
    {"with", 0, 0, G_OPTION_ARG_STRING, &options.with, "More of nnfilter's properties", "TEXT"},
    {"system", 0, 0, G_OPTION_ARG_NONE, &options.system, "NV12 in system memory, not GL frames",
     NULL},
    {"source", 0, 0, G_OPTION_ARG_NONE, &options.source, "Also measure with no model", NULL},
    {"live", 0, 0, G_OPTION_ARG_NONE, &options.live, "Measure the latency of live streams", NULL},
    {"second", 0, 0, G_OPTION_ARG_FILENAME, &options.second,
     "A model for each object, at the picture's own size", "FILE"},
    {"gaps", 0, 0, G_OPTION_ARG_NONE, &options.gaps, "Measure gaps in a live stream", NULL},
    {"rate", 0, 0, G_OPTION_ARG_INT, &options.rate, "Its frames a second (30)", "N"},
    {"swap", 0, 0, G_OPTION_ARG_FILENAME, &options.swap, "A model to change to meanwhile", "FILE"},
    {0},
};

typedef struct Tally {
    guint64 frames, fewest_frames;
    gint64 last_us, largest_gap_us;
} Tally;

static GMutex lock;
static Tally tallies[MAX_STREAMS];
static GArray *latencies;   /* under `live`, of GstClockTimeDiff */
static GstContext *display; /* nnfilter finds it; the pipeline without a model needs it too */

static G_NORETURN void die(const char *message)
{
    g_printerr("nn-streams: %s\n", message);
    exit(1);
}

static GstPadProbeReturn count_frame(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Tally *tally = data;
    const gint64 now = g_get_monotonic_time();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (tally->frames++)
        tally->largest_gap_us = MAX(tally->largest_gap_us, now - tally->last_us);
    tally->last_us = now;
    if (options.live) {
        const GstClockTimeDiff latency = GST_CLOCK_DIFF(
            GST_BUFFER_PTS(info->data), gst_element_get_current_running_time(GST_PAD_PARENT(pad)));
        g_array_append_val(latencies, latency);
    }
    return GST_PAD_PROBE_OK;
}

/* The sum of all frames, the slowest stream's, and the largest of all gaps, since the last call. */
static Tally take_tally(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_array_set_size(latencies, 0);
    Tally all = {.fewest_frames = G_MAXUINT64};
    for (int i = 0; i < options.streams; i++) {
        all.frames += tallies[i].frames;
        all.fewest_frames = MIN(all.fewest_frames, tallies[i].frames);
        all.largest_gap_us = MAX(all.largest_gap_us, tallies[i].largest_gap_us);
        tallies[i] = (Tally){0};
    }
    return all;
}

static GstElement *child(GstElement *pipeline, const char *name, int stream)
{
    g_autofree char *full = g_strdup_printf("%s%d", name, stream);
    return gst_bin_get_by_name(GST_BIN(pipeline), full);
}

/* Waits for `count` models to be ready, or if that is 0, for `seconds`. */
static void await(GstElement *pipeline, int count, double seconds)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    const GstMessageType types =
        GST_MESSAGE_ERROR | (count ? GST_MESSAGE_ELEMENT | GST_MESSAGE_WARNING : 0);
    do {
        g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(
            bus, count ? GST_CLOCK_TIME_NONE : (GstClockTime) (seconds * GST_SECOND), types);
        g_autoptr(GError) error = NULL;
        if (message && GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
            gst_message_parse_error(message, &error, NULL);
        if (message && GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING)
            gst_message_parse_warning(message, &error, NULL);
        if (error && !g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS))
            die(error->message);
        count -= message && gst_message_has_name(message, "nn-model-ready");
    } while (count > 0);
}

static bool is_warm(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (int i = 0; i < options.streams; i++) {
        if (tallies[i].frames < WARM_UP_FRAMES)
            return false;
    }
    return true;
}

/* A live stream converts each frame on the pipeline's GL thread, so a stall there shows. */
static char *describe(const char *filter_properties, bool cascade)
{
    const char *memory = options.system ? "" : "(memory:GLMemory)";
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "filesrc name=file0 ! pngdec ! videoconvert ! videoscale add-borders=false ! "
                    "video/x-raw,format=%s,%spixel-aspect-ratio=1/1 ! %s tee name=t",
                    options.gaps || options.system ? "NV12" : "RGBA",
                    options.second ? "" : "width=1920,height=1080,",
                    options.system ? "" : "glupload !");
    for (int i = 0; i < options.streams; i++) {
        g_string_append_printf(
            text, " t. ! queue ! imagefreeze is-live=%d ! video/x-raw%s,framerate=%d/1 ! ",
            options.gaps || options.live, memory, options.rate);
        if (options.gaps)
            g_string_append(text, "glcolorconvert ! video/x-raw(memory:GLMemory),format=RGBA ! ");
        if (filter_properties)
            g_string_append_printf(
                text, "nnfilter name=nn%d backend=%s precision=%s %s %s ! %s nndecode ! ", i,
                options.backend, options.precision, options.with, filter_properties,
                options.second ? "" : "queue max-size-buffers=2 !");
        if (cascade)
            g_string_append_printf(text,
                                   "nnfilter name=second%d backend=%s precision=%s "
                                   "inference-region=objects %s ! nndecode ! ",
                                   i, options.backend, options.precision, options.with);
        g_string_append_printf(text, "fakesink name=sink%d sync=false", i);
    }
    return g_string_free(text, FALSE);
}

static void set_models(GstElement *pipeline, const char *stage, const char *model)
{
    for (int i = 0; i < options.streams; i++) {
        g_autoptr(GstElement) filter = child(pipeline, stage, i);
        g_object_set(filter, "model", model, NULL);
    }
}

/* With no properties, there is no model in it. */
static GstElement *start(const char *filter_properties, bool cascade)
{
    g_autofree char *description = describe(filter_properties, cascade);
    g_autoptr(GError) error = NULL;
    GstElement *pipeline = gst_parse_launch(description, &error);
    if (error)
        die(error->message);

    g_autoptr(GstElement) file = child(pipeline, "file", 0);
    g_object_set(file, "location", options.picture, NULL);
    for (int i = 0; i < options.streams; i++) {
        g_autoptr(GstElement) sink = child(pipeline, "sink", i);
        g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
        gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, count_frame, &tallies[i], NULL);
    }
    if (filter_properties)
        set_models(pipeline, "nn", options.model);
    else if (display)
        gst_element_set_context(pipeline, display);
    if (cascade)
        set_models(pipeline, "second", options.second);

    take_tally();
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    if (filter_properties)
        await(pipeline, options.streams, 0);
    while (!is_warm())
        await(pipeline, 0, 0.05);
    return pipeline;
}

static void stop(GstElement *pipeline, JsonObject *report)
{
    g_autoptr(GstElement) filter = child(pipeline, "nn", 0);
    g_autoptr(GstStructure) stats = NULL;
    if (filter) {
        display = display ? display : gst_element_get_context(filter, "gst.gl.GLDisplay");
        g_object_get(filter, "stats", &stats, NULL);
        json_object_set_string_member(report, "renderer",
                                      gst_structure_get_string(stats, "renderer"));
        guint64 batch = 1;
        gst_structure_get_uint64(stats, "largest-batch", &batch);
        json_object_set_int_member(report, "largest_batch", (gint64) batch);
        json_object_set_boolean_member(
            report, "copying", g_value_get_boolean(gst_structure_get_value(stats, "copying")));
    }
    gst_element_set_state(pipeline, GST_STATE_NULL);
    gst_object_unref(pipeline);
}

static int compare_latencies(const void *first, const void *second)
{
    const GstClockTimeDiff a = *(const GstClockTimeDiff *) first,
                           b = *(const GstClockTimeDiff *) second;
    return (a > b) - (a < b);
}

static void report_latency(JsonObject *report)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_array_sort(latencies, compare_latencies);
    if (!latencies->len)
        return;
    const GstClockTimeDiff p99 =
        g_array_index(latencies, GstClockTimeDiff, latencies->len * 99 / 100);
    json_object_set_double_member(report, "p99_ms", (double) p99 / 1e6);
}

static void measure_rate(JsonObject *report, const char *key, const char *filter_properties,
                         bool cascade)
{
    GstElement *pipeline = start(filter_properties, cascade);
    if (filter_properties)
        await(pipeline, 0, options.settle);
    take_tally();
    const gint64 begin = g_get_monotonic_time();
    await(pipeline, 0, options.seconds);
    report_latency(report);
    const Tally all = take_tally();
    const double seconds = (double) (g_get_monotonic_time() - begin) / 1e6;
    g_autofree char *slowest = g_strconcat("slowest_", key, NULL);
    json_object_set_double_member(report, key, (double) all.frames / seconds);
    json_object_set_double_member(report, slowest, (double) all.fewest_frames / seconds);
    stop(pipeline, report);
}

static void report_gap(JsonObject *report, const char *name, const char *moment)
{
    g_autofree char *key = g_strdup_printf("%s_%sgap_ms", name, moment);
    json_object_set_double_member(report, key, (double) take_tally().largest_gap_us / 1e3);
}

static void measure_gaps(JsonObject *report, const char *name, const char *filter_properties)
{
    GstElement *pipeline = start(filter_properties, false);
    report_gap(report, name, "start_");
    await(pipeline, 0, options.seconds);
    report_gap(report, name, "");
    if (filter_properties && options.swap) {
        await(pipeline, 0, 0.2);
        set_models(pipeline, "nn", options.swap);
        await(pipeline, options.streams, 0);
        await(pipeline, 0, 1);
        report_gap(report, name, "swap_");
    }
    stop(pipeline, report);
}

int main(int argc, char **argv)
{
    setlocale(LC_ALL, "");
    g_autoptr(GOptionContext) parser = g_option_context_new(NULL);
    g_autoptr(GError) error = NULL;
    g_option_context_add_main_entries(parser, entries, NULL);
    g_option_context_add_group(parser, gst_init_get_option_group());
    if (!g_option_context_parse(parser, &argc, &argv, &error))
        die(error->message);
    if (!options.model || !options.picture || options.streams < 1 || options.streams > MAX_STREAMS)
        die("give --model, --picture and from 1 to " G_STRINGIFY(MAX_STREAMS) " --streams");

    latencies = g_array_new(FALSE, FALSE, sizeof(GstClockTimeDiff));
    JsonObject *report = json_object_new();
    json_object_set_int_member(report, "streams", options.streams);
    if (options.gaps) {
        measure_gaps(report, "async", "async=true");
        measure_gaps(report, "sync", "");
        measure_gaps(report, "source", NULL);
    } else {
        measure_rate(report, "fps", "", false);
        if (options.second)
            measure_rate(report, "cascade_fps", "", true);
        else if (options.source)
            measure_rate(report, "source_fps", NULL, false);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    json_object_set_int_member(report, "peak_mb", usage.ru_maxrss / 1024);

    g_autoptr(JsonNode) root = json_node_new(JSON_NODE_OBJECT);
    json_node_take_object(root, report);
    g_autofree char *text = json_to_string(root, FALSE);
    g_print("%s\n", text);
    return 0;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Usage: nn-tracks WIDTH HEIGHT RATE FRAMES
 * Gives nntrack, with its defaults, the detections on standard input, and prints its tracks. Both
 * are rows of MOTChallenge's columns, between spaces and in the order of their frames. */
#include <gst/check/gstharness.h>
#include <gst/nn/nn.h>
#include <stdio.h>

enum {
    FRAME,
    ID,
    X,
    Y,
    WIDTH,
    HEIGHT,
    SCORE,
    COLUMNS
};

static gboolean read_row(double row[COLUMNS])
{
    char line[512], *next = fgets(line, sizeof line, stdin);
    for (int i = 0; next && i < COLUMNS; i++)
        row[i] = g_ascii_strtod(next, &next);
    return next != NULL;
}

static void print_tracks(int frame, const GPtrArray *objects)
{
    for (guint i = 0; i < objects->len; i++) {
        const GstNnObject *object = objects->pdata[i];
        if (object->track_id)
            printf("%d %" G_GUINT64_FORMAT " %f %f %f %f\n", frame, object->track_id, object->box.x,
                   object->box.y, object->box.width, object->box.height);
    }
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    gst_init(NULL, NULL);
    const double rate = g_ascii_strtod(argv[3], NULL);
    GstHarness *harness = gst_harness_new("nntrack");
    gst_harness_set_src_caps_str(harness, "video/x-raw");

    double row[COLUMNS];
    gboolean more = read_row(row);
    for (int frame = 1; frame <= atoi(argv[4]); frame++) {
        GstBuffer *buffer = gst_buffer_new();
        GST_BUFFER_PTS(buffer) = (GstClockTime) (frame / rate * GST_SECOND);
        GstNnResultsMeta *results =
            gst_buffer_add_nn_results_meta(buffer, atoi(argv[1]), atoi(argv[2]));
        for (; more && row[FRAME] == frame; more = read_row(row)) {
            const GstNnBox box = {row[X], row[Y], row[WIDTH], row[HEIGHT]};
            GstNnObject *object = gst_nn_object_new("person", 0, row[SCORE], &box);
            object->id = (gint) results->objects->len + 1;
            g_ptr_array_add(results->objects, object);
        }
        g_autoptr(GstBuffer) tracked = gst_harness_push_and_pull(harness, buffer);
        print_tracks(frame, gst_buffer_get_nn_results_meta(tracked)->objects);
    }
    gst_harness_teardown(harness);
    return 0;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Written piece by piece because json-glib prints 17 digits of every number: 0.84999999999999998.
 */
#include "jsonlines.h"

#include <math.h>
#include <stdbool.h>

#include "../zones/events.h"
#include "runtime/json.h"

#define PIXEL_STEPS 100
#define SCORE_STEPS 10000

/* Starts a value: with a comma unless it is its container's first, and with its key if any. */
static GString *next(GString *out, const char *key)
{
    if (!strchr("[{", out->str[out->len - 1]))
        g_string_append_c(out, ',');
    if (key)
        g_string_append_printf(out, "\"%s\":", key);
    return out;
}

static void put_integer(GString *out, const char *key, gint64 value)
{
    g_string_append_printf(next(out, key), "%" G_GINT64_FORMAT, value);
}

static void put_time(GString *out, const char *key, GstClockTime time)
{
    if (GST_CLOCK_TIME_IS_VALID(time))
        g_string_append_printf(next(out, key), "%" G_GUINT64_FORMAT, time);
    else
        g_string_append(next(out, key), "null");
}

/* Nine digits tell any two floats apart. */
static void put_real(GString *out, const char *key, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(next(out, key),
                    isfinite(value) ? g_ascii_formatd(text, sizeof text, "%.9g", value) : "null");
}

static void put_rounded(GString *out, const char *key, double value, int steps)
{
    put_real(out, key, round(value * steps) / steps);
}

static void put_string(GString *out, const char *key, const char *value)
{
    if (!value)
        return;
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    g_autoptr(JsonNode) node = json_node_init_string(json_node_alloc(), valid);
    g_autofree char *quoted = nn_json_to_string(node);
    g_string_append(next(out, key), quoted);
}

static void begin(GString *out, const char *key, char bracket)
{
    g_string_append_c(next(out, key), bracket);
}

static void end(GString *out, char bracket)
{
    g_string_append_c(out, bracket);
}

static void put_box(GString *out, const GstNnBox *box)
{
    begin(out, "box", '[');
    put_rounded(out, NULL, box->x, PIXEL_STEPS);
    put_rounded(out, NULL, box->y, PIXEL_STEPS);
    put_rounded(out, NULL, box->width, PIXEL_STEPS);
    put_rounded(out, NULL, box->height, PIXEL_STEPS);
    end(out, ']');
}

static void put_identity(GString *out, const char *label, int class_id, float score)
{
    put_string(out, "label", label);
    if (class_id >= 0)
        put_integer(out, "class", class_id);
    put_rounded(out, "score", score, SCORE_STEPS);
}

static void put_classes(GString *out, const GPtrArray *classes)
{
    if (!classes->len)
        return;
    begin(out, "classes", '[');
    for (guint i = 0; i < classes->len; i++) {
        const GstNnClass *class = classes->pdata[i];
        begin(out, NULL, '{');
        put_identity(out, class->label, class->class_id, class->score);
        end(out, '}');
    }
    end(out, ']');
}

static void put_runs(GString *out, const GstNnMask *mask)
{
    gsize size;
    const guint8 *data = g_bytes_get_data(mask->data, &size);
    const int shift = mask->kind == GST_NN_MASK_ALPHA ? 7 : 0;

    begin(out, "runs", '[');
    for (gsize start = 0, stop = 0; start < size; start = stop) {
        while (stop < size && data[stop] >> shift == data[start] >> shift)
            stop++;
        put_integer(out, NULL, data[start] >> shift);
        put_integer(out, NULL, (gint64) (stop - start));
    }
    end(out, ']');
}

static void put_masks(GString *out, const GPtrArray *masks)
{
    static const char *const kinds[] = {"alpha", "classes", "depth"};
    if (!masks->len)
        return;
    begin(out, "masks", '[');
    for (guint i = 0; i < masks->len; i++) {
        const GstNnMask *mask = masks->pdata[i];
        begin(out, NULL, '{');
        put_string(out, "kind", kinds[mask->kind]);
        put_box(out, &mask->box);
        put_integer(out, "width", mask->width);
        put_integer(out, "height", mask->height);
        put_classes(out, mask->classes);
        put_runs(out, mask);
        end(out, '}');
    }
    end(out, ']');
}

static void put_details(GString *out, const GstNnDetails *details)
{
    put_classes(out, details->classes);
    put_string(out, "text", details->text);
    if (details->text && details->text_score > 0)
        put_rounded(out, "text_score", details->text_score, SCORE_STEPS);
    put_masks(out, details->masks);
    if (!details->embedding)
        return;
    begin(out, "embedding", '[');
    for (guint i = 0; i < details->embedding->len; i++)
        put_real(out, NULL, g_array_index(details->embedding, float, i));
    end(out, ']');
}

static void put_corners(GString *out, const GArray *corners)
{
    if (!corners)
        return;
    begin(out, "corners", '[');
    for (guint i = 0; i + 1 < corners->len; i += 2) {
        begin(out, NULL, '[');
        put_rounded(out, NULL, g_array_index(corners, float, i), PIXEL_STEPS);
        put_rounded(out, NULL, g_array_index(corners, float, i + 1), PIXEL_STEPS);
        end(out, ']');
    }
    end(out, ']');
}

static void put_keypoints(GString *out, const GArray *keypoints)
{
    const GstNnKeypoint *points = (const GstNnKeypoint *) keypoints->data;
    bool has_depth = false;
    if (!keypoints->len)
        return;

    begin(out, "keypoints", '[');
    for (guint i = 0; i < keypoints->len; i++) {
        begin(out, NULL, '[');
        put_rounded(out, NULL, points[i].x, PIXEL_STEPS);
        put_rounded(out, NULL, points[i].y, PIXEL_STEPS);
        put_rounded(out, NULL, points[i].score, SCORE_STEPS);
        end(out, ']');
        has_depth |= points[i].z != 0;
    }
    end(out, ']');
    if (!has_depth)
        return;

    begin(out, "depths", '[');
    for (guint i = 0; i < keypoints->len; i++)
        put_rounded(out, NULL, points[i].z, PIXEL_STEPS);
    end(out, ']');
}

static void put_source_pts(GString *out, GstClockTime source, GstClockTime implied)
{
    if (GST_CLOCK_TIME_IS_VALID(source) && source != implied)
        put_time(out, "source_pts", source);
}

static void put_zones_of(GString *out, const GPtrArray *zones, guint64 track)
{
    guint count = 0;
    for (guint i = 0; i < zones->len; i++) {
        const GstNnZone *zone = zones->pdata[i];
        if (!gst_nn_zone_has_track(zone, track))
            continue;
        if (!count++)
            begin(out, "zones", '[');
        put_string(out, NULL, zone->name);
    }
    if (count)
        end(out, ']');
}

static void put_events(GString *out, const GPtrArray *events)
{
    if (!events->len)
        return;
    begin(out, "events", '[');
    for (guint i = 0; i < events->len; i++) {
        const GstNnEvent *event = events->pdata[i];
        begin(out, NULL, '{');
        put_string(out, "type", gst_nn_event_type_get_name(event->type));
        put_string(out, "name", event->name);
        put_string(out, "direction", nn_event_direction(event));
        put_integer(out, "track", (gint64) event->track_id);
        put_string(out, "label", event->label);
        if (!event->label && event->class_id >= 0)
            put_integer(out, "class", event->class_id);
        if (GST_CLOCK_TIME_IS_VALID(event->duration))
            put_time(out, "duration", event->duration);
        end(out, '}');
    }
    end(out, ']');
}

static void put_counts(GString *out, const GPtrArray *zones)
{
    if (!zones->len)
        return;
    begin(out, "counts", '{');
    for (guint i = 0; i < zones->len; i++) {
        const GstNnZone *zone = zones->pdata[i];
        put_string(out, NULL, zone->name);
        g_string_append(out, ":{");
        put_integer(out, zone->is_line ? "in" : "now",
                    zone->is_line ? (gint64) zone->entries : zone->tracks->len);
        put_integer(out, zone->is_line ? "out" : "total",
                    (gint64) (zone->is_line ? zone->exits : zone->entries));
        end(out, '}');
    }
    end(out, '}');
}

static void put_date(GString *out, GDateTime *time)
{
    g_autofree char *seconds = g_date_time_format(time, "%FT%T");
    g_string_append_printf(next(out, "time"), "\"%s.%03dZ\"", seconds,
                           g_date_time_get_microsecond(time) / 1000);
}

/* Which objects lie inside which. Only an earlier object counts as a parent, so there are no loops.
 */
typedef struct Tree {
    const GstNnResultsMeta *results;
    GSList *roots;
    GSList **children; /* for each object; the lists hold indices */
} Tree;

static void put_objects(GString *out, const Tree *tree, const GSList *indices);

static void put_object(GString *out, const Tree *tree, guint index)
{
    const GstNnObject *object = tree->results->objects->pdata[index];
    begin(out, NULL, '{');
    put_identity(out, object->label, object->class_id, object->score);
    put_box(out, &object->box);
    if (object->track_id)
        put_integer(out, "track", (gint64) object->track_id);
    put_zones_of(out, tree->results->zones, object->track_id);
    put_source_pts(out, object->source_pts, tree->results->source_pts);
    put_corners(out, object->corners);
    put_keypoints(out, object->keypoints);
    put_details(out, object->details);
    if (tree->children[index])
        put_objects(out, tree, tree->children[index]);
    end(out, '}');
}

static void put_objects(GString *out, const Tree *tree, const GSList *indices)
{
    begin(out, "objects", '[');
    for (; indices; indices = indices->next)
        put_object(out, tree, GPOINTER_TO_UINT(indices->data));
    end(out, ']');
}

static void put_results(GString *out, const GstNnResultsMeta *results)
{
    const GPtrArray *objects = results->objects;
    g_autofree GSList **children = g_new0(GSList *, objects->len);
    g_autoptr(GHashTable) lists =
        g_hash_table_new(NULL, NULL); /* of children, by the parent's id */
    Tree tree = {results, NULL, children};
    for (guint i = 0; i < objects->len; i++) {
        const GstNnObject *object = objects->pdata[i];
        GSList **list = g_hash_table_lookup(lists, GINT_TO_POINTER(object->parent_id));
        list = list ? list : &tree.roots;
        *list = g_slist_prepend(*list, GUINT_TO_POINTER(i));
        if (object->id >= 0)
            g_hash_table_insert(lists, GINT_TO_POINTER(object->id), &children[i]);
    }
    tree.roots = g_slist_reverse(tree.roots);
    for (guint i = 0; i < objects->len; i++)
        children[i] = g_slist_reverse(children[i]);

    put_objects(out, &tree, tree.roots);
    put_details(out, results->details);
    put_events(out, results->events);
    put_counts(out, results->zones);

    g_slist_free(tree.roots);
    for (guint i = 0; i < objects->len; i++)
        g_slist_free(children[i]);
}

GBytes *nn_json_line(const NnLoggedFrame *frame)
{
    const GstNnResultsMeta *results = frame->results;
    GString *out = g_string_new("{");
    put_integer(out, "frame", (gint64) frame->number);
    put_time(out, "pts", frame->pts);
    put_string(out, "source", frame->source);
    if (frame->time)
        put_date(out, frame->time);
    if (frame->closing)
        g_string_append(next(out, "closing"), "true");
    put_integer(out, "width", results ? results->width : frame->width);
    put_integer(out, "height", results ? results->height : frame->height);
    if (frame->completeness != GST_NN_COMPLETENESS_WHOLE)
        put_string(out, "results",
                   frame->completeness == GST_NN_COMPLETENESS_NONE ? "none" : "partial");
    if (results) {
        put_source_pts(out, results->source_pts, frame->pts);
        put_results(out, results);
    } else {
        put_objects(out, NULL, NULL);
    }
    g_string_append(out, "}\n");
    return g_string_free_to_bytes(out);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Our results as entries of upstream's GstAnalyticsRelationMeta. */
#include "receipt.h"
#include "upstream.h"

#define BYTES_AN_ENTRY 128

typedef struct Writer {
    GstAnalyticsRelationMeta *relations;
    GPtrArray *receipt;
} Writer;

/* What we wrote before about one object, or about the frame. */
typedef struct Written {
    NnEntry *detection, *track;
    guint n_classes;
} Written;

typedef GstAnalyticsMtd (*AddFunc)(GstAnalyticsRelationMeta *relations, const GstNnObject *object);

gboolean gst_nn_upstream_is_ours(GstBuffer *buffer)
{
    GstAnalyticsRelationMeta *relations = gst_buffer_get_analytics_relation_meta(buffer);
    GPtrArray *receipt = nn_receipt_get(buffer);
    /* If the buffer has lost our results, their entries are all that is left of them. They stay, as
     * another element's would. */
    if (receipt && !gst_buffer_get_nn_results_meta(buffer))
        g_ptr_array_set_size(receipt, 0);
    return !relations || nn_receipt_covers(receipt, relations);
}

static GstAnalyticsMtd add_detection(GstAnalyticsRelationMeta *relations, const GstNnObject *object)
{
    const GstVideoRectangle box = gst_nn_upstream_pixels(&object->box);
    GstAnalyticsMtd mtd;
    gst_analytics_relation_meta_add_od_mtd(relations,
                                           gst_nn_upstream_quark(object->label, object->class_id),
                                           box.x, box.y, box.w, box.h, object->score, &mtd);
    return mtd;
}

static GstAnalyticsMtd add_track(GstAnalyticsRelationMeta *relations, const GstNnObject *object)
{
    const GstClockTime first =
        GST_CLOCK_TIME_IS_VALID(object->first_pts) ? object->first_pts : object->source_pts;
    GstAnalyticsMtd mtd;
    gst_analytics_relation_meta_add_tracking_mtd(relations, object->track_id, first, &mtd);
    gst_analytics_tracking_mtd_update_last_seen(&mtd, object->source_pts);
    return mtd;
}

static GstAnalyticsMtd add_classes(GstAnalyticsRelationMeta *relations, const GPtrArray *classes,
                                   guint first)
{
    const guint count = classes->len - first;
    g_autofree gfloat *scores = g_new(gfloat, count);
    g_autofree GQuark *labels = g_new(GQuark, count);
    for (guint i = 0; i < count; i++) {
        const GstNnClass *class = classes->pdata[first + i];
        scores[i] = class->score;
        labels[i] = gst_nn_upstream_quark(class->label, class->class_id);
    }
    GstAnalyticsMtd mtd;
    gst_analytics_relation_meta_add_cls_mtd(relations, count, scores, labels, &mtd);
    return mtd;
}

static void attach(const Writer *writer, const NnEntry *detection, GstAnalyticsMtd mtd)
{
    gst_analytics_relation_meta_set_relation(writer->relations, GST_ANALYTICS_REL_TYPE_RELATE_TO,
                                             detection->id, mtd.id);
    nn_receipt_add(writer->receipt, mtd, detection->id, detection->object);
}

/* Upstream has no setters, so the entry is drafted elsewhere. Another element's change stays. */
static void update(const Writer *writer, NnEntry *entry, AddFunc add, const GstNnObject *object)
{
    if (!nn_entry_is_intact(entry, writer->relations))
        return;
    g_autoptr(GstBuffer) scratch = gst_buffer_new();
    nn_entry_overwrite(entry, writer->relations,
                       add(gst_buffer_add_analytics_relation_meta(scratch), object));
}

static void write_object(const Writer *writer, const GstNnObject *object, Written written)
{
    if (written.detection)
        update(writer, written.detection, add_detection, object);
    else
        written.detection = nn_receipt_add(
            writer->receipt, add_detection(writer->relations, object), NN_NO_ENTRY, object->id);

    const GPtrArray *classes = object->details->classes;
    if (classes->len > written.n_classes)
        attach(writer, written.detection,
               add_classes(writer->relations, classes, written.n_classes));
    if (object->track_id && written.track)
        update(writer, written.track, add_track, object);
    else if (object->track_id)
        attach(writer, written.detection, add_track(writer->relations, object));
}

/* Of Written, by the object's id. An object counts only while its detection is intact. */
static GHashTable *find_written(const Writer *writer)
{
    GHashTable *table = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_hash_table_insert(table, GINT_TO_POINTER(GST_NN_NO_PARENT), g_new0(Written, 1));
    for (guint i = 0; i < writer->receipt->len; i++) {
        NnEntry *entry = writer->receipt->pdata[i];
        const gboolean intact = nn_entry_is_intact(entry, writer->relations);
        gpointer key = GINT_TO_POINTER(entry->object);
        Written *written = g_hash_table_lookup(table, key);
        if (entry->type == gst_analytics_od_mtd_get_mtd_type()) {
            if (intact && entry->object != GST_NN_NO_PARENT)
                g_hash_table_insert(table, key, g_memdup2(&(Written){entry}, sizeof(Written)));
        } else if (written && entry->type == gst_analytics_tracking_mtd_get_mtd_type()) {
            written->track = entry;
        } else if (written && intact) {
            written->n_classes +=
                gst_analytics_cls_mtd_get_length(&(GstAnalyticsMtd){entry->id, writer->relations});
        }
    }
    return table;
}

static GstAnalyticsRelationMeta *begin_anew(GstBuffer *buffer, const GstNnResultsMeta *results)
{
    gsize entries = 1;
    for (guint i = 0; i < results->objects->len; i++) {
        const GstNnObject *object = results->objects->pdata[i];
        entries += 1 + (object->details->classes->len > 0) + (object->track_id > 0);
    }
    GstAnalyticsRelationMeta *old = gst_buffer_get_analytics_relation_meta(buffer);
    if (old)
        gst_buffer_remove_meta(buffer, (GstMeta *) old);
    g_ptr_array_set_size(nn_receipt_ensure(buffer), 0);
    return gst_buffer_add_analytics_relation_meta_full(
        buffer, &(GstAnalyticsRelationMetaInitParams){entries, BYTES_AN_ENTRY * entries});
}

void gst_nn_upstream_add_results(GstBuffer *buffer, gboolean ours, guint first_new)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    const Writer writer = {ours ? begin_anew(buffer, results)
                                : gst_buffer_get_analytics_relation_meta(buffer),
                           nn_receipt_ensure(buffer)};
    g_autoptr(GHashTable) table = find_written(&writer);

    const GPtrArray *classes = results->details->classes;
    const Written *frame = g_hash_table_lookup(table, GINT_TO_POINTER(GST_NN_NO_PARENT));
    if (classes->len > frame->n_classes)
        nn_receipt_add(writer.receipt, add_classes(writer.relations, classes, frame->n_classes),
                       NN_NO_ENTRY, GST_NN_NO_PARENT);

    for (guint i = 0; i < results->objects->len; i++) {
        const GstNnObject *object = results->objects->pdata[i];
        const Written *written = g_hash_table_lookup(table, GINT_TO_POINTER(object->id));
        if (ours || i >= first_new)
            write_object(&writer, object, (Written){0});
        else if (written && written->detection)
            write_object(&writer, object, *written);
    }
}

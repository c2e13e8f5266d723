/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "receipt.h"

typedef struct ReceiptMeta {
    GstMeta meta;
    GPtrArray *entries;
} ReceiptMeta;

static gpointer data_of(GstAnalyticsMtd mtd)
{
    return gst_analytics_relation_meta_get_mtd_data(mtd.meta, mtd.id);
}

static GBytes *copy_data(GstAnalyticsMtd mtd)
{
    return g_bytes_new(data_of(mtd), gst_analytics_mtd_get_size(&mtd));
}

/* An entry that cannot follow a transform leaves a hole. */
static gboolean exists(GstAnalyticsRelationMeta *relations, guint id)
{
    return gst_analytics_relation_meta_get_mtd(relations, id, GST_ANALYTICS_MTD_TYPE_ANY,
                                               &(GstAnalyticsMtd){0});
}

static NnEntry *append(GPtrArray *receipt, NnEntry entry)
{
    NnEntry *copy = g_memdup2(&entry, sizeof entry);
    g_ptr_array_add(receipt, copy);
    return copy;
}

NnEntry *nn_receipt_add(GPtrArray *receipt, GstAnalyticsMtd written, guint anchor, gint object)
{
    return append(receipt, (NnEntry){written.id, anchor, object,
                                     gst_analytics_mtd_get_mtd_type(&written), copy_data(written)});
}

gboolean nn_entry_is_intact(const NnEntry *entry, GstAnalyticsRelationMeta *relations)
{
    gsize size;
    gconstpointer data = g_bytes_get_data(entry->data, &size);
    GstAnalyticsMtd mtd;
    return entry->id < gst_analytics_relation_get_length(relations) &&
           gst_analytics_relation_meta_get_mtd(relations, entry->id, entry->type, &mtd) &&
           gst_analytics_mtd_get_size(&mtd) == size && memcmp(data_of(mtd), data, size) == 0;
}

void nn_entry_overwrite(NnEntry *entry, GstAnalyticsRelationMeta *relations, GstAnalyticsMtd draft)
{
    g_bytes_unref(entry->data);
    entry->data = copy_data(draft);
    memcpy(data_of((GstAnalyticsMtd){entry->id, relations}), data_of(draft),
           g_bytes_get_size(entry->data));
}

/* `by_id` has each entry that exists. */
static gboolean relates_only_as_written(GstAnalyticsRelationMeta *relations, guint id,
                                        const NnEntry *const *by_id)
{
    gpointer state = NULL;
    GstAnalyticsMtd other;
    while (gst_analytics_relation_meta_get_direct_related(
        relations, id, GST_ANALYTICS_REL_TYPE_ANY, GST_ANALYTICS_MTD_TYPE_ANY, &state, &other)) {
        if (!by_id[other.id] || by_id[other.id]->anchor != id ||
            gst_analytics_relation_meta_get_relation(relations, id, other.id) !=
                GST_ANALYTICS_REL_TYPE_RELATE_TO)
            return FALSE;
    }
    return TRUE;
}

gboolean nn_receipt_covers(const GPtrArray *receipt, GstAnalyticsRelationMeta *relations)
{
    const gsize length = gst_analytics_relation_get_length(relations);
    g_autofree const NnEntry **by_id = g_new0(const NnEntry *, length);
    for (guint i = 0; receipt && i < receipt->len; i++) {
        const NnEntry *entry = receipt->pdata[i];
        if (nn_entry_is_intact(entry, relations))
            by_id[entry->id] = entry;
    }
    for (guint id = 0; id < length; id++) {
        if (exists(relations, id) && !(by_id[id] && relates_only_as_written(relations, id, by_id)))
            return FALSE;
    }
    return TRUE;
}

/* What upstream makes of an entry's data, or NULL if it drops the entry. */
static GBytes *transform_data(const NnEntry *entry, GstBuffer *from, GQuark type, gpointer data)
{
    const GstAnalyticsMtdImpl *kind = (const GstAnalyticsMtdImpl *) entry->type;
    if (GST_META_TRANSFORM_IS_COPY(type) || !kind->mtd_meta_transform)
        return g_bytes_ref(entry->data);

    g_autoptr(GstBuffer) scratch = gst_buffer_new();
    const gsize size = g_bytes_get_size(entry->data);
    GstAnalyticsMtd draft;
    memcpy(gst_analytics_relation_meta_add_mtd(gst_buffer_add_analytics_relation_meta(scratch),
                                               kind, size, &draft),
           g_bytes_get_data(entry->data, NULL), size);
    return kind->mtd_meta_transform(scratch, &draft, from, type, data) ? copy_data(draft) : NULL;
}

static gboolean transform(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data)
{
    GstAnalyticsRelationMeta *relations = gst_buffer_get_analytics_relation_meta(from);
    if (!relations || nn_receipt_get(to))
        return FALSE;

    /* Upstream's copy closes the holes. */
    const gsize length = gst_analytics_relation_get_length(relations);
    g_autofree guint *new_ids = g_new(guint, length);
    for (guint id = 0, next = 0; id < length; id++)
        new_ids[id] = exists(relations, id) ? next++ : NN_NO_ENTRY;

    const GPtrArray *entries = ((const ReceiptMeta *) meta)->entries;
    GPtrArray *copies = nn_receipt_ensure(to);
    for (guint i = 0; i < entries->len; i++) {
        NnEntry entry = *(const NnEntry *) entries->pdata[i];
        if (entry.id >= length || new_ids[entry.id] == NN_NO_ENTRY)
            continue;
        entry.data = transform_data(&entry, from, type, data);
        entry.id = new_ids[entry.id];
        entry.anchor = entry.anchor < length ? new_ids[entry.anchor] : entry.anchor;
        if (entry.data)
            append(copies, entry);
    }
    return TRUE;
}

static void free_entry(gpointer entry)
{
    g_bytes_unref(((NnEntry *) entry)->data);
    g_free(entry);
}

static gboolean init(GstMeta *meta, gpointer params, GstBuffer *buffer)
{
    ((ReceiptMeta *) meta)->entries = g_ptr_array_new_with_free_func(free_entry);
    return TRUE;
}

static void clear(GstMeta *meta, GstBuffer *buffer)
{
    g_ptr_array_unref(((ReceiptMeta *) meta)->entries);
}

/* With the tags of the relation meta, so that elements treat the two alike. */
static const GstMetaInfo *meta_info(void)
{
    static const GstMetaInfo *info;
    if (g_once_init_enter(&info)) {
        const GType api = gst_meta_api_type_register(
            "GstNnReceiptMetaAPI",
            (const gchar **) gst_meta_api_type_get_tags(GST_ANALYTICS_RELATION_META_API_TYPE));
        g_once_init_leave(&info, gst_meta_register(api, "GstNnReceiptMeta", sizeof(ReceiptMeta),
                                                   init, clear, transform));
    }
    return info;
}

GPtrArray *nn_receipt_get(GstBuffer *buffer)
{
    const ReceiptMeta *meta = (ReceiptMeta *) gst_buffer_get_meta(buffer, meta_info()->api);
    return meta ? meta->entries : NULL;
}

GPtrArray *nn_receipt_ensure(GstBuffer *buffer)
{
    GPtrArray *receipt = nn_receipt_get(buffer);
    return receipt ? receipt
                   : ((ReceiptMeta *) gst_buffer_add_meta(buffer, meta_info(), NULL))->entries;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the element that calls a meta's transform function: it owns the new buffer's pool. */
#include "writer.h"

#include "../private.h"

G_LOCK_DEFINE_STATIC(watchers);
static GList *watchers;

void _gst_nn_watch_pipeline(GstElement *element, gboolean watching)
{
    G_LOCK(watchers);
    watchers = g_list_remove(watchers, element);
    if (watching)
        watchers = g_list_prepend(watchers, element);
    G_UNLOCK(watchers);
}

static gpointer ref_top_of(gconstpointer element, gpointer unused)
{
    GstObject *top = gst_object_ref((gpointer) element);
    for (GstObject *parent; (parent = gst_object_get_parent(top)); top = parent)
        gst_object_unref(top);
    return top;
}

/* The lock keeps its pool from changing. Whoever is busy on another thread is not the caller. */
static gboolean owns(gpointer element, GstBufferPool *pool)
{
    if (!GST_IS_BASE_TRANSFORM(element) ||
        !GST_PAD_STREAM_TRYLOCK(GST_BASE_TRANSFORM_SINK_PAD(element)))
        return FALSE;
    g_autoptr(GstBufferPool) own = gst_base_transform_get_buffer_pool(element);
    GST_PAD_STREAM_UNLOCK(GST_BASE_TRANSFORM_SINK_PAD(element));
    return own == pool;
}

static gint compare_pool(gconstpointer item, gconstpointer pool)
{
    return !owns(g_value_get_object(item), (GstBufferPool *) pool);
}

static GstBaseTransform *search(GstBufferPool *pool)
{
    G_LOCK(watchers);
    g_autolist(GstObject) tops = g_list_copy_deep(watchers, ref_top_of, NULL);
    G_UNLOCK(watchers);

    g_autoptr(GHashTable) searched = g_hash_table_new(NULL, NULL);
    for (GList *top = tops; top; top = top->next) {
        if (!GST_IS_BIN(top->data) || !g_hash_table_add(searched, top->data))
            continue;
        g_autoptr(GstIterator) elements = gst_bin_iterate_recurse(top->data);
        g_auto(GValue) found = G_VALUE_INIT;
        if (gst_iterator_find_custom(elements, compare_pool, &found, pool))
            return g_value_dup_object(&found);
    }
    return NULL;
}

static void free_weak_ref(gpointer ref)
{
    g_weak_ref_clear(ref);
    g_free(ref);
}

/* A pool remembers its owner, so that only its first buffer costs a search. */
static GWeakRef *memory_of(GstBufferPool *pool)
{
    const GQuark key = g_quark_from_static_string("gst-nn-writer");
    GWeakRef *fresh = g_object_get_qdata(G_OBJECT(pool), key) ? NULL : g_new0(GWeakRef, 1);
    if (fresh && !g_object_replace_qdata(G_OBJECT(pool), key, NULL, fresh, free_weak_ref, NULL))
        g_free(fresh);
    return g_object_get_qdata(G_OBJECT(pool), key);
}

GstBaseTransform *gst_nn_writer_of(GstBuffer *buffer)
{
    if (!buffer->pool)
        return NULL;
    GWeakRef *memory = memory_of(buffer->pool);
    GstBaseTransform *writer = g_weak_ref_get(memory);
    if (writer && owns(writer, buffer->pool))
        return writer;
    gst_clear_object(&writer);
    writer = search(buffer->pool);
    g_weak_ref_set(memory, writer);
    return writer;
}

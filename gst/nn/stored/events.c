/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "events.h"

#include <math.h>

#include "stored.h"

static GVariant *store_zone(const GstNnZone *zone)
{
    GVariantBuilder points = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("ad"));
    for (guint i = 0; i < zone->points->len; i++)
        g_variant_builder_add(&points, "d", g_array_index(zone->points, gfloat, i));
    return g_variant_new("(sbadtt*)", zone->name, zone->is_line, &points, zone->entries,
                         zone->exits,
                         g_variant_new_fixed_array(G_VARIANT_TYPE_UINT64, zone->tracks->data,
                                                   zone->tracks->len, sizeof(guint64)));
}

GVariant *gst_nn_store_events(const GstNnResultsMeta *results)
{
    GVariantBuilder events = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" STORED_EVENT));
    for (guint i = 0; i < results->events->len; i++) {
        const GstNnEvent *event = results->events->pdata[i];
        g_variant_builder_add(&events, STORED_EVENT, event->type, event->name, event->inwards,
                              event->duration, event->track_id, event->label, event->class_id);
    }
    GVariantBuilder zones = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" STORED_ZONE));
    for (guint i = 0; i < results->zones->len; i++)
        g_variant_builder_add_value(&zones, store_zone(results->zones->pdata[i]));
    return g_variant_new(STORED_EVENTS_AND_ZONES, &events, &zones);
}

static gboolean restore_zone(GVariant *variant, GPtrArray *zones)
{
    GstNnZone *zone = gst_nn_zone_new(NULL, FALSE);
    g_ptr_array_add(zones, zone);
    g_autoptr(GVariant) points = NULL, tracks = NULL;
    g_variant_get(variant, "(sb*tt*)", &zone->name, &zone->is_line, &points, &zone->entries,
                  &zone->exits, &tracks);

    gsize count;
    const guint64 *ids = g_variant_get_fixed_array(tracks, &count, sizeof *ids);
    for (gsize i = 0; i < count; i++) {
        if (ids[i] <= (i ? ids[i - 1] : 0))
            return FALSE;
        g_array_append_vals(zone->tracks, &ids[i], 1);
    }
    const gdouble *values = g_variant_get_fixed_array(points, &count, sizeof *values);
    for (gsize i = 0; i < count; i++) {
        if (!(fabs(values[i]) <= STORED_FURTHEST))
            return FALSE;
        g_array_append_vals(zone->points, &(gfloat){(gfloat) values[i]}, 1);
    }
    return count % 2 == 0;
}

gboolean gst_nn_restore_events(GVariant *variant, GstNnResultsMeta *results)
{
    g_autoptr(GVariant) events = NULL, zones = NULL;
    g_variant_get(variant, "(**)", &events, &zones);
    for (gsize i = 0; i < g_variant_n_children(events); i++) {
        GstNnEvent *event = g_new0(GstNnEvent, 1);
        g_ptr_array_add(results->events, event);
        g_variant_get_child(events, i, STORED_EVENT, &event->type, &event->name, &event->inwards,
                            &event->duration, &event->track_id, &event->label, &event->class_id);
        if (!gst_nn_event_type_get_name(event->type))
            return FALSE;
    }
    for (gsize i = 0; i < g_variant_n_children(zones); i++) {
        g_autoptr(GVariant) zone = g_variant_get_child_value(zones, i);
        if (!restore_zone(zone, results->zones))
            return FALSE;
    }
    return TRUE;
}

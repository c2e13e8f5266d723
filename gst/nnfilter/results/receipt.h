/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which entries of a buffer's GstAnalyticsRelationMeta we wrote. Entries do not name their authors,
 * so a private meta lists ours, byte for byte, and goes through copies and scalers with them. */
#pragma once

#include <gst/analytics/analytics.h>

#define NN_NO_ENTRY G_MAXUINT

typedef struct NnEntry {
    guint id;
    guint anchor; /* the detection that relates to it, or NN_NO_ENTRY */
    gint object;  /* the id of the object that it is about, or GST_NN_NO_PARENT */
    GstAnalyticsMtdType type;
    GBytes *data;
} NnEntry;

/* Of NnEntry, by rising id. The first gives NULL if the buffer has none. */
GPtrArray *nn_receipt_get(GstBuffer *buffer);
GPtrArray *nn_receipt_ensure(GstBuffer *buffer);

NnEntry *nn_receipt_add(GPtrArray *receipt, GstAnalyticsMtd written, guint anchor, gint object);

/* Whether there is no entry or relation but those of the receipt, which may be NULL. */
gboolean nn_receipt_covers(const GPtrArray *receipt, GstAnalyticsRelationMeta *relations);

/* Whether the entry is still there, as we wrote it. */
gboolean nn_entry_is_intact(const NnEntry *entry, GstAnalyticsRelationMeta *relations);

/* Gives an intact entry the values of `draft`, an entry of its type and size on another buffer. */
void nn_entry_overwrite(NnEntry *entry, GstAnalyticsRelationMeta *relations, GstAnalyticsMtd draft);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "queries.h"

#define HIDING "nn-hiding"
#define STAGES "nn-stages"
#define TRACKER "nn-tracker"
#define MAX_LOST_TIME "max-lost-time"
#define STAGE_LABELS "stage-labels"
#define DECODER_LABELS "decoder-labels"

static GstQuery *query_new(const char *name)
{
    return gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(name));
}

static bool is_named(GstQuery *query, const char *name)
{
    const GstStructure *structure = gst_query_get_structure(query);
    return GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM && structure &&
           gst_structure_has_name(structure, name);
}

bool nn_ask_if_hiding(GstPad *source)
{
    g_autoptr(GstQuery) query = query_new(HIDING);
    return gst_pad_peer_query(source, query);
}

bool nn_query_is_about_hiding(GstQuery *query)
{
    return is_named(query, HIDING);
}

/* Nobody answers, so that it reaches every stage. */
char *nn_ask_for_stage_labels(GstPad *sink)
{
    g_autoptr(GstQuery) query = query_new(STAGES);
    gst_pad_peer_query(sink, query);
    return g_strdup(gst_structure_get_string(gst_query_get_structure(query), STAGE_LABELS));
}

void nn_query_add_stage(GstQuery *query, const char *labels)
{
    if (!is_named(query, STAGES))
        return;
    GstStructure *fields = gst_query_writable_structure(query);
    const char *decoders = gst_structure_get_string(fields, DECODER_LABELS);
    const char *own = decoders ? decoders : labels;
    g_autofree char *all =
        g_strjoin("\n", own ? own : "", gst_structure_get_string(fields, STAGE_LABELS), NULL);
    gst_structure_set(fields, STAGE_LABELS, G_TYPE_STRING, all, NULL);
}

void nn_query_add_decoder(GstQuery *query, const char *labels)
{
    if (is_named(query, STAGES))
        gst_structure_set(gst_query_writable_structure(query), DECODER_LABELS, G_TYPE_STRING,
                          labels, NULL);
}

bool nn_ask_for_max_lost_time(GstPad *sink, GstClockTime *time)
{
    g_autoptr(GstQuery) query = query_new(TRACKER);
    *time = NN_DEFAULT_MAX_LOST_TIME;
    return gst_pad_peer_query(sink, query) &&
           gst_structure_get_uint64(gst_query_get_structure(query), MAX_LOST_TIME, time);
}

bool nn_query_answer_max_lost_time(GstQuery *query, GstClockTime time)
{
    if (!is_named(query, TRACKER))
        return false;
    gst_structure_set(gst_query_writable_structure(query), MAX_LOST_TIME, G_TYPE_UINT64, time,
                      NULL);
    return true;
}

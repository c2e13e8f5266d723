/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tags.h"

#include <gst/tag/tag.h>

#define VORBIS_COMMENT_MARK "\3vorbis"

/* A muxer would call sound without a language English. */
static GstEvent *language_of(GstEvent *event)
{
    GstTagList *tags;
    const char *code;
    gst_event_parse_tag(event, &tags);
    return gst_tag_list_peek_string_index(tags, GST_TAG_LANGUAGE_CODE, 0, &code)
               ? gst_event_new_tag(gst_tag_list_new(GST_TAG_LANGUAGE_CODE, code, NULL))
               : NULL;
}

/* The second of Vorbis's three headers holds its tags. */
static GstEvent *without_comments(GstEvent *event)
{
    GstCaps *caps;
    gst_event_parse_caps(event, &caps);
    const GValue *old = gst_structure_get_value(gst_caps_get_structure(caps, 0), "streamheader");
    if (!program_caps_are(caps, "audio/x-vorbis") || !GST_VALUE_HOLDS_ARRAY(old))
        return gst_event_ref(event);

    g_autoptr(GstTagList) none = gst_tag_list_new_empty();
    g_auto(GValue) blank = G_VALUE_INIT, headers = G_VALUE_INIT;
    g_value_take_boxed(g_value_init(&blank, GST_TYPE_BUFFER),
                       gst_tag_list_to_vorbiscomment_buffer(none,
                                                            (const guint8 *) VORBIS_COMMENT_MARK,
                                                            strlen(VORBIS_COMMENT_MARK), NULL));
    g_value_init(&headers, GST_TYPE_ARRAY);
    for (guint i = 0; i < gst_value_array_get_size(old); i++)
        gst_value_array_append_value(&headers, i == 1 ? &blank : gst_value_array_get_value(old, i));
    g_autoptr(GstCaps) clean = gst_caps_copy(caps);
    gst_caps_set_value(clean, "streamheader", &headers);
    return gst_event_new_caps(clean);
}

static GstPadProbeReturn on_event(GstPad *pad, GstPadProbeInfo *info, void *data)
{
    const GstEventType type = GST_EVENT_TYPE(info->data);
    if (type != GST_EVENT_TAG && type != GST_EVENT_CAPS)
        return type == GST_EVENT_TOC ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
    GstEvent *clean =
        type == GST_EVENT_TAG ? language_of(info->data) : without_comments(info->data);
    if (!clean)
        return GST_PAD_PROBE_DROP;
    gst_event_unref(info->data);
    info->data = clean;
    return GST_PAD_PROBE_OK;
}

/* A muxer takes the headers that it needs from the caps. */
static GstPadProbeReturn on_buffer(GstPad *pad, GstPadProbeInfo *info, void *data)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    const bool has_tags =
        program_caps_are(caps, "audio/x-vorbis") || program_caps_are(caps, "audio/x-opus");
    return has_tags && GST_BUFFER_FLAG_IS_SET(info->data, GST_BUFFER_FLAG_HEADER)
               ? GST_PAD_PROBE_DROP
               : GST_PAD_PROBE_OK;
}

void tags_remove_at(GstPad *pad)
{
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_event, NULL, NULL);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_buffer, NULL, NULL);
}

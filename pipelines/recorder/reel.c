/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "reel.h"

#include "clip.h"

/* How far events may come behind their packets. */
#define LATENESS (10 * GST_SECOND)
#define MOST_BYTES (128 << 20)

/* A clip is whole only once it has ended, so a long one goes on in another. */
#define LONGEST_CLIP (60 * GST_SECOND)

struct Reel {
    Store *store;
    char *folder;
    GstClockTime before, after;

    GMutex lock;
    GstCaps *caps;
    GQueue packets; /* from a key frame on */
    gsize bytes;
    GstClockTime newest;
    GstClockTime until; /* of what is wanted; 0 if nothing is */
    Clip *clip;
    GstClockTime clip_start;
};

static bool is_key(GstBuffer *packet)
{
    return !GST_BUFFER_FLAG_IS_SET(packet, GST_BUFFER_FLAG_DELTA_UNIT);
}

Reel *reel_new(Store *store, const char *folder, GstClockTime before, GstClockTime after)
{
    Reel *reel = g_new(Reel, 1);
    *reel = (Reel){store, g_strdup(folder), before, after};
    g_mutex_init(&reel->lock);
    return reel;
}

void reel_free(Reel *reel)
{
    reel_end(reel);
    g_mutex_clear(&reel->lock);
    g_free(reel->folder);
    g_free(reel);
}

/* The last key frame that is at least `span` before `time`, or else the first. */
static GList *find_key(const Reel *reel, GstClockTime time, GstClockTime span)
{
    GList *key = reel->packets.head;
    for (GList *link = key; link && GST_BUFFER_PTS(link->data) + span <= time; link = link->next)
        key = is_key(link->data) ? link : key;
    return key;
}

static void drop_oldest(Reel *reel)
{
    g_autoptr(GstBuffer) packet = g_queue_pop_head(&reel->packets);
    reel->bytes -= gst_buffer_get_size(packet);
}

static void trim(Reel *reel)
{
    const GList *first = find_key(reel, reel->newest, reel->before + LATENESS);
    while (reel->packets.head != first)
        drop_oldest(reel);
    while (reel->packets.head && (reel->bytes > MOST_BYTES || !is_key(reel->packets.head->data)))
        drop_oldest(reel);
}

static void begin_clip(Reel *reel, const GList *first)
{
    g_autoptr(GError) error = NULL;
    reel->clip = clip_begin(reel->store, reel->folder, reel->caps, first->data, &error);
    reel->clip_start = GST_BUFFER_PTS(first->data);
    for (const GList *link = first; reel->clip && link; link = link->next)
        clip_write(reel->clip, link->data);
    if (error) {
        program_say("A clip is lost: %s", error->message);
        reel->until = 0;
    }
}

static void change_caps(Reel *reel, GstCaps *caps)
{
    g_clear_pointer(&reel->clip, clip_end);
    while (reel->packets.head)
        drop_oldest(reel);
    gst_caps_replace(&reel->caps, caps);
}

void reel_add(Reel *reel, GstCaps *caps, GstBuffer *packet)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reel->lock);
    if (!reel->caps || !gst_caps_is_equal(caps, reel->caps))
        change_caps(reel, caps);

    /* A copy, since a camera has few buffers. */
    GstBuffer *copy = gst_buffer_copy_deep(packet);
    if (!GST_BUFFER_PTS_IS_VALID(copy))
        GST_BUFFER_PTS(copy) = GST_BUFFER_DTS_IS_VALID(copy) ? GST_BUFFER_DTS(copy) : reel->newest;
    const bool key = is_key(copy), wanted = reel->until && reel->newest < reel->until;
    reel->newest = key ? GST_BUFFER_PTS(copy) : MAX(reel->newest, GST_BUFFER_PTS(copy));
    reel->bytes += gst_buffer_get_size(copy);
    g_queue_push_tail(&reel->packets, copy);

    if (!wanted || (key && reel->newest - reel->clip_start > LONGEST_CLIP))
        g_clear_pointer(&reel->clip, clip_end);
    if (reel->clip)
        clip_write(reel->clip, copy);
    else if (wanted && key)
        begin_clip(reel, reel->packets.tail);
    reel->until = wanted ? reel->until : 0;
    trim(reel);
}

void reel_mark(Reel *reel, GstClockTime time)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reel->lock);
    time = GST_CLOCK_TIME_IS_VALID(time) ? time : reel->newest;
    reel->until = MAX(reel->until, time + reel->after);
    if (!reel->clip && reel->packets.head)
        begin_clip(reel, find_key(reel, time, reel->before));
}

void reel_end(Reel *reel)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reel->lock);
    change_caps(reel, NULL);
    reel->until = reel->newest = 0;
}

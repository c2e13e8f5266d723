/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "darkroom.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "../log/existing.h"
#include "engine/path.h"
#include "view.h"

#define MOST_QUEUED_BYTES (64 << 20)
#define LONGEST_WORD 48 /* bytes of a label or a zone's name */

struct NnDarkroom {
    GstElement *element;
    char *folder;
    GThreadPool *pool;

    GMutex lock;
    GCond done;
    gsize queued; /* bytes */
    bool failed;

    /* The thread's. The events of one frame share a view. */
    GstSample *last_view, *last_jpeg;
};

typedef struct Order {
    GstSample *view;
    GDateTime *time;
    GstStructure *about;
} Order;

/* Only letters and digits get into a name, so no label can steer a path. */
static void append_word(GString *name, const char *text)
{
    if (!text)
        return;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_string_append_c(name, '-');
    for (const char *c = valid; *c && c - valid < LONGEST_WORD; c = g_utf8_next_char(c))
        g_string_append_unichar(name,
                                g_unichar_isalnum(g_utf8_get_char(c)) ? g_utf8_get_char(c) : '_');
}

static char *stem_of(const NnDarkroom *darkroom, const Order *order)
{
    guint64 track = 0;
    gst_structure_get_uint64(order->about, "track", &track);
    g_autofree char *time = g_date_time_format(order->time, "%Y%m%dT%H%M%S");
    GString *stem = g_string_new(NULL);
    g_string_printf(stem, "%s/%s.%03dZ-track%" G_GUINT64_FORMAT, darkroom->folder, time,
                    g_date_time_get_microsecond(order->time) / 1000, track);
    static const char *const fields[] = {"label", "type", "name", "direction"};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        append_word(stem, gst_structure_get_string(order->about, fields[i]));
    return g_string_free(stem, FALSE);
}

static FILE *create(const char *stem, char **path)
{
    FILE *file;
    *path = g_strconcat(stem, ".jpg", NULL);
    for (int n = 2; !(file = fopen(*path, "wxe")) && errno == EEXIST; n++) {
        g_free(*path);
        *path = g_strdup_printf("%s_%d.jpg", stem, n);
    }
    return file;
}

static char *write_new_file(const char *stem, GstBuffer *contents, GError **error)
{
    g_autofree char *path = NULL;
    g_autofree void *data = NULL;
    gsize size;
    gst_buffer_extract_dup(contents, 0, gst_buffer_get_size(contents), &data, &size);
    FILE *file = create(stem, &path);
    const bool written = file && fwrite(data, size, 1, file) == 1;
    if (file && fclose(file) == 0 && written)
        return g_steal_pointer(&path);
    nn_cannot("write", path, error);
    if (file)
        unlink(path);
    return NULL;
}

static bool develop(NnDarkroom *darkroom, const Order *order, GError **error)
{
    if (order->view != darkroom->last_view) {
        gst_mini_object_replace((GstMiniObject **) &darkroom->last_view,
                                GST_MINI_OBJECT(order->view));
        g_clear_pointer(&darkroom->last_jpeg, gst_sample_unref);
        darkroom->last_jpeg = nn_view_encode(order->view, error);
    }
    if (!darkroom->last_jpeg) {
        g_prefix_error(error, "Cannot encode a snapshot: ");
        return false;
    }
    g_autofree char *stem = stem_of(darkroom, order);
    g_autofree char *path = write_new_file(stem, gst_sample_get_buffer(darkroom->last_jpeg), error);
    if (!path)
        return false;

    GstStructure *news = gst_structure_copy(order->about);
    gst_structure_set_name(news, "nn-snapshot");
    gst_structure_set(news, "location", G_TYPE_STRING, path, NULL);
    gst_element_post_message(darkroom->element,
                             gst_message_new_element(GST_OBJECT(darkroom->element), news));
    return true;
}

static void work(void *job, void *data)
{
    NnDarkroom *darkroom = data;
    g_autofree Order *order = job;
    g_autoptr(GError) error = NULL;
    if (!nn_darkroom_has_failed(darkroom) && !develop(darkroom, order, &error) && error) {
        if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC))
            GST_ELEMENT_ERROR(darkroom->element, RESOURCE, NO_SPACE_LEFT, ("%s", error->message),
                              (NULL));
        else
            GST_ELEMENT_ERROR(darkroom->element, RESOURCE, WRITE, ("%s", error->message), (NULL));
    }

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&darkroom->lock);
    darkroom->failed |= error != NULL;
    darkroom->queued -= nn_view_size(order->view);
    g_cond_broadcast(&darkroom->done);
    gst_sample_unref(order->view);
    g_date_time_unref(order->time);
    gst_structure_free(order->about);
}

NnDarkroom *nn_darkroom_new(GstElement *element, const char *folder, GError **error)
{
    if (!nn_path_check("directory", folder, error))
        return NULL;
    if (g_mkdir_with_parents(folder, 0777) != 0 || access(folder, W_OK) != 0) {
        nn_cannot("write to", folder, error);
        return NULL;
    }
    NnDarkroom *darkroom = g_new(NnDarkroom, 1);
    *darkroom =
        (NnDarkroom){element, g_strdup(folder), g_thread_pool_new(work, darkroom, 1, FALSE, NULL)};
    g_mutex_init(&darkroom->lock);
    g_cond_init(&darkroom->done);
    return darkroom;
}

void nn_darkroom_drain(NnDarkroom *darkroom)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&darkroom->lock);
    while (darkroom->queued)
        g_cond_wait(&darkroom->done, &darkroom->lock);
}

void nn_darkroom_free(NnDarkroom *darkroom)
{
    nn_darkroom_drain(darkroom);
    g_thread_pool_free(darkroom->pool, FALSE, TRUE);
    g_clear_pointer(&darkroom->last_view, gst_sample_unref);
    g_clear_pointer(&darkroom->last_jpeg, gst_sample_unref);
    g_mutex_clear(&darkroom->lock);
    g_cond_clear(&darkroom->done);
    g_free(darkroom->folder);
    g_free(darkroom);
}

void nn_darkroom_add(NnDarkroom *darkroom, GstSample *view, GDateTime *time, GstStructure *about)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&darkroom->lock);
    while (darkroom->queued > MOST_QUEUED_BYTES)
        g_cond_wait(&darkroom->done, &darkroom->lock);
    darkroom->queued += nn_view_size(view);
    const Order order = {gst_sample_ref(view), g_date_time_ref(time), about};
    g_thread_pool_push(darkroom->pool, g_memdup2(&order, sizeof order), NULL);
}

bool nn_darkroom_has_failed(NnDarkroom *darkroom)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&darkroom->lock);
    return darkroom->failed;
}

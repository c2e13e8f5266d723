/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gst-nn-record: cameras to events, snapshots and clips.
 *
 *   feed ─frames─> analysis ─lines─> journal ─> events.jsonl, broker
 *     │               ├─> snapshots
 *     └─packets─> reel <┘ events
 *                   └─> clips
 *
 * The store keeps all those files under the size limit. Cameras with one model share it. */
#include <glib-unix.h>

#include "camera.h"
#include "clip.h"

/* A second signal ends the process at once. */
static gboolean on_signal(void *cameras)
{
    program_say("Finishing the files");
    for (guint i = 0; i < ((GPtrArray *) cameras)->len; i++)
        camera_stop(((GPtrArray *) cameras)->pdata[i]);
    return G_SOURCE_REMOVE;
}

static bool is_busy(const GPtrArray *cameras)
{
    bool busy = false;
    for (guint i = 0; i < cameras->len; i++)
        busy |= !camera_is_done(cameras->pdata[i]);
    return busy || clip_any_unfinished();
}

static bool run(GPtrArray *cameras, GError **error)
{
    g_unix_signal_add(SIGINT, on_signal, cameras);
    g_unix_signal_add(SIGTERM, on_signal, cameras);
    if (program_heeds_hangup())
        g_unix_signal_add(SIGHUP, on_signal, cameras);
    for (guint i = 0; i < cameras->len; i++)
        camera_start(cameras->pdata[i]);
    while (is_busy(cameras))
        g_main_context_iteration(NULL, TRUE);

    guint failed = 0;
    for (guint i = 0; i < cameras->len; i++)
        failed += camera_has_failed(cameras->pdata[i]);
    return !failed || fail(error, "%u of %u cameras failed", failed, cameras->len);
}

static Store *open_store(const Config *config, GError **error)
{
    g_autofree char *folder = config_path(config, CONFIG_RECORDER, "directory");
    guint64 limit = 0;
    if ((!folder || strstr(folder, "://")) && !fail(error, "it needs a directory, which is a path"))
        return NULL;
    return config_bytes(config, CONFIG_RECORDER, "size-limit", &limit, error)
               ? store_new(folder, limit, error)
               : NULL;
}

static bool blame(const char *group, GError **error)
{
    g_prefix_error(error, "[%s]: ", group);
    return false;
}

static bool record(const char *path, GError **error)
{
    g_auto(Config) config = {0};
    if (!config_load(&config, path, error))
        return false;
    g_autoptr(Store) store = open_store(&config, error);
    if (!store)
        return blame(CONFIG_RECORDER, error);
    g_autoptr(Broker) broker = NULL;
    if (g_key_file_has_group(config.keys, CONFIG_MQTT) && !(broker = broker_new(&config, error)))
        return blame(CONFIG_MQTT, error);

    g_autoptr(GPtrArray) cameras = g_ptr_array_new_with_free_func((GDestroyNotify) camera_free);
    g_auto(GStrv) groups = g_key_file_get_groups(config.keys, NULL);
    for (char **group = groups; *group; group++) {
        if (!g_str_has_prefix(*group, CONFIG_CAMERA))
            continue;
        Camera *camera = camera_new(&config, *group, store, broker, error);
        if (!camera)
            return blame(*group, error);
        g_ptr_array_add(cameras, camera);
    }
    if (!cameras->len)
        return fail(error, "%s has no [camera NAME]", path);
    program_say("Recording to %s", store_folder(store));
    return run(cameras, error);
}

int main(int argc, char **argv)
{
    const bool help = argc == 2 && (g_str_equal(argv[1], "--help") || g_str_equal(argv[1], "-h"));
    if (argc != 2 || help) {
        (help ? g_print : g_printerr)("Usage: gst-nn-record CAMERAS.ini\nRecords the events of the "
                                      "cameras in that key file, with snapshots and clips.\n");
        return help ? 0 : 2;
    }
    program_init();
    g_autoptr(GError) error = NULL;
    if (record(argv[1], &error))
        return 0;
    program_say("%s", error->message);
    return 1;
}

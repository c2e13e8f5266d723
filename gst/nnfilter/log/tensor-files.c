/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tensor-files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../results/tensors.h"
#include "runtime/npy.h"

#define NAME_FORMAT "%06" G_GUINT64_FORMAT "-%u.npy"
/* Just what that gives, for frames that can be counted on from. */
#define NAME_PATTERN "^([0-9]{6}|[1-9][0-9]{6,17})-(0|[1-9][0-9]*)\\.npy$"

/* An earlier run's tensors. */
typedef struct Earlier {
    GPtrArray *names;
    guint64 next_frame;
    time_t time; /* of the newest */
} Earlier;

bool nn_tensor_folder_make(const char *folder, GError **error)
{
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return nn_cannot("make the folder", folder, error);
    return faccessat(AT_FDCWD, folder, R_OK | W_OK | X_OK, AT_EACCESS) == 0 ||
           nn_cannot("write to", folder, error);
}

static bool find_earlier(const char *folder, int fd, Earlier *earlier, GError **error)
{
    g_autoptr(GRegex) ours =
        g_regex_new(NAME_PATTERN, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        struct stat status;
        if (!g_regex_match(ours, name, 0, NULL) || fstatat(fd, name, &status, 0) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        const guint64 frame = g_ascii_strtoull(name, NULL, 10);
        g_ptr_array_add(earlier->names, g_strdup(name));
        earlier->next_frame = MAX(earlier->next_frame, frame + 1);
        earlier->time = MAX(earlier->time, status.st_mtime);
    }
    return listing != NULL;
}

static bool move_aside(const char *folder, const Earlier *earlier, GError **error)
{
    g_autofree char *prefix = g_build_filename(folder, "/", NULL);
    g_autofree char *aside = nn_reserve_name(prefix, earlier->time, "", true);
    if (!aside)
        return nn_cannot("make a folder for the earlier tensors in", folder, error);
    for (guint i = 0; i < earlier->names->len; i++) {
        const char *name = earlier->names->pdata[i];
        g_autofree char *from = g_build_filename(folder, name, NULL);
        g_autofree char *to = g_build_filename(aside, name, NULL);
        if (rename(from, to) != 0)
            return nn_cannot_keep(from, error);
    }
    return true;
}

static bool remove_all(const char *folder, const Earlier *earlier, GError **error)
{
    for (guint i = 0; i < earlier->names->len; i++) {
        g_autofree char *path = g_build_filename(folder, earlier->names->pdata[i], NULL);
        if (unlink(path) != 0)
            return nn_cannot("remove", path, error);
    }
    return true;
}

static bool claim(const char *folder, int fd, NnExisting existing, guint64 *frame, GError **error)
{
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "Another nnlog writes its tensors to %s. Give each a tensor-dir of its own",
                    folder);
        return false;
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    Earlier earlier = {names};
    if (!find_earlier(folder, fd, &earlier, error))
        return false;
    if (existing == NN_EXISTING_REPLACE)
        return remove_all(folder, &earlier, error);
    if (existing == NN_EXISTING_KEEP)
        return !names->len || move_aside(folder, &earlier, error);
    *frame = MAX(*frame, earlier.next_frame);
    return true;
}

int nn_tensor_folder_claim(const char *folder, NnExisting existing, guint64 *frame, GError **error)
{
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        nn_cannot("write to", folder, error);
    } else if (!claim(folder, fd, existing, frame, error)) {
        close(fd);
        return -1;
    }
    return fd;
}

static bool write_file(const char *folder, guint64 frame, guint index, GstNnTensor *public,
                       GError **error)
{
    g_autofree char *name = g_strdup_printf(NAME_FORMAT, frame, index);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "%s is a pipe, but tensors go only to files. Remove it, or choose another "
                    "tensor-dir",
                    path);
        return false;
    }
    g_autoptr(NnTensor) tensor = nn_tensor_from_public(public, error);
    return tensor && nn_npy_write(path, tensor, error);
}

bool nn_write_tensor_files(const char *folder, guint64 frame, GstBuffer *buffer, GError **error)
{
    guint index = 0;
    gpointer state = NULL;
    for (const GstNnTensorMeta *meta; (meta = gst_buffer_iterate_nn_tensor_meta(buffer, &state));) {
        for (guint i = 0; i < meta->tensors->len; i++, index++) {
            if (meta->freshness == GST_NN_FRESHNESS_NEW &&
                !write_file(folder, frame, index, meta->tensors->pdata[i], error))
                return false;
        }
    }
    return true;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/external.h"

#include <errno.h>
#include <stdlib.h>

typedef struct External {
    char *name;
    uint64_t offset;
    size_t size;
    NnDigest digest;
} External;

static bool is_inside(const char *real_path, const char *folder)
{
    g_autofree char *real = folder ? realpath(folder, NULL) : NULL;
    g_autofree char *prefix = real ? g_build_filename(real, "/", NULL) : NULL;
    return prefix && g_str_has_prefix(real_path, prefix);
}

static bool is_beside_target(const char *real_path, const char *link)
{
    g_autofree char *target = realpath(link, NULL);
    g_autofree char *folder = target ? g_path_get_dirname(target) : NULL;
    return is_inside(real_path, folder);
}

static bool resolve(const char *model, const char *name, char **real, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);
    if (!model)
        return nn_fail(error, NN_ERROR_INVALID,
                       "a model from memory or a network has no folder to read it from; load the "
                       "model from its path, or save it as one file");
    if (g_path_is_absolute(name) || g_strv_contains((const char **) parts, ".."))
        return nn_fail(error, NN_ERROR_INVALID,
                       "a location outside the model's folder is refused; save the model with its "
                       "data beside it");

    g_autofree char *folder = g_path_get_dirname(model);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    *real = realpath(path, NULL);
    if (!*real) {
        const int cause = errno;
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause),
                    "%s; put the file beside the model, under that name",
                    cause == ENOENT ? "it is missing" : g_strerror(cause));
        return false;
    }
    if (!is_inside(*real, folder) && !is_beside_target(*real, model))
        return nn_fail(error, NN_ERROR_INVALID,
                       "a link that leads outside the model's folder is refused; copy the file "
                       "beside the model");
    return true;
}

GBytes *nn_read_beside(const char *model, const char *name, GError **error)
{
    g_autofree char *real = NULL;
    return resolve(model, name, &real, error) ? nn_read_file(real, error) : NULL;
}

static void clear_external(void *external)
{
    g_free(((External *) external)->name);
}

GArray *nn_externals_new(void)
{
    GArray *externals = g_array_new(false, false, sizeof(External));
    g_array_set_clear_func(externals, clear_external);
    return externals;
}

static NnOrigin *open_part(const NnOrigin *model, const char *name, uint64_t offset, size_t size,
                           GError **error)
{
    g_autofree char *real = NULL;
    NnOrigin *part =
        resolve(model->path, name, &real, error) ? nn_origin_open(real, offset, size, error) : NULL;
    if (part)
        part->cancel = model->cancel;
    return part;
}

GBytes *nn_externals_read(GArray *externals, const NnOrigin *model, const char *name,
                          uint64_t offset, size_t size, GError **error)
{
    g_autoptr(NnOrigin) part = open_part(model, name, offset, size, error);
    GBytes *bytes = part ? nn_origin_read_all(part, error) : NULL;
    if (!bytes) {
        g_autofree char *shown = g_utf8_make_valid(name, -1);
        g_prefix_error(error, "external data '%s': ", shown);
        return NULL;
    }
    const External external = {g_strdup(name), offset, size, nn_origin_finish(part)};
    g_array_append_val(externals, external);
    return bytes;
}

bool nn_externals_match(const GArray *externals, const NnOrigin *model)
{
    for (guint i = 0; i < externals->len; i++) {
        const External *known = &g_array_index(externals, External, i);
        g_autoptr(NnOrigin) part = open_part(model, known->name, known->offset, known->size, NULL);
        NnDigest digest;
        if (!part || !nn_origin_digest(part, &digest, NULL) ||
            !nn_digest_equal(&digest, &known->digest))
            return false;
    }
    return true;
}

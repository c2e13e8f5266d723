/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GStreamer's .modelinfo files: a key file with a [modelinfo] section and one for each tensor. Our
 * keys stand in the first, or in the image input's. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "engine/path.h"
#include "vision/settings/private.h"

#define MAIN_SECTION "modelinfo"
#define SUFFIX ".modelinfo"

static const char *const upstream_keys[] = {"version", "group-id",   "id",     "dir", "type",
                                            "dims",    "dims-order", "ranges", NULL};

/* What upstream's id for an output says about the model. */
static const struct {
    const char *id;
    NnSetting setting;
    const char *text;
} id_meanings[] = {
    {"yolo-v8-out", NN_SETTING_FAMILY, "yolov8"},
    {"yolo-v8-segmentation-out-detections", NN_SETTING_FAMILY, "yolov8"},
    {"classification-generic-out", NN_SETTING_FAMILY, "classifier"},
    {"classification-generic-softmaxed-out", NN_SETTING_FAMILY, "classifier"},
    {"classification-generic-softmaxed-out", NN_SETTING_ACTIVATION, "none"},
    {"ultra-lightweight-face-detection-rfb-320-v1-variant-1-out-scores", NN_SETTING_FAMILY,
     "ultraface"},
};

typedef struct Sidecar {
    GKeyFile *file;
    NnSettings *settings;
    const NnSettings *earlier;
} Sidecar;

static char *get(const Sidecar *sidecar, const char *section, const char *key)
{
    char *value = g_key_file_get_value(sidecar->file, section, key, NULL);
    return value ? g_strstrip(value) : NULL;
}

static bool check_version(const Sidecar *sidecar, GError **error)
{
    g_autofree char *version = get(sidecar, MAIN_SECTION, "version");
    if (!version || g_str_equal(version, "1") || g_str_has_prefix(version, "1."))
        return true;
    return nn_fail(error, NN_ERROR_UNSUPPORTED,
                   "its version is %s, and only 1.x, with no quotes, is known", version);
}

/* "min,max" for each channel: what pixels of 0 and 255 become. */
static bool read_ranges(const Sidecar *sidecar, const char *section, GError **error)
{
    g_autofree char *text = get(sidecar, section, "ranges");
    if (!text)
        return true;

    g_auto(GStrv) ranges = g_strsplit(text, ";", 5);
    double mean[3], std[3];
    int count = 0;
    bool good = true;
    for (int i = 0; good && ranges[i] && (ranges[i + 1] || *ranges[i]); i++) {
        double ends[2];
        good = count < 3 && nn_parse_numbers(ranges[i], ends, 2) == 2 && ends[0] != ends[1];
        if (good) {
            std[count] = 255 / (ends[1] - ends[0]);
            mean[count] = -ends[0] * std[count];
            count++;
        }
    }
    if (!good || (count != 1 && count != 3))
        return nn_fail(error, NN_ERROR_INPUT,
                       "ranges is \"%s\", but takes min,max for one or three channels, as "
                       "0.0,1.0;0.0,1.0;0.0,1.0",
                       text);
    return nn_settings_set_numbers(sidecar->settings, NN_SETTING_MEAN, mean, count,
                                   NN_SOURCE_SIDECAR, error) &&
           nn_settings_set_numbers(sidecar->settings, NN_SETTING_STD, std, count, NN_SOURCE_SIDECAR,
                                   error);
}

/* Upstream only describes the model with them, so they count only for sizes that are free. */
static bool read_dims(const Sidecar *sidecar, const NnPort *image, GError **error)
{
    g_autofree char *text = get(sidecar, image->name, "dims");
    double dims[NN_MAX_RANK];
    if (!text || nn_parse_numbers(text, dims, NN_MAX_RANK) != image->shape.rank)
        return true;

    const int height = image->shape.rank - (sidecar->settings->layout == NN_IMAGE_CHW ? 2 : 3);
    for (int axis = height; axis <= height + 1; axis++) {
        const NnSetting setting = axis == height ? NN_SETTING_INPUT_HEIGHT : NN_SETTING_INPUT_WIDTH;
        if (image->shape.dims[axis] < 0 && dims[axis] > 0 &&
            !nn_settings_set_numbers(sidecar->settings, setting, &dims[axis], 1, NN_SOURCE_SIDECAR,
                                     error))
            return false;
    }
    return true;
}

static void read_id(const Sidecar *sidecar, const char *output)
{
    char *id = get(sidecar, output, "id");
    if (!id)
        return;
    g_hash_table_insert(sidecar->settings->tensor_ids, g_strdup(output), id);
    for (size_t i = 0; i < G_N_ELEMENTS(id_meanings); i++) {
        if (g_str_equal(id, id_meanings[i].id))
            nn_settings_set(sidecar->settings, id_meanings[i].setting, id_meanings[i].text,
                            NN_SOURCE_SIDECAR, NULL);
    }
}

static bool read_label_file(const Sidecar *sidecar, const char *name, GError **error)
{
    if (!nn_path_check("labels-file", name, error))
        return false;
    g_autofree char *directory = g_path_get_dirname(sidecar->settings->sidecar);
    g_autofree char *path = g_canonicalize_filename(name, directory);
    const char *text = nn_settings_text_of(sidecar->settings, sidecar->earlier, path, error);
    if (text && nn_settings_set_label_file(sidecar->settings, text, path, NN_SOURCE_SIDECAR, error))
        return true;
    g_prefix_error(error, "labels-file %s: ", path);
    return false;
}

static bool read_key(const Sidecar *sidecar, const char *section, const char *key, GError **error)
{
    NnSettings *settings = sidecar->settings;
    g_autofree char *value = get(sidecar, section, key);
    if (value[0] == '"' && g_str_has_suffix(value + 1, "\""))
        return nn_fail(error, NN_ERROR_INPUT, "%s is %s, but a value takes no quotes", key, value);

    const NnSetting setting = nn_setting_find(key);
    if (setting == NN_SETTING_LABELS) {
        g_auto(GStrv) labels = g_key_file_get_string_list(sidecar->file, section, key, NULL, error);
        return labels && nn_settings_set_labels(settings, labels, NN_SOURCE_SIDECAR, error);
    }

    if (setting != NN_SETTING_COUNT)
        return nn_settings_set(settings, setting, value, NN_SOURCE_SIDECAR, error);
    if (!g_ascii_strcasecmp(key, "labels-file"))
        return read_label_file(sidecar, value, error);
    if (!g_strv_contains(upstream_keys, key))
        nn_settings_warn(settings, "the sidecar's key \"%s\" is unknown, and ignored", key);
    return true;
}

static bool read_section(const Sidecar *sidecar, const char *section, GError **error)
{
    g_auto(GStrv) keys = g_key_file_get_keys(sidecar->file, section, NULL, NULL);
    for (int i = 0; keys && keys[i]; i++) {
        if (!read_key(sidecar, section, keys[i], error))
            return false;
    }
    return true;
}

static bool has_port(const NnPort *ports, int count, const char *name)
{
    for (int i = 0; i < count; i++) {
        if (g_str_equal(ports[i].name, name))
            return true;
    }
    return false;
}

static void report_strays(const Sidecar *sidecar, const NnSignature *signature)
{
    const NnModelFacts *model = signature->model;
    g_auto(GStrv) sections = g_key_file_get_groups(sidecar->file, NULL);
    for (char **name = sections; *name; name++) {
        if (!g_str_equal(*name, MAIN_SECTION) && !has_port(model->inputs, model->n_inputs, *name) &&
            !has_port(signature->outputs, signature->n_outputs, *name)) {
            nn_settings_warn(
                sidecar->settings,
                "the sidecar's section [%s] names no tensor of the model, and is ignored; "
                "settings belong in [" MAIN_SECTION "] or [%s]",
                *name, model->image->name);
            return;
        }
    }
}

static bool parse(const Sidecar *sidecar, const NnSignature *signature, const char *text,
                  GError **error)
{
    if (!g_key_file_load_from_data(sidecar->file, text, strlen(text), G_KEY_FILE_NONE, error) ||
        !check_version(sidecar, error))
        return false;

    report_strays(sidecar, signature);
    for (int i = 0; i < signature->n_outputs; i++)
        read_id(sidecar, signature->outputs[i].name);

    /* Later keys win, so ours come last. */
    const NnPort *image = signature->model->image;
    return read_ranges(sidecar, MAIN_SECTION, error) && read_ranges(sidecar, image->name, error) &&
           read_dims(sidecar, image, error) && read_section(sidecar, MAIN_SECTION, error) &&
           read_section(sidecar, image->name, error);
}

/* A failing disk must not pass for a model that has no sidecar. */
static bool may_exist(const char *path)
{
    return access(path, F_OK) == 0 ||
           (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG);
}

/* It leaves ".." to the system, which follows links first. */
static char *absolute(const char *path)
{
    g_autofree char *current = g_get_current_dir();
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(current, path, NULL);
}

static char *find_sidecar(const char *model_path)
{
    g_autofree char *whole = g_strconcat(model_path, SUFFIX, NULL);
    if (may_exist(whole))
        return absolute(whole);

    const char *dot = strrchr(model_path, '.');
    if (!dot || strchr(dot, G_DIR_SEPARATOR))
        return NULL;
    g_autofree char *stem = g_strdup_printf("%.*s" SUFFIX, (int) (dot - model_path), model_path);
    return may_exist(stem) ? absolute(stem) : NULL;
}

bool nn_read_sidecar(NnSettings *settings, const NnSignature *signature,
                     const NnSettingsParams *params, GError **error)
{
    if (params->earlier)
        settings->sidecar = g_strdup(params->earlier->sidecar);
    else if (params->path)
        settings->sidecar = find_sidecar(params->path);
    if (!settings->sidecar)
        return true;

    g_autoptr(GKeyFile) file = g_key_file_new();
    const Sidecar sidecar = {file, settings, params->earlier};
    const char *text = nn_settings_text_of(settings, params->earlier, settings->sidecar, error);
    if (text && parse(&sidecar, signature, text, error))
        return true;
    g_prefix_error(error, "%s: ", settings->sidecar);
    return false;
}

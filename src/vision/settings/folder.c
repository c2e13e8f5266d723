/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a Hugging Face folder says of its model: config.json has the labels, and
 * preprocessor_config.json how pictures are prepared. */
#include <math.h>

#include "vision/labels/labels.h"
#include "vision/settings/private.h"

typedef struct Size {
    double width, height;
    bool shortest; /* it is that of the picture's shorter side, and the other keeps in proportion */
} Size;

static double number_of(JsonNode *node, double otherwise)
{
    const GType type = node && JSON_NODE_HOLDS_VALUE(node) ? json_node_get_value_type(node) : 0;
    if (type == G_TYPE_BOOLEAN)
        return json_node_get_boolean(node);
    return type == G_TYPE_INT64 || type == G_TYPE_DOUBLE ? json_node_get_double(node) : otherwise;
}

static double number(JsonObject *object, const char *key, double otherwise)
{
    return number_of(json_object_get_member(object, key), otherwise);
}

static bool set(NnSettings *settings, NnSetting setting, const char *text)
{
    return nn_settings_set(settings, setting, text, NN_SOURCE_FOLDER, NULL);
}

static bool set_number(NnSettings *settings, NnSetting setting, double value, GError **error)
{
    return nn_settings_set_numbers(settings, setting, &value, 1, NN_SOURCE_FOLDER, error);
}

/* Zeros if there is none. */
static Size size_of(JsonObject *config, const char *key)
{
    JsonNode *node = json_object_get_member(config, key);
    if (node && JSON_NODE_HOLDS_ARRAY(node) &&
        json_array_get_length(json_node_get_array(node)) == 2) {
        JsonArray *pair = json_node_get_array(node);
        return (Size){number_of(json_array_get_element(pair, 1), 0),
                      number_of(json_array_get_element(pair, 0), 0)};
    }
    if (!node || !JSON_NODE_HOLDS_OBJECT(node)) {
        const bool shortest = number(config, "max_size", 0) || number(config, "do_center_crop", 0);
        return (Size){number_of(node, 0), number_of(node, 0), shortest};
    }
    JsonObject *sides = json_node_get_object(node);
    const double edge = number(sides, "shortest_edge", 0);
    return (Size){number(sides, "width", edge), number(sides, "height", edge), edge > 0};
}

static bool read_framing(NnSettings *settings, JsonObject *config, GError **error)
{
    const Size resized = number(config, "do_resize", 1) ? size_of(config, "size") : (Size){0};
    const Size crop = size_of(config, "crop_size");
    if (resized.height <= 0)
        return true;

    Size input = resized;
    double share = number(config, "crop_pct", 0);
    bool crops = share > 0;
    if (crop.height > 0 && number(config, "do_center_crop", 1)) {
        input = (Size){crop.width, crop.height};
        share = share > 0 ? share : MIN(crop.height / resized.height, 1);
        crops = resized.shortest;
    } else if (share > 0) {
        /* ConvNeXt's processor, which ResNet uses too, stretches from this size up. */
        crops = resized.height < 384;
        share = crops ? share : 0;
        input.shortest = false;
    }
    if (!input.shortest)
        set(settings, NN_SETTING_RESIZE_MODE, crops ? "crop" : "stretch");
    set(settings, NN_SETTING_INTERPOLATION, "area");

    const double multiple = number(config, "ensure_multiple_of", number(config, "size_divisor", 0));
    return set_number(settings, NN_SETTING_INPUT_HEIGHT, input.height, error) &&
           (input.shortest || set_number(settings, NN_SETTING_INPUT_WIDTH, input.width, error)) &&
           (share <= 0 || set_number(settings, NN_SETTING_CROP_SHARE, share, error)) &&
           (multiple <= 0 || set_number(settings, NN_SETTING_SIZE_MULTIPLE, multiple, error));
}

/* Python writes null for what is not set. */
static JsonNode *member(JsonObject *object, const char *key)
{
    JsonNode *node = json_object_get_member(object, key);
    return node && !JSON_NODE_HOLDS_NULL(node) ? node : NULL;
}

/* One number may stand for all channels. */
static double channel_of(JsonNode *node, guint channel, double neutral)
{
    if (!node || !JSON_NODE_HOLDS_ARRAY(node))
        return node ? number_of(node, NAN) : neutral;
    JsonArray *list = json_node_get_array(node);
    const guint length = json_array_get_length(list);
    return length == 1 || channel < length
               ? number_of(json_array_get_element(list, channel % length), NAN)
               : NAN;
}

static bool set_channels(NnSettings *settings, NnSetting setting, const double *values, int count,
                         GError **error)
{
    const bool alike = count < 3 || (values[0] == values[1] && values[0] == values[2]);
    return nn_settings_set_numbers(settings, setting, values, alike ? 1 : 3, NN_SOURCE_FOLDER,
                                   error);
}

/* The file's numbers are for rescaled pixels, and ours for those from 0 to 255. */
static bool read_normalisation(NnSettings *settings, JsonObject *config, GError **error)
{
    const bool rescales = number(config, "do_rescale", 1),
               normalises = number(config, "do_normalize", 1);
    const double scale = rescales ? number(config, "rescale_factor", 1 / 255.0) : 1;
    JsonNode *mean = normalises ? member(config, "image_mean") : NULL;
    JsonNode *std = normalises ? member(config, "image_std") : NULL;
    /* A processor that normalises by numbers of its own does not say which. */
    if (!mean && !std && number(config, "do_normalize", 0))
        return true;

    /* EfficientNet's may take 1 off the rescaled pixels, and divide by the std once more. */
    const double offset = rescales && number(config, "rescale_offset", 0);
    JsonNode *again = number(config, "include_top", 0) ? member(config, "image_std") : NULL;
    double means[3] = {0}, stds[3] = {0};
    const int count = MIN(settings->channels, 3);
    for (int i = 0; i < count; i++) {
        means[i] = (channel_of(mean, i, 0) + offset) / scale;
        stds[i] = channel_of(std, i, 1) * channel_of(again, i, 1) / scale;
    }
    return set_channels(settings, NN_SETTING_MEAN, means, count, error) &&
           set_channels(settings, NN_SETTING_STD, stds, count, error);
}

static bool read_preprocessor(NnSettings *settings, JsonObject *config, GError **error)
{
    if (number(config, "do_flip_channel_order", number(config, "do_flip_channels", 0)))
        set(settings, NN_SETTING_COLOR_ORDER, "bgr");
    return read_framing(settings, config, error) && read_normalisation(settings, config, error);
}

static bool read_config(NnSettings *settings, JsonObject *config, GError **error)
{
    JsonNode *table = member(config, "id2label");
    if (!table)
        return true;
    g_auto(GStrv) labels = nn_labels_from_json(table, error);
    /* Transformers makes such names up, also for models that have no classes. */
    return labels && (g_str_equal(labels[0], "LABEL_0") ||
                      nn_settings_set_labels(settings, labels, NN_SOURCE_FOLDER, error));
}

/* Beside the model, or one folder up. NULL if it is in neither. */
static char *find(const NnSettingsParams *params, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(params->path);
    for (int up = 0; up < 2; up++) {
        g_autofree char *path = g_build_filename(folder, up ? ".." : "", name, NULL);
        if (params->earlier ? g_hash_table_contains(params->earlier->texts, path)
                            : g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static bool read_file(NnSettings *settings, const NnSettingsParams *params, const char *name,
                      bool (*read)(NnSettings *, JsonObject *, GError **), GError **error)
{
    g_autofree char *path = find(params, name);
    if (!path)
        return true;
    const char *text = nn_settings_text_of(settings, params->earlier, path, error);
    g_autoptr(JsonNode) root = text ? nn_json_parse(text, error) : NULL;
    if (root &&
        (!JSON_NODE_HOLDS_OBJECT(root) || read(settings, json_node_get_object(root), error)))
        return true;
    g_prefix_error(error, "%s: ", path);
    return false;
}

bool nn_read_folder(NnSettings *settings, const NnSettingsParams *params, GError **error)
{
    if (!params->path)
        return true;
    /* Many programs have a config.json, so this one may be another's. */
    g_autoptr(GError) cause = NULL;
    if (!read_file(settings, params, "config.json", read_config, &cause))
        nn_settings_warn(settings, "it gets no labels from %s", cause->message);
    return read_file(settings, params, "preprocessor_config.json", read_preprocessor, error);
}

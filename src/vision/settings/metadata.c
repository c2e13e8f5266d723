/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a model's own metadata says: Ultralytics' keys, ONNX's image denotations, and ours. */
#include "vision/settings/private.h"

#define OUR_PREFIX "nnfilter."

static void set(NnSettings *settings, NnSetting setting, const char *text)
{
    g_autoptr(GError) error = NULL;
    if (text && !nn_settings_set(settings, setting, text, NN_SOURCE_METADATA, &error))
        nn_settings_warn(settings, "the model's metadata is ignored where %s", error->message);
}

static void set_range(NnSettings *settings, const char *mean, const char *std)
{
    set(settings, NN_SETTING_MEAN, mean);
    set(settings, NN_SETTING_STD, std);
}

static bool read_labels(NnSettings *settings, GHashTable *metadata, GError **error)
{
    const char *characters = g_hash_table_lookup(metadata, "character");
    if (characters)
        return nn_settings_set(settings, NN_SETTING_LABELS, characters, NN_SOURCE_METADATA, error);

    const char *literal = g_hash_table_lookup(metadata, "names");
    g_auto(GStrv) names = literal ? nn_parse_names(literal) : NULL;
    if (literal && !names)
        nn_settings_warn(
            settings,
            "the model's metadata \"names\" is not a list of labels; set nndecode's labels-file");
    return !names || nn_settings_set_labels(settings, names, NN_SOURCE_METADATA, error);
}

static void read_ultralytics(NnSettings *settings, GHashTable *metadata)
{
    double size[2];
    const char *sizes = g_hash_table_lookup(metadata, "imgsz");
    const int count = sizes ? nn_parse_numbers(sizes, size, 2) : 0;
    if (count > 0) {
        nn_settings_set_numbers(settings, NN_SETTING_INPUT_HEIGHT, &size[0], 1, NN_SOURCE_METADATA,
                                NULL);
        nn_settings_set_numbers(settings, NN_SETTING_INPUT_WIDTH, &size[count - 1], 1,
                                NN_SOURCE_METADATA, NULL);
    }
    if (count > 0 && g_hash_table_contains(metadata, "task"))
        set_range(settings, "0", "255");
    set(settings, NN_SETTING_SIZE_MULTIPLE, g_hash_table_lookup(metadata, "stride"));
    set(settings, NN_SETTING_KEYPOINT_SHAPE, g_hash_table_lookup(metadata, "kpt_shape"));
}

static void read_denotations(NnSettings *settings, GHashTable *metadata)
{
    const char *format = g_hash_table_lookup(metadata, "Image.BitmapPixelFormat");
    if (nn_mentions(format, "rgb|bgr"))
        set(settings, NN_SETTING_COLOR_ORDER, nn_mentions(format, "bgr") ? "bgr" : "rgb");

    const char *range = g_hash_table_lookup(metadata, "Image.NominalPixelRange");
    if (nn_mentions(range, "_0_255"))
        set_range(settings, "0", "1");
    else if (nn_mentions(range, "_0_1"))
        set_range(settings, "0", "255");
    else if (nn_mentions(range, "_1_1"))
        set_range(settings, "127.5", "127.5");
}

bool nn_read_metadata(NnSettings *settings, GHashTable *metadata, GError **error)
{
    read_ultralytics(settings, metadata);
    read_denotations(settings, metadata);
    bool good = read_labels(settings, metadata, error);
    for (NnSetting setting = 0; good && setting < NN_SETTING_COUNT; setting++) {
        g_autofree char *key = g_strconcat(OUR_PREFIX, nn_setting_name(setting), NULL);
        const char *text = g_hash_table_lookup(metadata, key);
        good = !text || nn_settings_set(settings, setting, text, NN_SOURCE_METADATA, error);
    }
    if (!good)
        g_prefix_error(error, "in its metadata, ");
    return good;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each setting's name, default and grammar. */
#include <math.h>
#include <string.h>

#include "engine/limit.h"
#include "engine/path.h"
#include "vision/labels/labels.h"
#include "vision/settings/private.h"

#define MOST_KEYPOINTS 4096
#define LABELS_SHOWN 4

static const struct {
    const char *name;
    const char *standard;
    const char *expected; /* for a choice, its words in the order of its enum */
} table[NN_SETTING_COUNT] = {
    [NN_SETTING_FAMILY] = {"family"},
    [NN_SETTING_RESIZE_MODE] = {"resize-mode", "stretch",
                                "stretch, letterbox, letterbox-top-left, crop, line"},
    [NN_SETTING_INTERPOLATION] = {"interpolation", "linear", "linear, area"},
    [NN_SETTING_CROP_SHARE] = {"crop-share", NULL, "a number from 0.1 to 1, as 0.875"},
    [NN_SETTING_PAD_COLOR] = {"pad-color", "0x000000", "a colour as 0xRRGGBB"},
    [NN_SETTING_COLOR_ORDER] = {"color-order", "rgb", "rgb, bgr"},
    [NN_SETTING_MEAN] = {"mean", "0",
                         "one or three numbers with decimal points, as 123.7,116.3,103.5"},
    [NN_SETTING_STD] = {"std", "255",
                        "one or three numbers, not 0, with decimal points, as 58.4,57.1,57.4"},
    [NN_SETTING_INPUT_WIDTH] = {"input-width", NULL, "a whole number up to 32768"},
    [NN_SETTING_INPUT_HEIGHT] = {"input-height", NULL, "a whole number up to 32768"},
    [NN_SETTING_SIZE_MULTIPLE] = {"size-multiple", "1", "a whole number from 1 to 1024"},
    [NN_SETTING_OBJECT_MARGIN] = {"object-margin", "0", "a number from 0 to 4, as 0.25"},
    [NN_SETTING_OBJECT_SQUARE] = {"object-square", "false", "false, true"},
    [NN_SETTING_OBJECT_ALIGN] = {"object-align", NULL, "none, rotate, face, quad"},
    [NN_SETTING_STATE] = {"state"},
    [NN_SETTING_INPUTS] = {"inputs"},
    [NN_SETTING_LABELS] = {"labels"},
    [NN_SETTING_QUANTIZATION] =
        {"quantization", NULL,
         "names with a scale and a zero point, as input=0.0078125,128;scores=0.00390625,0"},
    [NN_SETTING_THRESHOLD] = {"threshold", "0", "a number from 0 to 1, as 0.25"},
    [NN_SETTING_IOU_THRESHOLD] = {"iou-threshold", "1", "a number from 0 to 1, as 0.45"},
    [NN_SETTING_KEYPOINT_SHAPE] = {"keypoint-shape", NULL,
                                   "the number of points and 2 or 3 values each, as 17,3"},
    [NN_SETTING_SKELETON] = {"skeleton", NULL, "pairs of keypoints, as 0-1,1-2"},
    [NN_SETTING_ACTIVATION] = {"activation", "auto", "auto, none, sigmoid, softmax"},
    [NN_SETTING_LAYOUT] = {"layout"},
    [NN_SETTING_ANCHORS] = {"anchors", NULL,
                            "up to 45 widths and heights in pixels, as 10,13,16,30"},
};

const char *nn_setting_name(NnSetting setting)
{
    return table[setting].name;
}

NnSetting nn_setting_find(const char *name)
{
    NnSetting setting = 0;
    while (setting < NN_SETTING_COUNT && g_ascii_strcasecmp(name, table[setting].name))
        setting++;
    return setting;
}

const char *nn_source_name(NnSource source)
{
    static const char *const names[] = {"default",  "family",  "graph",   "folder",
                                        "metadata", "sidecar", "property"};
    return names[source];
}

NnSettings *nn_settings_new(void)
{
    NnSettings *settings = g_new0(NnSettings, 1);
    settings->input.scale = 1;
    settings->quantizations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    settings->crop_share = 1;
    settings->warnings = g_ptr_array_new_with_free_func(g_free);
    settings->tensor_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    settings->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                            (GDestroyNotify) g_ref_string_release);
    for (NnSetting setting = 0; setting < NN_SETTING_COUNT; setting++) {
        if (table[setting].standard)
            nn_settings_set(settings, setting, table[setting].standard, NN_SOURCE_DEFAULT, NULL);
    }
    return settings;
}

void nn_settings_free(NnSettings *settings)
{
    if (!settings)
        return;
    for (NnSetting setting = 0; setting < NN_SETTING_COUNT; setting++)
        g_free(settings->text[setting]);
    g_ptr_array_unref(settings->warnings);
    g_hash_table_unref(settings->quantizations);
    g_strfreev(settings->labels);
    g_bytes_unref(settings->skeleton);
    g_strfreev(settings->outputs);
    g_hash_table_unref(settings->tensor_ids);
    nn_graph_unref(settings->graph);
    g_free(settings->evidence);
    g_free(settings->refusal);
    g_free(settings->sidecar);
    g_hash_table_unref(settings->texts);
    g_free(settings);
}

static bool parse_family(NnSettings *settings, const char *text, GError **error)
{
    g_autoptr(GString) known = g_string_new("auto, none");
    settings->family = NULL;
    for (const NnFamily *const *family = nn_families; *family; family++) {
        g_string_append_printf(known, ", %s", (*family)->name);
        if (!g_ascii_strcasecmp(text, (*family)->name))
            settings->family = *family;
    }
    if (settings->family || !g_ascii_strcasecmp(text, "none"))
        return true;
    return nn_fail(error, NN_ERROR_INPUT, "family is \"%s\", but must be one of: %s", text,
                   known->str);
}

static bool parse_labels(NnSettings *settings, const char *text, GError **error)
{
    uint64_t count = 1;
    for (const char *c = text; *c; c++)
        count += *c == '\n';
    if (!nn_limit_check(NN_LIMIT_LABELS, count, error))
        return false;

    g_strfreev(settings->labels);
    settings->labels = g_strsplit_set(text, "\n", -1);
    int n = 0;
    for (int i = 0; settings->labels[i]; i++)
        n = *g_strstrip(settings->labels[i]) ? i + 1 : n;
    settings->n_labels = n;
    settings->labels_assumed = false;
    return true;
}

static bool parse_choice(NnSetting setting, const char *text, int *choice)
{
    g_auto(GStrv) words = g_strsplit(table[setting].expected, ", ", -1);
    for (int i = 0; words[i]; i++) {
        if (!g_ascii_strcasecmp(text, words[i])) {
            *choice = i;
            return true;
        }
    }
    return false;
}

static bool parse_real(const char *text, double most, float *value)
{
    double number;
    if (nn_parse_numbers(text, &number, 1) != 1 || number < 0 || number > most)
        return false;
    *value = (float) number;
    return true;
}

static bool parse_whole(const char *text, int least, int most, int *value)
{
    double number;
    if (nn_parse_numbers(text, &number, 1) != 1 || number < least || number > most ||
        number != floor(number))
        return false;
    *value = (int) number;
    return true;
}

static bool parse_channels(const char *text, bool divisor, float values[3])
{
    double numbers[3];
    const int count = nn_parse_numbers(text, numbers, 3);
    if (count != 1 && count != 3)
        return false;
    for (int i = 0; i < 3; i++) {
        values[i] = (float) numbers[i % count];
        if (divisor && !isnormal(values[i]))
            return false;
    }
    return true;
}

static bool parse_keypoint_shape(NnSettings *settings, const char *text)
{
    double shape[2];
    if (nn_parse_numbers(text, shape, 2) != 2 || shape[0] < 0 || shape[0] > MOST_KEYPOINTS ||
        shape[0] != floor(shape[0]) || (shape[0] && shape[1] != 2 && shape[1] != 3))
        return false;
    settings->n_keypoints = (int) shape[0];
    settings->keypoint_values = shape[0] ? (int) shape[1] : 0;
    return true;
}

static bool parse_skeleton(NnSettings *settings, const char *text)
{
    g_auto(GStrv) ends = g_strsplit_set(text, ",-", -1);
    const guint count = g_strv_length(ends);
    g_autofree guint16 *indices = g_new(guint16, count);
    for (guint i = 0; i < count; i++) {
        int index;
        if (count % 2 || !parse_whole(ends[i], 0, MOST_KEYPOINTS - 1, &index))
            return false;
        indices[i] = (guint16) index;
    }
    g_bytes_unref(settings->skeleton);
    settings->skeleton = g_bytes_new(indices, count * sizeof *indices);
    return true;
}

static bool parse_anchors(NnSettings *settings, const char *text)
{
    double sizes[2 * NN_MAX_ANCHORS];
    g_autofree char *flat = g_strdelimit(g_strdup(text), "[]();", ' ');
    const int count = nn_parse_numbers(flat, sizes, G_N_ELEMENTS(sizes));
    for (int i = 0; i < count; i++)
        settings->anchors[i / 2][i % 2] = (float) sizes[i];
    settings->n_anchors = MAX(count, 0) / 2;
    return count > 0 && count % 2 == 0;
}

static bool parse_value(NnSettings *settings, NnSetting setting, const char *text)
{
    int n;
    switch (setting) {
    case NN_SETTING_RESIZE_MODE:
        return parse_choice(setting, text, &n) && (settings->resize_mode = n, true);
    case NN_SETTING_INTERPOLATION:
        return parse_choice(setting, text, &n) && (settings->interpolation = n, true);
    case NN_SETTING_COLOR_ORDER:
        return parse_choice(setting, text, &n) && (settings->color_order = n, true);
    case NN_SETTING_OBJECT_SQUARE:
        return parse_choice(setting, text, &n) && (settings->object_square = n, true);
    case NN_SETTING_OBJECT_ALIGN:
        return parse_choice(setting, text, &n) && (settings->object_align = n, true);
    case NN_SETTING_ANCHORS:
        return parse_anchors(settings, text);
    case NN_SETTING_ACTIVATION:
        return parse_choice(setting, text, &n) && (settings->activation = n, true);
    case NN_SETTING_PAD_COLOR:
        return parse_whole(text, 0, 0xffffff, &n) && (settings->pad_color = n, true);
    case NN_SETTING_QUANTIZATION:
        return nn_parse_quantizations(settings, text);
    case NN_SETTING_MEAN:
        return parse_channels(text, false, settings->mean);
    case NN_SETTING_STD:
        return parse_channels(text, true, settings->std);
    case NN_SETTING_INPUT_WIDTH:
        return parse_whole(text, 0, NN_MAX_INPUT_SIZE, &settings->input_width);
    case NN_SETTING_INPUT_HEIGHT:
        return parse_whole(text, 0, NN_MAX_INPUT_SIZE, &settings->input_height);
    case NN_SETTING_SIZE_MULTIPLE:
        return parse_whole(text, 1, 1024, &settings->size_multiple);
    case NN_SETTING_CROP_SHARE:
        return parse_real(text, 1, &settings->crop_share) && settings->crop_share >= 0.1f;
    case NN_SETTING_OBJECT_MARGIN:
        return parse_real(text, 4, &settings->object_margin);
    case NN_SETTING_THRESHOLD:
        return parse_real(text, 1, &settings->threshold);
    case NN_SETTING_IOU_THRESHOLD:
        return parse_real(text, 1, &settings->iou_threshold);
    case NN_SETTING_KEYPOINT_SHAPE:
        return parse_keypoint_shape(settings, text);
    case NN_SETTING_SKELETON:
        return parse_skeleton(settings, text);
    default:
        return true;
    }
}

bool nn_settings_set(NnSettings *settings, NnSetting setting, const char *text, NnSource source,
                     GError **error)
{
    if (source < settings->source[setting])
        return true;
    if (!g_utf8_validate(text, -1, NULL))
        return nn_fail(error, NN_ERROR_INPUT, "%s is not UTF-8 text", table[setting].name);

    /* A first label may be empty. */
    g_autofree char *value =
        setting == NN_SETTING_LABELS ? g_strdup(text) : g_strstrip(g_strdup(text));
    if (source > NN_SOURCE_DEFAULT && setting != NN_SETTING_LABELS && g_str_equal(value, "auto"))
        return true;
    if ((setting == NN_SETTING_FAMILY && !parse_family(settings, value, error)) ||
        (setting == NN_SETTING_LAYOUT && !nn_columns_check(value, error)) ||
        (setting == NN_SETTING_LABELS && !parse_labels(settings, value, error)))
        return false;
    if (!parse_value(settings, setting, value))
        return nn_fail(error, NN_ERROR_INPUT, "%s is \"%s\", but takes %s", table[setting].name,
                       value, table[setting].expected);

    g_free(settings->text[setting]);
    settings->text[setting] = setting == NN_SETTING_LABELS
                                  ? g_strchomp(g_strjoinv("\n", settings->labels))
                                  : g_steal_pointer(&value);
    settings->source[setting] = source;
    return true;
}

bool nn_settings_set_numbers(NnSettings *settings, NnSetting setting, const double *numbers,
                             int count, NnSource source, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append_printf(text, i ? ",%s" : "%s",
                               g_ascii_formatd(digits, sizeof digits, "%.9g", numbers[i] + 0.0));
    }
    return nn_settings_set(settings, setting, text->str, source, error);
}

bool nn_settings_set_labels(NnSettings *settings, char **labels, NnSource source, GError **error)
{
    for (int i = 0; labels[i]; i++)
        g_strdelimit(labels[i], "\r\n", ' ');
    g_autofree char *text = g_strjoinv("\n", labels);
    return nn_settings_set(settings, NN_SETTING_LABELS, text, source, error);
}

bool nn_settings_set_label_file(NnSettings *settings, const char *text, const char *name,
                                NnSource source, GError **error)
{
    g_auto(GStrv) labels = nn_labels_parse(text, name, error);
    return labels && nn_settings_set_labels(settings, labels, source, error);
}

bool nn_settings_read_labels(NnSettings *settings, const char *path, NnSource source,
                             GError **error)
{
    if (!nn_path_check("labels-file", path, error))
        return false;
    g_autofree char *text = nn_read_text(path, error);
    if (text && nn_settings_set_label_file(settings, text, path, source, error))
        return true;
    g_prefix_error(error, "labels-file %s: ", path);
    return false;
}

void nn_settings_suggest(NnSettings *settings, NnSetting setting, const char *text)
{
    g_warn_if_fail(nn_settings_set(settings, setting, text, NN_SOURCE_FAMILY, NULL) ||
                   setting == NN_SETTING_LABELS);
}

void nn_settings_warn(NnSettings *settings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(settings->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

NnTensor *nn_settings_feed(const NnSettings *settings, const NnPort *input, int width, int height)
{
    const NnFamily *family = settings->family;
    return family && family->feed ? family->feed(input, width, height) : NULL;
}

char *nn_settings_describe_labels(const NnSettings *settings)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%d names", settings->n_labels);
    if (settings->labels_assumed) {
        g_string_append(text, ", assumed from the number of classes: ");
        for (int i = 0; i < MIN(settings->n_labels, LABELS_SHOWN); i++) {
            if (*settings->labels[i])
                g_string_append_printf(text, "%s, ", settings->labels[i]);
        }
        g_string_append(text, "...");
    }
    return g_string_free(text, FALSE);
}

char *nn_settings_describe(const NnSettings *settings)
{
    g_autofree char *labels = nn_settings_describe_labels(settings);
    GString *lines = g_string_new(NULL);
    for (NnSetting setting = 0; setting < NN_SETTING_COUNT; setting++) {
        if (!settings->text[setting])
            continue;
        g_string_append_printf(lines, "%s=%s (%s)\n", table[setting].name,
                               setting == NN_SETTING_LABELS ? labels : settings->text[setting],
                               nn_source_name(settings->source[setting]));
    }
    return g_string_free(lines, FALSE);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "decoding.h"

#define OUTPUTS "outputs"
#define REFUSAL "refusal"
#define LABELS_ASSUMED "labels-assumed"

GstStructure *gst_nn_decoding_new(const NnSettings *settings)
{
    GstStructure *decoding = gst_structure_new_empty("nn-decoding");
    for (NnSetting setting = 0; setting < NN_SETTING_COUNT; setting++) {
        if (nn_setting_is_for_decoder(setting) && settings->text[setting])
            gst_structure_set(decoding, nn_setting_name(setting), G_TYPE_STRING,
                              settings->text[setting], NULL);
    }
    if (settings->labels_assumed)
        gst_structure_set(decoding, LABELS_ASSUMED, G_TYPE_STRING, "true", NULL);
    if (settings->refusal)
        gst_structure_set(decoding, REFUSAL, G_TYPE_STRING, settings->refusal, NULL);
    if (settings->outputs) {
        g_auto(GStrv) escaped = g_strdupv(settings->outputs);
        for (char **name = escaped; *name; name++) {
            g_autofree char *plain = *name;
            *name = g_uri_escape_string(plain, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH, FALSE);
        }
        g_autofree char *names = g_strjoinv("\n", escaped);
        gst_structure_set(decoding, OUTPUTS, G_TYPE_STRING, names, NULL);
    }
    return decoding;
}

NnSettings *gst_nn_decoding_parse(const GstStructure *decoding, GError **error)
{
    g_autoptr(NnSettings) settings = nn_settings_new();
    for (NnSetting setting = 0; setting < NN_SETTING_COUNT; setting++) {
        const char *text = gst_structure_get_string(decoding, nn_setting_name(setting));
        if (text && nn_setting_is_for_decoder(setting) &&
            !nn_settings_set(settings, setting, text, NN_SOURCE_METADATA, error))
            return NULL;
    }
    const char *names = gst_structure_get_string(decoding, OUTPUTS);
    if (names)
        settings->outputs = g_strsplit_set(names, "\n", -1);
    for (char **name = settings->outputs; name && *name; name++) {
        char *plain = g_uri_unescape_string(*name, NULL);
        if (!plain) {
            g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "its list of outputs is damaged");
            return NULL;
        }
        g_free(*name);
        *name = plain;
    }
    settings->refusal = g_strdup(gst_structure_get_string(decoding, REFUSAL));
    settings->labels_assumed = gst_structure_has_field(decoding, LABELS_ASSUMED);
    return g_steal_pointer(&settings);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "config.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Elements are named as their factories are. */
static const struct {
    const char *element, *key;
} properties[] = {
    {"nnfilter", "backend"},
    {"nnfilter", "precision"},
    {"nnfilter", "inference-interval"},
    {"nnfilter", "inference-region"},
    {"nnfilter", "motion-threshold"},
    {"nndecode", "threshold"},
    {"nntrack", "min-hits"},
    {"nnzones", "zones"},
    {"nnzones", "lines"},
    {"nnzones", "reference-size"},
    {"nnzones", "anchor"},
    {"nnzones", "object-class"},
    {"nnoverlay", "object-class"},
    {"nnsnapshot", "object-class"},
};

static bool is_among(const char *key, const char *list)
{
    g_auto(GStrv) keys = g_strsplit(list, " ", -1);
    return g_strv_contains((const char **) keys, key);
}

static bool is_known(const char *group, const char *key)
{
    if (g_str_equal(group, CONFIG_MQTT))
        return is_among(key, "host port topic user password ca-file");
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++) {
        if (g_str_equal(key, properties[i].key))
            return true;
    }
    return is_among(key,
                    "model labels-file dwell-seconds seconds-before seconds-after user password") ||
           is_among(key, g_str_equal(group, CONFIG_RECORDER) ? "directory size-limit" : "source");
}

static bool check_group(const char *group, GError **error)
{
    if (g_str_has_prefix(group, CONFIG_CAMERA))
        return g_regex_match_simple("^\\w[\\w .-]{0,63}$", group + strlen(CONFIG_CAMERA), 0, 0) ||
               fail(error,
                    "a camera's name has up to 64 letters, digits, spaces, dots and hyphens");
    return is_among(group, CONFIG_RECORDER " " CONFIG_MQTT) ||
           fail(error, "the groups are [recorder], [camera NAME] and [mqtt]");
}

/* It would become part of a folder's name, an address or a password. */
static bool has_comment(const char *key, const char *rest)
{
    const char *comment = is_among(key, "zones lines") ? "\\S\\s+#" : "[^=\\s]\\s+[#;]";
    return g_regex_match_simple(comment, rest, 0, 0) &&
           !g_regex_match_simple("^=\\s*([\"']).*\\1$", rest, 0, 0);
}

/* GKeyFile would quote a bad line, password and all, and would merge two cameras of one name. */
static bool check_line(char *line, GHashTable *seen, char **group, GError **error)
{
    if (!*line || *line == '#')
        return true;
    if (!g_utf8_validate(line, -1, NULL))
        return fail(error, "it is not in UTF-8");
    if (*line == '[' && g_str_has_suffix(line, "]")) {
        g_free(*group);
        *group = g_strndup(line + 1, strlen(line) - 2);
        return check_group(*group, error) && (g_hash_table_add(seen, g_strdup(*group)) ||
                                              fail(error, "[%s] comes twice", *group));
    }
    if (!*group || !g_regex_match_simple("^[\\w-]+\\s*=", line, 0, 0))
        return fail(error, "it must be a [group], a key=value in a group, or a # comment");
    g_autofree char *key = g_strchomp(g_strndup(line, strcspn(line, "=")));
    if (!is_known(*group, key))
        return fail(error, "[%s] has no key \"%s\"", *group, key);
    if (has_comment(key, line + strcspn(line, "=")))
        return fail(
            error,
            "a comment needs a line of its own. If it is part of the value, put that in quotes");
    return g_hash_table_add(seen, g_strconcat(*group, "/", key, NULL)) ||
           fail(error, "%s comes twice in [%s]", key, *group);
}

bool config_load(Config *config, const char *path, GError **error)
{
    g_autofree char *text = NULL, *group = NULL, *absolute = g_canonicalize_filename(path, NULL);
    *config = (Config){g_key_file_new(), g_path_get_dirname(absolute)};
    if (!g_file_get_contents(path, &text, NULL, error))
        return false;

    g_auto(GStrv) lines = g_strsplit(
        text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0), "\n", -1);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; lines[i]; i++) {
        if (*g_strstrip(lines[i]) == ';')
            *lines[i] = '#';
        if (!check_line(lines[i], seen, &group, error)) {
            g_prefix_error(error, "%s, line %d: ", path, i + 1);
            return false;
        }
    }
    g_autofree char *clean = g_strjoinv("\n", lines);
    return g_key_file_load_from_data(config->keys, clean, -1, 0, NULL) ||
           fail(error, "%s is no key file", path);
}

void config_clear(Config *config)
{
    g_clear_pointer(&config->keys, g_key_file_unref);
    g_free(config->folder);
}

char *config_text(const Config *config, const char *group, const char *key)
{
    const bool inherits = g_str_has_prefix(group, CONFIG_CAMERA) &&
                          !g_key_file_has_key(config->keys, group, key, NULL);
    g_autofree char *text =
        g_key_file_get_value(config->keys, inherits ? CONFIG_RECORDER : group, key, NULL);
    const size_t length = text ? strlen(text) : 0;
    if (length > 1 && strchr("\"'", *text) && text[length - 1] == *text)
        return length > 2 ? g_strndup(text + 1, length - 2) : NULL;
    return length ? g_steal_pointer(&text) : NULL;
}

char *config_path(const Config *config, const char *group, const char *key)
{
    g_autofree char *text = config_text(config, group, key);
    if (!text || strstr(text, "://") || g_path_is_absolute(text))
        return g_steal_pointer(&text);
    return g_str_has_prefix(text, "~/") ? g_build_filename(g_get_home_dir(), text + 2, NULL)
                                        : g_build_filename(config->folder, text, NULL);
}

bool config_seconds(const Config *config, const char *group, const char *key, double most,
                    GstClockTime *value, GError **error)
{
    g_autofree char *text = config_text(config, group, key);
    if (!text)
        return true;
    char *end;
    const double seconds = g_ascii_strtod(text, &end);
    if (*end || !(seconds >= 0 && seconds <= most))
        return fail(error, "%s is a number from 0 to %g", key, most);
    *value = (GstClockTime) (seconds * GST_SECOND);
    return true;
}

bool config_bytes(const Config *config, const char *group, const char *key, guint64 *value,
                  GError **error)
{
    static const char units[] = "KMGT";
    g_autofree char *text = config_text(config, group, key);
    if (!text)
        return true;

    /* A bare number could be meant in any unit, and a wrong guess would remove recordings. */
    if (!g_regex_match_simple("^\\d{1,7}(\\.\\d+)? *[KMGT](i?B)?$", text, G_REGEX_CASELESS, 0))
        return fail(error, "%s is a size with a unit, such as 500M or 20G", key);
    char *end;
    double bytes = g_ascii_strtod(text, &end);
    const double base = strpbrk(end, "iI") ? 1024 : 1000;
    for (ptrdiff_t power = strchr(units, g_ascii_toupper(*g_strchug(end))) - units; power >= 0;
         power--)
        bytes *= base;
    *value = (guint64) bytes;
    return *value || fail(error, "%s must be over 0; leave it out for no limit", key);
}

static bool set_from_text(GstElement *element, const char *key, const char *text, GError **error)
{
    GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), key);
    if (!spec)
        return fail(error, "the installed plugin has no %s", key);
    g_auto(GValue) value = G_VALUE_INIT;
    g_value_init(&value, spec->value_type);
    if (G_VALUE_HOLDS_STRING(&value))
        g_value_set_string(&value, text);
    else if (!gst_value_deserialize(&value, text) || g_param_value_validate(spec, &value))
        return fail(error, "%s cannot be \"%s\"; see gst-inspect-1.0 %s", key, text,
                    GST_OBJECT_NAME(element));
    g_object_set_property(G_OBJECT(element), key, &value);
    return true;
}

bool config_apply(const Config *config, const char *group, GstElement *bin, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++) {
        g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(bin), properties[i].element);
        g_autofree char *text = config_text(config, group, properties[i].key);
        if (text && !set_from_text(element, properties[i].key, text, error))
            return false;
    }
    return true;
}

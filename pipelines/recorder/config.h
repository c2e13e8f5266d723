/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The key file. No message quotes a value that could be a password. */
#pragma once

#include "../support/program.h"

#define CONFIG_RECORDER "recorder"
#define CONFIG_MQTT "mqtt"
#define CONFIG_CAMERA "camera "

typedef struct Config {
    GKeyFile *keys;
    char *folder; /* of the key file */
} Config;

/* It refuses groups and keys that it does not know. */
bool config_load(Config *config, const char *path, GError **error);
void config_clear(Config *config);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Config, config_clear)

/* NULL if it is not set. A camera has the recorder's value unless it has its own. */
char *config_text(const Config *config, const char *group, const char *key);

/* A URI as it is, and a path from the key file's folder on. */
char *config_path(const Config *config, const char *group, const char *key);

/* Each leaves `value` as it is if the key is not set. */
bool config_seconds(const Config *config, const char *group, const char *key, double most,
                    GstClockTime *value, GError **error);
bool config_bytes(const Config *config, const char *group, const char *key, guint64 *value,
                  GError **error);

/* Sets those of a camera's keys that are properties of the elements in `bin`. */
bool config_apply(const Config *config, const char *group, GstElement *bin, GError **error);

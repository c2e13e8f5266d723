/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One connection to a camera: a bin whose pad "src" gives frames, while its packets go to a reel.
 */
#pragma once

#include "config.h"
#include "reel.h"

typedef enum SourceKind {
    SOURCE_RTSP,
    SOURCE_DEVICE,
    SOURCE_FILE,
} SourceKind;

typedef struct Source {
    SourceKind kind;
    char *location; /* without the two below */
    char *user, *password;
} Source;

/* `source` starts as zeros, and is to be cleared even after a failure. */
bool source_read(Source *source, const Config *config, const char *group, GError **error);
void source_clear(Source *source);

/* Floating. */
GstElement *feed_new(const Source *source, Reel *reel, GError **error);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nnzones' properties. */
#pragma once

#include <gst/gst.h>

#include "vision/zones/zone.h"

typedef struct NnZonesOptions {
    char *zones, *lines, *reference_size, *object_class;
    bool centred, post_messages;
    GstClockTime dwell_time;
    bool geometry_changed, object_class_changed; /* set by each change */
} NnZonesOptions;

void nn_zones_options_install(GObjectClass *klass);
void nn_zones_options_set(NnZonesOptions *options, guint id, const GValue *value);
void nn_zones_options_get(const NnZonesOptions *options, guint id, GValue *value);
void nn_zones_options_clear(NnZonesOptions *options);

/* Zones as they were typed, for a picture of the size `reference`; zeros stand for the frame's. */
typedef struct NnGeometry {
    char *zones, *lines;
    NnSpot reference;
} NnGeometry;

/* `geometry` starts as zeros, and is to be cleared even after a failure. */
bool nn_geometry_read(NnGeometry *geometry, const NnZonesOptions *options, GError **error);
void nn_geometry_clear(NnGeometry *geometry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NnGeometry, nn_geometry_clear)

/* Its NnZones in a frame of that size. */
GPtrArray *nn_geometry_fit(const NnGeometry *geometry, NnSpot frame, GError **error);

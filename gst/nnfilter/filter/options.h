/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties that only nnfilter has: when and where its model runs. */
#pragma once

#include "../model/properties.h"

typedef enum NnInferenceRegion {
    NN_REGION_FRAME,
    NN_REGION_OBJECTS,
    NN_REGION_TILES,
} NnInferenceRegion;

typedef struct NnOptions {
    guint interval;
    bool async;
    NnInferenceRegion region;
    char *object_class, *roi, *tile_size;
    double tile_overlap, motion_threshold;
    bool changed; /* set by each change */
} NnOptions;

/* Ids below NN_PROP_COUNT are an NnProperty; the others are for the two functions below. */
void nn_options_install(GObjectClass *klass);
void nn_options_set(NnOptions *options, guint id, const GValue *value);
void nn_options_get(NnOptions *options, guint id, GValue *value);

void nn_options_init(NnOptions *options);
void nn_options_clear(NnOptions *options);

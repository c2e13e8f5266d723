/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties that say which model runs and how, for every element that runs one. */
#pragma once

#include <gst/gst.h>

#include "runtime/compiled/compiled.h"

typedef enum NnProperty {
    NN_PROP_MODEL = 1,
    NN_PROP_MODEL_BYTES,
    NN_PROP_BACKEND,
    NN_PROP_PRECISION,
    NN_PROP_THREADS,
    NN_PROP_MAX_BATCH,
    NN_PROP_TUNE,
    NN_PROP_OUTPUTS,
    NN_PROP_ATTACH_INPUT,
    NN_PROP_FAMILY,
    NN_PROP_LAYOUT,
    NN_PROP_INPUT_WIDTH,
    NN_PROP_INPUT_HEIGHT,
    NN_PROP_INPUTS,
    NN_PROP_STATE,

    /* These change only how frames are packed and pictures drawn, so the compiled model can stay.
     */
    NN_PROP_RESIZE_MODE,
    NN_PROP_INTERPOLATION,
    NN_PROP_PAD_COLOR,
    NN_PROP_COLOR_ORDER,
    NN_PROP_MEAN,
    NN_PROP_STD,
    NN_PROP_OBJECT_MARGIN,
    NN_PROP_OBJECT_ALIGN,
    NN_PROP_OUTPUT_MODE,
    NN_PROP_OUTPUT_RANGE,
    NN_PROP_TILE,
    NN_PROP_TILE_MARGIN,

    NN_PROP_COUNT,
    NN_PROP_FIRST_OF_PACKING = NN_PROP_RESIZE_MODE,
} NnProperty;

/* A set of properties, with a bit for each. */
typedef guint32 NnPropertySet;
#define NN_PROP_BIT(property) ((NnPropertySet) 1 << (property))
#define NN_PROPS_THAT_LOAD (NN_PROP_BIT(NN_PROP_MODEL) | NN_PROP_BIT(NN_PROP_MODEL_BYTES))
#define NN_PROPS_THAT_COMPILE (NN_PROP_BIT(NN_PROP_FIRST_OF_PACKING) - 1)
G_STATIC_ASSERT(NN_PROP_COUNT <= 32);

typedef struct NnProperties {
    GValue values[NN_PROP_COUNT];
    char *location_name; /* `model` without its secrets */
} NnProperties;

/* Installs those that all elements have, with their NnProperty as the id. */
void nn_properties_install(GObjectClass *klass);

/* The others, for the one element that has each: install them under any id, and pass them on. */
GParamSpec *nn_property_spec(NnProperty property);

void nn_properties_init(NnProperties *properties);
void nn_properties_copy(NnProperties *to, const NnProperties *from); /* `to` starts as zeros */
void nn_properties_clear(NnProperties *properties);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NnProperties, nn_properties_clear)

/* Setting `model` unsets `model-bytes`, and the other way round. */
void nn_properties_set(NnProperties *properties, NnProperty property, const GValue *value);

/* What to call the model in messages, metas and logs, which never get `model` itself. */
const char *nn_properties_model_name(const NnProperties *properties);

/* The network of `model` under these properties. `earlier` and `changed` are for one that only
 * replaces some of them, and reads no files but those of a new `inputs`. */
NnNetwork *nn_properties_resolve(const NnProperties *properties, NnModel *model,
                                 const NnNetwork *earlier, NnPropertySet changed, GError **error);

/* Without a context. */
NnTarget nn_properties_target(const NnProperties *properties);

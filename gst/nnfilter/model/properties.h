/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties that say which model runs and how, for every element that runs one. */
#pragma once

#include <gst/gst.h>

#include "runtime/choice.h"
#include "vision/settings.h"

typedef enum NnProperty {
    NN_PROP_MODEL = 1,
    NN_PROP_MODEL_BYTES,
    NN_PROP_BACKEND,
    NN_PROP_PRECISION,
    NN_PROP_THREADS,
    NN_PROP_TUNE,
    NN_PROP_OUTPUTS,
    NN_PROP_ATTACH_INPUT,
    NN_PROP_FAMILY,
    NN_PROP_INPUT_WIDTH,
    NN_PROP_INPUT_HEIGHT,
    NN_PROP_INPUTS,
    NN_PROP_STATE,

    /* These change only how frames are packed, so the compiled model can stay. */
    NN_PROP_RESIZE_MODE,
    NN_PROP_INTERPOLATION,
    NN_PROP_PAD_COLOR,
    NN_PROP_COLOR_ORDER,
    NN_PROP_MEAN,
    NN_PROP_STD,
    NN_PROP_OBJECT_MARGIN,

    NN_PROP_COUNT,
    NN_PROP_FIRST_OF_PACKING = NN_PROP_RESIZE_MODE,
} NnProperty;

typedef struct NnProperties {
    GValue values[NN_PROP_COUNT];
} NnProperties;

/* Installs those that all elements have, with their NnProperty as the id. */
void nn_properties_install(GObjectClass *klass);

/* The others, for the element that attaches tensors: install them under any id, and pass them on.
 */
GParamSpec *nn_property_spec(NnProperty property);

void nn_properties_init(NnProperties *properties);
void nn_properties_copy(NnProperties *to, const NnProperties *from); /* `to` starts as zeros */
void nn_properties_clear(NnProperties *properties);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NnProperties, nn_properties_clear)

/* Setting `model` unsets `model-bytes`, and the other way round. */
void nn_properties_set(NnProperties *properties, NnProperty property, const GValue *value);

/* What to call the model in messages. */
const char *nn_properties_model_name(const NnProperties *properties);

NnSettings *nn_properties_resolve(const NnProperties *properties, NnModel *model, GError **error);

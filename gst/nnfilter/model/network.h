/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A loaded model with all its settings, not yet tied to a frame size or a device. Immutable and
 * reference counted. */
#pragma once

#include <gio/gio.h>
#include <gst/nn/nn.h>

#include "engine/plan/plan.h"
#include "properties.h"
#include "vision/geometry.h"

typedef struct NnNetwork {
    NnProperties properties;
    NnModel *model;
    NnSettings *settings;
    GstNnModelInfo *info;

    char **outputs;     /* what a run gives: the chosen outputs, then the input if it is attached */
    GArray *states;     /* of NnStateLink */
    GHashTable *inputs; /* the user's NnTensor for an input's name */
    NnGraph *graph;     /* set if the input's size does not depend on the frame */
} NnNetwork;

/* Errors name the cause; the caller adds nn_properties_model_name(). */
NnNetwork *nn_network_load(const NnProperties *properties, GCancellable *cancellable,
                           GError **error);

/* The same network, with the properties that only decide how frames are packed. */
NnNetwork *nn_network_repack(const NnNetwork *network, const NnProperties *properties,
                             GError **error);

NnNetwork *nn_network_ref(NnNetwork *network);
void nn_network_unref(NnNetwork *network); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnNetwork, nn_network_unref)

/* The graph for an image input of that size. Every input but the image and the states is bound. */
NnGraph *nn_network_build(const NnNetwork *network, NnSize size, GError **error);

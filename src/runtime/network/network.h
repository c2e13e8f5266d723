/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A model with all its settings, not yet tied to a frame size or a device. It is a value:
 * immutable, reference counted, and replaced whole. */
#pragma once

#include "engine/plan/plan.h"
#include "vision/geometry.h"

typedef struct NnNetwork {
    NnModel *model;
    NnSettings *settings;

    char **outputs;     /* what a run gives: the chosen outputs, then the input if it is attached */
    GArray *states;     /* of NnStateLink */
    GHashTable *inputs; /* the user's NnTensor for an input's name */
    GHashTable *arrays; /* the .npy files as they were read, by the name that `inputs` gave them */

    /* Set if the input's size does not depend on the frame. Like networks share it. */
    NnGraph *graph;
    struct NnSharedGraph *shared;
} NnNetwork;

typedef struct NnNetworkParams {
    const char *location;                     /* of the model, or NULL */
    const char *properties[NN_SETTING_COUNT]; /* as in NnSettingsParams */
    const char *outputs;                      /* a list; NULL is all */
    bool attach_input;

    /* Optional: one of the same model, whose files are not read again, but for those that `inputs`
     * names if `new_inputs`. */
    const NnNetwork *earlier;
    bool new_inputs;
} NnNetworkParams;

/* Refuses whatever no frame size could mend. Errors name the cause; the caller adds the model. */
NnNetwork *nn_network_new(NnModel *model, const NnNetworkParams *params, GError **error);

NnNetwork *nn_network_ref(NnNetwork *network);
void nn_network_unref(NnNetwork *network); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnNetwork, nn_network_unref)

/* The graph for an image input of that size. Every input but the image and the states is bound. */
NnGraph *nn_network_build(const NnNetwork *network, NnSize size, GError **error);

/* What such a graph binds an input to: the user's value, the family's, or NULL. */
NnTensor *nn_network_input_value(const NnNetwork *network, const NnPort *input, NnSize size);

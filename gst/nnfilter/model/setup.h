/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an element's properties come to. Both objects are reference counted, so that a frame that is
 * still on its way keeps those that it began with. */
#pragma once

#include <gst/nn/nn.h>

#include "properties.h"
#include "runtime/contest/contest.h"

/* Immutable. */
typedef struct NnSetup {
    NnProperties properties;
    NnNetwork *network;
    GstNnModelInfo *info; /* for the metas */
} NnSetup;

/* Reads the model that the properties name. Errors here and below name only the cause. */
NnModel *nn_setup_read_model(const NnProperties *properties, GCancellable *cancellable,
                             GError **error);

/* The arguments are those of nn_properties_resolve(). */
NnSetup *nn_setup_new(const NnProperties *properties, NnModel *model, const NnNetwork *earlier,
                      NnPropertySet changed, GError **error);
NnSetup *nn_setup_ref(NnSetup *setup);
void nn_setup_unref(NnSetup *setup); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnSetup, nn_setup_unref)

static inline const char *nn_setup_name(const NnSetup *setup)
{
    return gst_nn_model_info_get_name(setup->info);
}

/* One stream's hold on a compiled model, which others may hold too. */
typedef struct NnHold {
    NnCompiled *compiled;
    NnSize size; /* of its input */
    NnState state;
    struct NnHold *reduced; /* NULL, or the same model for a reduced view of the frame */

    /* The loader's. */
    char *reason;       /* for its back end */
    NnContest *contest; /* NULL unless that was a provisional choice */
    bool is_judged;     /* the reason is the contest's */
} NnHold;

NnHold *nn_hold_new(NnNetwork *network, NnSize size, const NnTarget *target);
NnHold *nn_hold_ref(NnHold *hold);
void nn_hold_unref(NnHold *hold); /* accepts NULL */

/* As nn_compiled_is_settled() and nn_compiled_wait(), for both of its models. */
bool nn_hold_is_settled(const NnHold *hold);
bool nn_hold_wait(const NnHold *hold, GCancellable *cancellable, GError **error);

/* Whose textures it reads; NULL on the CPU, and where Vulkan has no bridge. */
static inline GstGLContext *nn_hold_context(const NnHold *hold)
{
    return nn_compiled_choice(hold->compiled)->context;
}

static inline int nn_hold_n_outputs(const NnHold *hold)
{
    return nn_plan_info(nn_compiled_plan(hold->compiled))->n_outputs;
}

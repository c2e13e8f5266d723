/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The models whose tensors an nndecode has met: their settings, and what was said of each. */
#pragma once

#include "../results/object-class.h"
#include "findings.h"

typedef struct GstNnKnownModel {
    GstNnModelInfo *info;
    NnSettings *settings;
    GPtrArray *names;   /* the label of each class, once a run has been decoded */
    GPtrArray *classes; /* for its tensor metas: those that are kept, if it locates them */
    gboolean warned, doubted;
} GstNnKnownModel;

typedef struct GstNnKnownModels {
    GstElement *element; /* that posts the messages */
    GQueue list;         /* the last used first */

    /* In place of each model's own, unless NULL or negative. Forget the models after a change. */
    gchar *labels;
    gdouble threshold, iou_threshold;
    NnObjectClass *object_class;
    gboolean unchecked; /* a model has come since the last check */
} GstNnKnownModels;

/* It is valid until the next call. */
GstNnKnownModel *gst_nn_known_models_find(GstNnKnownModels *models, GstNnModelInfo *info,
                                          GError **error);
void gst_nn_known_models_forget(GstNnKnownModels *models);

/* Takes the model's classes, or NULL for those of its settings. */
void gst_nn_known_models_learn(GstNnKnownModels *models, GstNnKnownModel *model, GPtrArray *classes,
                               gboolean locates);

/* Fails if `object_class` names a class that none of the models has. */
gboolean gst_nn_known_models_check(GstNnKnownModels *models, GError **error);

/* Each posts a warning, once for a model. The text may be NULL. */
void gst_nn_known_models_warn(GstNnKnownModels *models, GstNnKnownModel *model, const gchar *text);
void gst_nn_known_models_doubt(GstNnKnownModels *models, GstNnKnownModel *model,
                               const gchar *doubt);

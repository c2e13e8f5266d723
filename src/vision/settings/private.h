/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "vision/families/family.h"

/* Reads numbers apart by commas or spaces, perhaps in brackets. Gives how many, or -1 if there are
 * more than `most`, or anything else. */
int nn_parse_numbers(const char *text, double *numbers, int most);

/* The strings of a Python or JSON list, or of a dictionary whose keys count from 0; or NULL. */
char **nn_parse_names(const char *text);

/* The contents of a file of UTF-8 text, without a byte order mark and with "\n" for line ends. */
char *nn_read_text(const char *path, GError **error);

/* Sets a number, or one for each of three channels. */
bool nn_settings_set_numbers(NnSettings *settings, NnSetting setting, const double *numbers,
                             int count, NnSource source, GError **error);
/* Sets the labels, and turns line ends in them into spaces. */
bool nn_settings_set_labels(NnSettings *settings, char **labels, NnSource source, GError **error);

/* NN_SETTING_COUNT if there is none of that name. */
NnSetting nn_setting_find(const char *name);

/* Each sets what its source has to say. `directory` holds the sidecar's label file. */
bool nn_read_metadata(NnSettings *settings, GHashTable *metadata, GError **error);
bool nn_read_sidecar(NnSettings *settings, const NnSignature *signature, const char *model_path,
                     GError **error);
bool nn_parse_sidecar(NnSettings *settings, const NnSignature *signature, const char *text,
                      const char *directory, GError **error);

/* Finds the true shapes of the outputs for an input of the signature's size, and how they end. It
 * leaves the shapes that depend on data. */
typedef bool (*NnProbeFunc)(const NnSignature *signature, NnPort *outputs, NnActivation *endings,
                            void *data);

/* nn_settings_resolve(), for a model that is known only by these. `probe` may be NULL. */
typedef struct NnModelView {
    NnModelFacts facts; /* with no image and no endings yet */
    const NnPort *outputs;
    int n_outputs;
    NnProbeFunc probe;
    void *probe_data;
} NnModelView;

NnSettings *nn_settings_resolve_view(const NnModelView *view, const NnSettingsParams *params,
                                     GError **error);

/* Chooses the family, unless it is set, and takes its settings. The signature's outputs are the
 * declared ones. */
bool nn_recognise(NnSettings *settings, const NnSignature *declared, const NnModelView *view,
                  GError **error);

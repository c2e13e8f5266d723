/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "vision/families/family.h"

/* Reads numbers apart by commas or spaces, perhaps in brackets. Gives how many, or -1 if there are
 * more than `most`, or anything else. */
int nn_parse_numbers(const char *text, double *numbers, int most);

/* The strings of a Python or JSON list, or of a dictionary whose keys are class numbers; or NULL.
 */
char **nn_parse_names(const char *text);

/* The contents of a file of UTF-8 text, without a byte order mark and with "\n" for line ends. */
char *nn_read_text(const char *path, GError **error);

/* The same, as it was when the `earlier` settings, which may be NULL, read it: the file may now be
 * meant for another model. The settings own it. */
const char *nn_settings_text_of(NnSettings *settings, const NnSettings *earlier, const char *path,
                                GError **error);

/* Sets a number, or one for each of three channels. */
bool nn_settings_set_numbers(NnSettings *settings, NnSetting setting, const double *numbers,
                             int count, NnSource source, GError **error);
/* Sets the labels, and turns line ends in them into spaces. */
bool nn_settings_set_labels(NnSettings *settings, char **labels, NnSource source, GError **error);
/* Sets them from the text of a label file of that name. */
bool nn_settings_set_label_file(NnSettings *settings, const char *text, const char *name,
                                NnSource source, GError **error);

/* Reads NN_SETTING_QUANTIZATION. */
bool nn_parse_quantizations(NnSettings *settings, const char *text);

/* Fits the normalisation to an input of integers. False if that leaves it as much a guess as it
 * was. */
bool nn_fit_integers(NnSettings *settings, const NnPort *image);

/* NN_SETTING_COUNT if there is none of that name. */
NnSetting nn_setting_find(const char *name);

/* Each sets what its source has to say. */
bool nn_read_metadata(NnSettings *settings, GHashTable *metadata, GError **error);
bool nn_read_folder(NnSettings *settings, const NnSettingsParams *params, GError **error);
bool nn_read_sidecar(NnSettings *settings, const NnSignature *signature,
                     const NnSettingsParams *params, GError **error);

/* Finds the true shapes of the outputs for an input of the signature's size, and how they end. It
 * leaves the shapes that depend on data. It may give the graph too. */
typedef bool (*NnProbeFunc)(const NnSignature *signature, NnPort *outputs, NnScoring *endings,
                            NnGraph **graph, void *data);

/* Sets NN_SETTING_QUANTIZATION for the outputs that the graph rounds to steps of one size. */
void nn_read_scales(NnSettings *settings, const NnGraph *graph);

/* Whether all that reads the input first brings it down from pixels up to 255. */
bool nn_graph_normalises(const NnGraph *graph, int input);

/* A family, and how well the model fits it. */
typedef struct NnFamilyChoice {
    const NnFamily *family;
    const NnFamily *rival; /* fits as well, so that neither is chosen */
    NnFit fit;
    NnMatch match;
} NnFamilyChoice;

/* Whether the graph may have more to say than the shapes that led to the choice. */
bool nn_wants_evidence(const NnSignature *signature, const NnFamilyChoice *choice);

/* Sets the layout where the graph shows another than the family's, and changes the choice to suit
 * it. Where several would fit, it leaves no family, and the settings' refusal. */
void nn_settle_layout(NnSettings *settings, const NnSignature *signature, NnFamilyChoice *choice);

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

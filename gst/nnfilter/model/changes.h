/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What each g_object_set() asked of a running model, until it has taken effect or been refused.
 *
 * A change that sets the model takes all properties with it. Any other brings only what it set to
 * the model that runs, so nothing of a refused change gets there later. The owner locks. */
#pragma once

#include "properties.h"

/* It starts as zeros. */
typedef struct NnChanges {
    NnPropertySet staged; /* during g_object_set() */
    GQueue waiting, taken;
} NnChanges;

void nn_changes_clear(NnChanges *changes);

/* Makes a change of what is staged. It overtakes a waiting one of the same kind. */
void nn_changes_commit(NnChanges *changes, const NnProperties *properties);

/* Takes all that waits, since a model and the settings that it needs may come in several calls.
 * Gives what they set. Unless that is nothing, it fills `wanted`, which starts as zeros. */
NnPropertySet nn_changes_take(NnChanges *changes, const NnProperties *running,
                              NnProperties *wanted);

/* Whether another model has been set since the changes were taken. */
bool nn_changes_overtaken(const NnChanges *changes);

/* How what was taken has fared. */
typedef enum NnOutcome {
    NN_OUTCOME_APPLIED,
    NN_OUTCOME_STOPPED,  /* it all waits again */
    NN_OUTCOME_NO_MODEL, /* the model could not be read; the other changes wait again */
    NN_OUTCOME_FAILED,   /* if there were several changes, each will be taken alone */
} NnOutcome;

/* Returns whether a change was refused for good. */
bool nn_changes_settle(NnChanges *changes, NnOutcome outcome);

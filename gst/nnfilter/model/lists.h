/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The lists in the `outputs`, `state` and `inputs` settings. Each accepts NULL as empty. */
#pragma once

#include "engine/model.h"
#include "engine/plan/plan.h"

/* Splits at commas and semicolons, trims, and leaves out what is empty. */
char **nn_list_split(const char *text);

/* As nn_list_split(), but each must be an output of the model. */
char **nn_list_parse_outputs(const char *text, const NnModel *model, GError **error);

/* Of NnStateLink, whose names belong to the model. */
GArray *nn_list_parse_states(const char *text, const NnModel *model, GError **error);

/* From an input's name, which belongs to the model, to an NnTensor. */
GHashTable *nn_list_parse_inputs(const char *text, const NnModel *model, GError **error);

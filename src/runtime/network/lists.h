/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The lists in the `outputs`, `state` and `inputs` settings. Each accepts NULL as empty. */
#pragma once

#include "engine/plan/plan.h"
#include "import/model.h"

/* As nn_list_split(), but each must be an output of the model. */
char **nn_list_parse_outputs(const char *text, const NnModel *model, GError **error);

/* Of NnStateLink, whose names belong to the model. */
GArray *nn_list_parse_states(const char *text, const NnModel *model, GError **error);

/* Gives the array in the file that `inputs` calls `name`. Its error names the file. */
typedef NnTensor *(*NnArrayFunc)(const char *name, void *data, GError **error);

/* From an input's name, which belongs to the model, to an NnTensor. */
GHashTable *nn_list_parse_inputs(const char *text, const NnModel *model, NnArrayFunc read_array,
                                 void *data, GError **error);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs WebNN's conformance cases, in their JSON form, through the public builder. */
#pragma once

#include <json-glib/json-glib.h>
#include <nnengine/nnengine.h>
#include <stdbool.h>

/* One call of an operator. */
typedef struct Call {
    const char *name;
    NneBuilder *builder;
    GHashTable *operands;  /* by name */
    JsonObject *arguments; /* with the options among them */
    GPtrArray *scratch;    /* freed after the call */
} Call;

/* Also takes strings, such as "NaN" and the big integer "12n". */
double number_of(JsonNode *node);

NneList list_of(const Call *call, JsonArray *numbers);
NneOperand *operand_argument(const Call *call, const char *key);

/* Fills `results`, which has room for `count`. */
void apply_operator(const Call *call, NneOperand **results, int count);

typedef struct Tolerance {
    double ulps, absolute; /* either may hold */
} Tolerance;

Tolerance tolerance_of(const Call *call, NneOperand *result);

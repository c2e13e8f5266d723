/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "common/shared-context.h"
#include "inject.h"

/* Does the whole job, from nothing to nothing. Gives a digest of its answer, or an error. */
typedef char *Attempt(const void *data, GError **error);

/* Fails the first call of that kind, then the second, and so on until there is none left. Each
 * attempt must give the right answer or an error that names the cause, and must leave no memory,
 * descriptor or GL object behind. At least `least_errors` must end in an error. */
void sweep(Fault fault, Attempt *attempt, const void *data, int least_errors);

/* A file in a folder that lasts as long as the program, as does the string. */
const char *scratch_path(const char *name);
void save(const char *name, const void *data, gssize size);

void add_engine_tests(void);
void add_pipeline_tests(void);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where lines go: whatever a location names. It outlasts a run, and so knows its own file again. */
#pragma once

#include "existing.h"

typedef struct NnOutlet NnOutlet;

NnOutlet *nn_outlet_new(const char *location);
void nn_outlet_free(NnOutlet *outlet); /* once it is stopped */
const char *nn_outlet_location(const NnOutlet *outlet);

/* Changes no file. */
bool nn_outlet_start(NnOutlet *outlet, NnExisting existing, GError **error);
bool nn_outlet_stop(NnOutlet *outlet, GError **error);

/* Before a run's first line: deals with an earlier run's file. */
bool nn_outlet_claim(NnOutlet *outlet, NnExisting existing, GError **error);

/* For a run without lines: makes an empty file, unless there is one. */
bool nn_outlet_touch(NnOutlet *outlet, GError **error);

/* Takes `line`. A file has it at once, and a reader once nn_outlet_wait() gives 0. */
bool nn_outlet_write(NnOutlet *outlet, GBytes *line, GError **error);

/* Waits a moment for the reader. Gives the bytes that are still not written, or -1. */
gint64 nn_outlet_wait(NnOutlet *outlet, GError **error);

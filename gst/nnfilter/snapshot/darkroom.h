/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Encodes views and writes them to new files, on a thread of its own. */
#pragma once

#include <gst/gst.h>
#include <stdbool.h>

typedef struct NnDarkroom NnDarkroom;

/* Makes the folder. `element` posts a message for each file, and an error for the first failure. */
NnDarkroom *nn_darkroom_new(GstElement *element, const char *folder, GError **error);

/* Both wait until all is written. */
void nn_darkroom_drain(NnDarkroom *darkroom);
void nn_darkroom_free(NnDarkroom *darkroom);

/* Takes `about`, an "nn-event" or a structure with `track` and perhaps `label`, from which the file
 * gets its name. Waits while too much is queued. */
void nn_darkroom_add(NnDarkroom *darkroom, GstSample *view, GDateTime *time, GstStructure *about);

bool nn_darkroom_has_failed(NnDarkroom *darkroom);

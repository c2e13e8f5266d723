/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames' tensors as .npy files in a folder. */
#pragma once

#include <gst/gst.h>

#include "existing.h"

/* Makes the folder if need be, and sees that it can be written. */
bool nn_tensor_folder_make(const char *folder, GError **error);

/* Deals with an earlier run's tensors, and raises `frame` past those that stay. Gives a descriptor
 * that keeps other nnlogs out until it is closed, or -1. */
int nn_tensor_folder_claim(const char *folder, NnExisting existing, guint64 *frame, GError **error);

/* Writes FRAME-INDEX.npy for each tensor that no earlier frame carried. The index counts through
 * all the buffer's tensor metas, so a tensor keeps its index when another model skips the frame. */
bool nn_write_tensor_files(const char *folder, guint64 frame, GstBuffer *buffer, GError **error);

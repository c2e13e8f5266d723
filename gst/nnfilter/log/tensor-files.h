/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A frame's tensors as .npy files. */
#pragma once

#include <gst/gst.h>
#include <stdbool.h>

/* Writes FRAME-INDEX.npy for each tensor that no earlier frame carried. The index counts through
 * all the buffer's tensor metas, so a tensor keeps its index when another model skips the frame. */
bool nn_write_tensor_files(const char *directory, guint64 frame, GstBuffer *buffer, GError **error);

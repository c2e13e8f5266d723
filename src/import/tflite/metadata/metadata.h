/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a file says about its use, as the `nnfilter.` keys that any model's metadata may have. */
#pragma once

#include "import/tflite/file/file.h"

/* From the graph: scales and zero points, states, and which outputs are the detections. */
void tfl_describe_ports(const TflFile *file, GHashTable *metadata);

/* From TFLite's metadata and the appended archive: the normalisation and the labels. */
bool tfl_read_metadata(const TflFile *file, GHashTable *metadata, GError **error);

/* From the FlatBuffer that describes a MediaPipe detector, which has an input: its family and
 * anchors. */
void tfl_read_anchors(const TflFile *file, FlatBuffer *fb, GHashTable *metadata);

/* From the archive: the keys that Ultralytics gives its ONNX files too. */
bool tfl_read_ultralytics(const TflFile *file, GHashTable *metadata, GError **error);

/* Takes `text`, and leaves it out if it is empty. */
void tfl_set_metadata(GHashTable *metadata, const char *key, GString *text);

void tfl_append_real(GString *text, float number);

/* Sets `text` to a member of the zip archive that ends the file, as UTF-8; or to NULL, which is no
 * error, if there is no such archive or member. */
bool tfl_read_member(const TflFile *file, const char *name, char **text, GError **error);

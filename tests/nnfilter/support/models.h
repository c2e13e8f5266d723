/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Small models whose answers are easy to work out. Each gives a path, valid until the tests end. */
#pragma once

#include "engine/shape.h"
#include "engine/type.h"

/* As in common/onnx-text.h. The same text gives the same path. */
const char *model_from(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* From "image" to "mean" and "peak" (float, one value each) over all of it. -1 is a free size. */
const char *model_summary(NnType type, NnShape image);

/* The same, on floats of [1,3,height,width]. */
const char *model_plain(int width, int height);

/* "out" [3] = mean of "image" [1,3,8,8] * "gain" [1] + "bias" [3, int64]. */
const char *model_with_inputs(void);

/* "h:out" = 0.75 * "h:in" + sqrt("image" [1,3,?,?]), where "h:in" is of free size; "y" is its mean.
 */
const char *model_recurrent(void);

/* "mean" as above, and "odd" from an operator that does not exist. */
const char *model_unsupported(bool free_size);

/* "mean" again, beside several convolutions, so that compiling takes a while. */
const char *model_deep(void);

/* Gives its square input back, which nnvideo takes for a picture. -1 is a free size. */
const char *model_picture(int size);

/* For family=boxes: always finds one object. */
const char *model_detector(void);

/* A path in the tests' own folder; with `contents`, also the file. */
const char *scratch_file(const char *name, const void *contents, gssize size);
void scratch_remove(void);

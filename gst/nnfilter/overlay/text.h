/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Plain text in any script, as 8-bit coverage. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct NnTypesetter NnTypesetter;

typedef struct NnTextImage {
    int width, height;
    uint8_t coverage[];
} NnTextImage;

/* One thread may use it at a time. */
NnTypesetter *nn_typesetter_new(void);
void nn_typesetter_free(NnTypesetter *typesetter);

/* One line, `size` pixels to the em, shortened with an ellipsis to `max_width`. It is valid until
 * the next call. NULL for no text, and always in a build without Pango. */
const NnTextImage *nn_typeset(NnTypesetter *typesetter, const char *text, int size, int max_width);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kinds of file that the anonymiser writes. */
#pragma once

#include "../support/program.h"

typedef struct Format {
    const char *suffix;
    const char *muxer;                       /* NULL for a picture */
    const char *const *video, *const *audio; /* lines that encode, the best first */
    bool even;                               /* the sides must be */
} Format;

/* By the name's suffix. */
const Format *format_of(const char *path, GError **error);

/* The first of those lines whose elements are installed. */
const char *format_choose(const char *const *lines, GError **error);

/* Whether that sound can go into the file as it is. */
bool format_can_copy(const Format *format, const GstCaps *caps);

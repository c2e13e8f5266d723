/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the process holds, to compare before and after. */
#pragma once

#include <glib.h>

typedef struct Census {
    int gl_objects;     /* by the back end's count, in all contexts */
    int shared_objects; /* by the driver's word, in the shared context, whoever made them */
    int descriptors;
    int gst_objects; /* by the leaks tracer; 0 if it is off */
    gsize heap_bytes, resident_bytes;
} Census;

Census take_census(void);

/* Compares all but the bytes. */
void assert_no_growth(Census before);

/* The number in that environment variable, by which the long runs ask for more. */
int rounds(const char *variable, int otherwise);

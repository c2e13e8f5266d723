/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fails one call to the C library, which this program stands in front of. Only the calls that the
 * product makes count, whether directly or through GLib: drivers and GStreamer are left alone. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* More than any table of a small model takes, and no more than the tests' tensors. */
#define LARGE_BYTES 65536

typedef enum Fault {
    FAULT_MEMORY, /* an allocation of LARGE_BYTES or more gives NULL */
    FAULT_FILE,   /* access(), open(), read() or pread() gives EIO */
} Fault;

/* The n-th next call will fail, counting from 1. */
void fault_arm(Fault fault, int n);

/* Returns whether that call came. */
bool fault_disarm(void);

/* Grows by at least 1 with each block that is allocated and not freed, anywhere in the process. */
gint64 heap_in_use(void);

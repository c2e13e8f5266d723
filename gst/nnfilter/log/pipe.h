/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes to what has a reader, who may stall or leave: a pipe, a socket or a device.
 *
 * A thread does it, because a blocked write cannot be interrupted, and a descriptor that we share
 * with other programs must stay blocking. A process has one for each destination, so lines never
 * mix, and a run that starts during a stall queues up behind the last. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

typedef struct NnPipe NnPipe;

/* Takes `fd`, which `status` describes. It is -1 if `path` is a FIFO that has no reader yet. */
NnPipe *nn_pipe_open(const char *path, int fd, const struct stat *status);

/* Returns soon. A reader that has stalled still gets the rest, for as long as the process lives. */
void nn_pipe_close(NnPipe *pipe);

/* Takes `line`. Gives the position of its end. */
guint64 nn_pipe_push(NnPipe *pipe, GBytes *line);

/* Waits a moment for all before `position` to be written. Gives the bytes that are not, or -1 and
 * errno. */
gint64 nn_pipe_wait(NnPipe *pipe, guint64 position);

/* Blocks until all is written, or gives false and errno. */
bool nn_write_all(int fd, GBytes *bytes);

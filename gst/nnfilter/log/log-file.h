/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A log in an ordinary file. Paths here are absolute, and end in no symbolic link. */
#pragma once

#include <sys/stat.h>

#include "existing.h"

/* `own` is the file that the element wrote before it was started again, or zeros. */

/* Fails where opening surely would, and changes nothing. */
bool nn_log_file_check(const char *path, NnExisting existing, const struct stat *own,
                       GError **error);

/* Gives a descriptor that appends, or -1, and updates `own`. A file that another nnlog has open is
 * no earlier run's, so the two share it. */
int nn_log_file_open(const char *path, NnExisting existing, struct stat *own, GError **error);

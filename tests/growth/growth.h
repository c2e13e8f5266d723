/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Work whose cost must grow no faster than n log n. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Case {
    const char *name;
    void (*run)(const struct Case *self, int size);
    int small, large; /* of what the name counts */
    const char *text; /* these two are for `run` */
    int variant;
} Case;

/* Each list ends with a case that has no name. */
extern const Case decoder_cases[], track_cases[], element_cases[];

/* `while (measuring()) work();` finds the least processor time of a round, but for the first. */
bool measuring(void);

/* Leaves what the round has done so far out of its time. */
void restart_round(void);

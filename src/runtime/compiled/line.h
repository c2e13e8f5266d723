/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The order in which requests get a device. The one whose turn it is may take others that wait
 * along with it, and those then sleep until it has served them. Thread-safe. */
#pragma once

#include "runtime/errand.h"

typedef struct NnLine {
    GMutex lock;
    int room;       /* for more requests to run; 0 while any wait */
    GQueue waiting; /* of NnTicket */
} NnLine;

typedef enum NnStanding {
    NN_STANDING_WAITS,
    NN_STANDING_LEADS, /* until nn_line_leave() */
    NN_STANDING_TAKEN,
    NN_STANDING_SERVED,
} NnStanding;

typedef struct NnTicket {
    int members;           /* that it brings to a batch; 0 if it must run by itself */
    struct NnTicket *next; /* in its batch */

    NnStanding standing;
    GCond called;
} NnTicket;

void nn_line_init(NnLine *line, int width);
void nn_line_clear(NnLine *line);

/* Waits until the ticket leads or has been served. It fails if `cancellable` fires first. */
bool nn_line_enter(NnLine *line, NnTicket *ticket, GCancellable *cancellable, GError **error);

/* The members of `leader` and of those that wait, in order, as far as they fit within `most`. */
int nn_line_count(NnLine *line, const NnTicket *leader, int most);

/* Takes those tickets, and links them to `leader`. */
void nn_line_take(NnLine *line, NnTicket *leader, int most);

/* Hands the room on, and wakes those that were taken. */
void nn_line_leave(NnLine *line, NnTicket *leader);

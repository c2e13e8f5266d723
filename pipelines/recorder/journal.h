/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Takes a camera's lines from nnlog, through a pipe, to its events.jsonl and to the broker. */
#pragma once

#include "broker.h"
#include "store.h"

typedef struct Journal Journal;

/* `broker` may be NULL. */
Journal *journal_new(Store *store, Broker *broker, const char *camera, GError **error);

/* It takes what is left in the pipe. */
void journal_free(Journal *journal);

/* For nnlog. */
const char *journal_location(const Journal *journal);

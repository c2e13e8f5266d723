/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps a camera's last seconds of packets, and cuts clips from them. Any thread may call it. Times
 * are the stream's PTS. */
#pragma once

#include "store.h"

typedef struct Reel Reel;

Reel *reel_new(Store *store, const char *folder, GstClockTime before, GstClockTime after);
void reel_free(Reel *reel);

/* `caps` are of a kind that a clip takes. */
void reel_add(Reel *reel, GstCaps *caps, GstBuffer *packet);

/* Asks for a clip round that time. Those that overlap become one. */
void reel_mark(Reel *reel, GstClockTime time);

/* Ends the clip, and forgets the stream. */
void reel_end(Reel *reel);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One Matroska file, made of packets as they are. */
#pragma once

#include "store.h"

typedef struct Clip Clip;

/* Whether packets of that kind can go into a clip. */
bool clip_takes(const GstCaps *caps);

/* `first` is a key frame, which is yet to be written. */
Clip *clip_begin(Store *store, const char *folder, GstCaps *caps, GstBuffer *first, GError **error);
void clip_write(Clip *clip, GstBuffer *packet);

/* Takes the clip, and finishes it on the main loop. */
void clip_end(Clip *clip);

/* Of all clips. */
bool clip_any_unfinished(void);

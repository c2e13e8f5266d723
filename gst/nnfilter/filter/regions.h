/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which parts of a frame a model is to see. */
#pragma once

#include <gst/gst.h>

#include "../results/object-class.h"
#include "vision/geometry.h"

typedef struct NnRegion {
    int id;        /* of its object, or GST_NN_NO_PARENT for the frame */
    guint64 track; /* 0 if it is not tracked */
    GQuark label;
    NnRect box;                /* in frame coordinates */
    const GstNnObject *object; /* or NULL. It lasts only while its frame is being handled */
} NnRegion;

/* "x,y,width,height". With no text, `roi` covers any frame. After an error it is as it was. */
bool nn_parse_roi(const char *text, NnRect *roi, GError **error);

/* Appends an NnRegion for each region meta of `object_class`, and whose centre is in `roi` if that
 * is not NULL. The buffer is writable: metas that share an id get new ones, so that a result can
 * name its object. */
void nn_find_objects(GstBuffer *buffer, const NnObjectClass *object_class, const NnRect *roi,
                     GArray *regions);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events and zones of a results meta, as a part of its stored form. */
#pragma once

#include <gst/nn/gstnnresultsmeta.h>

#define STORED_EVENT "(umsbttmsi)"
#define STORED_ZONE "(sbadttat)"
#define STORED_EVENTS_AND_ZONES "(a" STORED_EVENT "a" STORED_ZONE ")"

GVariant *gst_nn_store_events(const GstNnResultsMeta *results);
gboolean gst_nn_restore_events(GVariant *variant, GstNnResultsMeta *results);

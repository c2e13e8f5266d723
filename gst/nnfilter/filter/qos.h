/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Quality of service for an element that never drops a frame: a late one only goes uninferred.
 * Not even that happens while an element downstream hides by the results. */
#pragma once

#include <gst/base/gstbasetransform.h>
#include <stdbool.h>

/* Running times, under the element's object lock. Zeros are a fresh start. */
typedef struct NnQos {
    GstClockTime earliest;     /* a frame before this would reach the sink too late */
    GstClockTime last_in_time; /* of the last frame that was let through to the model */
} NnQos;

void nn_qos_reset(NnQos *qos, GstBaseTransform *element);
void nn_qos_update(NnQos *qos, GstBaseTransform *element, GstEvent *event);
bool nn_qos_is_late(NnQos *qos, GstBaseTransform *element, GstBuffer *frame);

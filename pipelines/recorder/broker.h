/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Publishes to an MQTT broker, and keeps the messages while that is away. */
#pragma once

#include "config.h"

typedef struct Broker Broker;

/* From the group [mqtt]. It connects in the background. */
Broker *broker_new(const Config *config, GError **error);

/* Waits a moment for the last messages. */
void broker_free(Broker *broker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Broker, broker_free)

void broker_publish(Broker *broker, const char *camera, const char *text, gsize size);

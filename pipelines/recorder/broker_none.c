/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "broker.h"

Broker *broker_new(const Config *config, GError **error)
{
    (void) fail(error, "this build has no MQTT; install libmosquitto-dev, and build again");
    return NULL;
}

void broker_free(Broker *broker)
{
}

void broker_publish(Broker *broker, const char *camera, const char *text, gsize size)
{
}

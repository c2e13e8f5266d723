/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One camera, in a pipeline of its own. The feed comes and goes, while the elements after it stay
 * and so keep their model, their ids and their counts. It runs on the main loop. */
#pragma once

#include "broker.h"
#include "store.h"

typedef struct Camera Camera;

/* Loads the model and checks the settings, but does not connect yet. `broker` may be NULL. */
Camera *camera_new(const Config *config, const char *group, Store *store, Broker *broker,
                   GError **error);
void camera_free(Camera *camera);

void camera_start(Camera *camera);

/* It is done once its tracks have left, and all is written. */
void camera_stop(Camera *camera);

bool camera_is_done(const Camera *camera);
bool camera_has_failed(const Camera *camera);

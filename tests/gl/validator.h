/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Drivers forgive what the GLSL specifications do not, so glslang judges every shader as well. */
#pragma once

#include "gl/device/device.h"

/* From now on, keeps each shader that the device compiles. */
void validator_watch(NnGlDevice *device);

/* Whether all of those are valid in the version that they declare. */
bool validator_finish(void);

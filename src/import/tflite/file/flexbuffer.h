/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Custom operators keep their options in a FlexBuffer: a map that needs no schema. */
#pragma once

#include "import/flatbuffer.h"

/* The number or boolean under `key`, or `otherwise`. `map` is marked if it is damaged. */
double flex_number(FlatBuffer *map, const char *key, double otherwise);

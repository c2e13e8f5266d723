/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The parts of a frame that a model did not look at. */
#pragma once

#include "engine/box.h"

/* Takes `seen` out of an array of NnBox. Slivers, which come from rounding, go too. */
void nn_unseen_subtract(GArray *unseen, NnBox seen);

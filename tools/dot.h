/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine/plan/plan.h"

/* Prints the plan's steps as a Graphviz graph. */
void print_dot(const NnPlanInfo *info);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "harness.h"

/* Runs the builder's graph with each instruction set, on one thread and on three. Each element must
 * be within `absolute + relative * |expected|` of the reference's. */
void assert_like_reference(NnBuilder *b, const NnFeed *feeds, double relative, double absolute);

/* The same, where `count` of the fast back end's steps must have `kernel` in their description. */
void assert_steps_like_reference(Scene *s, const char *kernel, int count, double relative,
                                 double absolute);

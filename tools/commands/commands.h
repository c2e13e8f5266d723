/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each command prints its report on stdout, and leaves the cause of a failure to main(). */
#pragma once

#include "options.h"

bool command_inspect(const Options *options, GError **error);
bool command_run(const Options *options, GError **error);
bool command_test(const Options *options, GError **error);
bool command_check(const Options *options, GError **error);
bool command_bench(const Options *options, GError **error);

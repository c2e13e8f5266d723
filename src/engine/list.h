/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The one way to read a list that a user has typed. */
#pragma once

#include <glib.h>

/* Splits at commas and semicolons, trims, and leaves out what is empty. Accepts NULL. */
char **nn_list_split(const char *text);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "../support/program.h"

/* No tag but a language leaves that pad, so no location, date or device's name does. */
void tags_remove_at(GstPad *pad);

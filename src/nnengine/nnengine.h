/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The one header that applications include. */
#pragma once

#include <nnengine/builder.h>
#include <nnengine/model.h>
#include <nnengine/operators.h>
#include <nnengine/session.h>
#include <nnengine/types.h>

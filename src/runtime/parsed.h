/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The models that this process holds, by content. Any thread may call these. */
#pragma once

#include <gio/gio.h>

#include "import/model.h"

/* The model that is held already for the same bytes and external data, or else a new one. */
NnModel *nn_parsed_get(NnOrigin *origin, GCancellable *cancellable, GError **error);

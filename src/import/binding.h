/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What every importer does with the caller's names and bindings. */
#pragma once

#include "engine/graph/builder.h"
#include "import/model.h"

/* The shape that an input gets. Sizes that nothing decides stay free, but for the first. */
bool nn_binding_shape(const NnBinding *binding, const NnPort *port, NnShape *shape, GError **error);

/* Adds the input, in a shape with no free size. */
NnValue nn_binding_add(NnBuilder *b, const NnBinding *binding, const NnPort *port,
                       const NnShape *shape);

/* Its index among `ports`, of NnPort; or -1, with an error that lists them. `kind` is "input" or
 * "output". */
int nn_port_require(const GArray *ports, const char *kind, const char *name, GError **error);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Text that is the same for two graphs exactly if they are: what they are shared by. A key has its
 * model's address, so it holds only while that model lives. */
#pragma once

#include "runtime/network/network.h"

GString *nn_key_of_network(const NnNetwork *network, NnSize size);
GString *nn_key_of_graph(const NnModel *model, const NnGraph *graph, const char *const *outputs);

/* With its length, since a name may hold anything. */
void nn_key_add(GString *key, const char *text);

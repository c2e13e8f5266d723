/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/npy.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(NnTensor) tensor = nn_npy_parse(bytes, &error);
    g_assert(!tensor != !error);
    return 0;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/error.h"

GQuark nn_error_quark(void)
{
    return g_quark_from_static_string("nn-error-quark");
}

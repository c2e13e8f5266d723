/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For builds without Pango. */
#include "text.h"

NnTypesetter *nn_typesetter_new(void)
{
    return NULL;
}

void nn_typesetter_free(NnTypesetter *typesetter)
{
}

const NnTextImage *nn_typeset(NnTypesetter *typesetter, const char *text, int size, int max_width)
{
    return NULL;
}

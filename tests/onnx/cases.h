/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Small models, and what each gives. */
#pragma once

typedef struct Case {
    const char *name, *model;
    /* Each output as "type [shape] values;", with each input counting up from 0; or, after "!", a
     * part of the error. */
    const char *expected;
} Case;

extern const Case cases[];

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The command line, parsed and checked. */
#pragma once

#include "runtime/choice.h"

typedef enum Takes {
    TAKES_FOLDERS = 1 << 0,  /* any number of operands */
    TAKES_BACKENDS = 1 << 1, /* more than one */
    TAKES_INPUTS = 1 << 2,
    TAKES_TOLERANCE = 1 << 3,
    TAKES_INSPECT = 1 << 4,
    TAKES_RUN = 1 << 5,
    TAKES_BENCH = 1 << 6,
    TAKES_BATCH = 1 << 7,
} Takes;

typedef struct Syntax {
    const char *name, *operands, *summary;
    unsigned takes;
    NnBackendKind default_backend;
} Syntax;

typedef struct Options {
    char **operands;
    NnBackendKind backends[NN_BACKEND_KIND_COUNT];
    int n_backends;
    int threads;
    NnCompileOptions compile;
    gboolean json;

    char **inputs, **shapes; /* "NAME=FILE", "NAME=1x3x8x8"; each may be NULL */
    char **outputs;

    double tolerance; /* NaN leaves it to the model */
    gboolean elementwise;

    gboolean dot, steps;
    char *output_dir;

    int runs;
    double seconds;
    gboolean profile;
    char *profile_file;
} Options;

/* `arguments` starts with the command's name. */
bool options_parse(Options *options, const Syntax *syntax, char **arguments, GError **error);
void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

bool options_open_backend(const Options *options, int index, NnChoice *choice, GError **error);

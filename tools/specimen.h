/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The model that the command line names, on its way to a plan. Errors name the model. */
#pragma once

#include "import/model.h"
#include "options.h"
#include "runtime/contest/contest.h"

typedef struct Specimen {
    const Options *options;
    NnModel *model;
    GArray *bindings; /* of NnBinding, from --input and --shape */
    NnGraph *graph;
    NnCompiled *compiled;
    NnPlan *plan;  /* its own */
    GArray *feeds; /* of NnNamedTensor, whose names are the bindings' and the graph's */
} Specimen;

bool specimen_load(Specimen *specimen, const Options *options, GError **error);
bool specimen_build(Specimen *specimen, GError **error);
bool specimen_compile(Specimen *specimen, const NnChoice *choice, GError **error);

/* Replaces a provisional choice by its contest's winner: the remembered one, or with `may_time` one
 * that it waits for. Needs the graph. */
bool specimen_settle_choice(Specimen *specimen, NnChoice *choice, bool may_time, GError **error);

/* Feeds seeded random values to the inputs that have no --input. Needs the graph. */
bool specimen_invent_feeds(Specimen *specimen, GError **error);

/* Runs `plan`, which has the graph's inputs, on the feeds. Gives an array of NnTensor. */
GPtrArray *specimen_run(const Specimen *specimen, NnPlan *plan, GError **error);

/* Runs `count` members from `first` on in one call, and gives the outputs of each in turn. Each has
 * the feeds with their elements turned round by its own step. */
GPtrArray *specimen_run_members(const Specimen *specimen, NnPlan *plan, int first, int count,
                                GError **error);

void specimen_clear(Specimen *specimen);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Specimen, specimen_clear)

/* An array of NnNamedTensor that owns the tensors. */
GArray *feeds_new(void);

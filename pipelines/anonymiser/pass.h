/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One run through the input, which gives the same upright frames each time. */
#pragma once

#include <signal.h>

#include "format.h"
#include "plan.h"

typedef struct Job {
    const char *model, *input, *style;
    double threshold, margin;
    const Format *format;
    Plan *plan;
    volatile sig_atomic_t *interrupted;
} Job;

typedef struct Pass Pass;
struct Pass {
    const Job *job;
    const char *title;

    /* Each links what follows a stream, on a streaming thread. Sound may be left out. */
    bool (*take_video)(Pass *pass, GstPad *pad, GError **error);
    bool (*take_audio)(Pass *pass, GstPad *pad, GError **error);

    GstElement *pipeline; /* which pass_run() adds its own elements to */
    int frames;           /* so far; atomic */
    int n_frames;         /* or 0 if unknown */
    gint64 duration;      /* as the file declares it; set at the end */
    bool typed, has_video;
};

/* Runs to the end, with progress on standard error. */
bool pass_run(Pass *pass, GError **error);

/* The first pass fills the job's plan, and the second writes by it. */
bool pass_find(const Job *job, GError **error);
bool pass_hide(const Job *job, int output, GError **error);

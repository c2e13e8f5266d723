/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Loading and compiling, which happen on a thread of their own so that video can flow or stop. */
#pragma once

#include "../common/gl-share.h"
#include "../model/program.h"

/* The size of what a model is to see. */
typedef struct NnExtent {
    NnSize size;
    double pixel_aspect;
} NnExtent;

/* A subclass's veto on a network that it cannot run. `extent` is NULL before the first frame. */
typedef bool (*NnAcceptFunc)(GstElement *element, NnNetwork *network, const NnExtent *extent,
                             GError **error);

typedef struct NnJob {
    NnProperties properties;
    NnNetwork *network; /* if NULL, the job loads it from `properties` */
    NnAcceptFunc accept;
    bool pictures;
    NnExtent extent;

    NnGlShare *gl;
    GstGLContext *context;         /* the pipeline's; NULL for the CPU */
    bool compile_aside, run_aside; /* in private contexts */
    GCancellable *cancellable;

    NnProgram *program; /* the result, or else: */
    GError *error;
} NnJob;

/* Finds the GL context that the properties call for, so it is for the streaming thread. */
NnJob *nn_job_new(const NnProperties *properties, NnGlShare *gl, GstBuffer *frame);

/* An NnWorkFunc. */
void nn_job_work(void *data);

void nn_job_free(NnJob *job); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnJob, nn_job_free)

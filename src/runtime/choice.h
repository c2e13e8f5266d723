/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which back end runs a model, and why. */
#pragma once

#include <gst/gl/gl.h>

#include "engine/backend.h"

typedef enum NnBackendKind {
    NN_BACKEND_AUTO, /* a hardware GPU, unless there is none or it loses a contest */
    NN_BACKEND_GL,
    NN_BACKEND_CPU,
    NN_BACKEND_VULKAN,
    NN_BACKEND_REFERENCE,
    NN_BACKEND_KIND_COUNT,
} NnBackendKind;

extern const char *const nn_backend_kind_names[NN_BACKEND_KIND_COUNT];

typedef struct NnBackendRequest {
    NnBackendKind kind;
    GstGLContext *context, *loader; /* optional; see nn_gl_backend_new() */
    bool may_create_context;        /* if `context` is NULL; this initialises GStreamer */
    int threads;                    /* of the CPU back end; 0 is its default */

    /* What NN_BACKEND_AUTO goes by. */
    NnPrecision precision;
    bool is_near_gl;  /* frames come from GL, or pictures go there */
    bool keeps_to_gl; /* the context is an application's, which wants the work done there */
} NnBackendRequest;

#define NN_REASON_ASKED_FOR "it was asked for"

typedef struct NnChoice {
    NnBackendKind kind; /* never NN_BACKEND_AUTO */
    NnBackend *backend;
    GstGLContext *context; /* set if the back end reads its textures */
    char *reason;          /* as "the GL renderer llvmpipe runs in software" */
    bool provisional;      /* the CPU may be faster; see contest/contest.h */
} NnChoice;

/* Fills `choice`, which starts as zeros. Only a GPU that was asked for can fail. */
bool nn_choose_backend(NnChoice *choice, const NnBackendRequest *request, GError **error);

static inline bool nn_choice_is_gpu(const NnChoice *choice)
{
    return choice->kind == NN_BACKEND_GL || choice->kind == NN_BACKEND_VULKAN;
}

void nn_choice_clear(NnChoice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NnChoice, nn_choice_clear)

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Takes an element from its properties to a compiled model, and replaces that while it plays. It
 * posts its errors and warnings on the element. */
#pragma once

#include "../frames/gl-share.h"
#include "changes.h"
#include "setup.h"

/* The size of what a model is to see. */
typedef struct NnExtent {
    NnSize size;
    double pixel_aspect;
} NnExtent;

/* An element's veto on a setup that it cannot run; on any thread. `extent` is NULL before the first
 * frame. */
typedef bool (*NnAcceptFunc)(GstElement *element, const NnSetup *setup, const NnExtent *extent,
                             GError **error);

typedef struct NnLoader {
    /* The element's to set, before starting. */
    GstElement *element;
    NnGlShare *gl;
    NnAcceptFunc accept;
    bool pictures;     /* outputs that are pictures stay on the GPU, as NnTensor.texture */
    bool asynchronous; /* frames never wait */

    /* The element's to read, on the streaming thread. */
    NnSetup *setup; /* from the first caps on */
    NnHold *hold;   /* NULL until it is compiled */

    /* Under the element's object lock. */
    NnProperties properties;
    NnChanges changes;

    /* What is on its way: other properties, and the present ones at another size or on another
     * back end. */
    struct NnLoad *change, *fit;
    NnErrand *disposal; /* frees the loads that are over */

    /* Of the first model. */
    struct {
        NnErrand *errand;
        gulong probe;          /* holds the stream back, or after a failure refuses it */
        GCancellable *attempt; /* under the object lock, as is the next */
        bool stopped;
    } download;
    NnChoice early; /* keeps a device open for the first load */
} NnLoader;

GST_DEBUG_CATEGORY_EXTERN(gst_nn_element_debug);

void nn_loader_init(NnLoader *loader, GstElement *element, NnGlShare *gl);
void nn_loader_clear(NnLoader *loader);

/* From any thread. What was set counts from the commit, which ends a g_object_set(). */
void nn_loader_set(NnLoader *loader, NnProperty property, const GValue *value);
void nn_loader_get(NnLoader *loader, NnProperty property, GValue *value);
void nn_loader_commit(NnLoader *loader);

bool nn_loader_start(NnLoader *loader);
void nn_loader_stop(NnLoader *loader);

/* Follows changed properties, and makes `hold` fit `extent`. Unless it is asynchronous it waits for
 * that, or until `flushing` fires. It sets `replaced` if `hold` is a new one. */
GstFlowReturn nn_loader_update(NnLoader *loader, GstBuffer *frame, NnExtent extent,
                               GCancellable *flushing, bool *replaced);

/* Under backend=auto: begins the hold's contest, and moves to its winner without waiting. Call it
 * before nn_loader_update(), so that a hold's first frame meets no trial. True if the hold or its
 * reason has changed. */
bool nn_loader_follow_contest(NnLoader *loader, GstBuffer *frame, NnExtent extent);

/* Posts the error, with the model's name in front, unless it only says that a wait was cancelled.
 */
GstFlowReturn nn_loader_fail(NnLoader *loader, const char *model, const GError *error);

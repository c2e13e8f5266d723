/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One harness for every back end: seeded graphs, each compared with the plain reference. */
#pragma once

#include "engine/graph/builder.h"
#include "engine/plan/plan.h"

/* A graph being made, with the values of its inputs. */
typedef struct Scene {
    NnBuilder *b;
    GRand *rand;
    int round; /* counts the scenes of one kind, so that they can cover a list in turn */
    GPtrArray *inputs;
} Scene;

Scene scene_new(guint32 seed, int round);
void scene_clear(Scene *s);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

/* From `low` to `high`, both included. */
int pick(Scene *s, int low, int high);

NnTensor *random_tensor(GRand *rand, NnType type, const NnShape *shape, double low, double high);
NnValue given_input(Scene *s, NnTensor *tensor);
NnValue typed_input(Scene *s, NnType type, NnShape shape, double low, double high);
NnValue float_input(Scene *s, NnShape shape);
NnValue float_constant(Scene *s, NnShape shape, double reach);
void output(Scene *s, NnValue value);

/* A convolution with weights that keep values near 1. */
NnValue random_conv(Scene *s, NnValue x, int filters, int size, NnConv conv);

/* A way to run graphs. */
typedef struct Subject {
    const char *name;
    NnBackend *(*open)(const struct Subject *subject, int round);
    const char *setting; /* for `open` */
    NnCompileOptions options;
    int share; /* it runs one scene in this many */

    /* Optional. */
    const char *kinds;   /* a regular expression for the only kinds of scene that it runs */
    void (*check)(void); /* after the scenes of each kind */
} Subject;

/* The first element that is further than `absolute + relative * |expected|` off, or -1. */
int64_t find_difference(const NnTensor *got, const NnTensor *expected, double relative,
                        double absolute);

/* Fails the test if the reference's kernels do work for another back end, unless
 * tests/common/fallbacks.txt expects that. There, the test's path is followed by the type of the
 * first input. */
void assert_no_fallback(const NnPlan *plan);

/* Compares with the reference, which runs the graph as it was built. Finishes the builder. */
void assert_scene(Scene *s, NnBackend *backend, const NnCompileOptions *options);

typedef struct SceneKind {
    const char *name;
    void (*build)(Scene *s);
    int rounds;
} SceneKind;

extern const SceneKind scene_kinds[]; /* ends with zeros */
void build_random_graph(Scene *s);
void build_quantized_product(Scene *s);

/* So many rounds have each spelling of attention, with many keys and with few. */
#define ATTENTION_ROUNDS 27
void build_attention(Scene *s);
bool is_fusable_attention(int round);
/* Two heads of 4,096 tokens, whose scores alone would take 128 MiB. */
NnGraph *long_attention(void);

/* Adds a test for each kind of scene. HARNESS_ROUNDS=n makes them n times as long. */
void harness_add(const Subject *subject);

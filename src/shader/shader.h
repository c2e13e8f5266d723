/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a graph and a device's limits to storages and dispatches: all that a GPU driver must know.
 *
 * A driver makes a plan, and has its dispatches written. It then makes an object for each storage
 * and a program for each dispatch, and keeps those in arrays of its own. For a run, it fills the
 * inputs, launches the dispatches in order, and reads the exports. Nothing here calls a device. */
#pragma once

#include "engine/backend.h"
#include "engine/schedule/schedule.h"
#include "shader/storage.h"

/* --- Dispatches --- */

typedef enum NnShaderAccess {
    NN_SHADER_SAMPLE, /* read a texture */
    NN_SHADER_IMAGE,  /* write a texture */
    NN_SHADER_BLOCK,  /* read or write a buffer */
    NN_SHADER_ACCESS_COUNT,
} NnShaderAccess;

/* Each kind of access numbers its units from 0, and has at most this many. In Vulkan, the bindings
 * of buffers follow those of the uniforms. */
#define NN_SHADER_MAX_UNITS 16

typedef struct NnShaderBinding {
    int storage; /* its id */
    NnShaderAccess access;
    int unit;
} NnShaderBinding;

typedef enum NnShaderUniforms {
    NN_SHADER_OFFSETS_BINDING,
    NN_SHADER_PARAMS_BINDING,
    NN_SHADER_UNIFORMS_COUNT,
} NnShaderUniforms;

/* Fragment shaders cannot say where things are bound, so names do: a sampler's ends in its unit. */
#define NN_SHADER_SAMPLER_NAME "source%d"
extern const char *const nn_shader_uniforms_names[NN_SHADER_UNIFORMS_COUNT];

/* More groups than this are launched as the fewest rows of equal length. Spare groups do nothing.
 */
#define NN_SHADER_MAX_GROUPS_A_ROW 65535

typedef struct NnShaderDispatch {
    char *source;     /* GLSL */
    GArray *bindings; /* of NnShaderBinding */

    /* Of int32, for the uniform block at NN_SHADER_OFFSETS_BINDING, unless it is empty: where its
     * tensors start. So equal layers have equal sources. */
    GArray *offsets;
    size_t offsets_text[2]; /* where that block's declaration starts and ends in the source */

    int64_t groups;    /* or fragments */
    double group_work; /* the statements that one of them runs, at most */

    /* If set, it is launched in parts of this many groups. For each part of a compute shader, the
     * driver sets the last offset to the part's first group. */
    int64_t part;

    /* If set, this is a fragment shader, which fills the storage `target` in rows this long. */
    int target_width;
    int target;

    bool has_matrices; /* it needs whole subgroups of the caps' size */
    bool barrier;      /* the next dispatch reads what this or one before it wrote */
} NnShaderDispatch;

void nn_shader_dispatch_free(NnShaderDispatch *dispatch);

/* --- Plans --- */

/* A quantised product as bytes; see products/bytes.c. */
typedef struct NnShaderBytes {
    /* NULL if it is none. The weights as cells of 16, and then each term for each slice. */
    NnTensor *table;
    int64_t first_term;
    bool has_offsets;
    float steps; /* of the input, in 1 */
    int shift;
} NnShaderBytes;

/* A convolution or a matrix product: pixels times filters, summed over a depth. */
typedef struct NnShaderProduct {
    NnValue value;
    NnValue held;         /* the end of its epilogue, if that stays in shared memory; or NN_NONE */
    int64_t batches;      /* each has weights of its own */
    NnAxes pixel_axes;    /* of the result; its others are the filters' and the batches' */
    int64_t pixels;       /* in a batch */
    int64_t slices;       /* of four filters */
    int64_t group_slices; /* slices that read the same channels */
    int64_t depth;        /* channels under one tap */
    int64_t rounds;       /* of the sum: slices of the depth, times taps */
    int taps;             /* so many rounds are unrolled, unless they are staged */
    int loads;            /* that an input texel costs; more than 1 if it is computed on the way */
    bool halves;          /* what is staged is multiplied as halves */
    bool attends;         /* the pixels are queries, and the depth is the keys */
    int64_t key_depth;    /* of its scores' product, if matrix units may compute that */
    bool cooperates;      /* matrix units may compute it */
    const NnShaderBytes *bytes; /* or NULL */
} NnShaderProduct;

/* How a work group shares the work out. It has `row` x (group size / row / split) x `split`
 * invocations, along the pixels, the filters and the sum. */
typedef struct NnShaderTiling {
    int pixels, slices; /* an invocation's tile of sums, in registers */
    int row;
    int split;
    int staged; /* the rounds of each part that pass through shared memory at a time, or 0 */

    /* Or 0. On matrix units, the subgroups that lie along the pixels, and along the sum. All of a
     * stage's rounds are then `staged`, and the tiles above only finish the sums. */
    int down, parts;

    int dots; /* whether it multiplies bytes. Then, too, all of a stage's rounds are `staged` */
} NnShaderTiling;

typedef struct NnShaderTask {
    int level;             /* tasks of one level do not depend on each other */
    NnShaderTiling tiling; /* of a product */
    NnShaderBytes bytes;
} NnShaderTask;

typedef struct NnShaderOutput {
    /* The exports, a picture, a drawn output or a gated one's whole; NULL for a state, which goes
     * back to its input. */
    NnShaderStorage *storage;
    int64_t first_word; /* in the exports, from where its elements lie in row-major order */
    int channel_axis;   /* of a picture */
} NnShaderOutput;

/* An output with a gate is written twice, each time to a storage like the exports. The driver lets
 * one of the two be the exports from the output's `first_word` on, and the other stay on the
 * device.
 */
typedef struct NnShaderGated {
    NnGate gate;
    int tables;             /* one for each member */
    int band;               /* rows that share a mask */
    NnShaderStorage *whole; /* NULL if no output has a gate */
    /* For each table, a word for each band with a bit for each row that passes, and then room for
     * all rows, of which only those are written. */
    NnShaderStorage *excerpt;
} NnShaderGated;

static inline int nn_shader_gated_bands(const NnShaderGated *gated)
{
    return (gated->gate.rows + gated->band - 1) / gated->band;
}

/* Of one table's excerpt. */
static inline int nn_shader_gated_words(const NnShaderGated *gated)
{
    return nn_shader_gated_bands(gated) + gated->gate.rows * gated->gate.columns;
}

/* A driver changes nothing in it but the tasks' tilings. */
typedef struct NnShaderPlan {
    NnShaderCaps caps;
    bool halves;
    NnGraph *graph; /* lowered, with the inputs and outputs of the one that was given */
    NnSchedule *schedule;
    NnShaderTask *tasks; /* for each of the schedule's */

    GPtrArray *storages;     /* of NnShaderStorage, by id */
    NnShaderPlace *places;   /* for each value; nn_shader_pack_texels() fills an input's */
    NnShaderOutput *outputs; /* for each of the graph's */
    NnShaderStorage *exports;
    NnShaderGated gated;
    NnShaderStorage *frame_planes[NN_MAX_PLANES]; /* stand for a frame's textures, */
    NnShaderStorage *frame_bytes;                 /* or for a copy of a frame in memory */
    struct NnShaderConstants *constants;

    GPtrArray *dispatches; /* of NnShaderDispatch */
    GArray *steps;         /* of NnStep, one for each dispatch */
    size_t weight_bytes, activation_bytes, live_bytes;
} NnShaderPlan;

/* Names the nodes that shaders cannot do exactly, or not in reasonable time. */
void nn_shader_refuses(const NnGraph *graph, const char **reasons);

/* Lowers, fuses and places a graph that has no such node. The plan has no dispatches yet. */
NnShaderPlan *nn_shader_plan_new(const NnGraph *graph, const NnShaderCaps *caps,
                                 const NnCompileOptions *options, GError **error);
void nn_shader_plan_free(NnShaderPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnShaderPlan, nn_shader_plan_free)

/* Writes the dispatches and steps with the tasks' tilings, in place of any that there were. The
 * first call adds the storages of constants. After it, the storages never change. */
bool nn_shader_plan_write(NnShaderPlan *plan, GError **error);

/* Makes the content of a storage of constants, which the plan does not keep. */
GBytes *nn_shader_plan_constants(const NnShaderPlan *plan, const NnShaderStorage *storage,
                                 GError **error);

/* --- Tuning. A product starts with the first of its tilings, and may be given any other. --- */

/* False if the task is not a product. */
bool nn_shader_task_product(const NnShaderPlan *plan, int task, NnShaderProduct *product);

/* Every NnShaderTiling that the device can run, the most promising first. Never empty. */
GArray *nn_shader_tilings(const NnShaderCaps *caps, const NnShaderProduct *product);

/* One dispatch for tasks of one level, as they are tiled now. The caller frees it. */
NnShaderDispatch *nn_shader_write_tasks(NnShaderPlan *plan, const int *tasks, int count,
                                        GError **error);

/* --- Packing: from frames to an input, with geometry and colours as uniforms. --- */

/* Of one member, in std140. */
typedef struct NnShaderPackParams {
    NnRect source, target;
    float mapping[3][4]; /* by columns: from the target to the source, each from its corner */
    float radius[4];
    float pad[4]; /* RGB, and whether to extend instead */
    NnColorMatrix to_rgb, to_tensor;
    int32_t starts[4], strides[4]; /* of each plane of a frame in memory, in bytes */
} NnShaderPackParams;

/* A packing shader's uniform block. One launch fills members that follow each other, and whose
 * frames are the same textures, or lie together in `frame_bytes`. */
typedef struct NnShaderPackBlock {
    int32_t first, count, padding[2];
    NnShaderPackParams members[NN_MAX_MEMBERS]; /* it has as many as the input */
} NnShaderPackBlock;

/* The groups to launch for a block's members, of those that the dispatch has. */
typedef struct NnShaderRange {
    int64_t first, end;
} NnShaderRange;

NnShaderRange nn_shader_pack_range(const NnShaderPlan *plan, int input,
                                   const NnShaderPackBlock *block);

/* About how many pixels one element reads. A dispatch that was written for more serves too. */
int64_t nn_shader_pack_taps(const NnShaderPlan *plan, int input, const NnFeed *feed);

/* Serves all frames of a format. The caller frees it. */
NnShaderDispatch *nn_shader_write_pack(const NnShaderPlan *plan, int input,
                                       const NnFrameFormat *format, int64_t taps, GError **error);

/* Where the planes of a frame in memory go in `frame_bytes`. */
typedef struct NnShaderFrameLayout {
    int32_t starts[NN_MAX_PLANES]; /* in bytes, on whole texels */
    int64_t end;                   /* in texels */
} NnShaderFrameLayout;

/* From the texel `first` on. False if it would end past the texel `limit`. */
bool nn_shader_lay_out_frame(const NnFrame *frame, int64_t first, int64_t limit,
                             NnShaderFrameLayout *layout);

/* The most texels that `frame_bytes` can have. */
int64_t nn_shader_frame_capacity(const NnShaderPlan *plan);

/* `layout` matters only to a frame in memory. */
bool nn_shader_pack_params(const NnShaderPlan *plan, const NnFeed *feed,
                           const NnShaderFrameLayout *layout, NnShaderPackParams *params,
                           GError **error);

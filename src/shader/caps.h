/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a device can do, and how it likes its work. Everything is planned against these. */
#pragma once

#include "engine/error.h"

/* How a shader asks for arithmetic in halves. */
typedef enum NnShaderHalves {
    NN_SHADER_NO_HALVES,
    NN_SHADER_MEDIUMP,
    NN_SHADER_NV_HALVES,       /* GL_NV_gpu_shader5 */
    NN_SHADER_EXPLICIT_HALVES, /* GL_EXT_shader_explicit_arithmetic_types_float16 */
} NnShaderHalves;

/* X(name). All are ints, so that "name=value,..." in the environment can change any of them. */
#define NN_SHADER_CAPS(X)                                                                         \
    /* Reported by the driver. */                                                                 \
    X(es)                                                                                         \
    X(vulkan)  /* its dialect, and no textures */                                                 \
    X(compute) /* else fragment shaders do the work */                                            \
    X(max_texture_size)                                                                           \
    X(max_invocations)                                                                            \
    X(max_shared_bytes)                                                                           \
    X(max_samplers)                                                                               \
    X(max_images)                                                                                 \
    X(max_buffers)                                                                                \
    X(max_resources) /* images and buffers together */                                            \
    X(max_buffer_bytes)                                                                           \
    X(program_binaries)                                                                           \
    X(parallel_compile)                                                                           \
    X(persistent_maps)                                                                            \
    X(timer_queries)                                                                              \
    X(float_targets)   /* whether a draw can fill RGBA32F, */                                     \
    X(half_targets)    /* RGBA16F, */                                                             \
    X(integer_targets) /* and RGBA32I and RGBA32UI */                                             \
    X(dot_products)    /* of four bytes, in hardware */                                           \
    X(subgroup)        /* the invocations that share a cooperative matrix; 0 if there are none */ \
    X(matrix_pixels)   /* the sides of their product */                                           \
    X(matrix_filters)                                                                             \
    X(matrix_depth)                                                                               \
    /* From the table of vendors. */                                                              \
    X(software)                                                                                   \
    X(max_loops)       /* iterations of an invocation's loops, in all */                          \
    X(max_work)        /* statements that one submission runs, over all invocations; 0 for any */ \
    X(cores)           /* groups that run side by side without sharing arithmetic */              \
    X(group_size)      /* invocations; a power of two */                                          \
    X(max_tile)        /* texels of a convolution that one invocation sums */                     \
    X(staged_tile)     /* the same if its operands pass through shared memory; 0 for never */     \
    X(half_products)   /* an NnShaderHalves */                                                    \
    X(product_taps)    /* the longest row of a convolution's window that is unrolled */           \
    X(window_taps)     /* the most taps that a depthwise convolution or a pool unrolls */         \
    X(rolled_loops)    /* hide each loop's count, so that the compiler unrolls none */            \
    X(max_split)       /* invocations that may share one sum */                                   \
    X(max_merged)      /* independent tasks in one dispatch */                                    \
    X(fused_depthwise) /* most filters of a 1x1 convolution that takes in a 3x3 depthwise one */  \
    X(fused_planes)    /* on small pictures, a depthwise one or a pool takes in a 1x1 one */      \
    X(batch_mflops)    /* the most work that a batch is made up to, in millions of operations */  \
    X(prefers_vulkan)  /* which was measured to be faster there than GL */                        \
    X(buffer_weights)  /* else textures */                                                        \
    X(buffer_activations)                                                                         \
    /* For tests: memory is filled with NaN before each run. */                                   \
    X(poison)                                                                                     \
    /* For tests: products that can run on matrix units, or as bytes, have no other tilings. */   \
    X(only_dots)                                                                                  \
    X(only_matrices)                                                                              \
    /* For tests: the fragment path takes all tensors from the host in blocks. */                 \
    X(inputs_in_blocks)

typedef struct NnShaderCaps {
#define X(name) int name;
    NN_SHADER_CAPS(X)
#undef X
} NnShaderCaps;

/* The preferences of the device whose vendor or renderer is in `name`, as changes. */
char *nn_shader_vendor_caps(const char *name);

/* Whether floats can be stored in nothing wider than halves. */
static inline bool nn_shader_has_only_halves(const NnShaderCaps *caps)
{
    return !caps->compute && !caps->float_targets && !caps->integer_targets;
}

/* Applies "name=value,...", then cuts preferences down to the limits. */
bool nn_shader_caps_change(NnShaderCaps *caps, const char *changes, GError **error);
/* The same with the changes in an environment variable, if it is set. */
bool nn_shader_caps_follow(NnShaderCaps *caps, const char *variable, GError **error);

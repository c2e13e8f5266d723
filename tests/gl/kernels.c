/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The harness on GL, in each way that a device may be driven. */
#include "fixture.h"

#define LARGE_GPU \
    "cores=128,group_size=128,max_tile=16,max_split=32,max_merged=12,fused_depthwise=128"
#define IN_BUFFERS ",buffer_weights=1,buffer_activations=1"
#define IN_TEXTURES ",buffer_weights=0,buffer_activations=0"

static NnBackend *open_by_rule(const Subject *subject, int round)
{
    return fixture_backend(subject->setting);
}

/* Strides through each product's tilings. */
static NnBackend *open_any_tiling(const Subject *subject, int round)
{
    NnBackend *backend = fixture_backend(subject->setting);
    nn_gl_backend_force_tiling(backend, 1 + round * 37);
    return backend;
}

int main(int argc, char **argv)
{
    static const Subject subjects[] = {
        {"device", open_by_rule, "", .share = 3},
        {"unfused", open_by_rule, "", {.unoptimised = true}, 5},
        {"textures", open_any_tiling, LARGE_GPU IN_TEXTURES, .share = 1},
        {"buffers", open_by_rule, LARGE_GPU IN_BUFFERS, .share = 5},
        {"fragment", open_by_rule, "compute=0", .share = 1},
        {"half-textures", open_by_rule, LARGE_GPU IN_TEXTURES, {NN_PRECISION_FP16}, 7},
        {"half-buffers", open_any_tiling, LARGE_GPU IN_BUFFERS, {NN_PRECISION_FP16}, 11},
    };
    fixture_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(subjects); i++)
        harness_add(&subjects[i]);
    return fixture_run();
}

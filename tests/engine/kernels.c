/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The harness on the CPU: each instruction set, and the passes on the reference itself. */
#include "cpu/fast/fast.h"
#include "cpu/reference/reference.h"
#include "harness.h"

static NnBackend *open_reference(const Subject *subject, int round)
{
    return nn_reference_backend();
}

static NnBackend *open_fast(const Subject *subject, int round)
{
    return nn_cpu_backend_new_variant(1 + round % 3, subject->setting[0] - '0');
}

int main(int argc, char **argv)
{
    static const Subject subjects[] = {
        {"passes", open_reference, .share = 1},
        {"cpu-0", open_fast, "0", .share = 1},
        {"cpu-1", open_fast, "1", .share = 1},
        {"cpu-2", open_fast, "2", .share = 1},
        {"cpu-3", open_fast, "3", .share = 1},
        {"cpu-4", open_fast, "4", .share = 1},
        {"batch", open_reference, NULL, {.members = 3}, 1},
        {"cpu-batch", open_fast, "4", {.members = 2}, 1},
        {"cpu-unfused", open_fast, "0", {.unoptimised = true}, 1},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(subjects); i++) {
        g_autoptr(NnBackend) backend = subjects[i].open(&subjects[i], 0);
        if (backend)
            harness_add(&subjects[i]);
    }
    return g_test_run();
}

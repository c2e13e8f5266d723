/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Attention is one step, however it is spelled out. */
#include "compare.h"
#include "cpu/fast/fast.h"

static void test_spellings(void)
{
    for (int round = 0; round < (g_test_thorough() ? 20 : 1) * ATTENTION_ROUNDS; round++) {
        g_auto(Scene) scene = scene_new(round, round);
        build_attention(&scene);
        assert_steps_like_reference(&scene, "attention: ", is_fusable_attention(round), 1e-4, 1e-5);
    }
}

static void test_memory(void)
{
    g_autoptr(NnGraph) graph = long_attention();
    g_autoptr(NnBackend) backend = nn_cpu_backend_new(1);
    g_autoptr(NnPlan) plan = nn_plan_new(graph, backend, NULL, NULL);
    g_assert_cmpuint(nn_plan_info(plan)->activation_bytes, <, 16 << 20);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cpu/attention/spellings", test_spellings);
    g_test_add_func("/cpu/attention/memory", test_memory);
    return g_test_run();
}

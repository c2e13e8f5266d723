/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Usage: nnfilter-test CASE. The plugin is linked in, so that tests can count its GL objects. */
#include "common/http-server.h"
#include "support/rig.h"

GST_PLUGIN_STATIC_DECLARE(nnfilter);

static void add_hardware_tests(TCase *tcase)
{
    add_live_tests_for_hardware(tcase);
    add_sharing_tests_for_hardware(tcase);
}

static const struct {
    const char *name;
    void (*add_tests)(TCase *tcase);
} cases[] = {
    {"formats", add_format_tests},      {"memories", add_memory_tests},
    {"frames", add_frame_tests},        {"geometry", add_geometry_tests},
    {"properties", add_property_tests}, {"meta", add_meta_tests},
    {"contexts", add_context_tests},    {"errors", add_error_tests},
    {"live", add_live_tests},           {"cascade", add_cascade_tests},
    {"swap", add_swap_tests},           {"state", add_state_tests},
    {"stress", add_stress_tests},       {"soak", add_soak_tests},
    {"device", add_device_tests},       {"downloads", add_download_tests},
    {"changes", add_change_tests},      {"files", add_file_tests},
    {"sharing", add_sharing_tests},     {"hardware", add_hardware_tests},
    {"batches", add_batch_tests},       {"views", add_view_tests},
    {"seams", add_seam_tests},          {"contests", add_contest_tests},
    {"gates", add_gate_tests},
};

int main(int argc, char **argv)
{
    /* GL contexts do not survive a fork. */
    g_setenv("CK_FORK", "no", TRUE);
    http_server_bypass_proxies();
    gst_check_init(&argc, &argv);
    GST_PLUGIN_STATIC_REGISTER(nnfilter);

    for (size_t i = 0; argc == 2 && i < G_N_ELEMENTS(cases); i++) {
        if (!g_str_equal(argv[1], cases[i].name))
            continue;
        Suite *suite = suite_create("nnfilter");
        TCase *tcase = tcase_create(cases[i].name);
        suite_add_tcase(suite, tcase);
        cases[i].add_tests(tcase);

        /* Some drivers cannot end a context once exit() has begun. */
        const int failures = gst_check_run_suite(suite, cases[i].name, __FILE__);
        shared_context_release();
        scratch_remove();
        return failures != 0;
    }
    g_printerr("usage: %s CASE\n", argv[0]);
    return 2;
}

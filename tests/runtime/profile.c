/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/profile.h"

#include <json-glib/json-glib.h>

static void record(NnProfile *profile, double first_ns, double second_ns)
{
    double *step_ns = nn_profile_begin(profile);
    step_ns[0] += first_ns;
    step_ns[1] += second_ns;
    nn_profile_end(profile);
}

static JsonArray *trace_events(const NnProfile *profile)
{
    g_autofree char *text = nn_profile_trace(profile);
    g_autoptr(JsonNode) root = json_from_string(text, NULL);
    return json_array_ref(json_object_get_array_member(json_node_get_object(root), "traceEvents"));
}

static const NnStep steps[] = {
    {.name = "a \"quoted\"\n\xff name", .kernel = "conv", .backend = "gl"},
    {.name = "second", .kernel = "tail", .backend = "cpu"},
};
static const NnPlanInfo plan = {.n_steps = 2, .steps = steps};

static void test_means_and_trace(void)
{
    g_autoptr(NnProfile) profile = nn_profile_new();
    nn_profile_set_plan(profile, &plan);
    record(profile, 1000, 500);
    record(profile, 3000, 700);
    g_assert_cmpfloat(nn_profile_mean_ns(profile, 0), ==, 2000);
    g_assert_cmpfloat(nn_profile_mean_ns(profile, 1), ==, 600);

    nn_profile_set_plan(profile, &plan);
    record(profile, 8000, 0);
    g_assert_cmpfloat(nn_profile_mean_ns(profile, 0), ==, 8000);

    g_autoptr(JsonArray) events = trace_events(profile);
    g_assert_cmpuint(json_array_get_length(events), ==, 6);
    JsonObject *event = json_array_get_object_element(events, 2);
    g_assert_cmpstr(json_object_get_string_member(event, "name"), ==, "a \"quoted\"\n\uFFFD name");
    g_assert_cmpfloat(json_object_get_double_member(event, "dur"), ==, 3);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/profile/means-and-trace", test_means_and_trace);
    return g_test_run();
}

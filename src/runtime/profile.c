/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/profile.h"

#include "runtime/json.h"

#define MAX_EVENTS 100000

typedef struct Event {
    const NnStep *step;
    double start_us, duration_us;
} Event;

struct NnProfile {
    GPtrArray *plans; /* of arrays of NnStep, which the events point into */
    GArray *events;
    int64_t origin_us, run_start_us;

    GArray *steps; /* of the current plan */
    double *run_ns, *total_ns;
    int64_t runs;
};

NnProfile *nn_profile_new(void)
{
    NnProfile *profile = g_new0(NnProfile, 1);
    profile->plans = g_ptr_array_new_with_free_func((GDestroyNotify) g_array_unref);
    profile->events = g_array_new(false, false, sizeof(Event));
    profile->steps = nn_steps_new();
    profile->origin_us = g_get_monotonic_time();
    return profile;
}

void nn_profile_free(NnProfile *profile)
{
    g_ptr_array_unref(profile->plans);
    g_array_unref(profile->events);
    g_array_unref(profile->steps);
    g_free(profile->run_ns);
    g_free(profile->total_ns);
    g_free(profile);
}

void nn_profile_set_plan(NnProfile *profile, const NnPlanInfo *info)
{
    g_array_unref(profile->steps);
    profile->steps = nn_steps_new();
    for (int i = 0; i < info->n_steps; i++) {
        NnStep step = info->steps[i];
        step.name = g_utf8_make_valid(step.name, -1);
        step.kernel = g_strdup(step.kernel);
        step.backend = g_intern_string(step.backend);
        step.after = g_array_new(false, false, sizeof(int));
        g_array_append_val(profile->steps, step);
    }
    g_free(profile->run_ns);
    g_free(profile->total_ns);
    profile->run_ns = g_new0(double, info->n_steps + 1);
    profile->total_ns = g_new0(double, info->n_steps + 1);
    profile->runs = 0;
}

double *nn_profile_begin(NnProfile *profile)
{
    for (guint i = 0; i < profile->steps->len; i++)
        profile->run_ns[i] = 0;
    profile->run_start_us = g_get_monotonic_time();
    return profile->run_ns;
}

void nn_profile_end(NnProfile *profile)
{
    GArray *steps = profile->steps;
    const bool traced = profile->events->len + steps->len <= MAX_EVENTS;
    if (traced && profile->runs == 0)
        g_ptr_array_add(profile->plans, g_array_ref(steps));
    profile->runs++;

    /* Back ends measure only durations, so the steps are laid end to end. */
    double now = (double) (profile->run_start_us - profile->origin_us);
    for (guint i = 0; i < steps->len; i++) {
        const Event event = {&g_array_index(steps, NnStep, i), now, profile->run_ns[i] / 1e3};
        if (traced)
            g_array_append_val(profile->events, event);
        profile->total_ns[i] += profile->run_ns[i];
        now += event.duration_us;
    }
}

double nn_profile_mean_ns(const NnProfile *profile, int step)
{
    return profile->total_ns[step] / (double) MAX(profile->runs, 1);
}

static JsonObject *event_to_json(const Event *event)
{
    JsonObject *args = json_object_new();
    json_object_set_string_member(args, "kernel", event->step->kernel);
    json_object_set_string_member(args, "shape", NN_SHAPE_TEXT(&event->step->shape));
    json_object_set_double_member(args, "flops", event->step->flops);
    json_object_set_double_member(args, "bytes", event->step->bytes);

    JsonObject *object = json_object_new();
    json_object_set_string_member(object, "name", event->step->name);
    json_object_set_string_member(object, "cat", event->step->backend);
    json_object_set_string_member(object, "ph", "X");
    json_object_set_double_member(object, "ts", event->start_us);
    json_object_set_double_member(object, "dur", event->duration_us);
    json_object_set_int_member(object, "pid", 1);
    json_object_set_int_member(object, "tid", 1);
    json_object_set_object_member(object, "args", args);
    return object;
}

char *nn_profile_trace(const NnProfile *profile)
{
    JsonArray *events = json_array_new();
    for (guint i = 0; i < profile->events->len; i++)
        json_array_add_object_element(events,
                                      event_to_json(&g_array_index(profile->events, Event, i)));

    g_autoptr(JsonObject) trace = json_object_new();
    json_object_set_array_member(trace, "traceEvents", events);
    g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), trace);
    return nn_json_to_string(root);
}

bool nn_profile_write_trace(const NnProfile *profile, const char *path, GError **error)
{
    g_autofree char *trace = nn_profile_trace(profile);
    return g_file_set_contents_full(path, trace, -1, G_FILE_SET_CONTENTS_NONE, 0666, error);
}

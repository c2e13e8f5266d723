/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sweep.h"

#include <glib/gstdio.h>

#include "gpu/testing.h"

/* A leak grows at every try. What is set up at its first use does not, nor does what another thread
 * frees a little later, once the tries wait for it. */
#define TRIES 10

static char *folder;

typedef struct Holdings {
    gint64 heap;
    int descriptors, gl_objects;
} Holdings;

static Holdings count_holdings(void)
{
    gst_task_cleanup_all();
    Holdings now = {heap_in_use(), .gl_objects = nn_gpu_objects_alive()};
    g_autoptr(GDir) open_files = g_dir_open("/proc/self/fd", 0, NULL);
    while (g_dir_read_name(open_files))
        now.descriptors++;
    return now;
}

typedef struct Sweep {
    Fault fault;
    Attempt *attempt;
    const void *data;
    const char *right;
    bool came, failed; /* in the last attempt: the fault, and an error */
} Sweep;

static bool names_cause(Fault fault, const char *message)
{
    if (fault == FAULT_FILE)
        return strstr(message, g_strerror(EIO));
    return strstr(message, "out of memory") || strstr(message, "Could not allocate");
}

static void try_with_fault(Sweep *s, int n)
{
    g_autoptr(GError) error = NULL;
    fault_arm(s->fault, n);
    g_autofree char *answer = s->attempt(s->data, &error);
    s->came = fault_disarm();
    s->failed = error;
    if (error && (answer || !s->came || !names_cause(s->fault, error->message)))
        g_error("failing call %d gave the wrong error: %s", n, error->message);
    if (!error && g_strcmp0(answer, s->right) != 0)
        g_error("failing call %d gave no error, and '%s' for '%s'", n, answer, s->right);
    g_test_message("%d: %s", n, error ? error->message : "the right answer");
}

static void assert_clean(Sweep *s, int n)
{
    for (int i = 1;; i++) {
        const Holdings before = count_holdings();
        try_with_fault(s, n);
        if (i > 2)
            g_usleep(1000 << i);
        const Holdings after = count_holdings();
        g_assert_cmpint(after.gl_objects, ==, before.gl_objects);
        if (after.heap <= before.heap && after.descriptors <= before.descriptors)
            return;
        if (i == TRIES)
            g_error("failing call %d leaks: the heap grew by %d, and the descriptors by %d", n,
                    (int) (after.heap - before.heap), after.descriptors - before.descriptors);
    }
}

void sweep(Fault fault, Attempt *attempt, const void *data, int least_errors)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *right = attempt(data, &error);
    g_assert_no_error(error);

    Sweep s = {fault, attempt, data, right, .came = true};
    int errors = 0;
    for (int n = 1; s.came; n++) {
        assert_clean(&s, n);
        errors += s.failed;
    }
    g_assert_cmpint(errors, >=, least_errors);
}

const char *scratch_path(const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_intern_string(path);
}

void save(const char *name, const void *data, gssize size)
{
    g_assert_true(g_file_set_contents_full(scratch_path(name), data, size, 0, 0600, NULL));
}

static void remove_scratch(void)
{
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(files));)
        g_remove(scratch_path(name));
    g_rmdir(folder);
    g_free(folder);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    gst_init(NULL, NULL);
    folder = g_dir_make_tmp("nn-faults-XXXXXX", NULL);
    add_engine_tests();
    add_pipeline_tests();
    const int status = g_test_run();
    shared_context_release();
    remove_scratch();
    return status;
}

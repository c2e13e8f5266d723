/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Models are shared by content: which loads give the same one, and what loads at once do. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <malloc.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/http-server.h"
#include "common/onnx-text.h"
#include "runtime/location.h"

#define ONE "weight w float32 5000 1; output w"
#define TWO "weight w float32 5000 2; output w"
#define EXTERNAL "weight w uint8 2 location=data offset=1; output w"
#define THREADS 8

typedef struct Load {
    const char *location;
    bool held; /* at its second read, which is when it has begun to parse */
    int reads;
    GCancellable *cancellable;
    GThread *thread;
    NnModel *model;
    GError *error;
} Load;

static _Thread_local Load *this_load;
static GAsyncQueue *arrivals, *permits;

static void pass_gate(void)
{
    g_async_queue_push(arrivals, &arrivals);
    g_async_queue_pop(permits);
}

static void open_gate(void)
{
    g_async_queue_push(permits, &permits);
}

/* Stands in for the C library's. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) ssize_t pread(int fd, void *data, size_t size, off_t offset)
{
    if (this_load && ++this_load->reads == 2 && this_load->held)
        pass_gate();
    return preadv(fd, &(struct iovec){data, size}, 1, offset);
}

static void *run_load(void *data)
{
    Load *load = this_load = data;
    load->model = nn_location_load_model(load->location, load->cancellable, &load->error);
    return NULL;
}

static void start(Load *load)
{
    load->cancellable = g_cancellable_new();
    load->thread = g_thread_new("load", run_load, load);
}

/* A load listens to its cancellable from when it has its place among the others. */
static void start_waiting(Load *load)
{
    start(load);
    const guint signal = g_signal_lookup("cancelled", G_TYPE_CANCELLABLE);
    while (!g_signal_has_handler_pending(load->cancellable, signal, 0, true))
        g_usleep(1000);
}

static void start_held(Load *load)
{
    load->held = true;
    start(load);
    g_async_queue_pop(arrivals);
}

static NnModel *finish(Load *load)
{
    g_thread_join(load->thread);
    g_object_unref(load->cancellable);
    g_assert_no_error(load->error);
    return load->model;
}

static void finish_failed(Load *load, const char *message)
{
    g_thread_join(load->thread);
    g_object_unref(load->cancellable);
    g_assert_null(load->model);
    g_assert_nonnull(strstr(load->error->message, message));
    g_error_free(load->error);
}

static void finish_alike(Load *loads, int count)
{
    g_autoptr(NnModel) first = finish(&loads[0]);
    for (int i = 1; i < count; i++) {
        g_autoptr(NnModel) model = finish(&loads[i]);
        g_assert_true(model == first);
    }
}

static NnModel *load(const char *location)
{
    g_autoptr(GError) error = NULL;
    NnModel *model = nn_location_load_model(location, NULL, &error);
    g_assert_no_error(error);
    return model;
}

static bool gives(const char *location, const NnModel *expected)
{
    g_autoptr(NnModel) model = load(location);
    return model == expected;
}

/* In place, and with the times that the file had. */
static void overwrite(const char *path, const void *data, size_t size)
{
    struct stat before;
    const int fd = open(path, O_WRONLY | O_CREAT, 0600);
    g_assert_cmpint(fstat(fd, &before), ==, 0);
    g_assert_cmpint(write(fd, data, size), ==, size);
    g_assert_cmpint(futimens(fd, (struct timespec[]){before.st_atim, before.st_mtim}), ==, 0);
    close(fd);
}

static void overwrite_model(const char *path, const char *text)
{
    g_autoptr(GBytes) bytes = onnx_from_text(text);
    overwrite(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static void go_to(void *folder)
{
    g_assert_cmpint(g_chdir(folder), ==, 0);
}

static void remove_tree(const char *path)
{
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        remove_tree(child);
    }
    g_assert_cmpint(g_remove(path), ==, 0);
}

/* It lasts until the test ends. */
static void enter_new_folder(void)
{
    char *home = g_get_current_dir(), *folder = g_dir_make_tmp("parsed-XXXXXX", NULL);
    g_test_queue_free(home);
    g_test_queue_free(folder);
    g_test_queue_destroy((GDestroyNotify) remove_tree, folder);
    g_test_queue_destroy(go_to, home);
    go_to(folder);
}

static void serve(const char *request, GOutputStream *response, void *bytes)
{
    http_respond(response, 200, "", g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static void test_same_content(void)
{
    enter_new_folder();
    g_autoptr(GBytes) bytes = onnx_from_text(ONE);
    g_autoptr(HttpServer) server = http_server_new_answering(serve, bytes);
    onnx_text_save(ONE, "a.onnx");
    onnx_text_save(ONE, "b.onnx");
    g_autoptr(NnModel) model = nn_bytes_load_model(bytes, NULL, NULL);
    g_assert_true(gives("a.onnx", model));
    g_assert_true(gives("b.onnx", model));
    g_assert_true(gives(http_server_uri(server), model));
}

static void test_replaced(void)
{
    enter_new_folder();
    onnx_text_save(ONE, "m");
    g_autoptr(NnModel) model = load("m");
    overwrite_model("m", TWO);
    g_assert_false(gives("m", model));
    overwrite_model("m", ONE);
    g_assert_true(gives("m", model));
}

static void test_external_data(void)
{
    enter_new_folder();
    g_assert_cmpint(g_mkdir("other", 0700), ==, 0);
    onnx_text_save(EXTERNAL, "m");
    onnx_text_save(EXTERNAL, "other/m");
    overwrite("data", "abc", 3);
    g_autoptr(NnModel) model = load("m");

    g_autoptr(GBytes) bytes = onnx_from_text(EXTERNAL);
    g_assert_null(nn_bytes_load_model(bytes, NULL, NULL));
    g_assert_null(nn_location_load_model("other/m", NULL, NULL));
    overwrite("other/data", "-bc", 3);
    g_assert_true(gives("other/m", model));

    overwrite("data", "abd", 3);
    g_autoptr(NnModel) second = load("m");
    g_assert_true(second != model && gives("m", second) && gives("other/m", model));
}

static void test_last_user_frees(void)
{
    enter_new_folder();
    onnx_text_save(ONE, "m");
    Load loads[3] = {{"m"}, {"m"}, {"m"}};
    for (int i = 0; i < 3; i++) {
        start(&loads[i]);
        finish(&loads[i]);
        if (i == 1) {
            nn_model_unref(loads[0].model);
            nn_model_unref(loads[1].model);
        }
    }
    nn_model_unref(loads[2].model);
    g_assert_cmpint(loads[1].reads, ==, 1);
    g_assert_cmpint(loads[2].reads, ==, loads[0].reads);
}

static void test_parsed_once(void)
{
    enter_new_folder();
    onnx_text_save(ONE, "m");
    onnx_text_save(TWO, "other");
    Load loads[] = {{"m"}, {"m"}, {"m"}}, stopped = {"m"};
    start_held(&loads[0]);
    start_waiting(&loads[1]);
    start_waiting(&loads[2]);
    start_waiting(&stopped);

    nn_model_unref(load("other"));
    g_cancellable_cancel(stopped.cancellable);
    finish_failed(&stopped, "cancelled");
    open_gate();
    finish_alike(loads, 3);
    g_assert_cmpint(loads[1].reads + loads[2].reads, ==, 2);
}

static void test_parser_fails(const void *cause)
{
    enter_new_folder();
    onnx_text_save(ONE, "m");
    onnx_text_save(ONE, "copy");
    Load first = {"m"}, others[] = {{"copy"}, {"copy"}};
    start_held(&first);
    start_waiting(&others[0]);
    start_waiting(&others[1]);
    if (g_str_equal(cause, "cancelled"))
        g_cancellable_cancel(first.cancellable);
    else
        overwrite_model("m", TWO);
    open_gate();
    finish_failed(&first, cause);
    finish_alike(others, 2);
}

static void serve_when_let(const char *request, GOutputStream *response, void *data)
{
    g_autoptr(GBytes) bytes = onnx_from_text(g_atomic_int_add((int *) data, 1) ? TWO : ONE);
    if (g_atomic_int_get((int *) data) == 1)
        pass_gate();
    serve(request, response, bytes);
}

/* The file may have been replaced since a download that is still under way began. */
static void test_downloads(void)
{
    int requests = 0;
    g_autoptr(HttpServer) server = http_server_new_answering(serve_when_let, &requests);
    Load first = {http_server_uri(server)}, second = first;
    start_held(&first);
    start_waiting(&second);
    open_gate();
    g_autoptr(NnModel) before = finish(&first), after = finish(&second);
    g_assert_true(before != after);
}

static void *churn(void *bytes)
{
    for (int i = 0; i < 300; i++) {
        g_autoptr(NnModel) model = nn_bytes_load_model(bytes, NULL, NULL);
        g_autoptr(NnModel) again = nn_bytes_load_model(bytes, NULL, NULL);
        g_assert_true(model && model == again);
    }
    return NULL;
}

static void test_loads_race_with_frees(void)
{
    g_autoptr(GBytes) bytes = onnx_from_text(ONE);
    GThread *threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = g_thread_new("churn", churn, bytes);
    for (int i = 0; i < THREADS; i++)
        g_thread_join(threads[i]);
}

static NnDigest digest_of(const uint8_t *data, size_t size, size_t cut)
{
    g_autoptr(NnHasher) hasher = nn_hasher_new();
    nn_hasher_add(hasher, data, cut);
    nn_hasher_add(hasher, data + cut, size - cut);
    return nn_hasher_finish(hasher);
}

static void test_every_byte_counts(void)
{
    static uint8_t data[10000];
    const NnDigest zeros = digest_of(data, sizeof data, 0);
    for (size_t i = 0; i < sizeof data; i++) {
        const NnDigest cut = digest_of(data, sizeof data, i), shorter = digest_of(data, i, 0);
        data[i] = 1 << i % 8;
        const NnDigest changed = digest_of(data, sizeof data, i);
        data[i] = 0;
        g_assert_true(nn_digest_equal(&cut, &zeros));
        g_assert_false(nn_digest_equal(&shorter, &zeros) || nn_digest_equal(&changed, &zeros));
    }
}

static double peak_megabytes(void)
{
    g_autofree char *status = NULL;
    g_assert_true(g_file_get_contents("/proc/self/status", &status, NULL, NULL));
    return g_ascii_strtod(strstr(status, "VmHWM:") + strlen("VmHWM:"), NULL) / 1000;
}

/* In a new process, whose peak is that of the loads. The model is 40 MB. */
static void measure_peak(const char *path)
{
    mallopt(M_PERTURB, 0); /* filling blocks would touch pages that a load never does */
    const double before = peak_megabytes();
    Load loads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        loads[i] = (Load){path};
        start(&loads[i]);
    }
    finish_alike(loads, THREADS);
    g_assert_cmpfloat(peak_megabytes() - before, <, 60);
}

static void test_peak(const void *values)
{
    if (g_test_subprocess()) {
        measure_peak(g_getenv("PEAK_MODEL"));
        return;
    }
    g_autofree char *home = g_get_current_dir();
    enter_new_folder();
    g_autofree char *text =
        g_strdup_printf("weight w float32 10000000 %s; output w", (char *) values);
    g_autofree char *path = g_canonicalize_filename("m", NULL);
    onnx_text_save(text, path);
    overwrite("data", "", 0);
    g_assert_cmpint(truncate("data", 40000000), ==, 0);
    go_to(home);
    g_setenv("PEAK_MODEL", path, true);
    g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
    g_test_trap_assert_passed();
}

int main(int argc, char **argv)
{
    http_server_bypass_proxies();
    g_test_init(&argc, &argv, NULL);
    arrivals = g_async_queue_new();
    permits = g_async_queue_new();
    g_test_add_func("/shared/same-content", test_same_content);
    g_test_add_func("/shared/replaced", test_replaced);
    g_test_add_func("/shared/external-data", test_external_data);
    g_test_add_func("/shared/last-user-frees", test_last_user_frees);
    g_test_add_func("/shared/parsed-once", test_parsed_once);
    g_test_add_data_func("/shared/parser-cancelled", "cancelled", test_parser_fails);
    g_test_add_data_func("/shared/parser-overtaken", "it changed", test_parser_fails);
    g_test_add_func("/shared/downloads", test_downloads);
    g_test_add_func("/shared/loads-race-with-frees", test_loads_race_with_frees);
    g_test_add_func("/shared/every-byte-counts", test_every_byte_counts);
    g_test_add_data_func("/peak/raw", "1", test_peak);
    g_test_add_data_func("/peak/external", "location=data", test_peak);
    return g_test_run();
}

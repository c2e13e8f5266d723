/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Readers that stall, come late or leave. A pipeline that waits for one hangs its test. */
#include <fcntl.h>
#include <glib-unix.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support.h"

typedef struct Camera {
    GstElement *pipeline;
    GAsyncQueue *arrivals; /* a token for each frame that reaches nnlog, and for the end */
} Camera;

static GstPadProbeReturn note_arrival(GstPad *pad, GstPadProbeInfo *info, gpointer arrivals)
{
    if (GST_IS_BUFFER(info->data) || GST_EVENT_TYPE(info->data) == GST_EVENT_EOS)
        g_async_queue_push(arrivals, pad);
    return GST_PAD_PROBE_OK;
}

static Camera camera_new(const char *location, int frames, const char *tail)
{
    g_autofree char *line = g_strdup_printf(
        "videotestsrc num-buffers=%d ! video/x-raw,width=8,height=8,framerate=1000000/1"
        " ! nnlog name=log location=%s ! %s fakesink",
        frames, location, tail);
    const Camera camera = {gst_parse_launch(line, NULL), g_async_queue_new()};
    g_autoptr(GstElement) log = gst_bin_get_by_name(GST_BIN(camera.pipeline), "log");
    gst_pad_add_probe(log->sinkpads->data, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note_arrival,
                      camera.arrivals, NULL);
    return camera;
}

static void settle(const Camera *camera)
{
    g_assert_cmpint(gst_element_get_state(camera->pipeline, NULL, NULL, GST_CLOCK_TIME_NONE), ==,
                    GST_STATE_CHANGE_SUCCESS);
}

static void go_to(const Camera *camera, GstState state)
{
    gst_element_set_state(camera->pipeline, state);
    settle(camera);
}

static void camera_clear(Camera *camera)
{
    go_to(camera, GST_STATE_NULL);
    gst_object_unref(camera->pipeline);
    g_async_queue_unref(camera->arrivals);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Camera, camera_clear)

static void await_arrivals(const Camera *camera, int count)
{
    for (int i = 0; i < count; i++)
        g_async_queue_pop(camera->arrivals);
}

static GstMessageType outcome(const Camera *camera, GstClockTime timeout)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(camera->pipeline);
    g_autoptr(GstMessage) message =
        gst_bus_timed_pop_filtered(bus, timeout, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    return message ? GST_MESSAGE_TYPE(message) : GST_MESSAGE_UNKNOWN;
}

/* With spaces, so that the first line already finds no room. */
static void fill(int fd)
{
    g_autofree char *spaces = g_strnfill(PIPE_BUF, ' ');
    g_assert_true(g_unix_set_fd_nonblocking(fd, TRUE, NULL));
    while (write(fd, spaces, PIPE_BUF) > 0)
        continue;
    g_assert_true(g_unix_set_fd_nonblocking(fd, FALSE, NULL));
}

/* Reads that many lines, or all if it is -1. */
static char *read_lines(int fd, int count)
{
    GString *text = g_string_new(NULL);
    for (char c; count && read(fd, &c, 1) == 1; count -= c == '\n')
        g_string_append_c(text, c);
    return g_strchug(g_string_free(text, FALSE));
}

/* That frames count from 0 with none missing. Gives their number. */
static int count_frames(const char *text)
{
    g_autofree char *summary = summarise(text);
    g_auto(GStrv) lines = g_strsplit(summary, " ", -1);
    int count = 0;
    for (; lines[count]; count++) {
        g_autofree char *start = g_strdup_printf("%d:", count);
        g_assert_true(g_str_has_prefix(lines[count], start));
    }
    return count;
}

static void assert_frames(int fd, int count)
{
    g_autofree char *text = read_lines(fd, count);
    g_assert_cmpint(count_frames(text), ==, count);
}

/* Gives the number of frames that arrived. */
static int pause_flush_and_stop(const char *location)
{
    g_auto(Camera) camera = camera_new(location, -1, "");
    go_to(&camera, GST_STATE_PLAYING);
    go_to(&camera, GST_STATE_PAUSED);
    go_to(&camera, GST_STATE_PLAYING);
    g_assert_true(
        gst_element_seek_simple(camera.pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0));
    settle(&camera);
    go_to(&camera, GST_STATE_NULL);
    return g_async_queue_length(camera.arrivals);
}

static void check_stall(int ends[2], bool as_stdout)
{
    fill(ends[1]);
    g_autofree char *name = g_strdup_printf("/dev/fd/%d", ends[1]);
    const int saved = dup(STDOUT_FILENO);
    if (as_stdout)
        g_assert_no_errno(dup2(ends[1], STDOUT_FILENO));
    const int frames = pause_flush_and_stop(as_stdout ? "-" : name);
    g_assert_no_errno(dup2(saved, STDOUT_FILENO));
    close(saved);
    g_assert_false(fcntl(ends[1], F_GETFL) & O_NONBLOCK);
    close(ends[1]);

    /* The flush and the stop may each turn back a frame at the pad. */
    g_autofree char *text = read_lines(ends[0], -1);
    g_assert_cmpint(count_frames(text), >=, MAX(frames - 2, 2));
    close(ends[0]);
}

static void test_stalled_stdout(void)
{
    int ends[2];
    g_assert_no_errno(pipe2(ends, O_CLOEXEC));
    check_stall(ends, true);
}

static void test_stalled_socket(void)
{
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    check_stall(ends, false);
}

static void test_fifo_without_reader(void)
{
    g_assert_no_errno(mkfifo("fifo", 0600));
    pause_flush_and_stop("fifo");
    assert_listing(".", "fifo");
}

static void test_late_reader(void)
{
    g_assert_no_errno(mkfifo("fifo", 0600));
    g_auto(Camera) camera = camera_new("fifo", 2000, "");
    for (int i = 0; i < 3; i++) {
        go_to(&camera, GST_STATE_PAUSED);
        go_to(&camera, GST_STATE_PLAYING);
    }
    const int fd = open("fifo", O_RDONLY | O_CLOEXEC);
    assert_frames(fd, 2000);
    g_assert_cmpint(outcome(&camera, GST_CLOCK_TIME_NONE), ==, GST_MESSAGE_EOS);
    close(fd);
}

/* The one frame goes ahead to preroll, so it is the end of the stream that waits for the reader. */
static void check_stall_at_the_end(const char *tail)
{
    g_auto(Camera) camera = camera_new("fifo", 1, tail);
    go_to(&camera, GST_STATE_PLAYING);
    await_arrivals(&camera, 2);
    g_assert_cmpint(outcome(&camera, 100 * GST_MSECOND), ==, GST_MESSAGE_UNKNOWN);
    go_to(&camera, GST_STATE_PAUSED);
    go_to(&camera, GST_STATE_PLAYING);

    const int fd = open("fifo", O_RDONLY | O_CLOEXEC);
    g_assert_cmpint(outcome(&camera, GST_CLOCK_TIME_NONE), ==, GST_MESSAGE_EOS);
    go_to(&camera, GST_STATE_NULL);
    g_autofree char *text = read_lines(fd, -1);
    g_assert_cmpint(count_frames(text), ==, 1);
    close(fd);
}

static void test_stall_at_the_end(void)
{
    g_assert_no_errno(mkfifo("fifo", 0600));
    check_stall_at_the_end("");
    check_stall_at_the_end("queue !");
}

static void test_restart_during_stall(void)
{
    int ends[2];
    g_assert_no_errno(pipe2(ends, O_CLOEXEC));
    fill(ends[1]);
    g_autofree char *name = g_strdup_printf("/dev/fd/%d", ends[1]);
    g_auto(Camera) camera = camera_new(name, 5, "");
    go_to(&camera, GST_STATE_PAUSED);
    go_to(&camera, GST_STATE_NULL);
    go_to(&camera, GST_STATE_PLAYING);
    assert_frames(ends[0], 6);
    g_assert_cmpint(outcome(&camera, GST_CLOCK_TIME_NONE), ==, GST_MESSAGE_EOS);
    close(ends[0]);
    close(ends[1]);
}

static void test_reader_leaves(void)
{
    g_assert_no_errno(mkfifo("fifo", 0600));
    int fd = open("fifo", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    g_autoptr(GstHarness) log = log_new("location=fifo");
    log_push(log, 7);
    assert_frames(fd, 1);
    close(fd);
    g_assert_cmpint(log_try(log, 8), ==, GST_FLOW_ERROR);
    assert_error_says(log->element, "fifo: Broken pipe");

    struct sigaction action;
    sigset_t blocked;
    sigaction(SIGPIPE, NULL, &action);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    g_assert_true(action.sa_handler == SIG_DFL);
    g_assert_false(sigismember(&blocked, SIGPIPE));

    log_stop(log);
    fd = open("fifo", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    g_assert_true(log_start(log));
    log_push(log, 9);
    g_autofree char *text = read_lines(fd, 1), *summary = summarise(text);
    g_assert_cmpstr(summary, ==, "2:9");
    close(fd);
}

static void test_reader_leaves_at_the_end(void)
{
    int ends[2];
    g_assert_no_errno(pipe2(ends, O_CLOEXEC));
    fill(ends[1]);
    g_autofree char *name = g_strdup_printf("/dev/fd/%d", ends[1]);
    g_auto(Camera) camera = camera_new(name, 1, "");
    go_to(&camera, GST_STATE_PLAYING);
    await_arrivals(&camera, 2);
    close(ends[0]);
    g_assert_cmpint(outcome(&camera, GST_CLOCK_TIME_NONE), ==, GST_MESSAGE_ERROR);
    close(ends[1]);
}

#define LONG_LINES 4
#define LONG_TEXT 100000

static gpointer push_long_lines(gpointer log)
{
    for (int i = 0; i < LONG_LINES; i++) {
        GstBuffer *frame = gst_buffer_new();
        gst_buffer_add_nn_results_meta(frame, 8, 8)->details->text = g_strnfill(LONG_TEXT, 'a');
        GST_BUFFER_PTS(frame) = 0;
        g_assert_cmpint(gst_harness_push(log, frame), ==, GST_FLOW_OK);
    }
    return NULL;
}

/* The kernel keeps only short writes to a pipe whole. */
static void test_long_lines_do_not_mix(void)
{
    int ends[2];
    g_assert_no_errno(pipe2(ends, O_CLOEXEC));
    g_assert_no_errno(fcntl(ends[1], F_SETPIPE_SZ, PIPE_BUF));
    g_autoptr(GstHarness) a = log_new("location=/dev/fd/%d", ends[1]),
                          b = log_new("location=/dev/fd/%d", ends[1]);
    GThread *threads[] = {g_thread_new(NULL, push_long_lines, a),
                          g_thread_new(NULL, push_long_lines, b)};
    for (int i = 0; i < 2 * LONG_LINES; i++) {
        g_autofree char *line = read_lines(ends[0], 1), *summary = summarise(line);
        g_assert_cmpuint(strlen(summary), ==, strlen("0:0"));
    }
    for (int i = 0; i < 2; i++) {
        g_thread_join(threads[i]);
        close(ends[i]);
    }
}

static void test_pipe_among_tensors(void)
{
    g_assert_no_errno(mkfifo("000000-0.npy", 0600));
    g_autoptr(GstHarness) log = log_new("tensor-dir=.");
    g_assert_cmpint(log_try(log, 7), ==, GST_FLOW_ERROR);
    assert_error_says(log->element, "000000-0.npy is a pipe");
    assert_listing(".", "000000-0.npy");
}

int main(int argc, char **argv)
{
    init_tests(&argc, &argv);
    signal(SIGPIPE, SIG_DFL); /* whatever the test's runner has set */
    add_test("/stalled-stdout", test_stalled_stdout);
    add_test("/stalled-socket", test_stalled_socket);
    add_test("/fifo-without-reader", test_fifo_without_reader);
    add_test("/late-reader", test_late_reader);
    add_test("/stall-at-the-end", test_stall_at_the_end);
    add_test("/restart-during-stall", test_restart_during_stall);
    add_test("/reader-leaves", test_reader_leaves);
    add_test("/reader-leaves-at-the-end", test_reader_leaves_at_the_end);
    add_test("/long-lines-do-not-mix", test_long_lines_do_not_mix);
    add_test("/pipe-among-tensors", test_pipe_among_tensors);
    return g_test_run();
}

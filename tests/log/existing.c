/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What nnlog does with an earlier run's log and tensors. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <utime.h>

#include "support.h"

#define THEN 1767268800
#define STAMP "20260101T120000Z"
#define BOTH "location=log.jsonl tensor-dir=t"
#define NOBODY 65534

static void backdate(const char *path)
{
    g_assert_no_errno(utime(path, &(struct utimbuf){THEN, THEN}));
}

static void write_old(const char *path, const char *text)
{
    write_text(path, text);
    backdate(path);
}

/* With files among the tensors that only look like them. */
#define STRANGERS "000002-0.npy.bak 000002-00.npy 0000020-0.npy 2-0.npy mean.npy"
static void write_earlier_run(void)
{
    write_old("log.jsonl", "old\n");
    g_assert_no_errno(g_mkdir("t", 0777));
    g_auto(GStrv) names = g_strsplit("000000-0.npy 000041-12.npy " STRANGERS, " ", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename("t", *name, NULL);
        write_old(path, "old");
    }
}

static void assert_earlier_run(void)
{
    assert_listing(".", "log.jsonl t");
    assert_log("log.jsonl", "old");
    assert_log("t/000041-12.npy", "old");
    assert_log("t/000000-0.npy", "old");
}

static void assert_tensor(const char *path, guint8 mark)
{
    g_autofree char *data = NULL;
    gsize size;
    g_assert_true(g_file_get_contents(path, &data, &size, NULL));
    g_assert_cmpint((guint8) data[size - 1], ==, mark);
}

static void run(const char *properties, guint8 mark)
{
    g_autoptr(GstHarness) log = log_new("%s", properties);
    log_push(log, mark);
}

static void restart(GstHarness *log, guint8 mark)
{
    log_stop(log);
    g_assert_true(log_start(log));
    log_push(log, mark);
}

static void test_keep(void)
{
    write_earlier_run();
    g_assert_no_errno(g_chmod("log.jsonl", 0600));
    run(BOTH, 7);
    assert_listing(".", "log." STAMP ".jsonl log.jsonl t");
    assert_log("log." STAMP ".jsonl", "old");
    assert_log("log.jsonl", "0:7");
    assert_listing("t", "000000-0.npy 000002-0.npy.bak 000002-00.npy 0000020-0.npy 2-0.npy " STAMP
                        " mean.npy");
    assert_listing("t/" STAMP, "000000-0.npy 000041-12.npy");
    assert_log("t/" STAMP "/000000-0.npy", "old");
    assert_tensor("t/000000-0.npy", 7);

    GStatBuf status;
    g_assert_no_errno(g_stat("log.jsonl", &status));
    g_assert_cmphex(status.st_mode & 0777, ==, 0600);
}

static void test_runs_in_one_second(void)
{
    write_text("log", "");
    for (int mark = 1; mark <= 3; mark++) {
        run("location=log tensor-dir=t", mark);
        backdate("log");
        backdate("t/000000-0.npy");
    }
    assert_listing(".", "log log." STAMP " log." STAMP "_2 t");
    assert_log("log." STAMP, "0:1");
    assert_log("log." STAMP "_2", "0:2");
    assert_tensor("t/" STAMP "/000000-0.npy", 1);
    assert_tensor("t/" STAMP "_2/000000-0.npy", 2);
}

static void test_append(void)
{
    write_earlier_run();
    run(BOTH " existing=append", 7);
    assert_log("log.jsonl", "old 42:7");
    assert_log("t/000000-0.npy", "old");
    assert_tensor("t/000042-0.npy", 7);

    write_text("t/1000000-0.npy", "old");
    write_text("log.jsonl", "{\"fra");
    run(BOTH " existing=append", 8);
    assert_log("log.jsonl", "{\"fra 1000001:8");
    assert_listing(".", "log.jsonl t");
}

static void test_replace(void)
{
    write_earlier_run();
    run(BOTH " existing=replace", 7);
    assert_listing(".", "log.jsonl t");
    assert_log("log.jsonl", "0:7");
    assert_listing("t", "000000-0.npy " STRANGERS);
    assert_tensor("t/000000-0.npy", 7);
}

static void play_to_error(const char *line)
{
    g_autoptr(GstElement) pipeline = gst_parse_launch(line, NULL);
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    gst_message_unref(gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_ERROR));
    gst_element_set_state(pipeline, GST_STATE_NULL);
}

static void test_failed_start(void)
{
    write_earlier_run();
    play_to_error("filesrc location=missing ! nnlog " BOTH " ! fakesink");
    assert_earlier_run();
    play_to_error("videotestsrc ! identity error-after=1 ! nnlog existing=replace " BOTH
                  " ! fakesink");
    assert_earlier_run();
}

static void end_without_frames(const char *properties)
{
    g_autoptr(GstHarness) log = log_new("%s", properties);
    g_assert_true(gst_harness_push_event(log, gst_event_new_eos()));
}

static void test_no_frames(void)
{
    write_earlier_run();
    end_without_frames(BOTH);
    end_without_frames(BOTH " existing=replace");
    assert_earlier_run();
    end_without_frames("location=new");
    assert_log("new", "");
}

static void check_restart(const char *properties)
{
    g_autoptr(GstHarness) log = log_new(BOTH " %s", properties);
    log_push(log, 7);
    restart(log, 8);
    restart(log, 9);
    assert_log("log.jsonl", "0:7 1:8 2:9");
    assert_listing(".", "log.jsonl t");
    assert_listing("t", "000000-0.npy 000001-0.npy 000002-0.npy");
    assert_tensor("t/000000-0.npy", 7);
}

static void test_restart(void)
{
    check_restart("");
    check_restart("existing=replace");
}

static void test_restart_elsewhere(void)
{
    g_autoptr(GstHarness) log = log_new("location=a");
    log_push(log, 7);
    write_old("b", "old\n");
    g_object_set(log->element, "location", "b", "tensor-dir", "t", NULL);
    restart(log, 8);
    g_object_set(log->element, "location", "c", NULL);
    restart(log, 9);
    assert_log("a", "0:7");
    assert_log("b." STAMP, "old");
    assert_log("b", "0:8");
    assert_log("c", "1:9");
    assert_listing("t", "000000-0.npy 000001-0.npy");
}

static void test_restart_after_rotation(void)
{
    g_autoptr(GstHarness) log = log_new("location=log existing=replace");
    log_push(log, 7);
    g_assert_no_errno(g_rename("log", "log.1"));
    restart(log, 8);
    assert_log("log.1", "0:7");
    assert_log("log", "1:8");

    g_assert_no_errno(g_unlink("log"));
    restart(log, 9);
    assert_log("log", "2:9");

    g_assert_no_errno(g_rename("log", "log.2"));
    write_old("log", "another's\n");
    restart(log, 10);
    assert_log("log." STAMP, "another's");
    assert_log("log", "3:10");
}

static void test_links(void)
{
    g_assert_no_errno(g_mkdir("disk", 0777));
    g_assert_no_errno(symlink("real", "disk/near"));
    g_assert_no_errno(symlink("disk/near", "log"));
    run("location=log", 7);
    backdate("disk/real");
    run("location=log", 8);
    assert_listing(".", "disk log");
    assert_log("disk/real." STAMP, "0:7");
    assert_log("disk/real", "0:8");
    assert_log("log", "0:8");

    g_assert_no_errno(symlink("loop", "loop"));
    g_autoptr(GstHarness) log = log_new("location=loop");
    assert_error_says(log->element, "loop");
}

static void test_descriptors(void)
{
    write_text("file", "old\n");
    const int fd = open("file", O_WRONLY | O_CLOEXEC);
    g_autofree char *name = g_strdup_printf("/dev/fd/%d", fd);
    g_assert_no_errno(symlink(name, "link"));
    g_autofree char *by_name = g_strconcat("location=", name, NULL);
    run(by_name, 7);
    g_assert_cmpint(write(fd, "ours\n", 5), ==, 5);
    run("location=link existing=replace", 8);

    const int saved = dup(STDOUT_FILENO);
    g_assert_no_errno(dup2(fd, STDOUT_FILENO));
    run("location=/dev/stdout existing=replace", 9);
    run("location=-", 10);
    g_assert_no_errno(dup2(saved, STDOUT_FILENO));
    close(saved);
    close(fd);
    assert_listing(".", "file link");
    assert_log("file", "old 0:7 ours 0:8 0:9 0:10");
}

static void test_two_on_one_log(void)
{
    write_old("log", "old\n");
    g_autoptr(GstHarness) a = log_new("location=log"), b = log_new("location=./log");
    log_push(a, 7);
    log_push(b, 8);
    log_stop(a);
    run("location=log existing=replace", 9);
    log_push(b, 10);
    assert_listing(".", "log log." STAMP);
    assert_log("log", "0:7 0:8 0:9 1:10");
}

static void test_two_on_one_folder(void)
{
    g_autoptr(GstHarness) a = log_new("tensor-dir=t"), b = log_new("tensor-dir=./t");
    log_push(a, 7);
    g_assert_cmpint(log_try(b, 8), ==, GST_FLOW_ERROR);
    assert_error_says(b->element, "tensor-dir of its own");
    assert_listing("t", "000000-0.npy");
    assert_tensor("t/000000-0.npy", 7);
}

static void assert_refused(const char *properties, const char *words)
{
    g_autoptr(GstHarness) log = log_new("%s", properties);
    assert_error_says(log->element, words);
}

static void test_not_a_file(void)
{
    assert_refused("location=missing/log", "missing/log: No such file");
    assert_refused("location=.", "Is a directory");
    g_assert_no_errno(g_mkdir("folder", 0777));
    assert_refused("location=folder/", "Is a directory");
    assert_refused("location=missing/", "missing/");
    assert_refused("location=/dev/fd/999", "/dev/fd/999");
    assert_listing(".", "folder");
}

static void test_folder_not_writable(void)
{
    /* Root may write anywhere, and nobody else may enter its temporary folders. */
    g_autofree char *folder = g_strdup("/tmp/nnlog-XXXXXX");
    const bool root = geteuid() == 0;
    if (root && seteuid(NOBODY) != 0) {
        g_test_skip("root may write anywhere");
        return;
    }
    g_assert_nonnull(g_mkdtemp(folder));
    g_assert_no_errno(g_chdir(folder));
    write_text("log", "old\n");
    g_assert_no_errno(g_chmod(".", 0500));

    assert_refused("location=log", "set existing to append or replace");
    assert_refused("location=new", "Permission denied");
    assert_refused("tensor-dir=.", "Permission denied");
    run("location=log existing=append", 7);
    assert_log("log", "old 0:7");

    g_assert_no_errno(g_chmod(".", 0700));
    g_assert_no_errno(g_unlink("log"));
    g_assert_no_errno(g_rmdir(folder));
    if (root) {
        g_assert_no_errno(seteuid(0));
        prctl(PR_SET_DUMPABLE, 1); /* or LeakSanitizer cannot attach */
    }
}

int main(int argc, char **argv)
{
    init_tests(&argc, &argv);
    add_test("/keep", test_keep);
    add_test("/runs-in-one-second", test_runs_in_one_second);
    add_test("/append", test_append);
    add_test("/replace", test_replace);
    add_test("/failed-start", test_failed_start);
    add_test("/no-frames", test_no_frames);
    add_test("/restart", test_restart);
    add_test("/restart-elsewhere", test_restart_elsewhere);
    add_test("/restart-after-rotation", test_restart_after_rotation);
    add_test("/links", test_links);
    add_test("/descriptors", test_descriptors);
    add_test("/two-on-one-log", test_two_on_one_log);
    add_test("/two-on-one-folder", test_two_on_one_folder);
    add_test("/not-a-file", test_not_a_file);
    add_test("/folder-not-writable", test_folder_not_writable);
    return g_test_run();
}

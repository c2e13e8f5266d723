/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define MOMENT (20 * G_TIME_SPAN_MILLISECOND)
#define CLOSING_TIME (500 * G_TIME_SPAN_MILLISECOND)

/* Each user holds a reference, and so does the thread. */
struct NnPipe {
    char *path;
    dev_t device;
    ino_t inode;
    int fd; /* it never changes once it is open */

    GCond changed;
    GQueue lines; /* of GBytes */
    guint64 pushed, written;
    int users;
    int cause; /* the errno that ended it */
    bool ended;
};

static GMutex lock; /* over all pipes, and their list */
static GSList *pipes;

bool nn_write_all(int fd, GBytes *bytes)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    for (gsize done = 0; done < size;) {
        const ssize_t count = write(fd, data + done, size - done);
        if (count >= 0)
            done += count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

static void clear(gpointer data)
{
    NnPipe *pipe = data;
    g_queue_clear_full(&pipe->lines, (GDestroyNotify) g_bytes_unref);
    g_cond_clear(&pipe->changed);
    g_free(pipe->path);
}

/* Nothing tells a writer that a FIFO has got a reader, but for an open() that blocks for good. */
static void await_reader(NnPipe *pipe)
{
    while (pipe->fd < 0) {
        pipe->fd = open(pipe->path, O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC);
        if (pipe->fd < 0 && errno != ENXIO)
            pipe->cause = errno;
        if (pipe->fd >= 0 || pipe->cause || !pipe->users)
            return;
        g_cond_wait_until(&pipe->changed, &lock, g_get_monotonic_time() + MOMENT);
    }
}

static void write_next(NnPipe *pipe)
{
    g_autoptr(GBytes) line = g_queue_pop_head(&pipe->lines);
    g_mutex_unlock(&lock);
    const int cause = nn_write_all(pipe->fd, line) ? 0 : errno;
    g_mutex_lock(&lock);
    pipe->cause = cause;
    if (!cause)
        pipe->written += g_bytes_get_size(line);
    g_cond_broadcast(&pipe->changed);
}

static gpointer run(gpointer data)
{
    /* SIGPIPE goes to the thread that wrote. Blocked, it ends with the thread. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    NnPipe *pipe = data;
    g_mutex_lock(&lock);
    await_reader(pipe);
    while (pipe->fd >= 0 && !pipe->cause && (pipe->users || pipe->lines.length)) {
        if (pipe->lines.length)
            write_next(pipe);
        else
            g_cond_wait(&pipe->changed, &lock);
    }
    pipes = g_slist_remove(pipes, pipe);
    g_mutex_unlock(&lock);

    /* Closing a serial line waits for it to drain. */
    if (pipe->fd >= 0)
        close(pipe->fd);

    g_mutex_lock(&lock);
    pipe->ended = true;
    g_cond_broadcast(&pipe->changed);
    g_mutex_unlock(&lock);
    g_atomic_rc_box_release_full(pipe, clear);
    return NULL;
}

static NnPipe *join(const struct stat *status)
{
    for (const GSList *item = pipes; item; item = item->next) {
        NnPipe *pipe = item->data;
        if (pipe->device == status->st_dev && pipe->inode == status->st_ino) {
            pipe->users++;
            return g_atomic_rc_box_acquire(pipe);
        }
    }
    return NULL;
}

NnPipe *nn_pipe_open(const char *path, int fd, const struct stat *status)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    NnPipe *pipe = join(status);
    if (pipe) {
        /* Closing the only descriptor would show a new reader the end of the log. */
        if (pipe->fd < 0)
            pipe->fd = fd;
        else if (fd >= 0)
            close(fd);
        return pipe;
    }
    pipe = g_atomic_rc_box_new(NnPipe);
    *pipe = (NnPipe){g_strdup(path), status->st_dev, status->st_ino, fd, .users = 1};
    g_cond_init(&pipe->changed);
    pipes = g_slist_prepend(pipes, pipe);
    g_thread_unref(g_thread_new("nnlog", run, g_atomic_rc_box_acquire(pipe)));
    return pipe;
}

void nn_pipe_close(NnPipe *pipe)
{
    const gint64 deadline = g_get_monotonic_time() + CLOSING_TIME;
    g_mutex_lock(&lock);
    pipe->users--;
    g_cond_broadcast(&pipe->changed);
    while (!pipe->users && !pipe->ended && g_cond_wait_until(&pipe->changed, &lock, deadline))
        continue;
    g_mutex_unlock(&lock);
    g_atomic_rc_box_release_full(pipe, clear);
}

guint64 nn_pipe_push(NnPipe *pipe, GBytes *line)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_queue_push_tail(&pipe->lines, line);
    g_cond_broadcast(&pipe->changed);
    return pipe->pushed += g_bytes_get_size(line);
}

gint64 nn_pipe_wait(NnPipe *pipe, guint64 position)
{
    const gint64 deadline = g_get_monotonic_time() + MOMENT;
    g_mutex_lock(&lock);
    while (pipe->written < position && !pipe->cause &&
           g_cond_wait_until(&pipe->changed, &lock, deadline))
        continue;
    const gint64 left = pipe->written < position ? (gint64) (position - pipe->written) : 0;
    const int cause = pipe->cause;
    g_mutex_unlock(&lock);
    errno = cause;
    return left && cause ? -1 : left;
}

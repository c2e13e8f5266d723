/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs each case at two sizes, ten times apart, and fails if its processor time or its peak memory
 * grows much faster than that. Usage: growth [PART-OF-A-NAME] */
#include "growth.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Over the ratio of the sizes. n log n takes 1.4 and caches up to 1.8 times that; n^1.5 takes 3.2.
 */
#define TIME_SLACK 3.0
#define MEMORY_SLACK 1.5
/* Less is lost in the allocator's own steps. */
#define LEAST_MEGABYTES 1.0

#define ATTEMPTS 2
#define LEAST_ROUNDS 5
#define LEAST_SECONDS 0.1
#define WARM_UP_SIZE 21

typedef struct Cost {
    double seconds, megabytes;
} Cost;

static struct {
    int rounds;
    double start, total, best;
} timer;

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double) now.tv_sec + (double) now.tv_nsec / 1e9;
}

static double peak_megabytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double) usage.ru_maxrss / 1024;
}

void restart_round(void)
{
    timer.start = cpu_seconds();
}

bool measuring(void)
{
    const double taken = cpu_seconds() - timer.start;
    if (timer.rounds == 0)
        timer.total = 0;
    timer.best = timer.rounds > 1 ? MIN(timer.best, taken) : INFINITY;
    timer.total += timer.rounds > 1 ? taken : 0;
    const bool more = timer.rounds <= LEAST_ROUNDS || timer.total < LEAST_SECONDS;
    timer.rounds = more ? timer.rounds + 1 : 0;
    restart_round();
    return more;
}

/* In a process of its own, since a peak cannot be reset. NaN if that fails. */
static Cost measure(const Case *self, int size)
{
    Cost *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_assert_true(shared != MAP_FAILED);
    *shared = (Cost){NAN, NAN};
    if (fork() == 0) {
        self->run(self, WARM_UP_SIZE);
        const double before = peak_megabytes();
        self->run(self, size);
        *shared = (Cost){timer.best, peak_megabytes() - before};
        _exit(0);
    }
    wait(NULL);
    const Cost cost = *shared;
    munmap(shared, sizeof *shared);
    return cost;
}

static bool judge(const Case *self)
{
    const Cost small = measure(self, self->small), large = measure(self, self->large);
    const double sizes = (double) self->large / self->small, times = large.seconds / small.seconds;
    const double memory = large.megabytes / MAX(small.megabytes, LEAST_MEGABYTES);
    const bool good = times <= TIME_SLACK * sizes && memory <= MEMORY_SLACK * sizes;
    printf("%-36s %6d %6d %8.3f %8.3f %6.1f %6.1f %6.1f  %s\n", self->name, self->small,
           self->large, small.seconds * 1e3, large.seconds * 1e3, times, small.megabytes,
           large.megabytes, good ? "ok" : "TOO STEEP");
    return fflush(stdout) == 0 && good;
}

int main(int argc, char **argv)
{
    const Case *const lists[] = {decoder_cases, track_cases, element_cases};
    printf("%-36s %13s %17s %6s %13s\n", "", "size", "processor ms", "ratio", "peak MB");
    int judged = 0, passed = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const Case *self = lists[i]; self->name; self++) {
            if (argc > 1 && !strstr(self->name, argv[1]))
                continue;
            judged++;
            /* A busy neighbour can spoil one measurement, by way of the caches. */
            bool good = false;
            for (int attempt = 0; attempt < ATTEMPTS && !good; attempt++)
                good = judge(self);
            passed += good;
        }
    }
    return !judged || passed < judged;
}

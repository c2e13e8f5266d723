/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Models that exist only as a description, with outputs that a test writes by hand. */
#pragma once

#include "vision/decode.h"

#define FAKE_MOST_PORTS 12

typedef struct Fake {
    NnSettings *settings; /* NULL if there is an `error` */
    GError *error;
    int n_inputs, n_outputs;
    NnPort inputs[FAKE_MOST_PORTS], outputs[FAKE_MOST_PORTS];
    NnScoring endings[FAKE_MOST_PORTS];
    const char *names[FAKE_MOST_PORTS];
    NnTensor *tensors[FAKE_MOST_PORTS]; /* zeros; a free size is 2 */
    int max_detections;
    NnResults *results;
    char **words;
} Fake;

/* `ports` is as "image:1,3,64,64:uint8 > prob:1,10:scores", where a port may end in its type, or in
 * how the graph ends ("scores" or "linear"). `metadata` is as "task=pose|stride=32". `params` and
 * `metadata` may be NULL. */
Fake *fake_new(const char *ports, const char *metadata, const NnSettingsParams *params);
void fake_free(Fake *fake);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fake, fake_free)

/* Writes values `step` apart, from the element at `start`. */
void fake_write(Fake *fake, int output, int64_t start, int64_t step, const double *values,
                int count);
#define FAKE_SPREAD(fake, output, start, step, ...)                \
    fake_write(fake, output, start, step, (double[]){__VA_ARGS__}, \
               sizeof((double[]){__VA_ARGS__}) / sizeof(double))
#define FAKE_WRITE(fake, output, start, ...) FAKE_SPREAD(fake, output, start, 1, __VA_ARGS__)
void fake_fill(Fake *fake, int output, double value);

/* The fake owns the results. */
const NnResults *fake_decode(Fake *fake);

/* All its warnings, joined. */
char *fake_warnings(const Fake *fake);

#define assert_mentions(text, part)          \
    G_STMT_START                             \
    {                                        \
        if (!strstr(text, part))             \
            g_assert_cmpstr(text, ==, part); \
    }                                        \
    G_STMT_END

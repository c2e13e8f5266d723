/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decoders, on what an untrained model gives, and the removal of overlaps. */
#include <math.h>

#include "growth.h"
#include "vision/fake.h"

#define ANCHORS_A_SQUARE 21 /* of 32 pixels, at strides 8, 16 and 32 */

enum {
    RANDOM,
    EQUAL,
    NOT_A_NUMBER
};

static void decode_rounds(Fake *fake)
{
    while (measuring())
        g_assert_nonnull(fake_decode(fake));
}

/* In `ports`, N stands for the size, and H,W for an input with that many anchors. */
static Fake *fake_for(const char *ports, int size)
{
    const int squares = size / ANCHORS_A_SQUARE, rows = squares % 20 ? 1 : 20;
    g_autofree char *input = g_strdup_printf("%d,%d", 32 * rows, 32 * squares / rows);
    g_autofree char *anchors = g_strdup_printf("%d", size);
    g_autoptr(GString) text = g_string_new(ports);
    g_string_replace(text, "H,W", input, 0);
    g_string_replace(text, "N", anchors, 0);
    return fake_new(text->str, NULL, NULL);
}

static void fill_randomly(Fake *fake, int output, GRand *random)
{
    for (int64_t i = 0; i < nn_tensor_count(fake->tensors[output]); i++)
        FAKE_WRITE(fake, output, i, g_rand_double_range(random, 0.6, 1));
}

static void run_family(const Case *self, int size)
{
    g_autoptr(Fake) fake = fake_for(self->text, size);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int output = 0; output < fake->n_outputs; output++) {
        if (self->variant == RANDOM)
            fill_randomly(fake, output, random);
        else
            fake_fill(fake, output, self->variant == EQUAL ? 0.9 : NAN);
    }
    /* Its boxes are in pixels. */
    for (int i = 0; !g_strcmp0(fake->settings->text[NN_SETTING_FAMILY], "yolov8") && i < 4 * size;
         i++)
        FAKE_WRITE(fake, 0, i, 30 * nn_tensor_real(fake->tensors[0], i));
    decode_rounds(fake);
}

enum {
    CROWD,   /* the picture grows with it */
    JUMBLE,  /* of all sizes, in one picture */
    CLASSES, /* the same, of 80 classes */
    GIANTS,  /* a crowd, with a few boxes that cover it all */
};

static NnBox random_box(GRand *random, int kind, double side)
{
    const double x = g_rand_double(random) * side, y = g_rand_double(random) * side;
    if (kind == JUMBLE || kind == CLASSES)
        return nn_box_around(x, y, side / exp(g_rand_double_range(random, 0, 4)),
                             side / exp(g_rand_double_range(random, 0, 4)));
    const bool giant = kind == GIANTS && g_rand_double(random) * side < 30;
    return giant ? nn_box_around(x, y, 2 * side, 2 * side) : nn_box_around(x, y, 30, 40);
}

/* With no limit on the objects that are kept. */
static void run_overlaps(const Case *self, int size)
{
    const int side =
        self->variant == JUMBLE || self->variant == CLASSES ? 640 : 30 * (int) sqrt(size);
    g_autofree char *ports = g_strdup_printf("x:1,3,%d,%d > y:1,%d,6", side, side, size);
    g_autoptr(Fake) fake =
        fake_new(ports, "nnfilter.family=yolo-end2end|nnfilter.iou-threshold=0.45", NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    fake->max_detections = size;
    for (int64_t i = 0; i < size; i++) {
        const NnBox box = random_box(random, self->variant, side);
        FAKE_WRITE(fake, 0, 6 * i, box.x1, box.y1, box.x2, box.y2,
                   g_rand_double_range(random, 0.5, 1), self->variant == CLASSES ? i % 80 : 0);
    }
    decode_rounds(fake);
}

#define YOLOV8 "images:1,3,H,W > output0:1,84,N"
#define YOLOX "images:1,3,H,W > output:1,N,85"

const Case decoder_cases[] = {
    {"yolov8, every anchor fires", run_family, 2100, 21000, YOLOV8, RANDOM},
    {"yolov8, every anchor the same", run_family, 2100, 21000, YOLOV8, EQUAL},
    {"yolov8, every anchor NaN", run_family, 2100, 21000, YOLOV8, NOT_A_NUMBER},
    {"yolox, every anchor fires", run_family, 2100, 21000, YOLOX, RANDOM},
    {"yolox, every anchor NaN", run_family, 2100, 21000, YOLOX, NOT_A_NUMBER},
    {"detr, every query fires", run_family, 300, 3000, "x:1,3,320,320 > dets:1,N,4 labels:1,N,91",
     RANDOM},
    {"classifier, classes", run_family, 2100, 21000, "x:1,3,32,32 > logits:1,N", RANDOM},
    {"segmentation, pixels / 49", run_family, 420, 4200, "x:1,3,H,W > seg:1,21,H,W", RANDOM},
    {"overlaps, boxes in a crowd", run_overlaps, 1000, 10000, .variant = CROWD},
    {"overlaps, boxes with giants", run_overlaps, 1000, 10000, .variant = GIANTS},
    {"overlaps, boxes in a jumble", run_overlaps, 1000, 10000, .variant = JUMBLE},
    {"overlaps, a jumble of 80 classes", run_overlaps, 1000, 10000, .variant = CLASSES},
    {0},
};

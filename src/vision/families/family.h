/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A family of models: how to recognise one, how to feed it, and how to read its outputs. */
#pragma once

#include "vision/decode.h"
#include "vision/layout/columns.h"

typedef enum NnFit {
    NN_FIT_NO,
    NN_FIT_POSSIBLE, /* only if the user names the family */
    NN_FIT_LIKELY,   /* by shapes alone, so the user is told of the guess */
    NN_FIT_SURE,
} NnFit;

typedef struct NnDecoder NnDecoder;

/* A detection before overlaps are removed. */
typedef struct NnCandidate {
    NnBox box;
    float score;
    int class_id;
    int level, row; /* where the family finds the rest of it */
    float angle;    /* by which the box is turned about its centre, if the decoder is `oriented` */
    int next;       /* see nn_next_beaten() */
    int order;      /* set as it is proposed; it settles ties */
} NnCandidate;

typedef void (*NnFinishFunc)(NnDecoder *decoder, const NnCandidate *candidate, NnObject *object);

struct NnFamily {
    const char *name;

    /* Called at load, and again on each result with no `model`. The shapes that it accepts are all
     * that `decode` may rely on, and only the fit may depend on `model`. */
    NnFit (*match)(const NnSignature *signature, NnMatch *match);

    const char *settings[NN_SETTING_COUNT];
    bool guesses_normalisation; /* its models differ, and their files do not say */
    bool takes_any_size;        /* even if the file fixes one */
    bool reads_bytes;           /* as class numbers */
    bool reads_endings;         /* it wants NnModelFacts.endings */

    /* Optional: settings that depend on the model, the usual labels for so many classes (or NULL),
     * a value for another input (or NULL), and upstream's id for a role (or NULL). */
    void (*adapt)(const NnSignature *signature, const NnMatch *match, NnSettings *settings);
    char *(*labels)(int n_classes);
    NnTensor *(*feed)(const NnPort *input, int width, int height);
    const char *(*tensor_id)(const NnSettings *settings, const NnMatch *match, int role);

    /* Optional: a gate that no row fails which `decode` needs, if its threshold is at least the
     * floor. It gives the gate's role, or -1. `decode` then takes an excerpt in that role too. */
    int (*gate)(const NnSignature *signature, const NnMatch *match, NnGate *gate);

    /* Proposes candidates, or writes to the results. */
    void (*decode)(NnDecoder *decoder);
    /* Optional: adds keypoints or a mask to a candidate that was kept. */
    NnFinishFunc finish;
    bool describes; /* it tells about what it is shown, and detects nothing */
    bool locates;   /* though it only describes, it tells where: by a mask or by landmarks */
};

/* NULL-terminated. */
extern const NnFamily *const nn_families[];

#define FAMILY(name) extern const NnFamily nn_family_##name;
#include "vision/families/families.def"
#undef FAMILY

NnFit nn_family_match(const NnFamily *family, const NnSignature *signature, NnMatch *match);

/* By the settings' layout if they have one, and else by their family. */
bool nn_settings_match(const NnSignature *signature, NnMatch *match);

/* By its scale and zero point, if the settings have them. */
NnTensor *nn_output_as_floats(const NnSettings *settings, const char *name, NnTensor *tensor,
                              GError **error);

/* Sets a well-formed value as the family's. */
void nn_settings_suggest(NnSettings *settings, NnSetting setting, const char *text);
void nn_settings_warn(NnSettings *settings, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A tensor of the input's type that repeats `values`; NULL if it cannot be made. */
NnTensor *nn_feed_new(const NnPort *input, NnShape shape, const double *values, int count);

char *nn_coco_labels(int n_classes);
char *nn_voc_labels(int n_classes);

#define NN_IMAGENET_MEAN "123.675,116.28,103.53"
#define NN_IMAGENET_STD "58.395,57.12,57.375"

#define NN_NORMALISE(mean, std) [NN_SETTING_MEAN] = (mean), [NN_SETTING_STD] = (std)
#define NN_PIXELS_RAW NN_NORMALISE("0", "1")
#define NN_PIXELS_UNIT NN_NORMALISE("0", "255")
#define NN_PIXELS_SIGNED NN_NORMALISE("127.5", "127.5")
#define NN_PIXELS_IMAGENET NN_NORMALISE(NN_IMAGENET_MEAN, NN_IMAGENET_STD)
#define NN_THRESHOLDS(score, iou) \
    [NN_SETTING_THRESHOLD] = (score), [NN_SETTING_IOU_THRESHOLD] = (iou)
/* For models that leave no overlaps to remove. */
#define NN_THRESHOLD_ALONE(score) NN_THRESHOLDS(score, "1")

/* The limbs and face of COCO's 17 body points. */
#define NN_BODY_SKELETON \
    "0-1,0-2,1-2,1-3,2-4,3-5,4-6,5-6,5-7,7-9,6-8,8-10,5-11,6-12,11-12,11-13,13-15,12-14,14-16"

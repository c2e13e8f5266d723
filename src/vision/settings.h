/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How frames are fed to a model and how its outputs are read. Each setting comes from the first of
 * a property, the sidecar, the model's metadata, its family and the default. */
#pragma once

#include "engine/model.h"

typedef enum NnResizeMode {
    NN_RESIZE_STRETCH,
    NN_RESIZE_LETTERBOX,
    NN_RESIZE_LETTERBOX_TOP_LEFT,
    NN_RESIZE_CROP,
} NnResizeMode;

typedef enum NnColorOrder {
    NN_COLOR_RGB,
    NN_COLOR_BGR,
} NnColorOrder;

/* Each is written as its property is: "letterbox", "0x727272", "123.7,116.3,103.5". */
typedef enum NnSetting {
    NN_SETTING_FAMILY,
    NN_SETTING_RESIZE_MODE,
    NN_SETTING_INTERPOLATION,
    NN_SETTING_PAD_COLOR,
    NN_SETTING_COLOR_ORDER,
    NN_SETTING_MEAN,
    NN_SETTING_STD,
    NN_SETTING_INPUT_WIDTH,
    NN_SETTING_INPUT_HEIGHT,
    NN_SETTING_SIZE_MULTIPLE,
    NN_SETTING_OBJECT_MARGIN,
    NN_SETTING_OBJECT_SQUARE,
    NN_SETTING_STATE,
    NN_SETTING_INPUTS,

    /* The decoder's part. */
    NN_SETTING_LABELS, /* one a line */
    NN_SETTING_THRESHOLD,
    NN_SETTING_IOU_THRESHOLD,
    NN_SETTING_KEYPOINT_SHAPE,
    NN_SETTING_SKELETON,
    NN_SETTING_ACTIVATION,
    NN_SETTING_COUNT,
} NnSetting;

/* From the weakest to the strongest. */
typedef enum NnSource {
    NN_SOURCE_DEFAULT,
    NN_SOURCE_FAMILY,
    NN_SOURCE_METADATA,
    NN_SOURCE_SIDECAR,
    NN_SOURCE_PROPERTY,
} NnSource;

/* What turns an output into scores. */
typedef enum NnActivation {
    NN_ACTIVATION_AUTO,
    NN_ACTIVATION_NONE,
    NN_ACTIVATION_SIGMOID,
    NN_ACTIVATION_SOFTMAX,
} NnActivation;

#define NN_MAX_INPUT_SIZE 32768

typedef struct NnFamily NnFamily;

typedef struct NnSettings {
    char *text[NN_SETTING_COUNT]; /* NULL where there is no value */
    NnSource source[NN_SETTING_COUNT];
    GPtrArray *warnings; /* of strings: what was guessed. Post each once */

    int image_input; /* among nn_model_inputs() */
    NnImageLayout layout;
    int channels;

    const NnFamily *family; /* NULL if the outputs are only tensors */
    NnResizeMode resize_mode;
    NnInterpolation interpolation;
    unsigned pad_color; /* 0xRRGGBB */
    NnColorOrder color_order;
    float mean[3], std[3]; /* in the model's channel order, for pixels from 0 to 255 */

    /* The tensor's size. Where one is 0 it keeps the source's aspect ratio; where both are, they
     * are the source's. Such a size is then rounded up to `size_multiple`. */
    int input_width, input_height, size_multiple;

    /* An object's box is first grown to a square if `object_square`, and then on each side by
     * `object_margin` of its size. */
    float object_margin;
    bool object_square;

    char **labels; /* or NULL */
    int n_labels;
    bool labels_assumed; /* from the number of classes alone */
    float threshold, iou_threshold;
    int n_keypoints, keypoint_values;
    GBytes *skeleton; /* pairs of guint16, or NULL */
    NnActivation activation;

    char **outputs;         /* the names of those that the family reads, or NULL */
    GHashTable *tensor_ids; /* by output name: what upstream's decoders call it */
} NnSettings;

typedef struct NnSettingsParams {
    const char *path;                         /* of the model, to find its sidecar; or NULL */
    const char *properties[NN_SETTING_COUNT]; /* NULL, "" or "auto" where the user set nothing */
    NnBackend *reference; /* to find the output shapes that the file leaves free */
} NnSettingsParams;

/* Fails if a value is malformed, the model takes no image, or it does not fit the family that was
 * asked for. A model of no known family is no error. */
NnSettings *nn_settings_resolve(NnModel *model, const NnSettingsParams *params, GError **error);

/* The defaults. */
NnSettings *nn_settings_new(void);
void nn_settings_free(NnSettings *settings); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnSettings, nn_settings_free)

/* Parses `text`, and keeps it unless the setting already has a stronger source. */
bool nn_settings_set(NnSettings *settings, NnSetting setting, const char *text, NnSource source,
                     GError **error);

/* Sets NN_SETTING_LABELS from a file with a label a line. */
bool nn_settings_read_labels(NnSettings *settings, const char *path, NnSource source,
                             GError **error);

/* The family's value for an input beside the image, whose tensor has the given size; or NULL. The
 * user's NN_SETTING_INPUTS comes first. It never changes, so it can be bound. */
NnTensor *nn_settings_feed(const NnSettings *settings, const NnPort *input, int width, int height);

/* The shape of the image input at that size. */
NnShape nn_settings_image_shape(const NnSettings *settings, const NnPort *image, int width,
                                int height);

/* "80 names", and what they are if they were assumed. */
char *nn_settings_describe_labels(const NnSettings *settings);

/* "resize-mode=letterbox (family)", a line for each setting that has a value. */
char *nn_settings_describe(const NnSettings *settings);

static inline bool nn_setting_is_for_decoder(NnSetting setting)
{
    return setting == NN_SETTING_FAMILY || setting >= NN_SETTING_LABELS;
}

/* The name of its property, and its key in a sidecar. */
const char *nn_setting_name(NnSetting setting);
const char *nn_source_name(NnSource source);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How frames are fed to a model and how its outputs are read. Each setting comes from the first of
 * a property, the sidecar, the model's metadata, its folder, its graph, its family and the default.
 */
#pragma once

#include "engine/packing.h"
#include "engine/quantization.h"
#include "import/model.h"

typedef enum NnResizeMode {
    NN_RESIZE_STRETCH,
    NN_RESIZE_LETTERBOX,
    NN_RESIZE_LETTERBOX_TOP_LEFT,
    NN_RESIZE_CROP,
    NN_RESIZE_LINE, /* fills the height, and is padded on the right or else squeezed */
} NnResizeMode;

typedef enum NnColorOrder {
    NN_COLOR_RGB,
    NN_COLOR_BGR,
} NnColorOrder;

typedef enum NnAlign {
    NN_ALIGN_NONE,
    NN_ALIGN_ROTATE, /* upright, by keypoints */
    NN_ALIGN_FACE,   /* five points onto ArcFace's template */
    NN_ALIGN_QUAD,   /* four corners, with perspective */
} NnAlign;

/* Each is written as its property is: "letterbox", "0x727272", "123.7,116.3,103.5". */
typedef enum NnSetting {
    NN_SETTING_FAMILY,
    NN_SETTING_RESIZE_MODE,
    NN_SETTING_INTERPOLATION,
    NN_SETTING_CROP_SHARE,
    NN_SETTING_PAD_COLOR,
    NN_SETTING_COLOR_ORDER,
    NN_SETTING_MEAN,
    NN_SETTING_STD,
    NN_SETTING_INPUT_WIDTH,
    NN_SETTING_INPUT_HEIGHT,
    NN_SETTING_SIZE_MULTIPLE,
    NN_SETTING_OBJECT_MARGIN,
    NN_SETTING_OBJECT_SQUARE,
    NN_SETTING_OBJECT_ALIGN,
    NN_SETTING_STATE,
    NN_SETTING_INPUTS,

    /* The decoder's part. */
    NN_SETTING_LABELS, /* one a line */
    NN_SETTING_QUANTIZATION,
    NN_SETTING_THRESHOLD,
    NN_SETTING_IOU_THRESHOLD,
    NN_SETTING_KEYPOINT_SHAPE,
    NN_SETTING_SKELETON,
    NN_SETTING_ACTIVATION,
    NN_SETTING_LAYOUT,
    NN_SETTING_ANCHORS,
    NN_SETTING_COUNT,
} NnSetting;

/* From the weakest to the strongest. */
typedef enum NnSource {
    NN_SOURCE_DEFAULT,
    NN_SOURCE_FAMILY,
    NN_SOURCE_GRAPH,
    NN_SOURCE_FOLDER, /* Hugging Face's files beside the model */
    NN_SOURCE_METADATA,
    NN_SOURCE_SIDECAR,
    NN_SOURCE_PROPERTY,
} NnSource;

/* What turns an output into scores. */
typedef enum NnScoring {
    NN_SCORING_AUTO,
    NN_SCORING_NONE,
    NN_SCORING_SIGMOID,
    NN_SCORING_SOFTMAX,
} NnScoring;

#define NN_MAX_INPUT_SIZE 32768
#define NN_MAX_ANCHORS 45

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
    float crop_share;   /* of each side of the source, around its centre, that the model sees */
    unsigned pad_color; /* 0xRRGGBB */
    NnColorOrder color_order;
    float mean[3], std[3];     /* in the model's channel order, for pixels from 0 to 255 */
    NnQuantization input;      /* how the image input holds what those give */
    GHashTable *quantizations; /* NnQuantization by the name of an input or output */

    /* The tensor's size. Where one is 0 it keeps the source's aspect ratio; where both are, they
     * are the source's. Such a size is then rounded up to `size_multiple`. */
    int input_width, input_height, size_multiple;
    bool any_size; /* the size and batch that the file fixes do not count */

    /* An object's box is first grown to a square if `object_square` (under a letterbox, to the
     * input's proportions), and then on each side by `object_margin` of its size. */
    float object_margin;
    bool object_square;
    NnAlign object_align;

    char **labels; /* or NULL */
    int n_labels;
    bool labels_assumed; /* from the number of classes alone */
    float threshold, iou_threshold;
    int n_keypoints, keypoint_values;
    GBytes *skeleton; /* pairs of guint16, or NULL */
    NnScoring activation;
    float anchors[NN_MAX_ANCHORS][2]; /* sizes in pixels, from the finest stride's */
    int n_anchors;

    char *evidence; /* a line for each thing that the graph shows of the layout, or NULL */
    char *refusal;  /* why a detector has no family, and what to set; or NULL */

    char **outputs;         /* the names of those that the family reads, or NULL */
    GHashTable *tensor_ids; /* by output name: what upstream's decoders call it */

    /* Or NULL: the whole model at its fixed size, if recognising it took that. It is for the
     * taking. */
    NnGraph *graph;

    char *sidecar;     /* its absolute path, or NULL */
    GHashTable *texts; /* the files beside the model as they were read: GRefString by path */
} NnSettings;

typedef struct NnSettingsParams {
    const char *path;                         /* of the model, to find its sidecar; or NULL */
    const char *properties[NN_SETTING_COUNT]; /* NULL, "" or "auto" where the user set nothing */
    NnBackend *reference;      /* to find the output shapes that the file leaves free */
    const NnSettings *earlier; /* optional: of the same model, whose files are not read again */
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

/* Sets NN_SETTING_LABELS from a label file of any form. */
bool nn_settings_read_labels(NnSettings *settings, const char *path, NnSource source,
                             GError **error);

/* The family's value for an input beside the image, whose tensor has the given size; or NULL. The
 * user's NN_SETTING_INPUTS comes first. It never changes, so it can be bound. */
NnTensor *nn_settings_feed(const NnSettings *settings, const NnPort *input, int width, int height);

/* NULL unless the input or output of that name is quantised, and `type` an integer's. */
const NnQuantization *nn_settings_quantization(const NnSettings *settings, const char *name,
                                               NnType type);

/* The port as families see it: a quantised one has real values. */
NnPort nn_settings_real_port(const NnSettings *settings, NnPort port);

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

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds a model's image input, and gathers its settings from each source. */
#include <inttypes.h>

#include "engine/list.h"
#include "vision/settings/private.h"

/* A size at which to look at a model whose size is free; every usual stride divides it. */
#define TRIAL_SIZE 320
#define DUMMY_SIZE 32

typedef struct Image {
    NnImageLayout layout;
    int channels;
    int rank; /* higher for a more likely image; 0 for none */
} Image;

static Image as_image(const NnShape *shape)
{
    if (shape->rank < 3)
        return (Image){0};
    const int64_t first = shape->dims[shape->rank - 3], last = shape->dims[shape->rank - 1];
    const int batched = shape->rank == 4 ? 5 : 0;
    if (first == 3)
        return (Image){NN_IMAGE_CHW, 3, batched + 5};
    if (last == 3)
        return (Image){NN_IMAGE_HWC, 3, batched + 4};
    if (first == 1)
        return (Image){NN_IMAGE_CHW, 1, batched + 3};
    if (last == 1)
        return (Image){NN_IMAGE_HWC, 1, batched + 2};
    return batched && first < 0 ? (Image){NN_IMAGE_CHW, 3, 1} : (Image){0};
}

NnShape nn_settings_image_shape(const NnSettings *settings, const NnPort *image, int width,
                                int height)
{
    const int64_t planar[] = {settings->channels, height, width};
    const int64_t packed[] = {height, width, settings->channels};
    NnShape shape = {.rank = image->shape.rank};
    for (int i = 0; i < shape.rank; i++) {
        const int axis = i - (shape.rank - 3);
        shape.dims[i] = axis < 0 ? 1 : (settings->layout == NN_IMAGE_CHW ? planar : packed)[axis];
    }
    return shape;
}

static bool is_state(const NnSettings *settings, const char *input)
{
    g_auto(GStrv) pairs = nn_list_split(settings->text[NN_SETTING_STATE]);
    g_autofree char *ending = g_strconcat(":", input, NULL);
    for (char **pair = pairs; *pair; pair++) {
        if (g_str_has_suffix(*pair, ending))
            return true;
    }
    return false;
}

static bool find_image(NnSettings *settings, NnModelFacts *facts, GError **error)
{
    Image best = {0};
    for (int i = 0; i < facts->n_inputs; i++) {
        const Image image = as_image(&facts->inputs[i].shape);
        if (image.rank > best.rank && !is_state(settings, facts->inputs[i].name)) {
            best = image;
            settings->image_input = i;
            facts->image = &facts->inputs[i];
        }
    }
    settings->layout = best.layout;
    settings->channels = best.channels;
    if (facts->image)
        return true;

    g_autoptr(GString) inputs = g_string_new(NULL);
    for (int i = 0; i < MIN(facts->n_inputs, 8); i++)
        g_string_append_printf(inputs, " \"%s\" %s", facts->inputs[i].name,
                               NN_SHAPE_TEXT(&facts->inputs[i].shape));
    return nn_fail(
        error, NN_ERROR_UNSUPPORTED,
        "no input is an image, as [N,C,H,W] or [N,H,W,C] with 1 or 3 channels; it takes%s",
        inputs->len ? inputs->str : " nothing");
}

/* A size that the model fixes is not open to any setting. */
static bool fix_size(NnSettings *settings, NnSetting setting, int wanted, int64_t fixed,
                     GError **error)
{
    if (fixed < 0)
        return true;
    if (wanted && wanted != fixed && settings->source[setting] > NN_SOURCE_METADATA) {
        return nn_fail(error, NN_ERROR_INPUT,
                       "%s is %d, but the model's is fixed at %" PRId64
                       "; leave it unset, or export the model again",
                       nn_setting_name(setting), wanted, fixed);
    }
    if (fixed < 1 || fixed > NN_MAX_INPUT_SIZE)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "its %s is %" PRId64 ", and must be from 1 to %d", nn_setting_name(setting),
                       fixed, NN_MAX_INPUT_SIZE);
    settings->source[setting] = NN_SOURCE_METADATA;
    return nn_settings_set_numbers(settings, setting, &(double){(double) fixed}, 1,
                                   NN_SOURCE_METADATA, error);
}

static bool find_size(NnSettings *settings, NnSignature *signature, GError **error)
{
    const NnShape *shape = &signature->model->image->shape;
    const int64_t *dims = &shape->dims[shape->rank - (settings->layout == NN_IMAGE_CHW ? 2 : 3)];
    if (!fix_size(settings, NN_SETTING_INPUT_HEIGHT, settings->input_height, dims[0], error) ||
        !fix_size(settings, NN_SETTING_INPUT_WIDTH, settings->input_width, dims[1], error))
        return false;
    signature->width = settings->input_width ? settings->input_width : TRIAL_SIZE;
    signature->height = settings->input_height ? settings->input_height : TRIAL_SIZE;
    return true;
}

static bool read_properties(NnSettings *settings, const NnSettingsParams *params, GError **error)
{
    for (NnSetting setting = 0; setting < NN_SETTING_COUNT; setting++) {
        const char *text = params->properties[setting];
        if (text && *text && !nn_settings_set(settings, setting, text, NN_SOURCE_PROPERTY, error))
            return false;
    }
    return true;
}

static bool check_channels(const NnSettings *settings, GError **error)
{
    for (NnSetting setting = NN_SETTING_MEAN; setting <= NN_SETTING_STD; setting++) {
        const float *values = setting == NN_SETTING_MEAN ? settings->mean : settings->std;
        if (settings->channels == 1 && settings->source[setting] > NN_SOURCE_FAMILY &&
            (values[0] != values[1] || values[0] != values[2]))
            return nn_fail(error, NN_ERROR_INPUT,
                           "%s has three numbers, but the model takes one channel",
                           nn_setting_name(setting));
    }
    return true;
}

/* torchvision and Transformers state them for pixels from 0 to 1. */
static void check_scale(NnSettings *settings)
{
    if (settings->mean[0] > 0 && settings->mean[0] < 1 && settings->std[0] > 0 &&
        settings->std[0] < 1)
        nn_settings_warn(settings,
                         "mean=%s std=%s look meant for pixels from 0 to 1, but pixels go to 255; "
                         "multiply both by 255",
                         settings->text[NN_SETTING_MEAN], settings->text[NN_SETTING_STD]);
}

static void free_sizes(const NnSettings *settings, NnShape *shape)
{
    const int channels = shape->rank - (settings->layout == NN_IMAGE_CHW ? 3 : 1);
    for (int axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = axis == channels ? shape->dims[axis] : -1;
}

static NnSettings *resolve(const NnModelView *view, const NnSettingsParams *params, bool any_size,
                           GError **error)
{
    g_autoptr(NnSettings) settings = nn_settings_new();
    NnModelFacts facts = view->facts;
    g_autofree NnPort *inputs = g_memdup2(facts.inputs, facts.n_inputs * sizeof *inputs);
    facts.inputs = inputs;
    NnSignature signature = {view->outputs, view->n_outputs, .settings = settings, .model = &facts};
    if (!read_properties(settings, params, error) || !find_image(settings, &facts, error))
        return NULL;
    if ((settings->any_size = any_size))
        free_sizes(settings, &inputs[settings->image_input].shape);

    if (!nn_read_sidecar(settings, &signature, params, error) ||
        !nn_read_metadata(settings, facts.metadata, error) ||
        !nn_read_folder(settings, params, error) || !check_channels(settings, error) ||
        !find_size(settings, &signature, error) || !nn_recognise(settings, &signature, view, error))
        return NULL;
    check_scale(settings);
    return g_steal_pointer(&settings);
}

static bool takes_any_size(const NnSettings *settings)
{
    return settings && settings->family && settings->family->takes_any_size;
}

/* Some files fix the size of the dummy that they were exported with. That shows where it is of no
 * use, or where the user asks for another. */
NnSettings *nn_settings_resolve_view(const NnModelView *view, const NnSettingsParams *params,
                                     GError **error)
{
    g_autoptr(NnSettings) fixed = resolve(view, params, false, error);
    const bool useless = takes_any_size(fixed) && fixed->input_width &&
                         fixed->source[NN_SETTING_INPUT_WIDTH] == NN_SOURCE_METADATA &&
                         fixed->input_width <= DUMMY_SIZE;
    g_autoptr(NnSettings) loose = !fixed || useless ? resolve(view, params, true, NULL) : NULL;
    if (!takes_any_size(loose))
        return g_steal_pointer(&fixed);
    g_clear_error(error);
    return g_steal_pointer(&loose);
}

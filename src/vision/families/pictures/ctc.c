/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Readers of a line of text: for each step along it, the scores of a blank and of each character.
 */
#include "vision/families/decoder.h"

/* PaddleOCR's English models: a blank, printable ASCII from '0' round to the space, and a space. */
#define ENGLISH_CLASSES 97

static NnTable steps_of(const NnShape *shape)
{
    const bool time_first = shape->rank == 3 && shape->dims[1] == 1;
    return time_first ? nn_table(&NN_SHAPE(shape->dims[0], shape->dims[2])) : nn_table(shape);
}

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const NnTable steps = steps_of(&signature->outputs[0].shape);
    if (signature->n_outputs != 1 || signature->outputs[0].shape.rank != 3 || steps.columns < 2)
        return NN_FIT_NO;
    match->outputs[0] = 0;
    match->n_classes = steps.columns;
    /* A dictionary lists neither the blank nor the added space, and its own last space is trimmed.
     */
    match->unlabelled = 3;

    if (signature->width < 2 * signature->height || signature->height > 64 ||
        steps.rows > signature->width / 2 || steps.columns <= 10)
        return NN_FIT_POSSIBLE;
    return nn_find_output(signature, ".tmp_") >= 0 || nn_metadata(signature, "character")
               ? NN_FIT_SURE
               : NN_FIT_LIKELY;
}

static char *labels(int n_classes)
{
    if (n_classes != ENGLISH_CLASSES)
        return NULL;
    GString *text = g_string_new(NULL);
    const int printable = '~' - '!' + 1;
    for (int i = 0; i < printable; i++)
        g_string_append_printf(text, i ? "\n%c" : "%c", '!' + (i + '0' - '!') % printable);
    return g_string_free(text, FALSE);
}

static void decode(NnDecoder *decoder)
{
    if (!decoder->labels_fit) {
        g_set_error(&decoder->error, NN_ERROR, NN_ERROR_INPUT,
                    "the model reads %d symbols, a blank among them, but has %d labels; set "
                    "labels-file to its dictionary, with one character a line",
                    decoder->match.n_classes, decoder->settings->n_labels);
        return;
    }

    const NnTable steps = steps_of(decoder->roles[0].shape);
    GString *text = g_string_new(NULL);
    for (int i = 0, last = 0; i < steps.rows; i++) {
        const int best =
            nn_argmax(decoder->roles[0].data + (int64_t) i * steps.columns, steps.columns, 1);
        if (best && best != last) {
            const char *symbol = nn_label(decoder, best);
            g_string_append(text, symbol ? symbol : " ");
        }
        last = best;
    }
    decoder->results->text = g_string_free(text, FALSE);
}

const NnFamily nn_family_ctc = {
    .name = "ctc",
    .match = match,
    .settings = {NN_PIXELS_SIGNED, [NN_SETTING_COLOR_ORDER] = "bgr"},
    .labels = labels,
    .decode = decode,
    .describes = true,
};

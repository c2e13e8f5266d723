/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Readers of a line of text: for each step along it, the scores of a blank and of each character.
 */
#include "vision/families/pictures/pictures.h"

/* PaddleOCR's English models: a blank, printable ASCII from '0' round to the space, and a space. */
#define ENGLISH_CLASSES 97

/* That of PaddleOCR's readers since the third, whose files leave it free. */
#define USUAL_HEIGHT "48"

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

    const bool paddle =
        nn_find_output(signature, ".tmp_") >= 0 || nn_metadata(signature, "character");
    const NnSettings *settings = signature->settings;
    if (paddle && steps.columns > 10 && !settings->input_height &&
        (nn_metadata(signature, "character") || nn_find_output(signature, "softmax") >= 0))
        return NN_FIT_SURE;
    if (signature->width < 2 * signature->height || signature->height > 64 ||
        steps.rows > signature->width / 2 || steps.columns <= 10)
        return NN_FIT_POSSIBLE;
    return paddle ? NN_FIT_SURE : NN_FIT_LIKELY;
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
    const float *scores = decoder->roles[0].data;
    const bool logits = steps.rows && !nn_are_scores(scores, steps.columns, true);
    g_autofree float *odds = nn_decoder_alloc(decoder, steps.columns, sizeof *odds);
    GString *text = g_string_new(NULL);
    float sum = 0, count = 0;
    for (int i = 0, last = 0; odds && i < steps.rows; i++, scores += steps.columns) {
        const int best = nn_argmax(scores, steps.columns, 1);
        if (best && best != last) {
            const char *symbol = nn_label(decoder, best);
            g_string_append(text, symbol ? symbol : " ");
            if (logits)
                nn_softmax_scores(scores, odds, steps.columns);
            sum += (logits ? odds : scores)[best];
            count++;
        }
        last = best;
    }
    decoder->results->text = g_string_free(text, FALSE);
    decoder->results->text_score = sum > 0 ? MIN(sum / count, 1) : 0;
}

const NnFamily nn_family_ctc = {
    .name = "ctc",
    .match = match,
    .settings =
        {
            NN_PIXELS_SIGNED,
            [NN_SETTING_COLOR_ORDER] = "bgr",
            [NN_SETTING_RESIZE_MODE] = "line",
            [NN_SETTING_PAD_COLOR] = "0x808080",
            [NN_SETTING_INPUT_HEIGHT] = USUAL_HEIGHT,
            [NN_SETTING_OBJECT_ALIGN] = "quad",
        },
    .labels = labels,
    .decode = decode,
    .describes = true,
};

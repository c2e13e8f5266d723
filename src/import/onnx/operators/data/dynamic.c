/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Operators whose sizes depend on data. They are evaluated here, once their inputs are constants.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/ops/data/index.h"
#include "import/onnx/operators/operators.h"

/* Input `index` converted to `type`, or NULL. Binding a model's inputs is no cure for these. */
static const NnTensor *data(OnnxCall *c, int index, NnType type)
{
    const NnValue value = onnx_input(c, index);
    if (!nn_constant_of(c->b, value))
        onnx_need_data(c, NN_NONE);
    const NnTensor *tensor = nn_constant_of(c->b, nn_cast(c->b, value, type));
    return tensor && nn_builder_spend_work(c->b, nn_tensor_count(tensor)) ? tensor : NULL;
}

static NnValue non_zero(OnnxCall *c)
{
    const NnTensor *mask = data(c, 0, NN_BOOL);
    return mask ? nn_find_true(c->b, mask, mask->shape.rank ? &mask->shape : &NN_SHAPE(1))
                : NN_NONE;
}

static NnValue compress(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x =
        onnx_has_attribute(c, "axis") ? onnx_input(c, 0) : nn_along_axis(b, onnx_input(c, 0), 0, 1);
    const int axis = onnx_axis(c, 0, nn_rank_of(b, x));
    const NnTensor *mask = data(c, 1, NN_BOOL);
    if (!mask)
        return NN_NONE;
    return nn_gather(
        b, x, nn_pick(b, nn_find_true(b, mask, &NN_SHAPE(nn_tensor_count(mask))), 0, 0), axis);
}

typedef struct Candidate {
    float score, low[2], high[2];
    int64_t index;
} Candidate;

typedef struct Suppression {
    int64_t most;
    float overlap, least;
    bool centred, filtered;
    uint64_t work, max_work;
} Suppression;

static int best_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static bool overlaps(const Candidate *a, const Candidate *b, float threshold)
{
    float shared = 1, area_a = 1, area_b = 1;
    for (int k = 0; k < 2; k++) {
        shared *= MAX(MIN(a->high[k], b->high[k]) - MAX(a->low[k], b->low[k]), 0);
        area_a *= a->high[k] - a->low[k];
        area_b *= b->high[k] - b->low[k];
    }
    return shared > 0 && shared / (area_a + area_b - shared) > threshold;
}

/* `all` has room for `count`. Leaves the boxes that survive at its start, and gives their number.
 */
static int64_t suppress(Suppression *s, const float *boxes, const float *scores, int64_t count,
                        Candidate *all)
{
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++) {
        if (s->filtered ? !(scores[i] > s->least) : isnan(scores[i]))
            continue;
        Candidate box = {scores[i], .index = i};
        for (int k = 0; k < 2; k++) {
            const float p = boxes[4 * i + k], q = boxes[4 * i + 2 + k];
            box.low[k] = s->centred ? p - q / 2 : MIN(p, q);
            box.high[k] = s->centred ? p + q / 2 : MAX(p, q);
        }
        all[found++] = box;
    }
    qsort(all, found, sizeof *all, best_first);

    int64_t kept = 0;
    for (int64_t i = 0; i < found && kept < s->most && s->work <= s->max_work; i++) {
        int64_t k = 0;
        while (k < kept && !overlaps(&all[i], &all[k], s->overlap))
            k++;
        s->work += k;
        if (k == kept)
            all[kept++] = all[i];
    }
    return kept;
}

static double optional_number(OnnxCall *c, int index)
{
    const NnTensor *number = onnx_has_input(c, index) ? data(c, index, NN_FLOAT64) : NULL;
    return number && number->size ? nn_tensor_real(number, 0) : 0;
}

static NnValue non_max_suppression(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnTensor *boxes = data(c, 0, NN_FLOAT32), *scores = data(c, 1, NN_FLOAT32);
    Suppression s = {(int64_t) fmin(fmax(optional_number(c, 2), 0), INT32_MAX),
                     (float) optional_number(c, 3),
                     (float) optional_number(c, 4),
                     onnx_flag(c, "center_point_box", false),
                     onnx_has_input(c, 4),
                     .max_work = nn_builder_work_left(b)};
    NN_CHECK(b);
    const int64_t *d = scores->shape.dims;
    NN_REQUIRE(b,
               scores->shape.rank == 3 && nn_shape_equal(&boxes->shape, &NN_SHAPE(d[0], d[2], 4)),
               "boxes %s do not fit scores %s", NN_SHAPE_TEXT(&boxes->shape),
               NN_SHAPE_TEXT(&scores->shape));

    g_autoptr(NnTensor) list = nn_table_new(b, NN_UINT8, &NN_SHAPE(d[2], sizeof(Candidate)));
    g_autoptr(NnTensor) rows =
        nn_table_new(b, NN_INT64, &NN_SHAPE(d[0], d[1], MIN(d[2], s.most), 3));
    NN_CHECK(b);
    Candidate *all = list->data;
    int64_t n_rows = 0;
    for (int64_t i = 0; scores->size && i < d[0] * d[1]; i++) {
        const int64_t kept = suppress(&s, (float *) boxes->data + i / d[1] * d[2] * 4,
                                      (float *) scores->data + i * d[2], d[2], all);
        for (int64_t k = 0; k < kept; k++) {
            const int64_t row[] = {i / d[1], i % d[1], all[k].index};
            memcpy((int64_t *) rows->data + 3 * n_rows++, row, sizeof row);
        }
    }
    if (!nn_builder_spend_work(b, s.work))
        return NN_NONE;
    return nn_constant_from(b, NN_INT64, &NN_SHAPE(n_rows, 3), rows->data);
}

/* Computes both branches and selects. False if they fail, need data, or differ in shape. What
 * we refuse stays an error, or it would come only when the data takes that branch. */
static bool select_branch(OnnxCall *c, NnValue condition)
{
    NnBuilder *b = c->b;
    OnnxImport *import = c->import;
    const int count = c->step->n_outputs;
    g_autofree NnValue *otherwise = g_new(NnValue, count + 1);
    GPtrArray *late_steps = g_steal_pointer(&import->late_steps);
    bool alike = true;
    for (int side = 0; side < 2; side++) {
        onnx_import_block(import, &c->step->branches[side]);
        for (int i = 0; i < count; i++) {
            const NnValue value =
                onnx_wants_output(c, i) ? import->slots[c->step->outputs[i]].value : condition;
            if (side == 0) {
                otherwise[i] = value;
                continue;
            }
            alike &= nn_shape_equal(nn_shape_of(b, value), nn_shape_of(b, otherwise[i]));
            onnx_set_output(c, i, nn_select(b, condition, value, otherwise[i]));
        }
        const GError *error = nn_builder_error(b);
        alike &= !error;
        if (error && error->code != NN_ERROR_UNSUPPORTED)
            g_error_free(nn_builder_steal_error(b));
    }
    import->late_steps = late_steps;
    return alike;
}

static NnValue branch(OnnxCall *c)
{
    onnx_ignore(c, "then_branch");
    onnx_ignore(c, "else_branch");
    const NnValue condition = nn_reshape(c->b, onnx_input(c, 0), &(NnShape){0});
    const NnTensor *known = nn_constant_of(c->b, condition);
    NN_CHECK(c->b);
    if (known)
        onnx_import_block(c->import, &c->step->branches[nn_tensor_integer(known, 0) != 0]);
    else if (!select_branch(c, condition))
        onnx_need_data(c, condition);
    return NN_NONE;
}

const OnnxOperator onnx_dynamic_operators[] = {
    {"Compress", 9, compress, .note = "In the CPU tail, unless the condition is constant"},
    {"If", 1, branch,
     .note = "Runs both branches if the data decides; in the CPU tail if their shapes differ"},
    {"NonMaxSuppression", 10, non_max_suppression, .note = "In the CPU tail"},
    {"NonZero", 9, non_zero, .note = "In the CPU tail"},
    {NULL},
};

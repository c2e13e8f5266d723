/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Seeded detectors, whose heads and outputs vary as exports do. Each is read rightly or refused. */
#include <math.h>

#include "cpu/reference/reference.h"
#include "engine/graph/builder.h"
#include "engine/plan/plan.h"
#include "vision/settings/private.h"

#define STRIDE 8
#define CHANNELS 3
#define BINS 8
#define BEST 50
#define THRESHOLD 0.55f

/* What a seed does not vary. */
typedef struct Quirk {
    float scale;  /* of the boxes, into units that no layout has; or 0 */
    bool divided; /* the classes' scores are divided by the best, which is the objectness */
} Quirk;

typedef struct Maker {
    Quirk quirk;
    NnBuilder *b;
    GRand *random;
    int width, height, rows;
    NnValue features;
    GString *story;

    /* Each is [1, rows, columns]. The truth has corners in pixels, a score and a class. */
    NnValue parts[4], truth;
    int n_parts;
    float slack; /* of outputs in 8 bits; else 0 */
} Maker;

static int pick(Maker *m, const char *what, int count)
{
    const int choice = g_rand_int_range(m->random, 0, count);
    g_string_append_printf(m->story, " %s=%d", what, choice);
    return choice;
}

static NnValue noise(Maker *m, NnShape shape, double reach)
{
    g_autoptr(NnTensor) tensor = nn_tensor_new(NN_FLOAT32, &shape, NULL);
    for (int64_t i = 0; i < nn_tensor_count(tensor); i++)
        nn_store_real(NN_FLOAT32, tensor->data, i, g_rand_double_range(m->random, -reach, reach));
    return nn_constant(m->b, tensor);
}

static NnValue layer(Maker *m, int columns, double reach, NnValue bias)
{
    const NnValue map =
        nn_conv(m->b, m->features, noise(m, NN_SHAPE(columns, CHANNELS, 1, 1), reach), bias,
                &(NnConv){NN_WINDOW_1X1, 1});
    return nn_transpose(m->b, nn_reshape(m->b, map, &NN_SHAPE(1, columns, m->rows)),
                        (int[]){0, 2, 1});
}

static NnValue columns(Maker *m, NnValue x, int first, int count)
{
    return nn_slice(m->b, x, 2, first, count, 1);
}

static NnValue join(Maker *m, NnValue a, NnValue b)
{
    return nn_concat(m->b, (NnValue[]){a, b}, 2, 2);
}

static NnValue times(Maker *m, NnValue x, double factor)
{
    return nn_binary_scalar(m->b, NN_MUL, x, factor);
}

static NnValue grid(Maker *m, float offset)
{
    g_autoptr(NnTensor) cells = nn_tensor_new(NN_FLOAT32, &NN_SHAPE(1, m->rows, 2), NULL);
    float *at = cells->data;
    for (int y = 0; y < m->height / STRIDE; y++) {
        for (int x = 0; x < m->width / STRIDE; x++) {
            *at++ = (float) x + offset;
            *at++ = (float) y + offset;
        }
    }
    return nn_constant(m->b, cells);
}

/* Centres and sizes in pixels, as YOLOv8, YOLOv5 or YOLOX make them. */
static void make_boxes(Maker *m, int kind, NnValue *centres, NnValue *sizes)
{
    NnBuilder *b = m->b;
    if (kind == 0) {
        const NnValue bins =
            nn_reshape(b, layer(m, 4 * BINS, 1, NN_NONE), &NN_SHAPE(1, m->rows, 4, BINS));
        const NnValue sums = nn_matmul(b, nn_softmax(b, bins, NN_AXIS(3)),
                                       nn_cast(b, nn_iota(b, BINS, 2, 4), NN_FLOAT32));
        const NnValue sides = nn_reshape(b, sums, &NN_SHAPE(1, m->rows, 4));
        const NnValue back = columns(m, sides, 0, 2), forth = columns(m, sides, 2, 2);
        *centres =
            nn_binary(b, NN_ADD, grid(m, 0.5f), times(m, nn_binary(b, NN_SUB, forth, back), 0.5));
        *sizes = nn_binary(b, NN_ADD, back, forth);
    } else if (kind == 1) {
        const NnValue twice = times(m, nn_unary(b, NN_SIGMOID, layer(m, 4, 0.5, NN_NONE)), 2);
        *centres = nn_binary(b, NN_ADD, grid(m, -0.5f), columns(m, twice, 0, 2));
        *sizes = times(m, nn_binary_scalar(b, NN_POW, columns(m, twice, 2, 2), 2), 1.5);
    } else {
        const NnValue raw = layer(m, 4, 0.3, NN_NONE);
        *centres = nn_binary(b, NN_ADD, grid(m, 0), columns(m, raw, 0, 2));
        *sizes = nn_unary(b, NN_EXP, columns(m, raw, 2, 2));
    }
    *centres = times(m, *centres, STRIDE);
    *sizes = times(m, *sizes, STRIDE);
}

static NnValue written_box(Maker *m, NnValue centres, NnValue sizes, NnValue corners, bool y_first,
                           bool fractions)
{
    const int form = pick(m, "form", 3);
    NnValue box =
        form == 0 ? corners : join(m, form == 1 ? centres : columns(m, corners, 0, 2), sizes);
    if (m->quirk.scale)
        box = times(m, box, m->quirk.scale);
    if (fractions)
        box = nn_binary(m->b, NN_DIV, box,
                        nn_constant_from(m->b, NN_FLOAT32, &NN_SHAPE(4),
                                         (float[]){m->width, m->height, m->width, m->height}));
    return y_first
               ? nn_gather(m->b, box,
                           nn_constant_from(m->b, NN_INT32, &NN_SHAPE(4), (int[]){1, 0, 3, 2}), 2)
               : box;
}

static void make_parts(Maker *m)
{
    NnBuilder *b = m->b;
    const int kind = pick(m, "head", 3), n_classes = 1 + pick(m, "classes-1", 6);
    const bool top = !pick(m, "all-rows", 4) && !m->quirk.scale,
               fractions = pick(m, "fractions", 2);
    const int scoring = pick(m, "scoring", 4); /* twice plain, then an objectness or a background */
    NnValue centres, sizes;
    make_boxes(m, kind, &centres, &sizes);
    const NnValue half = times(m, sizes, 0.5);
    const NnValue corners =
        join(m, nn_binary(b, NN_SUB, centres, half), nn_binary(b, NN_ADD, centres, half));
    m->parts[m->n_parts++] =
        written_box(m, centres, sizes, corners, pick(m, "y-first", 2), fractions);

    NnValue classes = nn_unary(b, NN_SIGMOID, layer(m, n_classes, 2, NN_NONE)), scores = classes;
    const NnValue objectness = nn_unary(b, NN_SIGMOID, layer(m, 1, 3, NN_NONE));
    int first_class = 0;
    if (scoring == 2) {
        scores = nn_binary(b, NN_MUL, classes, objectness);
    } else if (scoring == 3) {
        float bias[7] = {0};
        first_class = pick(m, "background-first", 2);
        bias[first_class ? 0 : n_classes] = 2.5f;
        classes = nn_softmax(b,
                             layer(m, n_classes + 1, 1.5,
                                   nn_constant_from(b, NN_FLOAT32, &NN_SHAPE(n_classes + 1), bias)),
                             NN_AXIS(2));
        scores = columns(m, classes, first_class, n_classes);
    }
    const NnValue score = nn_reduce(b, scores, NN_REDUCE_MAX, NN_AXIS(2));
    const NnValue class = nn_binary_scalar(
        b, NN_ADD, nn_cast(b, nn_top_k(b, scores, &(NnTopK){2, 1}), NN_FLOAT32), first_class);
    m->truth = join(m, corners, join(m, score, class));

    const bool ranked = top || pick(m, "ranked", 2);
    if (ranked) {
        m->parts[m->n_parts++] = score;
        m->parts[m->n_parts++] = class;
    } else if (m->quirk.divided && scoring < 2 && n_classes > 1) {
        m->parts[m->n_parts++] = nn_binary(b, NN_DIV, classes, score);
        m->parts[m->n_parts++] = score;
    } else {
        m->parts[m->n_parts++] = classes;
        if (scoring == 2)
            m->parts[m->n_parts++] = objectness;
    }
    m->slack = fractions && !ranked && !pick(m, "floats", 3) ? 0.015f : 0;

    const NnValue best =
        top ? nn_reshape(b, nn_top_k(b, score, &(NnTopK){1, BEST}), &NN_SHAPE(BEST)) : NN_NONE;
    for (int i = 0; top && i <= m->n_parts; i++) {
        NnValue *part = i < m->n_parts ? &m->parts[i] : &m->truth;
        *part = nn_gather(b, *part, best, 1);
    }
}

static void add_outputs(Maker *m)
{
    const char *names[] = {"output", "output0", "boxes", "scores",
                           "labels", "dets",    "912",   "logits"};
    for (int i = m->n_parts; i > 1; i--) {
        const int other = pick(m, "swap", i);
        const NnValue part = m->parts[other];
        m->parts[other] = m->parts[i - 1];
        m->parts[i - 1] = part;
    }
    const bool transposed = !pick(m, "rows-first", 3);
    for (int i = 0, name = pick(m, "name", G_N_ELEMENTS(names)); i < m->n_parts; i++, name++) {
        NnValue output = m->parts[i];
        while (i + 1 < m->n_parts && pick(m, "join", 3))
            output = join(m, output, m->parts[++i]);
        output = transposed ? nn_transpose(m->b, output, (int[]){0, 2, 1}) : output;
        if (m->slack) {
            output = nn_unary(m->b, NN_ROUND, nn_binary_scalar(m->b, NN_DIV, output, 1 / 110.0));
            output = nn_cast(m->b, nn_binary_scalar(m->b, NN_ADD, output, 70), NN_UINT8);
        }
        nn_output(m->b, names[name % G_N_ELEMENTS(names)], output);
    }
}

static NnGraph *make_graph(Maker *m, int seed, bool truth)
{
    g_autoptr(NnBuilder) b = m->b = nn_builder_new(nn_reference_backend());
    g_autoptr(GRand) random = m->random = g_rand_new_with_seed(seed);
    g_string_printf(m->story, "seed=%d", seed);
    m->width = 96 + 32 * pick(m, "width", 4);
    m->height = 96 + 32 * pick(m, "height", 4);
    m->rows = m->width / STRIDE * (m->height / STRIDE);
    m->n_parts = 0;

    const NnValue image = nn_input(b, "images", NN_FLOAT32, &NN_SHAPE(1, 3, m->height, m->width));
    const NnConv patches = {{.stride = {STRIDE, STRIDE}, .dilation = {1, 1}}, 1};
    m->features = nn_conv(b, image, noise(m, NN_SHAPE(CHANNELS, 3, 1, 1), 1.5), NN_NONE, &patches);
    make_parts(m);
    if (truth)
        nn_output(b, "truth", m->truth);
    else
        add_outputs(m);
    g_autoptr(GError) error = NULL;
    NnGraph *graph = nn_builder_finish(b, &error);
    g_assert_no_error(error);
    m->b = NULL;
    m->random = NULL;
    return graph;
}

static bool probe(const NnSignature *signature, NnPort *outputs, NnScoring *endings,
                  NnGraph **graph, void *data)
{
    *graph = nn_graph_ref(data);
    return true;
}

static GPtrArray *run(NnGraph *graph)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(NnTensor) picture =
        nn_tensor_new(NN_FLOAT32, &graph->nodes[graph->inputs->value]->shape, NULL);
    for (int64_t i = 0, count = nn_tensor_count(picture); i < count; i += STRIDE)
        ((float *) picture->data)[i] = (float) g_rand_double_range(random, -1, 1);
    g_autoptr(NnPlan) plan = nn_plan_new(graph, nn_reference_backend(), NULL, NULL);
    return nn_plan_run_named(plan, &(NnNamedTensor){"images", picture}, 1, NULL);
}

static bool is_row(const Maker *m, const NnObject *object, const float *row)
{
    const NnBox a = object->box;
    const NnBox b = nn_box_intersect((NnBox){row[0], row[1], row[2], row[3]},
                                     (NnBox){0, 0, m->width, m->height});
    const float off = MAX(MAX(fabsf(a.x1 - b.x1), fabsf(a.y1 - b.y1)),
                          MAX(fabsf(a.x2 - b.x2), fabsf(a.y2 - b.y2)));
    /* Rounding may tie two classes. */
    return off < 0.01f + m->slack * 200 && fabsf(object->class.score - row[4]) < 1e-4f + m->slack &&
           (m->slack || object->class.id == (int) row[5]);
}

static bool are_right(const Maker *m, const GArray *objects, const NnTensor *truth)
{
    const float *rows = truth->data;
    const int64_t count = truth->shape.dims[1];
    guint sure = 0;
    for (const float *row = rows; row < rows + count * 6; row += 6)
        sure += row[4] > THRESHOLD + m->slack && row[2] > 2 && row[3] > 2 &&
                row[0] < (float) m->width - 2 && row[1] < (float) m->height - 2 &&
                MIN(row[2] - row[0], row[3] - row[1]) > 2;
    for (guint i = 0; i < objects->len; i++) {
        int64_t row = 0;
        while (row < count && !is_row(m, &g_array_index(objects, NnObject, i), rows + row * 6))
            row++;
        if (row == count)
            return false;
    }
    return objects->len >= sure;
}

static NnSettings *recognise(NnGraph *graph)
{
    const NnPort input = {"images", NN_FLOAT32, graph->nodes[graph->inputs->value]->shape};
    g_autofree NnPort *outputs = g_new(NnPort, graph->n_outputs);
    for (int i = 0; i < graph->n_outputs; i++) {
        const NnNode *node = graph->nodes[graph->outputs[i].value];
        outputs[i] = (NnPort){graph->outputs[i].name, node->type, node->shape};
    }
    g_autoptr(GHashTable) metadata = g_hash_table_new(g_str_hash, g_str_equal);
    const NnModelView view = {{.inputs = &input, .n_inputs = 1, .metadata = metadata},
                              outputs,
                              graph->n_outputs,
                              probe,
                              graph};
    g_autoptr(GError) error = NULL;
    NnSettings *settings = nn_settings_resolve_view(&view, &(NnSettingsParams){0}, &error);
    g_assert_no_error(error);
    return settings;
}

/* False if it was refused. */
static bool try_seed(int seed, Quirk quirk)
{
    g_autoptr(GString) story = g_string_new(NULL);
    Maker m = {quirk, .story = story};
    g_autoptr(NnGraph) plain = make_graph(&m, seed, true), graph = make_graph(&m, seed, false);
    g_autoptr(NnSettings) settings = recognise(graph);
    if (!settings->family) {
        g_test_message("%s: %s", story->str, settings->refusal ? settings->refusal : "no family");
        return false;
    }

    g_autoptr(GPtrArray) tensors = run(graph), truth = run(plain);
    NnTensor *read[G_N_ELEMENTS(m.parts)];
    const int count = (int) g_strv_length(settings->outputs);
    for (int i = 0; i < count; i++)
        read[i] = tensors->pdata[nn_graph_find_output(graph, settings->outputs[i])];
    settings->threshold = THRESHOLD;
    settings->iou_threshold = 1;
    const NnDecodeParams params = {
        settings, (const char **) settings->outputs, read,   count, m.width,
        m.height, {0, 0, m.width, m.height},         m.rows, 1};
    g_autoptr(GError) error = NULL;
    g_autoptr(NnResults) results = nn_decode(&params, &error);
    if (error) {
        g_test_message("%s: %s", story->str, error->message);
    } else if (!are_right(&m, results->objects, truth->pdata[0])) {
        const char *layout = settings->text[NN_SETTING_LAYOUT];
        g_test_message("%s is misread as %s %s", story->str, settings->family->name,
                       layout ? layout : "");
        g_test_fail();
    }
    return !error;
}

static void test_seeded(void)
{
    const int count = g_test_thorough() ? 5000 : 300;
    int read = 0;
    for (int seed = 0; seed < count; seed++)
        read += try_seed(seed, (Quirk){0});
    g_test_message("%d of %d were read", read, count);
    g_assert_cmpint(read, >=, count * 8 / 10);
}

static void test_other_units(void)
{
    static const float scales[] = {0.125f, 0.5f, 2.5f};
    for (int seed = 0; seed < (g_test_thorough() ? 3000 : 150); seed++)
        try_seed(seed, (Quirk){scales[seed % G_N_ELEMENTS(scales)]});
}

static void test_divided(void)
{
    for (int seed = 0; seed < (g_test_thorough() ? 3000 : 150); seed++)
        try_seed(seed, (Quirk){.divided = true});
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/layouts/seeded", test_seeded);
    g_test_add_func("/layouts/other-units", test_other_units);
    g_test_add_func("/layouts/divided", test_divided);
    return g_test_run();
}

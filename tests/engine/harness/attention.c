/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Attention in the ways that it is spelled out. */
#include <math.h>

#include "engine/ops/basic.h"
#include "harness.h"

typedef enum Spelling {
    PLAIN,
    SCALED,
    CAUSAL,      /* backwards, so that whole blocks are masked before any key counts */
    PENALISED,   /* the scores are used twice */
    BLIND_NAN,   /* some queries see no key, and give NaN */
    BLIND_MASK,  /* or zeros, by the mask */
    BLIND_ZEROS, /* or zeros, by the NaN */
    PRESCALED,   /* the queries and the keys are, as PyTorch exports it */
    SHOWN,       /* the scores are an output too, so it cannot be fused */
    N_SPELLINGS,
} Spelling;

/* [batch, heads, tokens, size], with the heads side by side in memory. */
static NnValue heads(Scene *s, int batch, int count, int tokens, int size)
{
    const NnValue x = typed_input(s, NN_FLOAT32, NN_SHAPE(batch, tokens, count, size), -2, 2);
    return nn_transpose(s->b, x, (int[]){0, 2, 1, 3});
}

static NnValue weigh(Scene *s, NnValue scores, Spelling spelling)
{
    NnBuilder *b = s->b;
    const int64_t batch = nn_dim_of(b, scores, 0), queries = nn_dim_of(b, scores, 2),
                  keys = nn_dim_of(b, scores, 3);
    const NnValue sees = typed_input(s, NN_BOOL, NN_SHAPE(batch, 1, queries, 1), 0, 1);
    if (spelling != PLAIN && spelling != PRESCALED)
        scores = nn_linear(b, scores, 0.3, 0);
    if (spelling == CAUSAL) {
        const NnValue first = nn_linear(b, nn_iota(b, queries, 2, 4), -1, (double) keys - 1);
        scores = nn_where(b, nn_binary(b, NN_LESS_EQUAL, first, nn_iota(b, keys, 3, 4)), scores,
                          -INFINITY);
    } else if (spelling == PENALISED) {
        scores = nn_select(b, typed_input(s, NN_BOOL, NN_SHAPE(batch, 1, 1, keys), 0, 1), scores,
                           nn_linear(b, scores, 1, -9));
    } else if (spelling == SHOWN) {
        output(s, scores);
    } else if (spelling >= BLIND_NAN && spelling <= BLIND_ZEROS) {
        scores = nn_add(b, scores,
                        nn_where(b, sees, float_input(s, NN_SHAPE(queries, keys)), -INFINITY));
    }
    const NnValue weights = nn_softmax(b, scores, NN_AXIS(3));
    if (spelling == BLIND_ZEROS)
        return nn_select(b, nn_unary(b, NN_IS_NAN, weights), nn_scalar(b, NN_FLOAT32, 0), weights);
    return spelling == BLIND_MASK ? nn_where(b, sees, weights, 0) : weights;
}

bool is_fusable_attention(int round)
{
    return round % N_SPELLINGS != SHOWN;
}

void build_attention(Scene *s)
{
    const Spelling spelling = s->round % N_SPELLINGS;
    const int batch = pick(s, 1, 2), count = pick(s, 1, 2), shared = pick(s, 0, 2) ? count : 1;
    const int keys = s->round / N_SPELLINGS % 3 ? pick(s, 2, 70) : pick(s, 257, 600);
    const int queries = pick(s, 1, 60), depth = pick(s, 1, 20),
              size = pick(s, 1, keys > 70 ? 20 : 90);
    NnValue q = heads(s, batch, count, queries, depth);
    NnValue k = nn_transpose(s->b, heads(s, batch, shared, keys, depth), (int[]){0, 1, 3, 2});
    if (spelling == PRESCALED) {
        q = nn_binary_scalar(s->b, NN_MUL, q, 0.6);
        k = nn_binary_scalar(s->b, NN_MUL, k, 0.4);
    }
    const NnValue weights = weigh(s, nn_matmul(s->b, q, k), spelling);
    NnValue v = heads(s, batch, shared, keys, size);
    if (s->round % 4 == 3) { /* a product leaves these values lying along the keys */
        v = nn_matmul(s->b, float_input(s, NN_SHAPE(batch, shared, size, 3)),
                      float_constant(s, NN_SHAPE(1, 1, 3, keys), 1));
        v = nn_transpose(s->b, v, (int[]){0, 1, 3, 2});
    }
    /* The later plain rounds are turned round, as in YOLO11. */
    static const int turn[] = {0, 1, 3, 2};
    const NnValue y = spelling == PLAIN && s->round
                          ? nn_transpose(s->b,
                                         nn_matmul(s->b, nn_transpose(s->b, v, turn),
                                                   nn_transpose(s->b, weights, turn)),
                                         turn)
                          : nn_matmul(s->b, weights, v);
    output(s, s->round % 2
                  ? y
                  : nn_add(s->b, nn_unary(s->b, NN_RELU, y), float_input(s, NN_SHAPE(queries, 1))));
}

NnGraph *long_attention(void)
{
    g_auto(Scene) s = scene_new(1, 0);
    const NnValue q = heads(&s, 1, 2, 4096, 64), k = heads(&s, 1, 2, 4096, 64);
    const NnValue scores = nn_matmul(s.b, q, nn_transpose(s.b, k, (int[]){0, 1, 3, 2}));
    const NnValue weights = weigh(&s, scores, SCALED);
    output(&s, nn_matmul(s.b, weights, heads(&s, 1, 2, 4096, 64)));
    return nn_builder_finish(s.b, NULL);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A gated output's excerpt has just the rows that pass, and its whole is there for any reader. */
#include <malloc.h>
#include <math.h>

#include "fixture.h"

#define MEMBERS 3
#define SHELVES 4
#define VACANT_RUNS 64

static const NnGate upright = {75, 85, .first = 4, .width = 1, .witness = 41};
static const NnGate transposed = {70, 11, true, .first = 4, .width = 6};
static const NnGate large = {400, 85, .first = 4, .width = 1};

static NnShape shape_of(const NnGate *gate)
{
    return gate->transposed ? NN_SHAPE(1, gate->columns, gate->rows)
                            : NN_SHAPE(1, gate->rows, gate->columns);
}

static float *element(const NnTensor *table, const NnGate *gate, int row, int column)
{
    return (float *) table->data +
           (gate->transposed ? column * gate->rows + row : row * gate->columns + column);
}

static NnTensor *new_table(const NnGate *gate, guint32 seed)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    const NnShape shape = shape_of(gate);
    NnTensor *table = random_tensor(rand, NN_FLOAT32, &shape, -1, NN_GATE_FLOOR / 2);
    const float odd[] = {
        NN_GATE_FLOOR, nextafterf(NN_GATE_FLOOR, 1), NAN, -NAN, INFINITY, -INFINITY, 0.9f};
    for (int i = 0; i < 3 * (int) G_N_ELEMENTS(odd); i++) {
        const int row = i ? g_rand_int_range(rand, 0, gate->rows) : gate->rows - 1;
        const int beside[] = {gate->first + g_rand_int_range(rand, 0, gate->width), gate->first - 1,
                              gate->first + gate->width};
        *element(table, gate, row, beside[i % 3]) = odd[(i / 3 + seed) % G_N_ELEMENTS(odd)];
    }
    return table;
}

/* It gives its input's first line, and then all of it. The stage has them in the other order. */
static NnPlan *compile(const char *caps, const NnGate *gate, int members, GError **error)
{
    g_autoptr(NnBackend) backend = fixture_backend(caps);
    g_auto(Scene) s = scene_new(0, 0);
    const NnValue x = float_input(&s, shape_of(gate));
    const NnValue halves[] = {nn_slice(s.b, x, 1, 0, 5, 1),
                              nn_slice(s.b, x, 1, 5, shape_of(gate).dims[1] - 5, 1)};
    const NnValue table = nn_concat(s.b, halves, 2, 1);
    output(&s, nn_slice(s.b, x, 1, 0, 1, 1));
    output(&s, table);
    g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
    const NnPlanParams params = {{.gate = *gate, .gated = 1}};
    g_autoptr(NnPlan) plan = nn_plan_new(graph, backend, &params, error);
    return plan && members > 1
               ? nn_plan_batch(plan, backend, &(NnCompileOptions){.members = members}, error)
               : g_steal_pointer(&plan);
}

/* Runs on the tables of `count` seeds from `seed` on, and gives the gated outputs. */
static bool run(NnPlan *plan, const NnGate *gate, int seed, int count, NnTensor **tables,
                GError **error)
{
    NnFeed feeds[MEMBERS] = {0};
    NnTensor *outputs[MEMBERS][2];
    for (int i = 0; i < count; i++)
        feeds[i].tensor = new_table(gate, seed + i);
    const bool ok = nn_plan_run(plan, &(NnRun){count, feeds, outputs[0]}, error);
    for (int i = 0; i < count; i++) {
        tables[i] = outputs[i][1];
        if (ok && !error) {
            g_assert_true(nn_tensor_wait(outputs[i][0], NULL));
            g_assert_cmpmem(outputs[i][0]->data, outputs[i][0]->size, feeds[i].tensor->data,
                            outputs[i][0]->size);
        }
        nn_tensor_unref(outputs[i][0]);
        nn_tensor_unref(feeds[i].tensor);
    }
    g_assert_true(ok || error);
    return ok;
}

static const NnExcerpt *skim(NnTensor *table, const NnGate *gate)
{
    const NnExcerpt *excerpt;
    g_assert_true(nn_tensor_skim(table, gate, &excerpt, NULL));
    return excerpt;
}

static void assert_excerpt(NnTensor *table, const NnGate *gate, int seed)
{
    g_autoptr(NnTensor) expected = new_table(gate, seed);
    const NnExcerpt *excerpt = skim(table, gate);
    g_assert_nonnull(excerpt);
    int count = 0;
    for (int row = 0; row < gate->rows; row++) {
        bool passes = row == 0 || row == gate->witness;
        for (int i = 0; i < gate->width; i++)
            passes |= !(*element(expected, gate, row, gate->first + i) <= NN_GATE_FLOOR);
        if (!passes)
            continue;
        g_assert_cmpint(count, <, excerpt->count);
        g_assert_cmpint(excerpt->numbers[count], ==, row);
        for (int i = 0; i < gate->columns; i++)
            g_assert_cmpmem(&excerpt->values[count * gate->columns + i], 4,
                            element(expected, gate, row, i), 4);
        count++;
    }
    g_assert_cmpint(excerpt->count, ==, count);
}

static void assert_whole(NnTensor *table, const NnGate *gate, int seed)
{
    g_autoptr(NnTensor) expected = new_table(gate, seed);
    g_assert_true(nn_tensor_wait(table, NULL));
    g_assert_true(nn_tensor_equal(table, expected));
}

static void test_excerpts_and_wholes(const void *caps)
{
    for (int i = 0; i < 4; i++) {
        const NnGate *gate = i % 2 ? &transposed : &upright;
        g_autoptr(NnPlan) plan = compile(caps, gate, i < 2 ? 1 : MEMBERS + 1, NULL);
        NnTensor *gated[MEMBERS], *whole[MEMBERS];
        run(plan, gate, 0, MEMBERS, gated, NULL);
        for (int m = 0; m < MEMBERS; m++) {
            assert_excerpt(gated[m], gate, m);
            g_assert_null(gated[m]->data);
        }
        assert_whole(gated[1], gate, 1);

        run(plan, gate, MEMBERS, MEMBERS, whole, NULL);
        for (int m = 0; m < MEMBERS; m++) {
            g_assert_null(skim(whole[m], gate));
            assert_whole(whole[m], gate, MEMBERS + m);
            assert_whole(gated[m], gate, m);
            assert_excerpt(gated[m], gate, m);
        }
        nn_tensors_clear(gated, MEMBERS);
        nn_tensors_clear(whole, MEMBERS);
    }
}

static void test_some_devices_go_without(const void *caps)
{
    g_autoptr(NnPlan) plan = compile(caps, &upright, 1, NULL);
    g_autoptr(NnTensor) table = NULL;
    run(plan, &upright, 0, 1, &table, NULL);
    g_assert_null(skim(table, &upright));
    assert_whole(table, &upright, 0);
}

/* How many of so many runs give an excerpt. With `reads`, each one's whole is then read. */
static int count_excerpts(NnPlan *plan, int runs, const NnGate *gate, bool reads)
{
    int count = 0;
    for (int i = 0; i < runs; i++) {
        g_autoptr(NnTensor) table = NULL;
        run(plan, &transposed, i, 1, &table, NULL);
        count += skim(table, gate) != NULL;
        if (reads)
            assert_whole(table, &transposed, i);
    }
    return count;
}

static void test_wholes_come_along_while_they_are_wanted(void)
{
    g_autoptr(NnPlan) plan = compile("", &transposed, 1, NULL);
    g_assert_cmpint(count_excerpts(plan, SHELVES, &transposed, false), ==, SHELVES);
    const int objects = nn_gpu_objects_alive();
    g_assert_cmpint(count_excerpts(plan, 9, NULL, false), ==, 9);
    g_assert_cmpint(count_excerpts(plan, 100, &transposed, true), ==, 1);
    g_assert_cmpint(count_excerpts(plan, 100, &transposed, false), ==, 100 - 64);

    NnGate other = transposed;
    other.width--;
    g_assert_cmpint(count_excerpts(plan, 100, &other, false), ==, 0);
    g_assert_cmpint(count_excerpts(plan, 1, &transposed, false), ==, 0);
    assert_objects_alive(objects);
}

static void test_held_outputs_outlive_the_shelves(const void *caps)
{
    NnPlan *plan = compile(caps, &transposed, 1, NULL);
    NnTensor *held[300];
    const int objects = nn_gpu_objects_alive();
    for (int i = 0; i < (int) G_N_ELEMENTS(held); i++)
        run(plan, &transposed, i, 1, &held[i], NULL);
    assert_objects_alive(objects + G_N_ELEMENTS(held));
    assert_excerpt(held[7], &transposed, 7);
    assert_whole(held[8], &transposed, 8);
    nn_plan_free(plan);
    g_assert_cmpint(nn_gpu_objects_alive(), ==, 0);
    assert_excerpt(held[9], &transposed, 9);
    for (int i = 0; i < (int) G_N_ELEMENTS(held); i++)
        assert_whole(held[i], &transposed, i);
    nn_tensors_clear(held, G_N_ELEMENTS(held));
}

static void add_up_buffers(GstGLContext *context, void *bytes)
{
    const GstGLFuncs *gl = context->gl_vtable;
    for (GLuint name = 1; name < 1 << 16; name++) {
        GLint size = 0;
        if (!gl->IsBuffer(name))
            continue;
        gl->BindBuffer(GL_ARRAY_BUFFER, name);
        gl->GetBufferParameteriv(GL_ARRAY_BUFFER, GL_BUFFER_SIZE, &size);
        *(double *) bytes += size;
    }
    gl->BindBuffer(GL_ARRAY_BUFFER, 0);
}

/* What all GL buffers take, in large tables. */
static double tables_on_device(void)
{
    double bytes = 0;
    gst_gl_context_thread_add(fixture_context(), add_up_buffers, &bytes);
    return bytes / (4 * large.rows * large.columns);
}

/* Runs on `count` large tables, so many times. With `held`, each run's last is kept there. */
static void run_large(NnPlan *plan, int runs, int count, NnTensor **held)
{
    for (int i = 0; i < runs; i++) {
        NnTensor *tables[MEMBERS];
        run(plan, &large, i, count, tables, NULL);
        if (held)
            held[i] = g_steal_pointer(&tables[count - 1]);
        nn_tensors_clear(tables, count);
    }
}

/* The other members' tables are not kept, and any plan's runs give the room back. */
static void test_a_held_table_costs_its_size_until_it_is_released(void)
{
    g_autoptr(NnPlan) batch = compile("", &large, MEMBERS, NULL);
    g_autoptr(NnPlan) single = compile("", &large, 1, NULL);
    NnTensor *held[20];
    const int count = G_N_ELEMENTS(held);
    run_large(batch, SHELVES, MEMBERS, NULL);
    run_large(single, SHELVES, 1, NULL);
    const double fixed = tables_on_device();

    run_large(batch, count, MEMBERS, held);
    run_large(batch, SHELVES, MEMBERS, NULL);
    g_assert_cmpfloat_with_epsilon(tables_on_device(), fixed + count, 0.5);
    for (int i = 0; i < count; i++)
        assert_excerpt(held[i], &large, i + MEMBERS - 1);
    assert_whole(held[5], &large, 5 + MEMBERS - 1);

    nn_tensors_clear(held, count);
    run_large(single, VACANT_RUNS + 1, 1, NULL);
    g_assert_cmpfloat(tables_on_device(), ==, fixed);
}

static void test_long_runs_enlarge_only_the_shelves(void)
{
    g_autoptr(NnPlan) plan = compile("", &large, 1, NULL);
    NnTensor *held[20];
    run_large(plan, SHELVES, MEMBERS, NULL);
    const double fixed = tables_on_device();
    run_large(plan, G_N_ELEMENTS(held), 1, held);
    nn_tensors_clear(held, G_N_ELEMENTS(held));
    run_large(plan, VACANT_RUNS + 1, MEMBERS, NULL);
    g_assert_cmpfloat(tables_on_device(), ==, fixed);
}

/* Each holds its last result. The gate stays on, and no GL object comes or goes. */
static void test_many_streams_reach_a_steady_state(void)
{
    g_autoptr(NnPlan) plan = compile("", &transposed, 1, NULL);
    NnTensor *last[270] = {0};
    const int streams = G_N_ELEMENTS(last);
    int objects = 0;
    for (int i = 0; i < 3 * streams; i++) {
        g_autoptr(NnTensor) before = last[i % streams];
        run(plan, &transposed, i, 1, &last[i % streams], NULL);
        assert_excerpt(last[i % streams], &transposed, i);
        if (i <= streams)
            objects = nn_gpu_objects_alive();
        assert_objects_alive(objects);
    }
    for (int i = 0; i < streams; i++)
        assert_whole(last[i], &transposed, 2 * streams + i);
    nn_tensors_clear(last, streams);
}

#ifdef __GLIBC__
/* A software renderer's buffers are part of it. */
static double tables_on_heap(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (double) (heap.uordblks + heap.hblkhd) / (4 * large.rows * large.columns);
}

static void test_an_unread_table_is_stored_once(void)
{
    g_autoptr(NnPlan) plan = compile("", &large, 1, NULL);
    NnTensor *held[60];
    const int count = G_N_ELEMENTS(held);
    run_large(plan, 2 * SHELVES, 1, NULL);
    const double fixed = tables_on_heap();
    run_large(plan, count, 1, held);
    g_assert_cmpfloat(tables_on_heap(), <, fixed + 1.5 * count);
    for (int i = 0; i < count; i++)
        assert_excerpt(held[i], &large, i);
    nn_tensors_clear(held, count);
}
#endif

/* The first checks of a run are for a new shelf; or for each new locker, and then for the move. */
static void test_a_run_without_room_hands_the_wholes_over(void)
{
    for (int n = 0; n <= MEMBERS + 1; n++) {
        g_autoptr(NnPlan) plan = compile("", &transposed, n % 2 ? MEMBERS : 1, NULL);
        NnTensor *held[3 * SHELVES][MEMBERS];
        const int failing = n ? SHELVES : 0;
        for (int i = 0; i < 3 * SHELVES; i++) {
            nn_gpu_inject_failure(i == failing ? MAX(n, 1) : 0, false);
            run(plan, &transposed, i * MEMBERS, MEMBERS, held[i], NULL);
            g_assert_cmpint(skim(held[i][0], &transposed) == NULL, ==, i == failing);
        }
        for (int i = 0; i < 3 * SHELVES; i++) {
            for (int m = 0; m < MEMBERS; m++)
                assert_whole(held[i][m], &transposed, i * MEMBERS + m);
            nn_tensors_clear(held[i], MEMBERS);
        }
    }
}

#define HELD (8 * MEMBERS)

static void *read_all(void *held)
{
    for (int i = 0; i < HELD; i++) {
        assert_excerpt(((NnTensor **) held)[i], &transposed, i);
        assert_whole(((NnTensor **) held)[i], &transposed, i);
    }
    return NULL;
}

static void read_all_in(GstGLContext *context, void *held)
{
    read_all(held);
}

static void *read_all_on_the_gl_thread(void *held)
{
    gst_gl_context_thread_add(fixture_context(), read_all_in, held);
    return NULL;
}

static void test_readers_on_any_thread_race_the_plan(void)
{
    for (int round = 0; round < 20; round++) {
        NnPlan *plan = compile("", &transposed, MEMBERS, NULL);
        NnTensor *held[HELD];
        for (int i = 0; i < HELD; i += MEMBERS)
            run(plan, &transposed, i, MEMBERS, &held[i], NULL);
        GThread *readers[3];
        for (int i = 0; i < 3; i++)
            readers[i] = g_thread_new("reader", i < 2 ? read_all : read_all_on_the_gl_thread, held);
        count_excerpts(plan, round % 5, NULL, false);
        nn_plan_free(plan);
        for (int i = 0; i < 3; i++)
            g_thread_join(readers[i]);
        nn_tensors_clear(held, HELD);
    }
}

/* One output is recalled by its reader, and one by the plan's end. */
static void test_a_failure_gives_an_error_or_the_right_whole(const void *for_good)
{
    int n = 0, errors = 0;
    for (bool failed = true; failed;) {
        g_autoptr(GError) error = NULL;
        NnPlan *plan = compile("", &transposed, 1, NULL);
        NnTensor *held[2] = {0};
        nn_gpu_inject_failure(++n, for_good);
        bool ok = run(plan, &transposed, 0, 1, &held[0], &error) &&
                  run(plan, &transposed, 1, 1, &held[1], &error) && nn_tensor_wait(held[0], &error);
        nn_plan_free(plan);
        ok = ok && nn_tensor_wait(held[1], &error);
        failed = nn_gpu_inject_failure(0, false);
        g_assert_true(ok ? !failed || !for_good : failed);
        g_assert_true(ok || g_error_matches(error, NN_ERROR, NN_ERROR_DEVICE));
        errors += !ok;
        for (int i = 0; i < 2; i++) {
            if (held[i] && nn_tensor_wait(held[i], NULL))
                assert_whole(held[i], &transposed, i);
        }
        nn_tensors_clear(held, 2);
        g_assert_cmpint(nn_gpu_objects_alive(), ==, 0);
    }
    g_assert_cmpint(errors, >=, 10);
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    g_test_add_data_func("/rows/buffers",
                         "buffer_weights=1,buffer_activations=1,max_merged=12,group_size=128",
                         test_excerpts_and_wholes);
    g_test_add_data_func("/rows/in-parts",
                         on_vulkan() ? "max_work=20000" : "max_work=20000,persistent_maps=0",
                         test_excerpts_and_wholes);
    g_test_add_func("/wanted", test_wholes_come_along_while_they_are_wanted);
    g_test_add_data_func("/held/mapped", "", test_held_outputs_outlive_the_shelves);
    g_test_add_func("/memory/streams", test_many_streams_reach_a_steady_state);
#ifdef __GLIBC__
    g_test_add_func("/memory/unread", test_an_unread_table_is_stored_once);
#endif
    g_test_add_func("/memory/short", test_a_run_without_room_hands_the_wholes_over);
    g_test_add_func("/threads", test_readers_on_any_thread_race_the_plan);
    g_test_add_data_func("/failure/once", NULL, test_a_failure_gives_an_error_or_the_right_whole);
    g_test_add_data_func("/failure/lost-context", "",
                         test_a_failure_gives_an_error_or_the_right_whole);
    if (!on_vulkan()) {
        g_test_add_data_func("/rows/textures", "", test_excerpts_and_wholes);
        g_test_add_data_func("/without/drawn", "compute=0", test_some_devices_go_without);
        g_test_add_data_func("/without/few-buffers", "buffer_weights=1,max_buffers=5",
                             test_some_devices_go_without);
        g_test_add_data_func("/held/unmapped", "persistent_maps=0",
                             test_held_outputs_outlive_the_shelves);
        g_test_add_func("/memory/held", test_a_held_table_costs_its_size_until_it_is_released);
        g_test_add_func("/memory/long-runs", test_long_runs_enlarge_only_the_shelves);
    }
    return fixture_run();
}

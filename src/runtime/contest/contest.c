/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/contest/contest.h"

#include "cpu/fast/fast.h"
#include "gpu/cache.h"
#include "runtime/network/key.h"
#include "runtime/registry.h"

/* A board may have no room for a second copy of more. */
#define MOST_WEIGHT_BYTES (128 << 20)

#define GROUP "microseconds"

static const struct Rival {
    NnBackendKind kind;
    int margin;        /* how many times as fast it must be */
    double peak_flops; /* in a microsecond, on each processor: more than any board's can do */
} rivals[] = {
    /* A GPU leaves the processors to decoders and the application, and runs streams in batches. */
    {NN_BACKEND_CPU, 2, 100e3},
};
#define RIVALS_END (rivals + G_N_ELEMENTS(rivals))

/* What the users of a model share. */
typedef struct Record {
    NnRegistered entry;
    NnBackendKind favourite; /* the provisional choice */
    char *path;              /* of its file; set once, by its first user */
    NnVerdict *verdict;      /* atomic; set once, to the next field */
    NnVerdict storage;
} Record;

struct NnContest {
    Record *record;
    NnWorkload workload;
    NnTarget target; /* for rivals */
    NnCompiled *favourite;
    NnCompiled *winner; /* a rival, which is kept for the users that move to it */
    GCancellable *unwanted;
    NnErrand *errand;
};

static NnRegistry registry;

/* Takes `reason`. */
static void pronounce(Record *record, NnBackendKind winner, char *reason)
{
    record->storage = (NnVerdict){winner, reason};
    g_atomic_pointer_set(&record->verdict, &record->storage);
}

/* `times` has each kind's microseconds, or 0 for a rival that could not have won. */
static void judge(Record *record, const int *times, const char *when)
{
    NnBackendKind winner = record->favourite;
    int64_t best = times[winner];
    GString *reason = g_string_new(NULL);
    g_string_printf(reason, "a run with its copies %s %.2f ms on %s", when, times[winner] / 1e3,
                    nn_backend_kind_names[winner]);
    for (const struct Rival *rival = rivals; rival < RIVALS_END; rival++) {
        const char *name = nn_backend_kind_names[rival->kind];
        const int64_t time = times[rival->kind];
        if (time)
            g_string_append_printf(reason, " and %.2f ms on %s, which must be %d times as fast",
                                   (double) time / 1e3, name, rival->margin);
        else
            g_string_append_printf(reason, ", which %s cannot beat", name);
        if (time && time * rival->margin < best) {
            best = time * rival->margin;
            winner = rival->kind;
        }
    }
    pronounce(record, winner, g_string_free(reason, false));
}

/* The file */

/* Time depends on a graph's form and not on its weights, so a retrained model keeps its verdict. */
static char *path_of(const char *devices, const NnGraph *graph, const NnWorkload *workload)
{
    g_autoptr(GString) text = g_string_new(devices);
    const NnTraffic *in = &workload->frames, *out = &workload->pictures;
    g_string_append_printf(text, " " NN_VERSION " %dx%d %d %dx%d %d", in->width, in->rows,
                           in->on_gpu, out->width, out->rows, out->on_gpu);
    for (int i = 0; i < graph->n_nodes; i++) {
        const NnNode *node = graph->nodes[i];
        g_string_append_printf(text, " %d %d %s", node->op, node->type,
                               NN_SHAPE_TEXT(&node->shape));
    }
    const char *const *outputs =
        workload->network ? (const char *const *) workload->network->outputs : workload->outputs;
    for (; outputs && *outputs; outputs++)
        nn_key_add(text, *outputs);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, text->str, -1);
    return nn_gpu_cache_path("contests", digest);
}

static void remember(const Record *record, const int *times)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    for (int kind = NN_BACKEND_AUTO + 1; kind < NN_BACKEND_KIND_COUNT; kind++)
        g_key_file_set_integer(file, GROUP, nn_backend_kind_names[kind], times[kind]);
    g_key_file_save_to_file(file, record->path, NULL);
}

/* The file is only believed if it is whole. */
static void recall(Record *record, const char *path)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GError) error = NULL;
    int times[NN_BACKEND_KIND_COUNT] = {0};
    g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL);
    for (int kind = NN_BACKEND_AUTO + 1; kind < NN_BACKEND_KIND_COUNT; kind++) {
        times[kind] = g_key_file_get_integer(file, GROUP, nn_backend_kind_names[kind], &error);
        if (error || times[kind] < (kind == (int) record->favourite))
            return;
    }
    judge(record, times, "once took");
}

/* A graph that cannot be built gets no further than its compilation, which says why. */
static char *find_file(Record *record, const char *devices, const NnWorkload *workload)
{
    g_autoptr(NnGraph) graph = workload->network
                                   ? nn_network_build(workload->network, workload->size, NULL)
                                   : nn_graph_ref(workload->graph);
    char *path = graph ? path_of(devices, graph, workload) : g_strdup("");
    recall(record, path);
    return path;
}

/* The trials */

static bool time_all(NnContest *self, int *times, NnCompiled **entrants, GError **error)
{
    const NnWorkload *work = &self->workload;
    const NnPlanInfo *info = nn_plan_info(nn_compiled_plan(self->favourite));
    if (info->weight_bytes > MOST_WEIGHT_BYTES)
        return nn_fail(error, NN_ERROR_UNSUPPORTED, "the model is too large to hold twice");
    double flops = 0;
    for (int i = 0; i < info->n_steps; i++)
        flops += info->steps[i].flops;

    GstGLContext *context = nn_compiled_choice(self->favourite)->context;
    const int to_beat = nn_trial_run(self->favourite, work, context, self->unwanted, error);
    times[self->record->favourite] = to_beat;
    for (const struct Rival *rival = rivals; !*error && rival < RIVALS_END; rival++) {
        if (rival->margin * flops > to_beat * rival->peak_flops * g_get_num_processors())
            continue;
        self->target.backend.kind = rival->kind;
        NnCompiled *compiled = entrants[rival->kind] =
            work->network
                ? nn_compiled_for_network(work->network, work->size, &self->target)
                : nn_compiled_for_graph(work->model, work->graph, work->outputs, &self->target);
        if (nn_compiled_wait(compiled, self->unwanted, error))
            times[rival->kind] = nn_trial_run(compiled, work, context, self->unwanted, error);
    }
    return !*error;
}

static void decide(void *data)
{
    NnContest *self = data;
    Record *record = self->record;
    if (nn_contest_verdict(self))
        return;

    int times[NN_BACKEND_KIND_COUNT] = {0};
    NnCompiled *entrants[NN_BACKEND_KIND_COUNT] = {0};
    g_autoptr(GError) error = NULL;
    if (time_all(self, times, entrants, &error)) {
        remember(record, times);
        judge(record, times, "takes");
        /* A stream with state does not move. */
        if (!self->workload.network || !self->workload.network->states->len)
            self->winner = g_steal_pointer(&entrants[record->storage.winner]);
    } else if (!g_cancellable_is_cancelled(self->unwanted)) {
        pronounce(record, record->favourite,
                  g_strconcat("there is a hardware GPU, and it was not timed against the CPU: ",
                              error->message, NULL));
    }
    for (int kind = 0; kind < NN_BACKEND_KIND_COUNT; kind++)
        nn_compiled_release(entrants[kind]);
}

/* One thread holds all contests, so that none disturbs another, or is held twice. */
void nn_contest_begin(NnContest *contest, NnCompiled *compiled)
{
    static GThreadPool *pool;
    if (contest->errand || nn_contest_verdict(contest))
        return;
    if (g_once_init_enter(&pool))
        g_once_init_leave(&pool, nn_errand_pool_new(1));
    contest->favourite = compiled;
    contest->errand = nn_errand_start(pool, decide, contest);
}

const NnVerdict *nn_contest_verdict(const NnContest *contest)
{
    return g_atomic_pointer_get(&contest->record->verdict);
}

const NnVerdict *nn_contest_await(NnContest *contest)
{
    if (contest->errand)
        nn_errand_wait(contest->errand, NULL);
    return nn_contest_verdict(contest);
}

/* Sharing */

static void free_record(Record *record)
{
    g_free(record->entry.key);
    g_free(record->path);
    g_free(record->storage.reason);
    g_free(record);
}

/* The key has no traffic: streams that share a model stay together, and the first one's counts. */
static Record *join(const NnChoice *choice, const NnWorkload *work, const NnTarget *target)
{
    const NnCompileOptions *options = &target->options;
    g_autoptr(NnBackend) cpu = nn_cpu_backend_new(target->backend.threads);
    g_autofree char *devices =
        g_strdup_printf("%s %s %s %d %d %d", choice->backend->renderer, choice->backend->driver,
                        cpu->renderer, options->precision, options->tune, options->pictures);
    GString *key = work->network ? nn_key_of_network(work->network, work->size)
                                 : nn_key_of_graph(work->model, work->graph, work->outputs);
    nn_key_add(key, devices);

    Record *fresh = g_new(Record, 1);
    *fresh = (Record){{g_string_free(key, false)}, choice->kind};
    Record *record = (Record *) nn_registry_join(&registry, &fresh->entry, NULL);
    if (record != fresh)
        free_record(fresh);
    if (g_once_init_enter(&record->path))
        g_once_init_leave(&record->path, find_file(record, devices, work));
    return record;
}

NnContest *nn_contest_new(const NnChoice *choice, const NnWorkload *workload, NnTarget *target)
{
    if (!choice->provisional)
        return NULL;
    NnContest *self = g_new(NnContest, 1);
    *self = (NnContest){
        join(choice, workload, target), *workload,
        .target = {{.threads = target->backend.threads}, target->options, target->max_batch},
        .unwanted = g_cancellable_new()};
    nn_model_ref(workload->model);
    if (workload->network)
        nn_network_ref(workload->network);
    else
        nn_graph_ref(workload->graph);

    const NnVerdict *verdict = nn_contest_verdict(self);
    if (verdict)
        target->backend.kind = verdict->winner;
    return self;
}

void nn_contest_free(NnContest *contest)
{
    if (!contest)
        return;
    g_cancellable_cancel(contest->unwanted);
    nn_errand_free(contest->errand);
    nn_compiled_release(contest->winner);
    if (nn_registry_leave(&registry, &contest->record->entry))
        free_record(contest->record);
    nn_graph_unref(contest->workload.graph);
    nn_network_unref(contest->workload.network);
    nn_model_unref(contest->workload.model);
    g_object_unref(contest->unwanted);
    g_free(contest);
}

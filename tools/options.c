/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/list.h"
#include "runtime/location.h"
#include "runtime/parse.h"

#define MAX_THREADS 1024
#define MAX_RUNS 10000000

#define wrong_call(error, ...) nn_fail(error, NN_ERROR_INPUT, __VA_ARGS__)

/* What is parsed further before it goes into Options. */
typedef struct Words {
    char **backends;
    char *precision;
    gboolean tune, unoptimised;
} Words;

static void words_clear(Words *words)
{
    g_strfreev(words->backends);
    g_free(words->precision);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Words, words_clear)

/* Text is taken as file names are, byte for byte, so that tensors' names pass in any locale. */
#define TEXT G_OPTION_ARG_FILENAME
#define TEXTS G_OPTION_ARG_FILENAME_ARRAY
#define FLAG G_OPTION_ARG_NONE

static void add_entries(GOptionContext *context, unsigned takes, Options *o, Words *words)
{
    const char *backend_help = takes & TAKES_BACKENDS
                                   ? "auto, gl, cpu, vulkan or reference; gl,cpu runs both"
                                   : "auto, gl, cpu, vulkan or reference";
    const struct {
        unsigned needs;
        GOptionEntry entry;
    } table[] = {
        {0, {G_OPTION_REMAINING, 0, 0, TEXTS, &o->operands}},
        {0, {"backend", 0, 0, TEXTS, &words->backends, backend_help, "NAME"}},
        {0, {"precision", 0, 0, TEXT, &words->precision, "fp32 (default) or fp16", "NAME"}},
        {0,
         {"threads", 0, 0, G_OPTION_ARG_INT, &o->threads, "CPU threads (one a core, up to 8)",
          "N"}},
        {0, {"tune", 0, 0, FLAG, &words->tune, "Time kernel variants, and remember the best"}},
        {0, {"no-optimise", 0, 0, FLAG, &words->unoptimised, "Neither rewrite nor fuse"}},
        {0, {"json", 0, 0, FLAG, &o->json, "Report as JSON"}},
        {TAKES_INPUTS, {"input", 0, 0, TEXTS, &o->inputs, "An input's value", "NAME=FILE.npy"}},
        {TAKES_INPUTS, {"shape", 0, 0, TEXTS, &o->shapes, "An input's shape", "NAME=1x3x640x640"}},
        {TAKES_INPUTS, {"output", 0, 0, TEXTS, &o->outputs, "An output to compute (all)", "NAME"}},
        {TAKES_TOLERANCE,
         {"tolerance", 0, 0, G_OPTION_ARG_DOUBLE, &o->tolerance,
          "Relative error allowed (1e-4; 3e-2 if quantised or fp16)", "T"}},
        {TAKES_TOLERANCE,
         {"elementwise", 0, 0, FLAG, &o->elementwise, "Judge each element (1e-3), not the norm"}},
        {TAKES_BATCH,
         {"batch", 0, 0, G_OPTION_ARG_INT, &o->compile.members, "Run so many inputs at once (1)",
          "N"}},
        {TAKES_INSPECT, {"steps", 0, 0, FLAG, &o->steps, "List every step"}},
        {TAKES_INSPECT, {"dot", 0, 0, FLAG, &o->dot, "Draw the plan, for Graphviz"}},
        {TAKES_RUN, {"output-dir", 0, 0, TEXT, &o->output_dir, "Gets output_0.npy, ...", "DIR"}},
        {TAKES_BENCH,
         {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &o->seconds, "How long to measure (2)", "S"}},
        {TAKES_BENCH, {"runs", 0, 0, G_OPTION_ARG_INT, &o->runs, "Or how many runs", "N"}},
        {TAKES_BENCH, {"profile", 0, 0, FLAG, &o->profile, "Time each step too"}},
        {TAKES_BENCH,
         {"profile-file", 0, 0, TEXT, &o->profile_file, "Write a trace for Perfetto", "FILE"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if ((table[i].needs & takes) == table[i].needs)
            g_option_context_add_main_entries(context, (GOptionEntry[]){table[i].entry, {0}}, NULL);
    }
}

static bool add_backend(Options *options, const char *name, GError **error)
{
    NnBackendKind kind = 0;
    while (!g_str_equal(name, nn_backend_kind_names[kind])) {
        if (++kind == NN_BACKEND_KIND_COUNT)
            return wrong_call(error, "--backend is auto, gl, cpu, vulkan or reference, not '%s'",
                              name);
    }
    for (int i = 0; i < options->n_backends; i++) {
        if (options->backends[i] == kind)
            return true;
    }
    options->backends[options->n_backends++] = kind;
    return true;
}

static bool parse_backends(Options *options, const Syntax *syntax, char **words, GError **error)
{
    g_autofree char *list = words ? g_strjoinv(",", words) : NULL;
    g_auto(GStrv) names = nn_list_split(list);
    for (char **name = names; *name; name++) {
        if (!add_backend(options, *name, error))
            return false;
    }
    if (options->n_backends == 0)
        options->backends[options->n_backends++] = syntax->default_backend;
    if (options->n_backends > 1 && !(syntax->takes & TAKES_BACKENDS))
        return wrong_call(error, "%s takes one back end", syntax->name);
    return true;
}

/* A terminal gets one line that is rewritten, and a log a line at each tenth. */
static bool show_progress(void *data, const char *stage, int done, int total)
{
    if (isatty(STDERR_FILENO))
        fprintf(stderr, done < total ? "\r\033[K%s %d/%d" : "\r\033[K", stage, done, total);
    else if (done > 0 && total > 0 && done * 10 / total != (done - 1) * 10 / total)
        fprintf(stderr, "%s %d/%d\n", stage, done, total);
    return true;
}

static bool parse_compile(NnCompileOptions *compile, const Words *words, GError **error)
{
    compile->tune = words->tune;
    compile->unoptimised = words->unoptimised;
    if (words->tune || isatty(STDERR_FILENO))
        compile->progress = show_progress;
    if (g_strcmp0(words->precision, "fp16") == 0)
        compile->precision = NN_PRECISION_FP16;
    else if (words->precision && !g_str_equal(words->precision, "fp32"))
        return wrong_call(error, "--precision is fp32 or fp16, not '%s'", words->precision);
    return true;
}

static bool check_values(const Options *options, const Syntax *syntax, GError **error)
{
    if (!options->operands)
        return wrong_call(error, "%s needs %s", syntax->name, syntax->operands);
    if (options->operands[1] && !(syntax->takes & TAKES_FOLDERS)) {
        g_autofree char *name = nn_location_name(options->operands[1]);
        return wrong_call(error, "%s takes one model, but '%s' follows it", syntax->name, name);
    }
    if (syntax->takes & TAKES_RUN && !options->output_dir)
        return wrong_call(error, "run needs --output-dir DIR");
    if (options->threads < 0 || options->threads > MAX_THREADS)
        return wrong_call(error, "--threads is from 0 to %d", MAX_THREADS);
    if (options->compile.members < 1 || options->compile.members > NN_MAX_MEMBERS)
        return wrong_call(error, "--batch is from 1 to %d", NN_MAX_MEMBERS);
    if (options->runs < 0 || options->runs > MAX_RUNS)
        return wrong_call(error, "--runs is from 0 to %d", MAX_RUNS);
    if (!isfinite(options->seconds) || options->seconds < 0 || options->tolerance < 0)
        return wrong_call(error, "--seconds and --tolerance take numbers from 0 up");
    if (options->dot && options->json)
        return wrong_call(error, "give --dot or --json, not both");
    if (options->profile_file && options->n_backends > 1)
        return wrong_call(error, "--profile-file takes one back end");

    for (char **text = options->shapes; text && *text; text++) {
        const char *value;
        NnShape shape;
        g_free(nn_parse_assignment(*text, &value));
        if (!nn_parse_shape(value, &shape, error))
            return false;
    }
    return true;
}

bool options_parse(Options *options, const Syntax *syntax, char **arguments, GError **error)
{
    g_auto(Words) words = {0};
    *options = (Options){.compile.members = 1, .tolerance = NAN, .seconds = 2};

    g_autofree char *program = g_strconcat("gst-nn ", syntax->name, NULL);
    g_set_prgname(program);
    g_autoptr(GOptionContext) context = g_option_context_new(syntax->operands);
    g_option_context_set_summary(context, syntax->summary);
    add_entries(context, syntax->takes, options, &words);

    g_auto(GStrv) rest = g_strdupv(arguments);
    return g_option_context_parse_strv(context, &rest, error) &&
           parse_backends(options, syntax, words.backends, error) &&
           parse_compile(&options->compile, &words, error) && check_values(options, syntax, error);
}

void options_clear(Options *options)
{
    g_strfreev(options->operands);
    g_strfreev(options->inputs);
    g_strfreev(options->shapes);
    g_strfreev(options->outputs);
    g_free(options->output_dir);
    g_free(options->profile_file);
}

bool options_open_backend(const Options *options, int index, NnChoice *choice, GError **error)
{
    const NnBackendRequest request = {
        .kind = options->backends[index],
        .may_create_context = true,
        .threads = options->threads,
        .precision = options->compile.precision,
    };
    return nn_choose_backend(choice, &request, error);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gst-nn-anonymise: a video or a picture with its faces hidden. */
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>

#include "pass.h"

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
    interrupted = 1;
}

static bool check_files(const char *input, const char *output, GError **error)
{
    GStatBuf in, out;
    if (g_stat(input, &in) != 0)
        return fail(error, "cannot read %s: %s", input, g_strerror(errno));
    if (!S_ISREG(in.st_mode))
        return fail(error, "%s is no file, and so cannot be read twice", input);
    if (g_stat(output, &out) != 0)
        return true;
    if (in.st_dev == out.st_dev && in.st_ino == out.st_ino)
        return fail(error, "the input %s would be overwritten by the output", input);
    return S_ISREG(out.st_mode) || fail(error, "cannot write %s: it is no file", output);
}

static bool run_passes(const Job *job, int file, GError **error)
{
    if (!pass_find(job, error))
        return false;
    plan_fill(job->plan);
    return pass_hide(job, file, error);
}

/* The output gets its name only once it is whole. */
static bool anonymise(Job *job, const char *output, GError **error)
{
    job->format = format_of(output, error);
    if (!job->format || !format_choose(job->format->video, error) ||
        !check_files(job->input, output, error))
        return false;
    g_autofree char *folder = g_path_get_dirname(output);
    g_autofree char *draft = g_build_filename(folder, ".unfinished-XXXXXX", NULL);
    const int file = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, 0666);
    if (file < 0)
        return fail(error, "cannot write %s: %s", output, g_strerror(errno));

    const bool done = run_passes(job, file, error) &&
                      ((fsync(file) == 0 && g_rename(draft, output) == 0) ||
                       fail(error, "cannot write %s: %s", output, g_strerror(errno)));
    close(file);
    if (!done)
        g_unlink(draft);
    return done;
}

static bool check_options(const Job *job, char **files, GError **error)
{
    if (!files || g_strv_length(files) != 3)
        return fail(error, "Usage: %s [OPTION...] MODEL INPUT OUTPUT", g_get_prgname());
    if (!g_strv_contains((const char *[]){"blur", "pixelate", "fill", NULL}, job->style))
        return fail(error, "--style is blur, pixelate or fill");
    return (job->threshold >= 0 && job->threshold < 1 && job->margin >= 0 && job->margin <= 4) ||
           fail(error, "--threshold is from 0 to below 1, and --margin from 0 to 4");
}

int main(int argc, char **argv)
{
    g_autoptr(Plan) plan = plan_new();
    Job job = {.threshold = 0.3, .margin = 0.15, .plan = plan, .interrupted = &interrupted};
    g_auto(GStrv) files = NULL;
    g_autofree char *style = NULL;
    const GOptionEntry entries[] = {
        {"threshold", 0, 0, G_OPTION_ARG_DOUBLE, &job.threshold, "Hide what scores over this (0.3)",
         "SCORE"},
        {"margin", 0, 0, G_OPTION_ARG_DOUBLE, &job.margin,
         "Hide this share of a box's size on each side of it (0.15)", "SHARE"},
        {"style", 0, 0, G_OPTION_ARG_STRING, &style, "blur, pixelate or fill (blur)", "STYLE"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &files, NULL, "MODEL INPUT OUTPUT"},
        {0},
    };
    g_autoptr(GOptionContext) options = g_option_context_new(NULL);
    g_option_context_set_summary(
        options, "Hides what MODEL finds in a video or a picture, and keeps its sound.");
    g_option_context_add_main_entries(options, entries, NULL);
    g_autoptr(GError) error = NULL;
    const bool parsed = g_option_context_parse(options, &argc, &argv, &error);
    job.style = style ? style : "blur";
    if (!parsed || !check_options(&job, files, &error)) {
        program_say("%s", error->message);
        return 2;
    }

    program_init();
    signal(SIGINT, interrupt);
    signal(SIGTERM, interrupt);
    if (program_heeds_hangup())
        signal(SIGHUP, interrupt);
    job.model = files[0];
    job.input = files[1];
    if (!anonymise(&job, files[2], &error)) {
        program_say("Nothing was written: %s", error->message);
        return 1;
    }
    plan_print_report(plan);
    return 0;
}

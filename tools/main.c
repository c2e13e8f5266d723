/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <errno.h>
#include <locale.h>
#include <stdio.h>

#include "commands/commands.h"
#include "report.h"
#include "runtime/location.h"

#define EXIT_WRONG_CALL 2

static const struct {
    Syntax syntax;
    bool (*run)(const Options *options, GError **error);
} commands[] = {
    {{"inspect", "MODEL", "Show a model's inputs, outputs, preprocessing, steps and memory",
      TAKES_INPUTS | TAKES_INSPECT},
     command_inspect},
    {{"run", "MODEL", "Run a model on .npy files, and write its outputs as .npy files",
      TAKES_INPUTS | TAKES_RUN},
     command_run},
    {{"test", "DIR...", "Run folders in ONNX's test layout, and compare the outputs",
      TAKES_FOLDERS | TAKES_BACKENDS | TAKES_TOLERANCE},
     command_test},
    {{"check", "MODEL", "Compare this GPU with the CPU reference, step by step",
      TAKES_INPUTS | TAKES_TOLERANCE | TAKES_BATCH, NN_BACKEND_GL},
     command_check},
    {{"bench", "MODEL", "Measure latency, with the input on the device and the outputs read back",
      TAKES_INPUTS | TAKES_BACKENDS | TAKES_BENCH | TAKES_BATCH},
     command_bench},
};

static void print_usage(FILE *stream)
{
    fputs("Usage: gst-nn COMMAND [OPTION...]\n\n", stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const Syntax *syntax = &commands[i].syntax;
        fprintf(stream, "  %-7s %-7s %s\n", syntax->name, syntax->operands, syntax->summary);
    }
    fputs("\n'gst-nn COMMAND --help' lists a command's options.\n", stream);
}

static int run_command(size_t index, char **arguments)
{
    g_auto(Options) options = {0};
    g_autoptr(GError) error = NULL;
    const Syntax *syntax = &commands[index].syntax;
    if (!options_parse(&options, syntax, arguments, &error)) {
        fprintf(stderr, "gst-nn: %s\nSee 'gst-nn %s --help'.\n", error->message, syntax->name);
        return EXIT_WRONG_CALL;
    }
    if (!commands[index].run(&options, &error)) {
        g_autofree char *message = printable(error->message);
        fflush(stdout);
        fprintf(stderr, "gst-nn: %s\n", message);
        return EXIT_FAILURE;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "gst-nn: cannot write the report: %s\n", g_strerror(errno));
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    /* Only the character set: scripts read our numbers, so they keep their decimal points. */
    setlocale(LC_CTYPE, "");

    const char *word = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(word, commands[i].syntax.name))
            return run_command(i, argv + 1);
    }
    if (g_str_equal(word, "--version")) {
        puts("gst-nn " NN_VERSION);
        return EXIT_SUCCESS;
    }
    if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, word)) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    g_autofree char *shown = nn_location_name(word); /* a model, if the command was forgotten */
    if (*word)
        fprintf(stderr, "gst-nn: there is no command '%s'\n", shown);
    print_usage(stderr);
    return EXIT_WRONG_CALL;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dot.h"

#include <stdio.h>

#include "report.h"

/* Within quotes, Graphviz still reads backslashes and HTML's entities. */
static void print_label_line(const char *text)
{
    g_autofree char *clean = printable(text);
    for (const char *c = clean; *c; c++) {
        if (*c == '"' || *c == '\\')
            putchar('\\');
        putchar(*c);
        if (*c == '&')
            fputs("amp;", stdout);
    }
    fputs("\\n", stdout);
}

void print_dot(const NnPlanInfo *info)
{
    puts("digraph plan {\n  node [shape=box, fontname=sans];");
    for (int i = 0; i < info->n_steps; i++) {
        const NnStep *step = &info->steps[i];
        printf("  s%d [label=\"", i);
        print_label_line(step->name);
        print_label_line(step->kernel);
        print_label_line(step->cpu_reason ? step->cpu_reason : NN_SHAPE_TEXT(&step->shape));
        puts(step->cpu_reason ? "\", style=filled, fillcolor=orange];" : "\"];");
        for (guint k = 0; k < step->after->len; k++)
            printf("  s%d -> s%d;\n", g_array_index(step->after, int, k), i);
    }
    puts("}");
}

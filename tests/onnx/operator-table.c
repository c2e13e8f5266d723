/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Usage: onnx-operator-table PAGE [--update]
 * Checks, or rewrites, the tables that end the manual's page of operators. */
#include <string.h>

#include "import/onnx/lower/table.h"
#include "import/tflite/lower/table.h"

#define HEADING "| Operator | From opset | Note |\n|---|---|---|\n"

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const OnnxOperator *const *) a)->name,
                  (*(const OnnxOperator *const *) b)->name);
}

static void append_table(GString *page)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (int i = 0; onnx_operator_tables[i]; i++) {
        for (const OnnxOperator *op = onnx_operator_tables[i]; op->name; op++)
            g_ptr_array_add(rows, (void *) op);
    }
    g_ptr_array_sort(rows, by_name);
    g_string_append(page, HEADING);
    for (guint i = 0; i < rows->len; i++) {
        const OnnxOperator *op = rows->pdata[i];
        g_string_append_printf(page, "| %s | %d | %s |\n", op->name, (int) op->since,
                               op->note ? op->note : "");
    }
    g_string_append_printf(page, "\nThat is %u operators, each up to opset %d.\n", rows->len,
                           ONNX_OPSET);
}

static int by_tflite_name(const void *a, const void *b)
{
    return g_ascii_strcasecmp((*(const TflOperator *const *) a)->name,
                              (*(const TflOperator *const *) b)->name);
}

static void append_tflite_table(GString *page)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (int i = 0; tfl_operator_tables[i]; i++) {
        for (const TflOperator *op = tfl_operator_tables[i]; op->name; op++)
            g_ptr_array_add(rows, (void *) op);
    }
    g_ptr_array_sort(rows, by_tflite_name);
    g_string_append(page, "\n| TFLite's operator | Note |\n|---|---|\n");
    for (guint i = 0; i < rows->len; i++) {
        const TflOperator *op = rows->pdata[i];
        g_string_append_printf(page, "| %s | %s |\n", op->name, op->note ? op->note : "");
    }
    g_string_append_printf(page, "\nThat is %u operators.\n", rows->len);
}

int main(int argc, char **argv)
{
    g_autofree char *old = NULL;
    const char *table =
        argc > 1 && g_file_get_contents(argv[1], &old, NULL, NULL) ? strstr(old, HEADING) : NULL;
    if (!table) {
        g_printerr("Name the page that has the table of operators.\n");
        return 2;
    }
    g_autoptr(GString) page = g_string_new_len(old, table - old);
    append_table(page);
    append_tflite_table(page);
    if (argc > 2)
        return !g_file_set_contents(argv[1], page->str, -1, NULL);
    if (g_str_equal(old, page->str))
        return 0;
    g_printerr("The table is out of date. Run: %s %s --update\n", argv[0], argv[1]);
    return 1;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/tflite/lower/table.h"

#include "import/tflite/operators/operators.h"

#define FIRST_STABLEHLO 162
#define LAST_STABLEHLO 209
#define MAX_LISTED 256

const TflOperator *const tfl_operator_tables[] = {
    tfl_activation_operators,
    tfl_arithmetic_operators,
    tfl_constant_operators,
    tfl_detection_operators,
    tfl_index_operators,
    tfl_layout_operators,
    tfl_matrix_operators,
    tfl_mediapipe_operators,
    tfl_reduction_operators,
    tfl_resize_operators,
    tfl_slice_operators,
    tfl_window_operators,
    NULL,
};

/* Those that we lack, to name them. */
static const struct {
    int code;
    const char *name;
} others[] = {
    {10, "HASHTABLE_LOOKUP"},
    {15, "LSH_PROJECTION"},
    {16, "LSTM"},
    {24, "RNN"},
    {27, "SVDF"},
    {31, "CALL"},
    {35, "UNIDIRECTIONAL_SEQUENCE_RNN"},
    {44, "UNIDIRECTIONAL_SEQUENCE_LSTM"},
    {46, "BIDIRECTIONAL_SEQUENCE_RNN"},
    {52, "BIDIRECTIONAL_SEQUENCE_LSTM"},
    {68, "SPARSE_TO_DENSE"},
    {80, "FAKE_QUANT"},
    {103, "UNIQUE"},
    {112, "REVERSE_SEQUENCE"},
    {113, "MATRIX_DIAG"},
    {115, "MATRIX_SET_DIAG"},
    {118, "IF"},
    {119, "WHILE"},
    {125, "SEGMENT_SUM"},
    {129, "CALL_ONCE"},
    {131, "RFFT2D"},
    {133, "IMAG"},
    {134, "REAL"},
    {135, "COMPLEX_ABS"},
    {136, "HASHTABLE"},
    {141, "CONV_3D_TRANSPOSE"},
    {142, "VAR_HANDLE"},
    {143, "READ_VARIABLE"},
    {144, "ASSIGN_VARIABLE"},
    {146, "RANDOM_STANDARD_NORMAL"},
    {147, "BUCKETIZE"},
    {148, "RANDOM_UNIFORM"},
    {149, "MULTINOMIAL"},
    {151, "DYNAMIC_UPDATE_SLICE"},
    {156, "ATAN2"},
    {159, "BITCAST"},
    {160, "BITWISE_XOR"},
    {161, "RIGHT_SHIFT"},
    {203, "DILATE"},
    {205, "REDUCE_WINDOW"},
    {206, "STABLEHLO_COMPOSITE"},
};

const TflOperator *tfl_find_operator(const TflFile *file, const TflStep *step)
{
    for (int i = 0; tfl_operator_tables[i]; i++) {
        for (const TflOperator *op = tfl_operator_tables[i]; op->name; op++) {
            if (op->code == step->code &&
                (op->code != TFL_CUSTOM || tfl_text_is(&file->fb, step->custom_name, op->name)))
                return op;
        }
    }
    return NULL;
}

static char *name_of(const TflFile *file, const TflStep *step)
{
    if (step->code == TFL_CUSTOM && step->custom_name.count)
        return tfl_text(&file->fb, step->custom_name);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        if (others[i].code == step->code)
            return g_strdup(others[i].name);
    }
    const bool stablehlo = step->code >= FIRST_STABLEHLO && step->code <= LAST_STABLEHLO;
    return g_strdup_printf("%s operator %d", stablehlo ? "StableHLO" : "built-in", step->code);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *) a, *(char *const *) b);
}

char **tfl_list_unsupported(const TflFile *file, const bool *needed)
{
    GPtrArray *names = g_ptr_array_new();
    for (int s = 0; s < file->n_steps && names->len < MAX_LISTED; s++) {
        if ((needed && !needed[s]) || tfl_find_operator(file, &file->steps[s]))
            continue;
        g_autofree char *name = name_of(file, &file->steps[s]);
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
    g_ptr_array_sort(names, by_name);
    g_ptr_array_add(names, NULL);
    return (char **) g_ptr_array_free(names, FALSE);
}

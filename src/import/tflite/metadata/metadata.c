/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/tflite/metadata/metadata.h"

/* Lists can share their tables, so nested ones are read no further than this. */
#define MAX_ENTRIES 256

/* The fields of the format's tables. */
enum {
    MODEL_SUBGRAPHS = 3
};
enum {
    SUBGRAPH_INPUTS = 2,
    SUBGRAPH_OUTPUTS,
    SUBGRAPH_CUSTOM = 9
};
enum {
    CUSTOM_NAME,
    CUSTOM_DATA
};
enum {
    TENSOR_UNITS = 4,
    TENSOR_FILES = 6
};
enum {
    UNIT_KIND,
    UNIT_OPTIONS
};
enum {
    NORMALISATION_MEAN,
    NORMALISATION_STD
};
enum {
    FILE_NAME,
    FILE_KIND = 2,
    FILE_LOCALE
};

#define UNIT_NORMALISATION 1
#define FILE_AXIS_LABELS 2
#define FILE_VALUE_LABELS 3

static FlatVector tables(FlatBuffer *fb, FlatTable table, int field)
{
    const FlatVector all = flat_vector(fb, table, field, FLAT_OFFSET);
    return (FlatVector){all.start, MIN(all.count, MAX_ENTRIES)};
}

static FlatTable find_normalisation(FlatBuffer *fb, FlatVector inputs)
{
    for (size_t i = 0; i < inputs.count; i++) {
        const FlatVector units = tables(fb, flat_table_at(fb, inputs, i), TENSOR_UNITS);
        for (size_t k = 0; k < units.count; k++) {
            const FlatTable unit = flat_table_at(fb, units, k);
            if (flat_scalar(fb, unit, UNIT_KIND, 1) == UNIT_NORMALISATION)
                return flat_table(fb, unit, UNIT_OPTIONS);
        }
    }
    return 0;
}

static GString *list_channels(FlatBuffer *fb, FlatTable table, int field)
{
    const FlatVector numbers = flat_vector(fb, table, field, 4);
    GString *list = g_string_new(NULL);
    for (size_t i = 0; (numbers.count == 1 || numbers.count == 3) && i < numbers.count; i++)
        tfl_append_real(g_string_append(list, i ? "," : ""),
                        flat_float(flat_element(fb, numbers, i, 4)));
    return list;
}

/* Where there are several, the first may hold only identifiers, and the others a language each. */
static FlatVector find_label_file(FlatBuffer *fb, FlatTable output)
{
    const FlatVector files = tables(fb, output, TENSOR_FILES);
    FlatVector name = {0};
    for (size_t i = 0; i < files.count; i++) {
        const FlatTable file = flat_table_at(fb, files, i);
        const uint64_t kind = flat_scalar(fb, file, FILE_KIND, 1);
        if ((kind == FILE_AXIS_LABELS || kind == FILE_VALUE_LABELS) &&
            (!name.count || tfl_text_is(fb, flat_vector(fb, file, FILE_LOCALE, 1), "en")))
            name = flat_vector(fb, file, FILE_NAME, 1);
    }
    return name;
}

/* With many outputs, labels are those of a side result, such as which hand it is. */
static FlatVector find_labels(FlatBuffer *fb, FlatVector outputs, bool detects)
{
    const size_t count = detects || outputs.count <= 2 ? outputs.count : 0;
    FlatVector name = {0};
    for (size_t i = 0; i < count && !name.count; i++)
        name = find_label_file(fb, flat_table_at(fb, outputs, i));
    return name;
}

static FlatVector find_custom(FlatBuffer *fb, FlatVector entries, const char *name)
{
    for (size_t i = 0; i < entries.count; i++) {
        const FlatTable entry = flat_table_at(fb, entries, i);
        if (tfl_text_is(fb, flat_vector(fb, entry, CUSTOM_NAME, 1), name))
            return flat_vector(fb, entry, CUSTOM_DATA, 1);
    }
    return (FlatVector){0};
}

static bool copy_member(const TflFile *file, const char *name, GHashTable *metadata,
                        const char *key, GError **error)
{
    char *text;
    if (!tfl_read_member(file, name, &text, error))
        return false;
    if (text)
        g_hash_table_insert(metadata, g_strdup(key), text);
    return true;
}

bool tfl_read_metadata(const TflFile *file, GHashTable *metadata, GError **error)
{
    if (!tfl_read_ultralytics(file, metadata, error))
        return false;
    /* Its older files pass their dictionary off as a label file. */
    if (!file->metadata.count || g_hash_table_contains(metadata, "names"))
        return true;
    FlatBuffer fb = {file->fb.data + file->metadata.start, file->metadata.count};
    const FlatVector subgraphs = tables(&fb, flat_root(&fb), MODEL_SUBGRAPHS);
    const FlatTable subgraph = subgraphs.count ? flat_table_at(&fb, subgraphs, 0) : 0;

    const FlatTable normalisation = find_normalisation(&fb, tables(&fb, subgraph, SUBGRAPH_INPUTS));
    tfl_set_metadata(metadata, "nnfilter.mean",
                     list_channels(&fb, normalisation, NORMALISATION_MEAN));
    tfl_set_metadata(metadata, "nnfilter.std",
                     list_channels(&fb, normalisation, NORMALISATION_STD));

    const bool detects = g_hash_table_contains(metadata, "nnfilter.layout");
    const FlatVector detector =
        find_custom(&fb, tables(&fb, subgraph, SUBGRAPH_CUSTOM), "DETECTOR_METADATA");
    FlatBuffer options = {fb.data + detector.start, detector.count};
    if (detector.count && !detects && file->inputs.tensors.count)
        tfl_read_anchors(file, &options, metadata);

    g_autofree char *labels =
        tfl_text(&fb, find_labels(&fb, tables(&fb, subgraph, SUBGRAPH_OUTPUTS), detects));
    if (fb.damaged || options.damaged)
        return nn_fail(error, NN_ERROR_INVALID,
                       "its metadata cannot be read, so it is " TFL_DAMAGED);
    return !*labels || copy_member(file, labels, metadata, "nnfilter.labels", error);
}

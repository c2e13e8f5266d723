/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/tflite/file/file.h"

#include <math.h>

#include "engine/limit.h"

#define VERSION 3
#define MAX_TEXT_BYTES 4096
#define MAX_PORTS 1024

/* The fields of the format's tables. */
enum {
    MODEL_VERSION,
    MODEL_CODES,
    MODEL_SUBGRAPHS,
    MODEL_BUFFERS = 4,
    MODEL_METADATA = 6
};
enum {
    SUBGRAPH_TENSORS,
    SUBGRAPH_INPUTS,
    SUBGRAPH_OUTPUTS,
    SUBGRAPH_STEPS
};
enum {
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTIZATION,
    TENSOR_SPARSITY = 6,
    TENSOR_SIGNATURE,
    TENSOR_EXTERNAL = 10
};
enum {
    QUANTIZATION_SCALES = 2,
    QUANTIZATION_ZEROS,
    QUANTIZATION_DETAILS,
    QUANTIZATION_AXIS = 6
};
enum {
    STEP_CODE,
    STEP_INPUTS,
    STEP_OUTPUTS,
    STEP_OPTIONS = 4,
    STEP_CUSTOM_OPTIONS,
    STEP_CUSTOM_OFFSET = 9
};
enum {
    CODE_SHORT,
    CODE_NAME,
    CODE_LONG = 3
};
enum {
    BUFFER_DATA,
    BUFFER_OFFSET
};
enum {
    METADATA_NAME,
    METADATA_BUFFER
};

typedef struct Reader {
    TflFile *file;
    FlatBuffer *fb;
    FlatVector codes, buffers;
} Reader;

char *tfl_text(const FlatBuffer *fb, FlatVector text)
{
    return g_utf8_make_valid((const char *) fb->data + text.start,
                             (gssize) MIN(text.count, MAX_TEXT_BYTES));
}

bool tfl_text_is(const FlatBuffer *fb, FlatVector text, const char *expected)
{
    return text.count == strlen(expected) && !memcmp(fb->data + text.start, expected, text.count);
}

bool tfl_quantized_alike(const TflFile *file, const TflTensor *a, const TflTensor *b)
{
    return a->type == b->type && a->scales.count <= 1 && b->scales.count <= 1 &&
           tfl_scale(file, a, 0) == tfl_scale(file, b, 0) &&
           tfl_zero(file, a, 0) == tfl_zero(file, b, 0);
}

static bool require(Reader *r, bool condition)
{
    r->fb->damaged |= !condition;
    return !r->fb->damaged;
}

static FlatTable table_at(Reader *r, FlatVector tables, uint64_t index)
{
    return require(r, index < tables.count) ? flat_table_at(r->fb, tables, index) : 0;
}

/* Bytes are in a field, or after the FlatBuffer, where two other fields give offset and size. */
static FlatVector read_bytes(Reader *r, FlatTable table, int field, int offset_field)
{
    const uint64_t offset = flat_scalar(r->fb, table, offset_field, 8);
    const uint64_t size = flat_scalar(r->fb, table, offset_field + 1, 8);
    return offset > 1 && flat_holds(r->fb, offset, size) ? (FlatVector){offset, size}
                                                         : flat_vector(r->fb, table, field, 1);
}

/* Buffer 0 is empty by custom, and some writers leave it out. */
static FlatVector read_buffer(Reader *r, FlatTable table, int field)
{
    const uint64_t index = flat_scalar(r->fb, table, field, 4);
    return index || r->buffers.count
               ? read_bytes(r, table_at(r, r->buffers, index), BUFFER_DATA, BUFFER_OFFSET)
               : (FlatVector){0};
}

static void read_type(TflTensor *tensor, uint64_t number)
{
    static const struct {
        NnType type;
        bool nibbles;
        const char *unsupported;
    } types[] = {
        {NN_FLOAT32},
        {NN_FLOAT16},
        {NN_INT32},
        {NN_UINT8},
        {NN_INT64},
        {.unsupported = "strings"},
        {NN_BOOL},
        {NN_INT16},
        {.unsupported = "complex numbers"},
        {NN_INT8},
        {NN_FLOAT64},
        {.unsupported = "complex numbers"},
        {NN_UINT64},
        {.unsupported = "resources"},
        {.unsupported = "variants"},
        {NN_UINT32},
        {NN_UINT16},
        {NN_INT8, true},
        {.unsupported = "bfloat16"},
        {.unsupported = "2-bit integers"},
        {NN_UINT8, true},
        {.unsupported = "8-bit floats, or a newer type"},
    };
    number = MIN(number, G_N_ELEMENTS(types) - 1);
    tensor->type = types[number].type;
    tensor->nibbles = types[number].nibbles;
    tensor->unsupported = types[number].unsupported;
}

/* Floats may carry a scale too, and integers one of 0. Neither means anything. */
static void read_quantization(Reader *r, FlatTable table, TflTensor *tensor)
{
    if (flat_scalar(r->fb, table, QUANTIZATION_DETAILS, 1))
        tensor->unsupported = "values that are quantised in blocks, or in a custom way";
    const FlatVector scales = flat_vector(r->fb, table, QUANTIZATION_SCALES, 4);
    const float first = flat_float(flat_element(r->fb, scales, 0, 4));
    if (nn_type_is_float(tensor->type) || tensor->type == NN_BOOL ||
        (scales.count <= 1 && first == 0))
        return;
    tensor->scales = scales;
    tensor->zeros = flat_vector(r->fb, table, QUANTIZATION_ZEROS, 8);
    tensor->axis = (int32_t) flat_scalar(r->fb, table, QUANTIZATION_AXIS, 4);
    const int64_t zero = tfl_zero(r->file, tensor, 0);
    require(r, first >= 0 && isfinite(first) && zero >= INT32_MIN && zero <= INT32_MAX &&
                   (tensor->zeros.count <= 1 || tensor->zeros.count == scales.count));
}

static void read_tensor(Reader *r, FlatTable table, TflTensor *tensor)
{
    *tensor = (TflTensor){
        .name = flat_vector(r->fb, table, TENSOR_NAME, 1),
        .signature = flat_vector(r->fb, table, TENSOR_SIGNATURE, 4),
        .data = read_buffer(r, table, TENSOR_BUFFER),
        .sparsity = flat_table(r->fb, table, TENSOR_SPARSITY),
        .step = TFL_ABSENT,
    };
    read_type(tensor, flat_scalar(r->fb, table, TENSOR_TYPE, 1));
    read_quantization(r, flat_table(r->fb, table, TENSOR_QUANTIZATION), tensor);
    if (flat_scalar(r->fb, table, TENSOR_EXTERNAL, 4))
        tensor->unsupported = "weights that are in another file";

    const FlatVector dims = flat_vector(r->fb, table, TENSOR_SHAPE, 4);
    if (dims.count > TFL_MAX_RANK)
        tensor->unsupported = "more axes than the fixed limit of " G_STRINGIFY(TFL_MAX_RANK);
    tensor->shape.rank = (int) MIN(dims.count, TFL_MAX_RANK);
    for (int k = 0; k < tensor->shape.rank; k++)
        tensor->shape.dims[k] = MAX(tfl_index(r->file, dims, k), -1);
}

static void read_step(Reader *r, FlatTable table, TflStep *step)
{
    FlatBuffer *fb = r->fb;
    const FlatTable code = table_at(r, r->codes, flat_scalar(fb, table, STEP_CODE, 4));
    *step = (TflStep){
        /* The first field was too short for codes from 127 up. */
        .code = MAX((int8_t) flat_scalar(fb, code, CODE_SHORT, 1),
                    (int32_t) flat_scalar(fb, code, CODE_LONG, 4)),
        .custom_name = flat_vector(fb, code, CODE_NAME, 1),
        .inputs = flat_vector(fb, table, STEP_INPUTS, 4),
        .outputs = flat_vector(fb, table, STEP_OUTPUTS, 4),
        .options = flat_table(fb, table, STEP_OPTIONS),
        .custom_options = read_bytes(r, table, STEP_CUSTOM_OPTIONS, STEP_CUSTOM_OFFSET),
    };
}

/* NULL if the index is TFL_ABSENT, or out of range, which is damage. */
static TflTensor *tensor_at(Reader *r, FlatVector indices, size_t i)
{
    const int index = tfl_index(r->file, indices, i);
    return index != TFL_ABSENT && require(r, index >= 0 && index < r->file->n_tensors)
               ? &r->file->tensors[index]
               : NULL;
}

/* Each tensor is computed at most once, and before it is read. */
static void link_steps(Reader *r)
{
    const TflFile *file = r->file;
    for (int s = 0; s < file->n_steps; s++) {
        for (size_t i = 0; i < file->steps[s].outputs.count; i++) {
            TflTensor *tensor = tensor_at(r, file->steps[s].outputs, i);
            if (require(r, tensor && tensor->step == TFL_ABSENT) && tensor)
                tensor->step = s;
        }
    }
    for (int s = 0; s < file->n_steps; s++) {
        for (size_t i = 0; i < file->steps[s].inputs.count; i++) {
            const TflTensor *tensor = tensor_at(r, file->steps[s].inputs, i);
            require(r, !tensor || tensor->step < s);
        }
    }
}

static NnShape declared_shape(const TflFile *file, const TflTensor *tensor)
{
    NnShape shape = tensor->shape;
    for (int k = 0; (int) tensor->signature.count == shape.rank && k < shape.rank; k++)
        shape.dims[k] = tfl_index(file, tensor->signature, k) < 0 ? -1 : shape.dims[k];
    /* Converters do not know what a custom operator gives. */
    if (tensor->step != TFL_ABSENT && file->steps[tensor->step].code == TFL_CUSTOM && !shape.rank)
        shape.rank = -1;
    return shape;
}

static void read_ports(Reader *r, TflPorts *ports, bool inputs)
{
    for (size_t i = 0; i < ports->tensors.count; i++) {
        const TflTensor *tensor = tensor_at(r, ports->tensors, i);
        if (!require(r, tensor && (!inputs || tensor->step == TFL_ABSENT)) || !tensor)
            return;
        /* A file may have been stripped of its names. */
        g_autofree char *name = tensor->name.count
                                    ? tfl_text(r->fb, tensor->name)
                                    : g_strdup_printf("%s_%zu", inputs ? "input" : "output", i);
        const NnPort port = {g_string_chunk_insert(r->file->names, name), tensor->type,
                             declared_shape(r->file, tensor)};
        g_array_append_val(ports->ports, port);
    }
}

static bool read_subgraph(Reader *r, FlatTable subgraph, GError **error)
{
    TflFile *file = r->file;
    const FlatVector tensors = flat_vector(r->fb, subgraph, SUBGRAPH_TENSORS, FLAT_OFFSET);
    const FlatVector steps = flat_vector(r->fb, subgraph, SUBGRAPH_STEPS, FLAT_OFFSET);
    file->inputs.tensors = flat_vector(r->fb, subgraph, SUBGRAPH_INPUTS, 4);
    file->outputs.tensors = flat_vector(r->fb, subgraph, SUBGRAPH_OUTPUTS, 4);
    if (!nn_limit_check(NN_LIMIT_NODES, MAX(tensors.count, steps.count), error))
        return false;
    if (MAX(file->inputs.tensors.count, file->outputs.tensors.count) > MAX_PORTS)
        return nn_fail(error, NN_ERROR_LIMIT,
                       "it has more inputs or outputs than the fixed limit of %d", MAX_PORTS);

    file->tensors = g_new0(TflTensor, tensors.count);
    for (; file->n_tensors < (int) tensors.count; file->n_tensors++)
        read_tensor(r, table_at(r, tensors, file->n_tensors), &file->tensors[file->n_tensors]);

    /* Steps can share their lists, so a small file can have many long ones. */
    uint64_t links = 0;
    file->steps = g_new0(TflStep, steps.count);
    for (; file->n_steps < (int) steps.count; file->n_steps++) {
        TflStep *step = &file->steps[file->n_steps];
        read_step(r, table_at(r, steps, file->n_steps), step);
        links += step->inputs.count + step->outputs.count;
    }
    if (!nn_limit_check(NN_LIMIT_NODES, steps.count + links / 8, error))
        return false;
    link_steps(r);
    read_ports(r, &file->inputs, true);
    read_ports(r, &file->outputs, false);
    return true;
}

static void find_metadata(Reader *r, FlatVector entries)
{
    for (size_t i = 0; i < entries.count; i++) {
        const FlatTable entry = table_at(r, entries, i);
        if (tfl_text_is(r->fb, flat_vector(r->fb, entry, METADATA_NAME, 1), "TFLITE_METADATA"))
            r->file->metadata = read_buffer(r, entry, METADATA_BUFFER);
    }
}

static bool read_model(TflFile *file, GError **error)
{
    FlatBuffer *fb = &file->fb;
    const FlatTable model = flat_root(fb);
    Reader r = {file, fb, flat_vector(fb, model, MODEL_CODES, FLAT_OFFSET),
                flat_vector(fb, model, MODEL_BUFFERS, FLAT_OFFSET)};
    const FlatTable subgraph =
        table_at(&r, flat_vector(fb, model, MODEL_SUBGRAPHS, FLAT_OFFSET), 0);
    const unsigned version = flat_scalar(fb, model, MODEL_VERSION, 4);
    if (!fb->damaged && version != VERSION)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "it has version %u of TFLite's format, not %d; convert the model again",
                       version, VERSION);
    if (!read_subgraph(&r, subgraph, error))
        return false;
    find_metadata(&r, flat_vector(fb, model, MODEL_METADATA, FLAT_OFFSET));
    return !fb->damaged || nn_fail(error, NN_ERROR_INVALID, "it is " TFL_DAMAGED);
}

TflFile *tfl_file_new(GBytes *bytes, GError **error)
{
    g_autoptr(TflFile) file = g_atomic_rc_box_new0(TflFile);
    file->bytes = g_bytes_ref(bytes);
    file->fb.data = g_bytes_get_data(bytes, &file->fb.size);
    file->inputs.ports = g_array_new(false, false, sizeof(NnPort));
    file->outputs.ports = g_array_new(false, false, sizeof(NnPort));
    file->names = g_string_chunk_new(256);
    return read_model(file, error) ? g_steal_pointer(&file) : NULL;
}

TflFile *tfl_file_ref(TflFile *file)
{
    return g_atomic_rc_box_acquire(file);
}

static void clear(void *data)
{
    TflFile *file = data;
    g_bytes_unref(file->bytes);
    g_free(file->tensors);
    g_free(file->steps);
    g_array_unref(file->inputs.ports);
    g_array_unref(file->outputs.ports);
    g_string_chunk_free(file->names);
}

void tfl_file_unref(TflFile *file)
{
    g_atomic_rc_box_release_full(file, clear);
}

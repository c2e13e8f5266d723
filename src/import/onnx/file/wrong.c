/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/importer.h"
#include "import/onnx/file/protobuf.h"

const char *onnx_describe_wrong_file(GBytes *head)
{
    static const struct {
        size_t offset;
        const char *magic, *description;
    } kinds[] = {
        {0, "version https://git-lfs", "a Git LFS pointer, not the model; run 'git lfs pull'"},
        {0, "PK\x03\x04", "a zip archive or a PyTorch checkpoint; unpack it, or export it to ONNX"},
        {0, "\x80\x02", "a PyTorch checkpoint; export it to ONNX"},
        {0, "\x80\x04\x95", "a Python pickle; export the model to ONNX"},
        {0, "\x1f\x8b", "a gzip archive; unpack it"},
        {0, "\x89HDF", "a Keras HDF5 file; convert it to ONNX"},
        {0, "GGUF", "a GGUF file; export the model to ONNX"},
        {8, "{\"", "a safetensors file, which has only weights; export the model to ONNX"},
    };
    size_t size;
    const char *data = g_bytes_get_data(head, &size);
    if (size == 0)
        return "empty; download or export the model again";
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (nn_has_magic(head, kinds[i].offset, kinds[i].magic))
            return kinds[i].description;
    }
    /* Its archive is padded, so that the models in it are aligned. */
    for (size_t offset = 1; offset < 4; offset++) {
        if (nn_has_magic(head, offset, "PK\x03\x04"))
            return "a MediaPipe task; unzip its .tflite files";
    }

    g_autofree char *text = g_ascii_strdown(data, (gssize) size);
    if (strstr(text, "<html") || strstr(text, "<!doctype"))
        return "an HTML page, not the model; download the raw file";
    /* Writers put field 1, the IR version, first. */
    if (data[0] == 0x08)
        return "a truncated or damaged ONNX model; download or export it again";
    return "not an ONNX or TFLite model; export it as one";
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the readers of graphs and of tensors share. */
#pragma once

#include <string.h>

#include "import/onnx/file/onnx.pb-c.h"
#include "import/onnx/file/protobuf.h"

typedef struct OnnxReader {
    OnnxFile *file;
    NnOrigin *origin;
    GArray *externals;
    GPtrArray *blocks; /* from onnx_read_skeleton() */
    int depth;
    uint64_t unpacked_bytes;
} OnnxReader;

/* Reads the origin without the raw data of its large tensors, which goes to `blocks`. NULL if that
 * has set the file's error. */
GBytes *onnx_read_skeleton(OnnxReader *reader);

/* NULL for bytes that are no such message. Only a limit sets the file's error. */
void *onnx_message_unpack(OnnxReader *reader, const ProtobufCMessageDescriptor *descriptor,
                          const void *data, size_t size);
void onnx_message_free(void *message); /* accepts NULL */

/* These take the message's raw data. After a failure, `tensor` may be NULL. */
OnnxConstant onnx_message_tensor(OnnxReader *reader, OnnxPb__Tensor *message);
OnnxConstant onnx_message_sparse(OnnxReader *reader, OnnxPb__Sparse *message);

static inline const char *onnx_message_text(OnnxReader *reader, const char *text)
{
    return onnx_file_text(reader->file, text, text ? strlen(text) : 0);
}

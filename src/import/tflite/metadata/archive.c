/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The zip archive at the end of a model, which minizip reads from memory. */
#include <minizip/unzip.h>

#include "engine/limit.h"
#include "import/tflite/metadata/metadata.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct Stream {
    const uint8_t *data;
    uint64_t size, position;
} Stream;

static void *stream_open(void *stream, const void *name, int mode)
{
    return stream;
}

static uLong stream_read(void *unused, void *stream, void *to, uLong size)
{
    Stream *s = stream;
    size = MIN(size, s->size - s->position);
    memcpy(to, s->data + s->position, size);
    s->position += size;
    return size;
}

static ZPOS64_T stream_tell(void *unused, void *stream)
{
    return ((Stream *) stream)->position;
}

static long stream_seek(void *unused, void *stream, ZPOS64_T offset, int origin)
{
    Stream *s = stream;
    offset += origin == ZLIB_FILEFUNC_SEEK_END   ? s->size
              : origin == ZLIB_FILEFUNC_SEEK_CUR ? s->position
                                                 : 0;
    s->position = MIN(offset, s->size);
    return offset > s->size ? -1 : 0;
}

static int stream_succeed(void *unused, void *stream)
{
    return 0;
}

static bool extract(unzFile zip, char **text, GError **error)
{
    unz_file_info64 info = {0};
    bool whole = unzGetCurrentFileInfo64(zip, &info, NULL, 0, NULL, 0, NULL, 0) == UNZ_OK;
    if (!nn_limit_check(NN_LIMIT_TEXT_BYTES, info.uncompressed_size, error))
        return false;
    const int size = (int) MIN(info.uncompressed_size, G_MAXINT - 1);
    g_autofree char *bytes = g_malloc0(size + 1);
    whole = whole && unzOpenCurrentFile(zip) == UNZ_OK &&
            unzReadCurrentFile(zip, bytes, size) == size && unzCloseCurrentFile(zip) == UNZ_OK;
    if (!whole)
        return nn_fail(error, NN_ERROR_INVALID, "it cannot be unpacked, so this is " TFL_DAMAGED);
    *text = g_utf8_make_valid(bytes + (g_str_has_prefix(bytes, BYTE_ORDER_MARK) ? 3 : 0), -1);
    return true;
}

bool tfl_read_member(const TflFile *file, const char *name, char **text, GError **error)
{
    Stream stream = {file->fb.data, file->fb.size};
    zlib_filefunc64_def funcs = {stream_open, stream_read,    NULL,           stream_tell,
                                 stream_seek, stream_succeed, stream_succeed, &stream};
    unzFile zip = unzOpen2_64("", &funcs);
    *text = NULL;
    if (!zip)
        return true;
    const bool good = unzLocateFile(zip, name, 1) != UNZ_OK || extract(zip, text, error);
    unzClose(zip);
    if (!good)
        g_prefix_error(error, "'%s' in its archive: ", name);
    return good;
}

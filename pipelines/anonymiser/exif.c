/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "exif.h"

#include <gst/tag/tag.h>

static const char mark[] = "Exif\0";

static GstBuffer *find_in_jpeg(const guint8 *data, gsize size)
{
    for (gsize at = 2, length; at + 4 <= size && data[at] == 0xff; at += 2 + length) {
        length = GST_READ_UINT16_BE(data + at + 2);
        if (data[at + 1] == 0xe1 && length > 2 + sizeof mark && at + 2 + length <= size &&
            !memcmp(data + at + 4, mark, sizeof mark))
            return gst_buffer_new_memdup(data + at + 4 + sizeof mark, length - 2 - sizeof mark);
    }
    return NULL;
}

static GstBuffer *find_in_png(const guint8 *data, gsize size)
{
    for (guint64 at = 8, length; at + 12 <= size; at += 12 + length) {
        length = GST_READ_UINT32_BE(data + at);
        if (!memcmp(data + at + 4, "eXIf", 4) && length && at + 12 + length <= size)
            return gst_buffer_new_memdup(data + at + 8, length);
    }
    return NULL;
}

/* Some programs begin the chunk with JPEG's mark. */
static GstBuffer *find_in_webp(const guint8 *data, gsize size)
{
    for (guint64 at = 12, length; at + 8 <= size; at += 8 + GST_ROUND_UP_2(length)) {
        length = GST_READ_UINT32_LE(data + at + 4);
        if (memcmp(data + at, "EXIF", 4) != 0 || length <= sizeof mark || at + 8 + length > size)
            continue;
        const gsize skip = memcmp(data + at + 8, mark, sizeof mark) ? 0 : sizeof mark;
        return gst_buffer_new_memdup(data + at + 8 + skip, length - skip);
    }
    return NULL;
}

GstVideoOrientationMethod exif_direction(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    const gsize size = file ? g_mapped_file_get_length(file) : 0;
    if (size < 12)
        return GST_VIDEO_ORIENTATION_AUTO;
    const guint8 *data = (const guint8 *) g_mapped_file_get_contents(file);
    g_autoptr(GstBuffer) exif = !memcmp(data, "\xff\xd8", 2)   ? find_in_jpeg(data, size)
                                : !memcmp(data, "\x89PNG", 4)  ? find_in_png(data, size)
                                : !memcmp(data + 8, "WEBP", 4) ? find_in_webp(data, size)
                                                               : NULL;
    g_autoptr(GstTagList) tags = exif ? gst_tag_list_from_exif_buffer_with_tiff_header(exif) : NULL;
    GstVideoOrientationMethod direction;
    return tags && gst_video_orientation_from_tag(tags, &direction) ? direction
                                                                    : GST_VIDEO_ORIENTATION_AUTO;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "text.h"

#include <pango/pangocairo.h>
#include <string.h>

/* Labels repeat from frame to frame, so most come from the cache. A track's never comes back once
 * it has ended, so two generations are kept, and what is not asked for in a whole one is dropped.
 */
#define GENERATION_BYTES (2 << 20)
#define GENERATION_CALLS 1024
#define MAX_TEXT_BYTES 1024

struct NnTypesetter {
    PangoLayout *layout;
    GHashTable *young, *old; /* from size, width and text to NnTextImage */
    size_t young_bytes, calls;
};

NnTypesetter *nn_typesetter_new(void)
{
    /* The default font map belongs to the calling thread, and streaming threads come and go. */
    g_autoptr(PangoFontMap) fonts = pango_cairo_font_map_new();
    PangoContext *context = pango_font_map_create_context(fonts);

    NnTypesetter *typesetter = g_new0(NnTypesetter, 1);
    typesetter->layout = pango_layout_new(context);
    g_object_unref(context);
    pango_layout_set_single_paragraph_mode(typesetter->layout, TRUE);
    pango_layout_set_ellipsize(typesetter->layout, PANGO_ELLIPSIZE_END);
    typesetter->young = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    typesetter->old = g_hash_table_new_similar(typesetter->young);
    return typesetter;
}

void nn_typesetter_free(NnTypesetter *typesetter)
{
    g_object_unref(typesetter->layout);
    g_hash_table_unref(typesetter->young);
    g_hash_table_unref(typesetter->old);
    g_free(typesetter);
}

static PangoRectangle lay_out(PangoLayout *layout, const char *text, int size, int max_width)
{
    g_autoptr(PangoFontDescription) font = pango_font_description_from_string("Sans Bold");
    pango_font_description_set_absolute_size(font, size * PANGO_SCALE);
    pango_layout_set_font_description(layout, font);
    pango_layout_set_width(layout, max_width * PANGO_SCALE);
    pango_layout_set_text(layout, text, -1);

    PangoRectangle extents;
    pango_layout_get_pixel_extents(layout, NULL, &extents);
    extents.width = CLAMP(extents.width, 1, max_width);
    extents.height = CLAMP(extents.height, 1, 3 * size);
    return extents;
}

static NnTextImage *render(PangoLayout *layout, PangoRectangle extents)
{
    const size_t width = extents.width;
    NnTextImage *image = g_malloc0(sizeof *image + width * extents.height);
    image->width = extents.width;
    image->height = extents.height;

    cairo_surface_t *surface =
        cairo_image_surface_create(CAIRO_FORMAT_A8, image->width, image->height);
    cairo_t *cairo = cairo_create(surface);
    cairo_move_to(cairo, -extents.x, -extents.y);
    pango_cairo_show_layout(cairo, layout);
    cairo_destroy(cairo);
    cairo_surface_flush(surface);

    const uint8_t *data = cairo_image_surface_get_data(surface);
    const size_t stride = cairo_image_surface_get_stride(surface);
    for (int y = 0; data && y < image->height; y++)
        memcpy(image->coverage + y * width, data + y * stride, width);
    cairo_surface_destroy(surface);
    return image;
}

static void age(NnTypesetter *typesetter)
{
    const size_t repeats = ++typesetter->calls - g_hash_table_size(typesetter->young);
    if (typesetter->young_bytes <= GENERATION_BYTES &&
        repeats <= GENERATION_CALLS + g_hash_table_size(typesetter->young))
        return;
    g_hash_table_unref(typesetter->old);
    typesetter->old = typesetter->young;
    typesetter->young = g_hash_table_new_similar(typesetter->old);
    typesetter->young_bytes = typesetter->calls = 0;
}

const NnTextImage *nn_typeset(NnTypesetter *typesetter, const char *text, int size, int max_width)
{
    if (!*text || max_width < 1)
        return NULL;

    g_autofree char *valid = g_utf8_make_valid(text, (gssize) strnlen(text, MAX_TEXT_BYTES));
    g_autofree char *key = g_strdup_printf("%d %d %s", size, max_width, valid);
    age(typesetter);
    NnTextImage *image = g_hash_table_lookup(typesetter->young, key);
    if (image)
        return image;

    g_autofree char *old_key = NULL;
    if (!g_hash_table_steal_extended(typesetter->old, key, (void **) &old_key, (void **) &image))
        image = render(typesetter->layout, lay_out(typesetter->layout, valid, size, max_width));
    typesetter->young_bytes += strlen(key) + (size_t) image->width * image->height;
    g_hash_table_insert(typesetter->young, g_steal_pointer(&key), image);
    return image;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How results look: boxes, masks, keypoints, zones and their tags. */
#include <math.h>

#include "draw/depth.h"
#include "engine/mapping.h"
#include "scene.h"

#define WHITE 0xffffff
#define DARK 0x14171c
#define MASK_OPACITY 0.42f
#define MASK_GAIN 3.0f
#define MIN_KEYPOINT_SCORE 0.3f
#define MIN_FONT_SIZE 10
#define REMEMBERED_TAGS 64
#define ZONE_COLOR 0xffffff
#define BUSY_ZONE_COLOR 0xffc53d
#define MESH_POINTS 33 /* more than a body has joints */

/* All are light, so that dark text reads on them, and neighbours differ in hue. */
static const uint32_t palette[] = {0x3ddc97, 0xffc53d, 0x4cc2ff, 0xff7eb6, 0xb69cff, 0xff9152,
                                   0xb5e853, 0x45e0e0, 0xff7a7a, 0x8fa8ff, 0xf2e85c, 0xe58cff};

typedef struct Pen {
    const NnScene *scene;
    NnDrawing *drawing;
    float stroke;
    int font_size;

    /* Tags are laid out on the upright picture. */
    NnArea page;
    NnMapping to_page, to_frame;
    float list_bottom;            /* of the tags that are stacked in the frame's corner */
    NnArea tags[REMEMBERED_TAGS]; /* the latest, which new ones try to keep off */
    size_t n_tags;
} Pen;

/* Text on a plate. */
typedef struct Tag {
    const NnTextImage *image;
    NnPoint padding;
    NnArea area;
} Tag;

static NnInk ink(uint32_t rgb, float opacity)
{
    return (NnInk){.rgb = rgb, .opacity = opacity};
}

static uint32_t color_of(uint64_t index)
{
    return palette[index % G_N_ELEMENTS(palette)];
}

static uint32_t object_color(const GstNnObject *object)
{
    return color_of(object->track_id ? object->track_id - 1 : (uint64_t) MAX(object->class_id, 0));
}

static void append_name(GString *text, const char *label, int class_id)
{
    if (label)
        g_string_append(text, label);
    else if (class_id >= 0)
        g_string_append_printf(text, "class %d", class_id);
}

static void append_score(const Pen *pen, GString *text, float score)
{
    if (pen->scene->style->show_scores && score > 0)
        g_string_append_printf(text, " %.0f%%", 100 * MIN(score, 1));
}

/* False if there is no text to show. The tag is valid until the next call. */
static bool make_tag(const Pen *pen, const char *text, int font_size, Tag *tag)
{
    if (!pen->scene->style->show_labels)
        return false;
    tag->padding = (NnPoint){roundf((float) font_size * 0.35f), roundf((float) font_size * 0.1f)};
    tag->image = nn_typeset(pen->scene->typesetter, text, font_size,
                            (int) pen->page.width - 2 * (int) tag->padding.x);
    if (tag->image)
        tag->area = (NnArea){0, 0, (float) tag->image->width + 2 * tag->padding.x,
                             (float) tag->image->height + 2 * tag->padding.y};
    return tag->image;
}

/* To whole pixels, so that the text is sharp, and inside the frame. */
static void move_tag(const Pen *pen, Tag *tag, float x, float y)
{
    tag->area.x = roundf(MAX(MIN(x, pen->page.width - tag->area.width), 0));
    tag->area.y = roundf(MAX(MIN(y, pen->page.height - tag->area.height), 0));
}

static bool is_free(const Pen *pen, NnArea area)
{
    for (size_t i = 0; i < MIN(pen->n_tags, REMEMBERED_TAGS); i++) {
        const NnArea *other = &pen->tags[i];
        if (area.x < other->x + other->width && other->x < area.x + area.width &&
            area.y < other->y + other->height && other->y < area.y + area.height)
            return false;
    }
    return true;
}

static NnArea map_area(const NnMapping *mapping, NnArea area)
{
    return nn_area_of_box(nn_mapping_box(mapping, nn_box_of_area(area)));
}

static void draw_tag(Pen *pen, const Tag *tag, NnInk plate, uint32_t rgb)
{
    const NnTextImage *image = tag->image;
    const NnArea letters = map_area(
        &pen->to_frame, (NnArea){tag->area.x + tag->padding.x, tag->area.y + tag->padding.y,
                                 (float) image->width, (float) image->height});
    pen->tags[pen->n_tags++ % REMEMBERED_TAGS] = tag->area;
    nn_draw_fill(pen->drawing, map_area(&pen->to_frame, tag->area), 1.5f * pen->stroke, plate);

    const bool swaps = pen->scene->turn & NN_TURN_TRANSPOSE;
    uint8_t *coverage =
        nn_draw_stencil(pen->drawing, letters, letters, swaps ? image->height : image->width,
                        swaps ? image->width : image->height, 1, ink(rgb, 1));
    if (coverage)
        nn_turn_bytes(pen->scene->turn, image->coverage, image->width, image->height, coverage);
}

static void list_tag(Pen *pen, const char *text, NnInk plate, uint32_t rgb)
{
    Tag tag;
    if (pen->list_bottom >= pen->page.height - (float) pen->font_size ||
        !make_tag(pen, text, pen->font_size, &tag))
        return;
    move_tag(pen, &tag, 4 * pen->stroke, pen->list_bottom);
    draw_tag(pen, &tag, plate, rgb);
    pen->list_bottom += tag.area.height + 1.5f * pen->stroke;
}

/* Each colour covers the last as far as the depth has come towards it. */
static void draw_depth(const Pen *pen, const GstNnMask *mask, NnArea within)
{
    gsize size;
    const guint8 *depths = g_bytes_get_data(mask->data, &size);
    for (int step = 0; step <= NN_DEPTH_STEPS; step++) {
        uint8_t *cells =
            nn_draw_stencil(pen->drawing, nn_scene_area(&mask->box), within, mask->width,
                            mask->height, 1, ink(nn_depth_colors[step], 1));
        for (gsize i = 0; cells && i < size; i++)
            cells[i] = (uint8_t) nn_depth_blend(depths[i], step);
    }
}

static void draw_masks(const Pen *pen, const GstNnDetails *details, NnArea within, uint32_t rgb)
{
    for (guint m = 0; m < details->masks->len; m++) {
        const GstNnMask *mask = details->masks->pdata[m];
        if (mask->kind == GST_NN_MASK_DEPTH)
            draw_depth(pen, mask, within);
        if (mask->kind == GST_NN_MASK_ALPHA)
            nn_scene_draw_coverage(pen->scene, nn_scene_foreground(pen->scene, mask), within,
                                   MASK_GAIN, ink(rgb, MASK_OPACITY));
        for (guint i = 0; i < mask->classes->len; i++) {
            const GstNnClass *class = mask->classes->pdata[i];
            if (nn_scene_selects_in_mask(pen->scene, class))
                nn_scene_draw_coverage(pen->scene, nn_scene_class(mask, class->class_id), within, 1,
                                       ink(color_of(class->class_id), MASK_OPACITY));
        }
    }
}

static void list_details(Pen *pen, const GstNnDetails *details)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < details->classes->len; i++) {
        const GstNnClass *class = details->classes->pdata[i];
        append_name(g_string_truncate(text, 0), class->label, class->class_id);
        append_score(pen, text, class->score);
        list_tag(pen, text->str, i ? ink(DARK, 0.7f) : ink(color_of(0), 1), i ? WHITE : DARK);
    }
    for (guint m = 0; m < details->masks->len; m++) {
        const GstNnMask *mask = details->masks->pdata[m];
        for (guint i = 0; i < mask->classes->len; i++) {
            const GstNnClass *class = mask->classes->pdata[i];
            append_name(g_string_truncate(text, 0), class->label, class->class_id);
            if (nn_scene_selects_in_mask(pen->scene, class))
                list_tag(pen, text->str, ink(color_of(class->class_id), 1), DARK);
        }
    }
    if (details->text)
        list_tag(pen, details->text, ink(DARK, 0.7f), WHITE);
}

static void draw_object_masks(Pen *pen, const GstNnObject *object)
{
    draw_masks(pen, object->details, nn_scene_area(&object->box), object_color(object));
}

static void draw_path(const Pen *pen, const GArray *pairs, bool open, uint32_t rgb)
{
    const NnPoint *points = (const NnPoint *) pairs->data;
    const guint count = pairs->len / 2;
    for (guint i = open; i < count; i++)
        nn_draw_line(pen->drawing, points[(i + count - 1) % count], points[i], pen->stroke + 2,
                     ink(DARK, 0.4f));
    for (guint i = open; i < count; i++)
        nn_draw_line(pen->drawing, points[(i + count - 1) % count], points[i], pen->stroke,
                     ink(rgb, 1));
}

static void draw_box(Pen *pen, const GstNnObject *object)
{
    if (object->corners) {
        draw_path(pen, object->corners, false, object_color(object));
        return;
    }
    const NnArea area = nn_scene_area(&object->box);
    /* The faint dark edge keeps a box visible against its own colour. */
    nn_draw_outline(pen->drawing, area, pen->stroke, pen->stroke + 2, ink(DARK, 0.25f));
    nn_draw_outline(pen->drawing, area, pen->stroke, pen->stroke, ink(object_color(object), 1));
}

static bool find_keypoint(const GstNnObject *object, guint index, NnPoint *point)
{
    if (index >= object->keypoints->len)
        return false;
    const GstNnKeypoint *keypoint = &g_array_index(object->keypoints, GstNnKeypoint, index);
    *point = (NnPoint){keypoint->x, keypoint->y};
    return keypoint->score >= MIN_KEYPOINT_SCORE;
}

static void draw_keypoints(Pen *pen, const GstNnObject *object)
{
    const uint32_t rgb = object_color(object);
    const bool mesh = object->keypoints->len > MESH_POINTS;
    const float size = sqrtf(object->box.width * object->box.height);
    const float wanted = mesh ? MIN(size / 150, pen->stroke) : MIN(size / 28, 2 * pen->stroke);
    const float radius = MAX(wanted, mesh ? 0.7f : 1.2f);

    const guint16 *ends = (const guint16 *) object->skeleton->data;
    NnPoint from, to;
    for (guint i = 0; i + 1 < object->skeleton->len; i += 2) {
        if (find_keypoint(object, ends[i], &from) && find_keypoint(object, ends[i + 1], &to))
            nn_draw_line(pen->drawing, from, to, MAX(radius * 0.6f, 1), ink(rgb, 0.9f));
    }
    for (guint i = 0; i < object->keypoints->len; i++) {
        if (!find_keypoint(object, i, &to))
            continue;
        nn_draw_disc(pen->drawing, to, radius, ink(rgb, 1));
        if (!mesh && radius >= 2.5f)
            nn_draw_disc(pen->drawing, to, radius / 2, ink(WHITE, 1));
    }
}

/* Above the box if that is free; else below it, or just inside. */
static void place_tag(const Pen *pen, Tag *tag, NnArea box)
{
    const float edge = pen->stroke / 2, above = box.y + edge - tag->area.height;
    const float places[] = {above, box.y + box.height - edge, box.y + edge, above};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        move_tag(pen, tag, box.x - edge, places[i]);
        if (is_free(pen, tag->area))
            return;
    }
}

static void draw_object_tag(Pen *pen, const GstNnObject *object)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_name(text, object->label, object->class_id);
    if (object->track_id)
        g_string_append_printf(text, " #%" G_GUINT64_FORMAT, object->track_id);
    append_score(pen, text, object->score);
    if (object->details->classes->len) {
        const GstNnClass *best = object->details->classes->pdata[0];
        append_name(g_string_append(text, " · "), best->label, best->class_id);
    }
    if (object->details->text)
        g_string_append_printf(text, " · %s", object->details->text);

    /* A small object is one of a crowd, where full-size tags would hide the rest. */
    const bool small = MAX(object->box.width, object->box.height) < 3.5f * (float) pen->font_size;
    const int reduced = MIN(MAX(pen->font_size * 3 / 4, MIN_FONT_SIZE), pen->font_size);
    Tag tag;
    if (!make_tag(pen, text->str, small ? reduced : pen->font_size, &tag))
        return;
    place_tag(pen, &tag, map_area(&pen->to_page, nn_scene_area(&object->box)));
    draw_tag(pen, &tag, ink(object_color(object), 1), DARK);
}

static uint32_t zone_color(const GstNnZone *zone)
{
    return zone->tracks->len ? BUSY_ZONE_COLOR : ZONE_COLOR;
}

/* At its first point. */
static void draw_zone_tag(Pen *pen, const GstNnZone *zone)
{
    g_autofree char *text =
        zone->is_line ? g_strdup_printf("%s · %" G_GUINT64_FORMAT " in · %" G_GUINT64_FORMAT " out",
                                        zone->name, zone->entries, zone->exits)
                      : g_strdup_printf("%s · %u now · %" G_GUINT64_FORMAT " in all", zone->name,
                                        zone->tracks->len, zone->entries);
    Tag tag;
    if (zone->points->len < 2 || !make_tag(pen, text, pen->font_size, &tag))
        return;
    const NnPoint *first = (const NnPoint *) zone->points->data;
    place_tag(pen, &tag, map_area(&pen->to_page, (NnArea){first->x, first->y}));
    draw_tag(pen, &tag, ink(zone_color(zone), 1), DARK);
}

void nn_scene_annotate(const NnScene *scene)
{
    static void (*const layers[])(Pen *, const GstNnObject *) = {draw_object_masks, draw_box,
                                                                 draw_keypoints, draw_object_tag};

    const NnArea frame = nn_scene_frame(scene);
    const float size = sqrtf(frame.width * frame.height), scale = scene->style->scale;
    Pen pen = {.scene = scene,
               .drawing = scene->drawing,
               .stroke = MAX(roundf(MAX(size / 360, 2) * scale), 1),
               .font_size = (int) MAX(roundf(MAX(size / 56, 11) * scale), 1)};
    pen.list_bottom = 4 * pen.stroke;
    pen.page = scene->turn & NN_TURN_TRANSPOSE ? (NnArea){0, 0, frame.height, frame.width} : frame;
    pen.to_frame = nn_mapping_between(nn_box_of_area(pen.page), nn_box_of_area(frame), scene->turn);
    pen.to_page = nn_mapping_between(nn_box_of_area(frame), nn_box_of_area(pen.page),
                                     nn_turn_invert(scene->turn));

    if (scene->results)
        draw_masks(&pen, scene->results->details, frame, color_of(0));
    const guint n_zones = scene->results ? scene->results->zones->len : 0;
    for (guint i = 0; i < n_zones; i++) {
        const GstNnZone *zone = scene->results->zones->pdata[i];
        draw_path(&pen, zone->points, zone->is_line, zone_color(zone));
    }
    for (size_t layer = 0; layer < G_N_ELEMENTS(layers); layer++) {
        for (guint i = 0, count = scene->objects->len; i < count; i++) {
            /* The best object's tag chooses its place first; its other marks come last, on top. */
            const GstNnObject *object =
                scene->objects->pdata[layers[layer] == draw_object_tag ? i : count - 1 - i];
            if (nn_scene_selects(scene, object->label, object->class_id))
                layers[layer](&pen, object);
        }
    }
    for (guint i = 0; i < n_zones; i++)
        draw_zone_tag(&pen, scene->results->zones->pdata[i]);
    if (scene->results)
        list_details(&pen, scene->results->details);
}

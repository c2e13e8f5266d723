/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "hide.h"

#include <math.h>

#include "draw/hiding/unseen.h"
#include "gst/nn/private.h"

/* Cells along the longer side. In a blur of three, detectors still find one face in fifty. A mask
 * may be of a face that fills much of the frame. With sixteen in a background, they still find some
 * faces that are as tall as the frame. */
#define OBJECT_CELLS 2.5f
#define FLAT_OBJECT_CELLS 3.0f
#define MASK_CELLS 6.0f
#define BACKGROUND_CELLS 12.0f

/* Flat cells keep their contrast, so they are larger. */
#define FLAT_CELL 1.25f

/* A share of an object's size, over which a blur fades out beyond the margin. */
#define FEATHER 0.12f

/* Firms up a mask's unsure edge, but leaves it soft enough for hair. */
#define FOREGROUND_GAIN 1.6f

/* Frames a second, at which an old mask of the foreground shrinks. */
#define FOREGROUND_SPEED 0.25f

static const NnInk black = {.rgb = 0x000000, .opacity = 1};
static const NnInk sharp = {.kind = NN_INK_FRAME, .opacity = 1};

/* The work on one frame. */
typedef struct Hiding {
    const NnScene *scene;
    NnMoment moment;
    NnBox frame;
    GstNnStretch stretch;
    GPtrArray *objects;  /* those that are treated */
    GArray *whereabouts; /* of each of those, and then of lost ones */
} Hiding;

static NnInk hiding_ink(const NnStyle *style, NnBox box, float cells)
{
    const float cell = MAX(box.x2 - box.x1, box.y2 - box.y1) / cells * style->blur_strength;
    const bool blocky = style->hide_style == NN_HIDE_PIXELATE;
    const NnInk blur = {NN_INK_BLUR, .opacity = 1, .cell = blocky ? FLAT_CELL * cell : cell,
                        .blocky = blocky};
    return style->hide_style == NN_HIDE_FILL ? black : blur;
}

/* Where the box lies if the scaler did the other thing. */
static NnBox stretched(const Hiding *hiding, NnBox box)
{
    const NnBox frame = hiding->frame;
    const NnMapping mapping = nn_mapping_between(
        frame,
        nn_box_grow(frame, frame.x2 * hiding->stretch.x / 2, frame.y2 * hiding->stretch.y / 2),
        NN_TURN_NONE);
    return nn_mapping_box(&mapping, box);
}

static NnBox either_place(const Hiding *hiding, NnBox box)
{
    return nn_box_hull(box, stretched(hiding, box));
}

/* How far a mask whose edge can have come so far may be off, along each axis. */
static NnPoint mask_doubt(const Hiding *hiding, float reach)
{
    return (NnPoint){reach + fabsf(hiding->stretch.x) * hiding->frame.x2 / 2,
                     reach + fabsf(hiding->stretch.y) * hiding->frame.y2 / 2};
}

/* Paints `box` and the margin of an object of that size. */
static void cover(const Hiding *hiding, NnBox box, NnBox object, NnInk ink)
{
    const NnStyle *style = hiding->scene->style;
    const float width = object.x2 - object.x1, height = object.y2 - object.y1;
    const float margin = (float) style->object_margin;
    nn_draw_patch(hiding->scene->drawing,
                  nn_area_of_box(nn_box_grow(box, width * margin, height * margin)),
                  style->hide_style == NN_HIDE_BLUR ? MIN(width, height) * FEATHER : 0, ink);
}

/* The ids of the objects on which a second model ran, but has not said what it found. */
static GHashTable *find_undecoded(GstBuffer *frame)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);
    gpointer state = NULL;
    for (const GstNnTensorMeta *meta; (meta = gst_buffer_iterate_nn_tensor_meta(frame, &state));) {
        if (!meta->decoded && meta->parent_id != GST_NN_NO_PARENT)
            g_hash_table_add(ids, GINT_TO_POINTER(meta->parent_id));
    }
    return ids;
}

/* An object of another class is hidden too while it may hold one that was asked for. */
static void locate_objects(Hiding *hiding, NnPlaces *places)
{
    const NnScene *scene = hiding->scene;
    const bool hides_them = scene->style->mode == NN_OVERLAY_BLUR_OBJECTS;
    g_autoptr(GHashTable) undecoded = find_undecoded(scene->frame);
    g_autofree NnSeen *seen = g_new(NnSeen, scene->objects->len);
    for (guint i = 0; i < scene->objects->len; i++) {
        GstNnObject *object = scene->objects->pdata[i];
        const NnBox box = nn_box_intersect(gst_nn_box_corners(&object->box), hiding->frame);
        const bool unknown =
            object->partial || g_hash_table_contains(undecoded, GINT_TO_POINTER(object->id));
        if (!nn_box_has_area(box) ||
            !((hides_them && unknown) || nn_scene_selects(scene, object->label, object->class_id)))
            continue;
        seen[hiding->objects->len] =
            (NnSeen){box, nn_trust_age(scene->trust, scene->frame, object)};
        g_ptr_array_add(hiding->objects, object);
    }
    hiding->whereabouts =
        nn_places_update(places, &hiding->moment, seen, (int) hiding->objects->len);
}

static bool covers_frame(const GstNnTensorMeta *meta)
{
    return meta->classes && meta->parent_id == GST_NN_NO_PARENT;
}

/* Under a doubt about borders, the larger place counts: if it is wrong, the rest is a border. */
static NnBox seen_by(const Hiding *hiding, const GstNnTensorMeta *meta)
{
    const NnBox region =
        nn_box_scale(gst_nn_tensor_meta_region(meta), hiding->frame.x2 / (float) meta->frame_width,
                     hiding->frame.y2 / (float) meta->frame_height);
    return either_place(hiding, region);
}

/* Several nnfilters may share the frame out among them with one model. */
static void hide_unseen_by(const Hiding *hiding, const GstNnTensorMeta *run)
{
    const NnScene *scene = hiding->scene;
    const char *model = gst_nn_model_info_get_name(run->model);
    g_autoptr(GArray) unseen = g_array_new(FALSE, FALSE, sizeof(NnBox));
    g_array_append_val(unseen, hiding->frame);
    gpointer state = NULL;
    const GstNnTensorMeta *meta;
    while ((meta = gst_buffer_iterate_nn_tensor_meta(scene->frame, &state))) {
        if (covers_frame(meta) && g_str_equal(gst_nn_model_info_get_name(meta->model), model))
            nn_unseen_subtract(unseen, seen_by(hiding, meta));
    }
    if (!unseen->len || !nn_object_class_meets(scene->object_class, run->classes))
        return;
    for (guint i = 0; i < unseen->len; i++) {
        /* A hair smaller, so that the picture does not run into a scaler's black borders. */
        const NnBox box = nn_box_grow(g_array_index(unseen, NnBox, i), -0.001f, -0.001f);
        nn_draw_fill(scene->drawing, nn_area_of_box(box), 0,
                     hiding_ink(scene->style, hiding->frame, MASK_CELLS));
    }
}

/* A segmentation model has no boxes: its objects are what its mask marks. */
static void hide_masks(const Hiding *hiding, const GPtrArray *masks, GArray *trails)
{
    const NnScene *scene = hiding->scene;
    g_array_set_size(trails, MAX(trails->len, masks->len));
    for (guint i = 0; i < masks->len; i++) {
        NnCoverage coverage = nn_scene_foreground(scene, masks->pdata[i]);
        const double lost_for =
            nn_trail_add(&g_array_index(trails, NnTrail, i), &hiding->moment, &coverage);
        const double age = scene->trust->age + nn_search_time(&hiding->moment, lost_for);
        const NnPoint doubt =
            mask_doubt(hiding, nn_surprise_later(&hiding->moment, INFINITY, 0) * (float) age);
        coverage.box = either_place(hiding, coverage.box);
        nn_coverage_spread(&coverage, doubt.x, doubt.y);
        nn_scene_draw_coverage(scene, coverage, nn_scene_frame(scene), FOREGROUND_GAIN,
                               hiding_ink(scene->style, hiding->frame, MASK_CELLS));
    }
}

static void hide_objects(const Hiding *hiding, GArray *trails)
{
    const NnScene *scene = hiding->scene;
    if (scene->results)
        hide_masks(hiding, scene->results->details->masks, trails);

    gpointer state = NULL;
    const GstNnTensorMeta *meta;
    while ((meta = gst_buffer_iterate_nn_tensor_meta(scene->frame, &state))) {
        if (covers_frame(meta) && !meta->view)
            hide_unseen_by(hiding, meta);
    }
    const float cells =
        scene->style->hide_style == NN_HIDE_PIXELATE ? FLAT_OBJECT_CELLS : OBJECT_CELLS;
    for (guint i = 0; i < hiding->whereabouts->len; i++) {
        const NnWhereabouts *where = &g_array_index(hiding->whereabouts, NnWhereabouts, i);
        const NnBox size = nn_box_area(stretched(hiding, where->seen)) > nn_box_area(where->seen)
                               ? stretched(hiding, where->seen)
                               : where->seen;
        cover(hiding, either_place(hiding, where->possible), size,
              hiding_ink(scene->style, size, cells));
    }
    nn_drawing_sort_blurs(scene->drawing);
}

/* False if there are none. */
static bool show_masks(const Hiding *hiding, const GPtrArray *masks, NnBox within, double age)
{
    const float frame = MAX(hiding->frame.x2, hiding->frame.y2);
    const NnPoint doubt = mask_doubt(hiding, FOREGROUND_SPEED * frame * (float) age);
    for (guint i = 0; i < masks->len; i++) {
        NnCoverage coverage = nn_scene_foreground(hiding->scene, masks->pdata[i]);
        nn_coverage_shrink(&coverage, doubt.x, doubt.y);
        nn_scene_draw_coverage(hiding->scene, coverage, nn_area_of_box(within), FOREGROUND_GAIN,
                               sharp);
    }
    return masks->len;
}

static void show_foreground(const Hiding *hiding)
{
    const NnScene *scene = hiding->scene;
    if (scene->results &&
        show_masks(hiding, scene->results->details->masks, hiding->frame, scene->trust->age))
        return;

    for (guint i = 0; i < hiding->objects->len; i++) {
        const GstNnObject *object = hiding->objects->pdata[i];
        const NnWhereabouts *where = &g_array_index(hiding->whereabouts, NnWhereabouts, i);
        if (!nn_box_has_area(where->certain))
            continue;
        const NnBox box = nn_box_intersect(where->certain, stretched(hiding, where->certain));
        if (nn_box_has_area(box) && !show_masks(hiding, object->details->masks, box,
                                                nn_trust_age(scene->trust, scene->frame, object)))
            cover(hiding, box, box, sharp);
    }
}

static void fit_to_frame(NnHider *hider, int width, int height)
{
    if (!hider->places) {
        *hider =
            (NnHider){width, height, nn_places_new(), g_array_new(FALSE, TRUE, sizeof(NnTrail))};
        g_array_set_clear_func(hider->trails, (GDestroyNotify) nn_trail_clear);
    }
    if (hider->width == width && hider->height == height)
        return;

    const float x = (float) width / (float) hider->width,
                y = (float) height / (float) hider->height;
    nn_places_scale(hider->places, x, y);
    for (guint i = 0; i < hider->trails->len; i++)
        nn_trail_scale(&g_array_index(hider->trails, NnTrail, i), x, y);
    hider->width = width;
    hider->height = height;
}

void nn_hide(NnHider *hider, const NnScene *scene, bool blind)
{
    const NnArea frame = nn_scene_frame(scene);
    const bool background = scene->style->mode == NN_OVERLAY_BLUR_BACKGROUND;
    if (background || blind)
        nn_draw_fill(scene->drawing, frame, 0,
                     blind ? black
                           : hiding_ink(scene->style, nn_box_of_area(frame), BACKGROUND_CELLS));

    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    Hiding hiding = {
        .scene = scene,
        .moment = {frame.width, frame.height, scene->trust->now,
                   (double) scene->style->hold_time / GST_SECOND, scene->trust->period},
        .frame = nn_box_of_area(frame),
        .stretch = scene->results ? scene->results->stretch : (GstNnStretch){0},
        .objects = objects,
    };
    /* Also when blind: what partial results have may be missed on the next frame. */
    fit_to_frame(hider, scene->drawing->width, scene->drawing->height);
    locate_objects(&hiding, hider->places);
    if (!blind && background)
        show_foreground(&hiding);
    else if (!blind)
        hide_objects(&hiding, hider->trails);
    g_array_unref(hiding.whereabouts);
}

void nn_hider_clear(NnHider *hider)
{
    g_clear_pointer(&hider->places, nn_places_free);
    g_clear_pointer(&hider->trails, g_array_unref);
    *hider = (NnHider){0};
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

#include <gst/nn/nn-prelude.h>

G_BEGIN_DECLS

/**
 * GstNnBox:
 * @x: the left edge
 * @y: the top edge
 * @width: the width
 * @height: the height
 *
 * A rectangle in frame pixels. The first pixel covers 0 to 1.
 */
typedef struct _GstNnBox {
    gfloat x, y, width, height;
} GstNnBox;

/**
 * GstNnStretch:
 * @x: a share of the distance from the frame's centre, across
 * @y: the same, down
 *
 * Zeros, unless the frame went through a scaler that may or may not have added borders, and could
 * not be asked. A point may then lie this much further from the centre than its coordinates say.
 */
typedef struct _GstNnStretch {
    gfloat x, y;
} GstNnStretch;

/**
 * GstNnKeypoint:
 * @x: in frame pixels
 * @y: in frame pixels
 * @z: depth on the scale of @x, or 0 if the model gives none
 * @score: from 0 to 1; 1 if the model gives none
 *
 * A point of an object, such as an eye or a corner.
 */
typedef struct _GstNnKeypoint {
    gfloat x, y, z, score;
} GstNnKeypoint;

/**
 * GstNnClass:
 * @label: (nullable): the name in UTF-8, if the model's labels are known
 * @class_id: the index among the model's classes
 * @score: from 0 to 1
 *
 * One answer of a classifier.
 */
typedef struct _GstNnClass {
    gchar *label;
    gint class_id;
    gfloat score;
} GstNnClass;

/**
 * GstNnMaskKind:
 * @GST_NN_MASK_ALPHA: a byte is how surely its pixel is foreground, from 0 to 255
 * @GST_NN_MASK_CLASSES: a byte is its pixel's class; 0 is usually the background
 * @GST_NN_MASK_DEPTH: a byte is how near its pixel is, from the mask's furthest (0) to its nearest
 *
 * What the bytes of a mask mean.
 */
typedef enum {
    GST_NN_MASK_ALPHA,
    GST_NN_MASK_CLASSES,
    GST_NN_MASK_DEPTH,
} GstNnMaskKind;

/**
 * GstNnMask:
 * @kind: what the bytes mean
 * @box: the part of the frame that the mask is stretched over; it may reach past the frame, and
 *   past its object's box, where it does not count
 * @width: the bytes in a row
 * @height: the number of rows
 * @data: @width times @height bytes
 * @classes: (element-type GstNnClass): the classes that occur, each scored by its share of the
 *   mask; empty for the other kinds
 *
 * A picture of a byte a pixel, at the model's resolution.
 */
typedef struct _GstNnMask {
    GstNnMaskKind kind;
    GstNnBox box;
    gint width, height;
    GBytes *data;
    GPtrArray *classes;
} GstNnMask;

/**
 * GstNnDetails:
 * @classes: (element-type GstNnClass): each classifier's answers, best first
 * @masks: (element-type GstNnMask): the masks
 * @text: (nullable): the text that was read, in UTF-8
 * @embedding: (nullable) (element-type gfloat): a feature vector, as the model gave it
 * @text_score: the mean score of the characters of @text, from 0 to 1
 *
 * What models say about a whole frame, or about one object.
 */
typedef struct _GstNnDetails {
    GPtrArray *classes;
    GPtrArray *masks;
    gchar *text;
    GArray *embedding;
    gfloat text_score;

    /*< private >*/
    gpointer _reserved[GST_PADDING - 1];
} GstNnDetails;

/**
 * GstNnObject:
 * @id: unique in its buffer, and the id of its `GstVideoRegionOfInterestMeta`
 * @parent_id: the object inside which a second detector found it, or -1
 * @label: (nullable): the name in UTF-8, if the model's labels are known
 * @class_id: the index among the model's classes, or -1 for another element's region
 * @score: from 0 to 1
 * @box: inside the frame
 * @track_id: the same in every frame for one thing, counted from 1; 0 if it is not tracked
 * @source_pts: the PTS of the frame in which it was last detected
 * @keypoints: (element-type GstNnKeypoint): its points, which may lie outside the frame
 * @skeleton: (element-type guint16): pairs of indices into @keypoints, to be joined by lines
 * @details: its own mask, and what second-stage models say about it
 * @first_pts: the PTS of the frame in which its track began, if it is tracked
 * @partial: a second detector may have missed objects inside it, as in #GstNnResultsMeta
 * @corners: (nullable) (element-type gfloat): of an oriented box, a line of text or a plate: four
 *   x, y pairs, clockwise from its own top left. They may lie outside the frame
 *
 * A thing that was found in a frame.
 */
typedef struct _GstNnObject {
    gint id;
    gint parent_id;
    gchar *label;
    gint class_id;
    gfloat score;
    GstNnBox box;
    guint64 track_id;
    GstClockTime source_pts;
    GArray *keypoints;
    GArray *skeleton;
    GstNnDetails *details;
    GstClockTime first_pts;
    gboolean partial;
    GArray *corners;

    /*< private >*/
    gpointer _reserved[GST_PADDING - 3];
} GstNnObject;

#define GST_TYPE_NN_CLASS (gst_nn_class_get_type())
GST_NN_API GType gst_nn_class_get_type(void);
GST_NN_API GstNnClass *gst_nn_class_new(const gchar *label, gint class_id, gfloat score);
GST_NN_API GstNnClass *gst_nn_class_copy(const GstNnClass *self);
GST_NN_API void gst_nn_class_free(GstNnClass *self);

#define GST_TYPE_NN_MASK (gst_nn_mask_get_type())
GST_NN_API GType gst_nn_mask_get_type(void);
GST_NN_API GstNnMask *gst_nn_mask_new(GstNnMaskKind kind, const GstNnBox *box, gint width,
                                      gint height, GBytes *data);
GST_NN_API GstNnMask *gst_nn_mask_copy(const GstNnMask *self);
GST_NN_API void gst_nn_mask_free(GstNnMask *self);

#define GST_TYPE_NN_DETAILS (gst_nn_details_get_type())
GST_NN_API GType gst_nn_details_get_type(void);
GST_NN_API GstNnDetails *gst_nn_details_new(void);
GST_NN_API GstNnDetails *gst_nn_details_copy(const GstNnDetails *self);
GST_NN_API void gst_nn_details_free(GstNnDetails *self);
GST_NN_API void gst_nn_details_merge(GstNnDetails *self, const GstNnDetails *other);
GST_NN_API void gst_nn_details_move(GstNnDetails *self, const GstNnBox *from, const GstNnBox *to);

#define GST_TYPE_NN_OBJECT (gst_nn_object_get_type())
GST_NN_API GType gst_nn_object_get_type(void);
GST_NN_API GstNnObject *gst_nn_object_new(const gchar *label, gint class_id, gfloat score,
                                          const GstNnBox *box);
GST_NN_API GstNnObject *gst_nn_object_copy(const GstNnObject *self);
GST_NN_API void gst_nn_object_free(GstNnObject *self);
GST_NN_API void gst_nn_object_move(GstNnObject *self, const GstNnBox *from, const GstNnBox *to);
GST_NN_API const GstNnKeypoint *gst_nn_object_get_keypoints(const GstNnObject *self, guint *count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnMask, gst_nn_mask_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnDetails, gst_nn_details_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnObject, gst_nn_object_free)

G_END_DECLS

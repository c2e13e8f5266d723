/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From GStreamer 1.28, upstream's decoders ask for a `tensors` field in the caps. */
#pragma once

#include <gst/base/gstbasetransform.h>

/* A transform_caps that keeps the field from going upstream, where no source could provide it. */
GstCaps *gst_nn_tensor_caps_transform(GstBaseTransform *filter, GstPadDirection direction,
                                      GstCaps *caps, GstCaps *limit);

/* A fixate_caps that adds the field if downstream asks for tensors that the model gives. */
GstCaps *gst_nn_tensor_caps_fixate(GstBaseTransform *filter, GstPadDirection direction,
                                   GstCaps *caps, GstCaps *other);

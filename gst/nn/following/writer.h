/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/base/gstbasetransform.h>

/* The element that is about to fill a buffer on this thread, or NULL if that is not known. */
GstBaseTransform *gst_nn_writer_of(GstBuffer *buffer);

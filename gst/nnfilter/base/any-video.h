/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For elements that work on metas alone, and so take video in any memory. */
#pragma once

#include <gst/gst.h>

static inline void gst_nn_add_any_video_pads(GstElementClass *klass)
{
    g_autoptr(GstCaps) caps = gst_caps_from_string("video/x-raw(ANY)");
    gst_element_class_add_pad_template(
        klass, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
    gst_element_class_add_pad_template(
        klass, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "elements.h"

static gboolean plugin_init(GstPlugin *plugin)
{
    gboolean registered = TRUE;
    registered &= GST_ELEMENT_REGISTER(nndecode, plugin);
    registered &= GST_ELEMENT_REGISTER(nnfilter, plugin);
    registered &= GST_ELEMENT_REGISTER(nnlog, plugin);
    registered &= GST_ELEMENT_REGISTER(nnoverlay, plugin);
    registered &= GST_ELEMENT_REGISTER(nnsnapshot, plugin);
    registered &= GST_ELEMENT_REGISTER(nntrack, plugin);
    registered &= GST_ELEMENT_REGISTER(nnvideo, plugin);
    registered &= GST_ELEMENT_REGISTER(nnzones, plugin);
    return registered;
}

#define PACKAGE "gst-nnfilter"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, nnfilter,
                  "Runs neural networks on video, in GL shaders", plugin_init, NN_VERSION, "LGPL",
                  PACKAGE, PACKAGE)

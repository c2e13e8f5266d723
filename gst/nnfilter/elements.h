/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The plugin's elements. Each defines itself with GST_ELEMENT_REGISTER_DEFINE. */
#pragma once

#include <gst/gst.h>

GST_ELEMENT_REGISTER_DECLARE(nndecode)
GST_ELEMENT_REGISTER_DECLARE(nnfilter)
GST_ELEMENT_REGISTER_DECLARE(nnlog)
GST_ELEMENT_REGISTER_DECLARE(nnoverlay)
GST_ELEMENT_REGISTER_DECLARE(nnsnapshot)
GST_ELEMENT_REGISTER_DECLARE(nntrack)
GST_ELEMENT_REGISTER_DECLARE(nnvideo)
GST_ELEMENT_REGISTER_DECLARE(nnzones)

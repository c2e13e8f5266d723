/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The frames that nnoverlay takes, and what it makes of each. */
#pragma once

#include <gst/base/gstbasetransform.h>

/* Adds the pad templates, and sets the functions that negotiate. */
void nn_overlay_formats_install(GstBaseTransformClass *klass);

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The one header that applications include. */
#pragma once

#include <gst/nn/gstnnmodelinfo.h>
#include <gst/nn/gstnnreading.h>
#include <gst/nn/gstnnresultsmeta.h>
#include <gst/nn/gstnntensor.h>
#include <gst/nn/gstnntensormeta.h>

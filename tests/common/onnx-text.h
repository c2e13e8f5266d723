/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes small ONNX files for tests, from a statement a line (or between semicolons):
 *
 *     opset 13                         the default is 18
 *     meta task "two words"
 *     input x float32 1,3,?,?          "-" is a scalar's shape
 *     weight w float32 2,3,1,1 1,0.5   the values repeat; "listed" after them avoids raw data
 *     weight v float32 4 location=v.bin offset=8
 *     Conv x,w y pads=0,0,1,1          alpha=0.5, mode=linear, axes=1, (a list of one), a=@outer
 *     output y                         a type and a shape may follow
 *     graph yes ... end                for then_branch=$yes
 *     function my.Twice a b ... end    with its inputs and outputs
 */
#pragma once

#include <glib.h>

GBytes *onnx_from_text(const char *text);

void onnx_text_save(const char *text, const char *path);

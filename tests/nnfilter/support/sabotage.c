/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sabotage.h"

#include <gst/gl/gl.h>
#include <gst/gl/gstglfuncs.h>

#include "rig.h"

/* The tests change these only while the GL thread is idle. */
static GstGLFuncs real;
static int calls_left;
static bool lasts, happened;

static bool is_due(void)
{
    if (calls_left <= 0 || --calls_left > 0)
        return false;
    calls_left = lasts;
    happened = true;
    return true;
}

static void GSTGLAPI allocate_texture(GLenum target, GLint level, GLint internal_format,
                                      GLsizei width, GLsizei height, GLint border, GLenum format,
                                      GLenum type, const GLvoid *pixels)
{
    real.TexImage2D(target, level, internal_format, is_due() ? -1 : width, height, border, format,
                    type, pixels);
}

static void GSTGLAPI compile(GLuint shader)
{
    if (!is_due())
        real.CompileShader(shader);
}

static void GSTGLAPI link_program(GLuint program)
{
    if (!is_due())
        real.LinkProgram(program);
}

static void GSTGLAPI draw(GLenum mode, GLint first, GLsizei count)
{
    real.DrawArrays(mode, first, is_due() ? -1 : count);
}

bool sabotage_gl_call(int n, bool for_good)
{
    GstGLFuncs *gl = shared_context()->gl_vtable;
    if (gl->DrawArrays != draw) {
        real = *gl;
        gl->TexImage2D = allocate_texture;
        gl->CompileShader = compile;
        gl->LinkProgram = link_program;
        gl->DrawArrays = draw;
    }
    const bool had_happened = happened;
    calls_left = n;
    lasts = for_good;
    happened = false;
    return had_happened;
}

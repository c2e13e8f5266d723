/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/gl/painter.h"

#include <gst/gl/gstglfuncs.h>

#include "draw/color.h"
#include "draw/gl/painter_glsl.h"

enum {
    STENCIL_UNIT = NN_SURFACE_FREE_UNIT,
    GRID_UNIT,
    UNITS
};

struct NnGlPainter {
    NnSurface surface;
    GstGLShader *copy, *reduce;
    GstGLShader *paint[NN_INK_KINDS][2]; /* without and with a stencil */
    GLuint grids;                        /* a square for each blur of a batch */
    NnSurfaceBytes stencils;
};

typedef struct Painting {
    NnGlPainter *painter;
    const NnDrawing *drawing;
    const NnFrame *frame;
    const NnRect *visible;
    unsigned texture;
} Painting;

static GstGLShader *mark_program(NnGlPainter *painter, const NnFrameFormat *format,
                                 const char *defines, const char *fragment, GError **error)
{
    g_autofree char *common = g_strconcat(defines, common_glsl, NULL);
    const NnSurfaceSources sources = {common, vertex_glsl, fragment};
    GstGLShader *program = nn_surface_new_program(&painter->surface, format, &sources, error);
    if (!program)
        return NULL;
    gst_gl_shader_use(program);
    gst_gl_shader_set_uniform_1i(program, "stencils", STENCIL_UNIT);
    gst_gl_shader_set_uniform_1i(program, "grids", GRID_UNIT);
    gst_gl_context_clear_shader(painter->surface.context);
    return program;
}

static bool compile(NnGlPainter *painter, const NnFrameFormat *format, GError **error)
{
    static const char *const inks[] = {
        [NN_INK_COLOR] = "COLOR", [NN_INK_FRAME] = "FRAME", [NN_INK_BLUR] = "BLUR"};

    for (int ink = 0; ink < NN_INK_KINDS; ink++) {
        for (int stencil = 0; stencil < 2; stencil++) {
            g_autofree char *defines =
                g_strdup_printf("#define %s\n#define %s\n", inks[ink], stencil ? "STENCIL" : "BOX");
            painter->paint[ink][stencil] =
                mark_program(painter, format, defines, paint_glsl, error);
            if (!painter->paint[ink][stencil])
                return false;
        }
    }
    painter->reduce = mark_program(painter, format, "#define REDUCE\n", reduce_glsl, error);
    if (!painter->reduce)
        return false;
    const NnSurfaceSources copy = {.common = "", .fragment = NN_SURFACE_COPY};
    painter->copy = nn_surface_new_program(&painter->surface, format, &copy, error);
    return painter->copy;
}

NnGlPainter *nn_gl_painter_new(GstGLContext *context, const NnFrameFormat *format, GError **error)
{
    NnGlPainter *painter = g_new0(NnGlPainter, 1);
    if (!nn_surface_init(&painter->surface, context, error) || !compile(painter, format, error)) {
        nn_gl_painter_free(painter);
        return NULL;
    }
    painter->grids =
        nn_surface_new_texture(&painter->surface, 4, BATCH * NN_BLUR_MAX_CELLS, NN_BLUR_MAX_CELLS);
    return painter;
}

void nn_gl_painter_free(NnGlPainter *painter)
{
    if (painter->surface.context) {
        painter->surface.context->gl_vtable->DeleteTextures(1, &painter->grids);
        painter->surface.context->gl_vtable->DeleteTextures(1, &painter->stencils.texture);
    }
    for (int ink = 0; ink < NN_INK_KINDS; ink++) {
        gst_clear_object(&painter->paint[ink][0]);
        gst_clear_object(&painter->paint[ink][1]);
    }
    gst_clear_object(&painter->copy);
    gst_clear_object(&painter->reduce);
    nn_surface_clear(&painter->surface);
    g_free(painter);
}

static GlMark pack_mark(const NnMark *mark)
{
    const NnStencil *stencil = &mark->stencil;
    /* In two parts, since a float holds only 24 bits. */
    const div_t start = div(stencil->offset, OFFSET_UNIT);
    GlMark packed = {
        .clip = {(float) mark->clip.x, (float) mark->clip.y, (float) mark->clip.width,
                 (float) mark->clip.height},
        .box = {mark->centre.x, mark->centre.y, mark->half_size.x, mark->half_size.y},
        .edge = {mark->axis.x, mark->axis.y, mark->radius, mark->stroke},
        .stencil = {(float) start.rem, (float) start.quot, (float) stencil->width,
                    (float) stencil->height},
        .ink = {[3] = mark->ink.opacity},
        .detail = {(float) mark->columns, (float) mark->rows, mark->softness, stencil->gain},
    };
    if (mark->ink.kind == NN_INK_BLUR)
        packed.ink[0] = mark->ink.blocky;
    else
        nn_color_unpack(mark->ink.rgb, packed.ink);
    return packed;
}

static bool draw_marks(const Painting *painting, GstGLShader *program, const GlMark *marks,
                       int count, GError **error)
{
    NnGlPainter *painter = painting->painter;
    const GstGLFuncs *gl = painter->surface.context->gl_vtable;
    const bool reduces = program == painter->reduce;
    const int width = painting->drawing->width, height = painting->drawing->height;

    if (reduces) {
        nn_surface_bind(&painter->surface, GRID_UNIT, 0);
        gl->Disable(GL_BLEND);
        if (!nn_surface_target(&painter->surface, painter->grids, BATCH * NN_BLUR_MAX_CELLS,
                               NN_BLUR_MAX_CELLS, error))
            return false;
    }
    nn_surface_use_program(program, painting->frame, painting->visible);
    gst_gl_shader_set_uniform_2f(program, "target_size", (float) width, (float) height);
    gst_gl_shader_set_uniform_4fv(program, "marks", count * MARK_VECTORS, (const float *) marks);
    nn_surface_draw(&painter->surface, count);
    if (!reduces)
        return true;

    gl->Enable(GL_BLEND);
    nn_surface_bind(&painter->surface, GRID_UNIT, painter->grids);
    return nn_surface_target(&painter->surface, painting->texture, width, height, error);
}

static GstGLShader *program_for(const NnGlPainter *painter, const NnMark *mark)
{
    return painter->paint[mark->ink.kind][mark->stencil.width > 0];
}

static bool paint(const Painting *painting, GError **error)
{
    NnGlPainter *painter = painting->painter;
    const NnDrawing *drawing = painting->drawing;
    const GstGLFuncs *gl = painter->surface.context->gl_vtable;
    if (!nn_surface_upload(&painter->surface, &painter->stencils, STENCIL_UNIT,
                           drawing->stencils->data, drawing->stencils->len, error) ||
        !nn_surface_target(&painter->surface, painting->texture, drawing->width, drawing->height,
                           error))
        return false;
    nn_surface_use_program(painter->copy, painting->frame, painting->visible);
    nn_surface_draw(&painter->surface, 1);

    gl->Enable(GL_BLEND);
    gl->BlendFuncSeparate(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA, GL_ZERO, GL_ONE);
    const NnMark *marks = (const NnMark *) drawing->marks->data;
    for (guint next = 0; next < drawing->marks->len;) {
        const bool blurs = marks[next].ink.kind == NN_INK_BLUR;
        GstGLShader *program = program_for(painter, &marks[next]);
        GlMark batch[BATCH];
        int count = 0;
        while (count < BATCH && next < drawing->marks->len &&
               program_for(painter, &marks[next]) == program)
            batch[count++] = pack_mark(&marks[next++]);

        if ((blurs && !draw_marks(painting, painter->reduce, batch, count, error)) ||
            !draw_marks(painting, program, batch, count, error))
            return false;
    }
    return true;
}

bool nn_gl_paint(NnGlPainter *painter, const NnDrawing *drawing, const NnFrame *frame,
                 const NnRect *visible, unsigned texture, GError **error)
{
    if (!nn_surface_load(&painter->surface, frame, error))
        return false;
    nn_surface_begin(&painter->surface, frame);
    const bool painted = paint(&(Painting){painter, drawing, frame, visible, texture}, error);
    nn_surface_end(&painter->surface, frame, UNITS);
    return painted;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The painter's shaders. They follow the same rules as draw/host.c, and a test compares the two. */
#pragma once

#include "draw/drawing.h"

/* Marks a draw call. ES 3.0 has room for 256 uniform vectors, and textures 2048 wide. */
#define BATCH 32
#define MARK_VECTORS 6
#define OFFSET_UNIT 65536

/* An NnMark as the shaders get it. */
typedef struct GlMark {
    float clip[4];
    float box[4];     /* centre, half size */
    float edge[4];    /* axis, radius, stroke */
    float stencil[4]; /* the offset's low and high part, size */
    float ink[4];     /* RGB, or whether a blur is blocky; opacity */
    float detail[4];  /* the grid's size, softness, gain */
} GlMark;

/* clang-format off */
static const char common_glsl[] =
    "#define BATCH " G_STRINGIFY(BATCH) "\n"
    "#define MARK_VECTORS " G_STRINGIFY(MARK_VECTORS) "\n"
    "#define OFFSET_UNIT " G_STRINGIFY(OFFSET_UNIT) "\n"
    "#define CELLS " G_STRINGIFY(NN_BLUR_MAX_CELLS) "\n"
    "#define TAPS " G_STRINGIFY(NN_BLUR_TAPS) "\n"
    "const vec2 grids_size = vec2(BATCH * CELLS, CELLS);\n";

#define VARYINGS(direction) \
    "flat " direction " vec4 clip, box, edge, stencil, ink, detail;\n" \
    "flat " direction " vec2 grid_origin;\n"

static const char vertex_glsl[] =
    VARYINGS("out")
    "uniform vec4 marks[BATCH * MARK_VECTORS];\n"
    "uniform vec2 target_size;\n"
    "void main() {\n"
    "    int mark = gl_VertexID / 6, i = mark * MARK_VECTORS;\n"
    "    clip = marks[i];\n"
    "    box = marks[i + 1];\n"
    "    edge = marks[i + 2];\n"
    "    stencil = marks[i + 3];\n"
    "    ink = marks[i + 4];\n"
    "    detail = marks[i + 5];\n"
    "    grid_origin = vec2(mark * CELLS, 0);\n"
    "#ifdef REDUCE\n"
    "    vec2 position = (grid_origin + corner() * detail.xy) / grids_size;\n"
    "#else\n"
    "    vec2 position = (clip.xy + corner() * clip.zw) / target_size;\n"
    "#endif\n"
    "    gl_Position = vec4(position * 2.0 - 1.0, 0.0, 1.0);\n"
    "}\n";

static const char reduce_glsl[] =
    VARYINGS("in")
    "void main() {\n"
    "    ivec2 cell = ivec2(gl_FragCoord.xy - grid_origin);\n"
    "    ivec2 divisor = ivec2(detail.xy) * 2 * TAPS * TAPS;\n"
    "    vec4 sum = vec4(0.0);\n"
    "    for (int i = 0; i < TAPS * TAPS; i++) {\n"
    "        ivec2 major = ivec2(i % TAPS, i / TAPS);\n"
    "        ivec2 tap = (cell * TAPS + major) * TAPS + major.yx;\n"
    "        sum += frame_at(ivec2(clip.xy) + (tap * 2 + 1) * ivec2(clip.zw) / divisor);\n"
    "    }\n"
    "    color = sum / float(TAPS * TAPS);\n"
    "}\n";

static const char paint_glsl[] =
    VARYINGS("in")
    "uniform highp sampler2D stencils, grids;\n"

    "#ifdef STENCIL\n"
    "float stencil_at(int x, int y) {\n"
    "    int offset = int(stencil.y) * OFFSET_UNIT + int(stencil.x);\n"
    "    return byte_at(stencils, offset + y * int(stencil.z) + x);\n"
    "}\n"
    "float coverage(vec2 p) {\n"
    "    vec2 last = stencil.zw - 1.0;\n"
    "    p = clamp((p - box.xy + box.zw) * stencil.zw / (2.0 * box.zw) - 0.5, vec2(0.0), last);\n"
    "    ivec2 a = ivec2(p), b = min(a + 1, ivec2(last));\n"
    "    vec2 t = fract(p);\n"
    "    float value = mix(mix(stencil_at(a.x, a.y), stencil_at(b.x, a.y), t.x),\n"
    "                      mix(stencil_at(a.x, b.y), stencil_at(b.x, b.y), t.x), t.y);\n"
    "    return (value - 0.5) * detail.w + 0.5;\n"
    "}\n"
    "#else\n"
    "float coverage(vec2 p) {\n"
    "    p = (p - box.xy) * mat2(edge.x, edge.y, -edge.y, edge.x);\n"
    "    p = abs(p) - box.zw + edge.z;\n"
    "    float d = length(max(p, 0.0)) + min(max(p.x, p.y), 0.0) - edge.z;\n"
    "    if (edge.w > 0.0)\n"
    "        d = abs(d) - edge.w / 2.0;\n"
    "    return 0.5 - d / detail.z;\n"
    "}\n"
    "#endif\n"

    "#if defined(BLUR)\n"
    /* Each bilinear tap stands for four cells of the spline's sixteen. */
    "vec3 cells_at(float x, float y) {\n"
    "    vec2 p = clamp(vec2(x, y), vec2(0.0), detail.xy - 1.0);\n"
    "    return textureLod(grids, (grid_origin + p + 0.5) / grids_size, 0.0).rgb;\n"
    "}\n"
    "vec3 ink_at(vec2 p) {\n"
    "    p = (p - clip.xy) * detail.xy / clip.zw - 0.5;\n"
    "    if (ink.r > 0.0)\n"
    "        return cells_at(floor(p.x + 0.5), floor(p.y + 0.5));\n"
    "    vec2 t = fract(p), s = 1.0 - t;\n"
    "    vec2 w1 = 2.0 / 3.0 - t * t * (1.0 - t / 2.0), w3 = t * t * t / 6.0;\n"
    "    vec2 high = 1.0 - w1 - s * s * s / 6.0;\n"
    "    vec2 a = floor(p) - 1.0 + w1 / (1.0 - high), b = floor(p) + 1.0 + w3 / high;\n"
    "    return mix(mix(cells_at(a.x, a.y), cells_at(b.x, a.y), high.x),\n"
    "               mix(cells_at(a.x, b.y), cells_at(b.x, b.y), high.x), high.y);\n"
    "}\n"
    "#elif defined(FRAME)\n"
    "vec3 ink_at(vec2 p) { return frame_at(ivec2(p)).rgb; }\n"
    "#else\n"
    "vec3 ink_at(vec2 p) { return ink.rgb / 255.0; }\n"
    "#endif\n"

    "void main() {\n"
    "    vec2 p = gl_FragCoord.xy;\n"
    "    color = vec4(ink_at(p), ink.a * clamp(coverage(p), 0.0, 1.0));\n"
    "}\n";
/* clang-format on */

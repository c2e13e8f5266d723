/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The shader that packs a frame into an input, and its uniforms. */
#include "shader/glsl/frame.h"
#include "shader/kernels/value.h"
#include "shader/plan/stages.h"

#define PARAMS_STRUCT               \
    "struct Member {\n"             \
    "  ivec4 source, target;\n"     \
    "  mat3 mapping;\n"             \
    "  vec4 radius;\n"              \
    "  vec4 pad;\n"                 \
    "  mat3x4 to_rgb, to_tensor;\n" \
    "  ivec4 starts, strides;\n"    \
    "};\n"

/* The least that a device allows a uniform block. */
G_STATIC_ASSERT(sizeof(NnShaderPackBlock) <= 16384);

void nn_shader_add_frame_storages(NnShaderPlan *plan)
{
    for (int p = 0; p < NN_MAX_PLANES; p++)
        plan->frame_planes[p] =
            nn_shader_add_storage(plan->storages, (NnShaderStorage){.role = NN_SHADER_FRAME});
    const NnShaderStorage bytes = {.role = NN_SHADER_FRAME,
                                   .is_buffer = plan->caps.buffer_weights,
                                   .format = NN_SHADER_BITS,
                                   .row_shift = 11};
    plan->frame_bytes = nn_shader_add_storage(plan->storages, bytes);
}

typedef struct Reader {
    const NnShaderPlan *plan;
    NnShader *sh;
    const NnFrameFormat *format;
} Reader;

static void read_byte(void *data, GString *text, int plane, const char *offset)
{
    const Reader *reader = data;
    NnShader *sh = reader->sh;
    NnShaderExpr byte = nn_shader_int(sh, "starts[%d] + %s", plane, offset);
    NnShaderExpr texel =
        nn_shader_fetch(sh, &(NnShaderPlace){reader->plan->frame_bytes, NN_SHADER_BITS},
                        nn_shader_int(sh, "%s >> 4", byte));
    g_string_append_printf(text, "float((nn_lane(%s, %s >> 2).x >> (8 * (%s & 3))) & 255u)", texel,
                           byte, byte);
}

static void read_texel(void *data, GString *text, int plane, const char *position)
{
    const Reader *reader = data;
    const bool is_rectangle = reader->format->memory == NN_FRAME_TEXTURE_RECTANGLE;
    g_string_append(text, nn_shader_fetch_pixel(reader->sh, reader->plan->frame_planes[plane],
                                                is_rectangle, position));
}

/* Sets `rgb` to the mean over the box around `centre`. */
static void write_mean(const NnShaderPlan *plan, NnShader *sh, const NnFrameFormat *format,
                       int64_t taps)
{
    nn_shader_line(sh, "centre = clamp(centre, radius.xy, vec2(source.zw) - radius.xy);");
    nn_shader_line(sh, "vec2 low = centre - radius.xy;");
    nn_shader_line(sh, "vec2 high = min(centre + radius.xy, vec2(source.zw));");
    nn_shader_line(sh, "rgb = vec3(0);");
    nn_shader_open(sh, "for (int y = int(low.y); float(y) < high.y; y++)");
    nn_shader_open(sh, "for (int x = int(low.x); float(x) < high.x; x++)");
    nn_shader_expect_repeats(sh, taps);
    nn_shader_line(sh, "ivec2 p = source.xy + ivec2(x, y);");
    Reader reader = {plan, sh, format};
    g_autofree char *pixel =
        nn_shader_frame_pixel(format, &(NnFrameAccess){read_texel, read_byte, &reader});
    nn_shader_line(
        sh, "vec2 share = (min(high, vec2(x + 1, y + 1)) - max(low, vec2(x, y))) / (high - low);");
    nn_shader_line(sh, "rgb += share.x * share.y * %s.rgb;", pixel);
    nn_shader_close(sh);
    nn_shader_close(sh);
}

static int64_t texels_of_a_member(const NnShaderPlan *plan, int input)
{
    const NnValue value = plan->graph->inputs[input].value;
    const NnShape *shape = &plan->graph->nodes[value]->shape;
    return nn_shader_texel_count(shape, plan->places[value].lanes) / nn_count_pictures(shape);
}

/* A fragment is where its texel is, while groups count from 0 in each launch. */
NnShaderRange nn_shader_pack_range(const NnShaderPlan *plan, int input,
                                   const NnShaderPackBlock *block)
{
    const int64_t texels = texels_of_a_member(plan, input);
    if (plan->caps.compute)
        return (NnShaderRange){0, nn_div_up(block->count * texels, plan->caps.group_size)};
    return (NnShaderRange){block->first * texels, (block->first + block->count) * texels};
}

/* Opens the code for one texel, with its member's uniforms in variables, and gives its number. */
static NnShaderExpr begin_texel(NnShader *sh, int members, int texels)
{
    static const char *const fields[][2] = {
        {"ivec4", "source"}, {"ivec4", "target"},     {"mat3", "mapping"},
        {"vec4", "radius"},  {"vec4", "pad"},         {"mat3x4", "to_rgb"},
        {"ivec4", "starts"}, {"mat3x4", "to_tensor"}, {"ivec4", "strides"},
    };
    g_string_append(sh->header, PARAMS_STRUCT);
    nn_shader_declare_uniforms(sh, sh->header, NN_SHADER_PARAMS_BINDING,
                               nn_shader_text(sh, " ivec4 range; Member members[%d]; ", members));

    NnShaderExpr texel = nn_shader_begin_items(sh, (int64_t) members * texels), member = "0";
    if (members > 1 && sh->caps->compute) {
        member = nn_shader_int(sh, "%s / %d", texel, texels);
        nn_shader_line(sh, "if (%s >= range.y) return;", member);
        texel = nn_shader_int(sh, "%s + range.x * %d", texel, texels);
    } else if (members > 1) {
        member = nn_shader_int(sh, "%s / %d - range.x", texel, texels);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        nn_shader_line(sh, "%s %s = members[%s].%s;", fields[i][0], fields[i][1], member,
                       fields[i][1]);
    return texel;
}

NnShaderDispatch *nn_shader_write_pack(const NnShaderPlan *plan, int input,
                                       const NnFrameFormat *format, int64_t taps, GError **error)
{
    const NnGraphInput *target = &plan->graph->inputs[input];
    const NnShaderPlace *place = &plan->places[target->value];
    const NnShape *shape = &plan->graph->nodes[target->value]->shape;
    const NnType type = plan->graph->nodes[target->value]->type;
    const int x_axis = shape->rank - (target->image == NN_IMAGE_CHW ? 1 : 2);
    NnShader *sh = nn_shader_new(&plan->caps);
    if (nn_types[type].size > 4 && nn_type_is_float(type))
        nn_shader_fail(sh, NN_ERROR_UNSUPPORTED,
                       "shaders cannot fill a float64 input; use the CPU back end");

    NnShaderExpr texel =
        begin_texel(sh, (int) nn_count_pictures(shape), (int) texels_of_a_member(plan, input));
    const NnShaderIndex index = nn_shader_index_of(sh, shape, place->lanes, texel);
    nn_shader_line(sh, "ivec2 at = ivec2(%s, %s) - target.xy;", index.at[x_axis],
                   index.at[x_axis - 1]);
    nn_shader_line(sh, "if (pad.a > 0.0) at = clamp(at, ivec2(0), target.zw - 1);");
    nn_shader_line(sh, "vec3 rgb = pad.rgb;");
    nn_shader_line(sh, "vec3 mapped = mapping * vec3(vec2(at) + 0.5, 1);");
    nn_shader_line(sh, "vec2 centre = mapped.xy / mapped.z;");
    nn_shader_open(sh, "if (all(lessThan(uvec2(at), uvec2(target.zw))) && "
                       "all(greaterThanEqual(centre, vec2(0))) && "
                       "all(lessThan(centre, vec2(source.zw))))");
    write_mean(plan, sh, format, taps);
    nn_shader_close(sh);

    NnShaderExpr value = nn_shader_let(sh, "vec4", "vec4(vec4(rgb, 1) * to_tensor, 0)");
    if (!nn_type_is_float(type))
        value = nn_shader_apply(sh, NN_ROUND, NN_FLOAT32, &value);
    nn_shader_put(sh, place, texel, nn_shader_cast(sh, type, NN_FLOAT32, value));
    nn_shader_end_items(sh);
    return nn_shader_finish(sh, error);
}

/* For the watchdog. It goes by the whole frame, in coarse steps, so that crops share a dispatch. */
int64_t nn_shader_pack_taps(const NnShaderPlan *plan, int input, const NnFeed *feed)
{
    int64_t taps = 4;
    if (plan->caps.max_work && feed->packing->interpolation == NN_INTERPOLATION_AREA)
        taps +=
            (int64_t) feed->frame->width * feed->frame->height / texels_of_a_member(plan, input);
    return INT64_C(1) << g_bit_storage(taps - 1);
}

int64_t nn_shader_frame_capacity(const NnShaderPlan *plan)
{
    const NnShaderStorage *bytes = plan->frame_bytes;
    const int64_t capacity = bytes->is_buffer
                                 ? nn_shader_storage_capacity(&plan->caps, true)
                                 : (int64_t) plan->caps.max_texture_size << bytes->row_shift;
    return MIN(capacity, G_MAXINT / NN_SHADER_TEXEL_BYTES);
}

bool nn_shader_lay_out_frame(const NnFrame *frame, int64_t first, int64_t limit,
                             NnShaderFrameLayout *layout)
{
    layout->end = first;
    for (int p = 0; p < NN_MAX_PLANES && layout->end <= limit; p++) {
        layout->starts[p] = (int32_t) (layout->end * NN_SHADER_TEXEL_BYTES);
        layout->end += nn_div_up((int64_t) nn_frame_plane_size(frame, p), NN_SHADER_TEXEL_BYTES);
    }
    return layout->end <= limit;
}

/* From corner to corner, so that floats lose nothing to the offsets. */
static void set_geometry(NnShaderPackParams *params, const NnPacking *packing)
{
    const NnMapping mapping = nn_packing_mapping(packing);
    const NnMapping from_target = nn_mapping_shift(packing->target.x, packing->target.y);
    const NnMapping to_source = nn_mapping_shift(-packing->source.x, -packing->source.y);
    const NnMapping to_frame = nn_mapping_then(&from_target, &mapping);
    const NnMapping local = nn_mapping_then(&to_frame, &to_source);
    for (int i = 0; i < 9; i++)
        params->mapping[i % 3][i / 3] = (float) local.m[i / 3][i % 3];
    for (int axis = 0; axis < 2; axis++)
        params->radius[axis] = (float) nn_packing_radius(packing, &mapping, axis);
}

bool nn_shader_pack_params(const NnShaderPlan *plan, const NnFeed *feed,
                           const NnShaderFrameLayout *layout, NnShaderPackParams *params,
                           GError **error)
{
    const NnPacking *packing = feed->packing;
    const NnRect *source = &packing->source, *target = &packing->target;
    *params = (NnShaderPackParams){
        .source = *source,
        .target = *target,
        .pad = {packing->pad[0], packing->pad[1], packing->pad[2], packing->extend},
        .to_rgb = feed->frame->to_rgb,
        .to_tensor = packing->to_tensor,
    };
    set_geometry(params, packing);
    for (int p = 0; p < NN_MAX_PLANES; p++) {
        params->starts[p] = layout->starts[p];
        params->strides[p] = (int32_t) feed->frame->planes[p].stride;
    }
    if ((2 * params->radius[0] + 3) * (2 * params->radius[1] + 3) > (float) plan->caps.max_loops)
        return nn_fail(
            error, NN_ERROR_UNSUPPORTED,
            "shrinking %dx%d to %dx%d by area is over this GPU's limit; use linear interpolation",
            source->width, source->height, target->width, target->height);
    return true;
}

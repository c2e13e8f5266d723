/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GLSL functions that give C's answers where the built-in ones are undefined, coarse, or overflow
 * on some GPU. A function may call only those above it. */
#include <string.h>

#include "shader/glsl/writer.h"

#define FOR_EACH_TYPE(define) define("vec4") define("ivec4") define("uvec4")

/* mix() would do, but for integers it needs GLSL 4.5. */
#define SELECT(T)                                                                             \
    T " nn_select(bvec4 c, " T " a, " T " b) {\n"                                             \
      "  return " T "(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w);\n" \
      "}\n"

/* Indexing a vector by a variable goes through memory on some GPUs. */
#define LANE(T)                                                                                   \
    T " nn_lane(" T " v, int i) {\n"                                                              \
      "  return " T "((i & 2) == 0 ? ((i & 1) == 0 ? v.x : v.y) : ((i & 1) == 0 ? v.z : v.w));\n" \
      "}\n"

#define INF "uintBitsToFloat(0x7f800000u)"
#define NOT_A_NUMBER "uintBitsToFloat(0x7fc00000u)"

static const struct {
    const char *call, *code;
} functions[] = {
    {"nn_select(", FOR_EACH_TYPE(SELECT)},
    {"nn_lane(", FOR_EACH_TYPE(LANE)},
    {"nn_pack_halves(",
     "uvec2 nn_pack_halves(vec4 v) { return uvec2(packHalf2x16(v.xy), packHalf2x16(v.zw)); }\n"},
    {"nn_unpack_halves(",
     "vec4 nn_unpack_halves(uvec2 v) { return vec4(unpackHalf2x16(v.x), unpackHalf2x16(v.y)); }\n"},
    {"nn_half_of(", "uvec2 nn_half_of(uvec4 v, int i) { return (i & 1) == 0 ? v.xy : v.zw; }\n"},
    {"nn_pack_bytes(", "uint nn_pack_bytes(ivec4 v) {\n"
                       "  return uint(bitfieldInsert(bitfieldInsert(bitfieldInsert(v.x, v.y, 8, "
                       "8), v.z, 16, 8), v.w, 24, 8));\n"
                       "}\n"},
    /* OpSDot on packed bytes, which only the newest glslang has a name for. */
    {"nn_dot_bytes(", "spirv_instruction(extensions = [\"SPV_KHR_integer_dot_product\"], "
                      "capabilities = [6018, 6019], id = 4450)\n"
                      "int nn_sdot(uint a, uint b, spirv_literal int packing);\n"
                      "int nn_dot_bytes(uvec4 a, uvec4 b, int sum) {\n"
                      "  return sum + nn_sdot(a.x, b.x, 0) + nn_sdot(a.y, b.y, 0) + nn_sdot(a.z, "
                      "b.z, 0) + nn_sdot(a.w, b.w, 0);\n"
                      "}\n"},
    {"nn_abs(", "ivec4 nn_abs(ivec4 a) { return abs(a); }\n"
                "uvec4 nn_abs(uvec4 a) { return a; }\n"},
    {"nn_clamp_low(",
     "vec4 nn_clamp_low(vec4 a, vec4 b) { return nn_select(isnan(a), a, max(a, b)); }\n"},
    {"nn_clamp_high(",
     "vec4 nn_clamp_high(vec4 a, vec4 b) { return nn_select(isnan(a), a, min(a, b)); }\n"},
    {"nn_max(",
     "vec4 nn_max(vec4 a, vec4 b) { return nn_select(isnan(b), b, nn_clamp_low(a, b)); }\n"},
    {"nn_min(",
     "vec4 nn_min(vec4 a, vec4 b) { return nn_select(isnan(b), b, nn_clamp_high(a, b)); }\n"},
    /* packHalf2x16() may round either way. */
    {"nn_round_to_half(",
     "vec4 nn_round_to_half(vec4 a) {\n"
     "  uvec4 bits = floatBitsToUint(a);\n"
     "  vec4 r = uintBitsToFloat((bits + 0xfffu + ((bits >> 13) & 1u)) & 0xffffe000u);\n"
     "  r = nn_select(lessThan(abs(a), vec4(6.103515625e-5)), roundEven(a * 16777216.0) / "
     "16777216.0, r);\n"
     "  r = nn_select(greaterThan(abs(r), vec4(65504.0)), a * " INF ", r);\n"
     "  return nn_select(isnan(a), a, r);\n"
     "}\n"},
    {"nn_to_int(", "ivec4 nn_to_int(vec4 a) {\n"
                   "  ivec4 r = ivec4(clamp(a, -2147483648.0, 2147483520.0));\n"
                   "  r = nn_select(greaterThan(a, vec4(2147483520.0)), ivec4(0x7fffffff), r);\n"
                   "  return nn_select(isnan(a), ivec4(0), r);\n"
                   "}\n"},
    {"nn_to_uint(", "ivec4 nn_to_uint(vec4 a) {\n"
                    "  ivec4 r = ivec4(uvec4(clamp(a, 0.0, 4294967040.0)));\n"
                    "  r = nn_select(greaterThan(a, vec4(4294967040.0)), ivec4(-1), r);\n"
                    "  return nn_select(isnan(a), ivec4(0), r);\n"
                    "}\n"},
    /* A GPU multiplies by the reciprocal; one Newton step brings back exact quotients, on which
     * floor() and rounding depend. Products of 12-bit halves are exact, and so is its remainder.
     * GLSL leaves integer division of negatives undefined. */
    {"nn_div(",
     "vec4 nn_div(vec4 a, vec4 b) {\n"
     "  vec4 q = a / b, qh = uintBitsToFloat(floatBitsToUint(q) & 0xfffff000u), ql = q - qh;\n"
     "  vec4 bh = uintBitsToFloat(floatBitsToUint(b) & 0xfffff000u), bl = b - bh;\n"
     "  PRECISE vec4 r = q + (a - qh * bh - qh * bl - ql * bh - ql * bl) / b;\n"
     "  return nn_select(lessThan(abs(r), vec4(3e38)), r, q);\n"
     "}\n"
     "uvec4 nn_div(uvec4 a, uvec4 b) { return nn_select(bvec4(b), a / max(b, 1u), b); }\n"
     "ivec4 nn_div(ivec4 a, ivec4 b) {\n"
     "  ivec4 q = ivec4(nn_div(uvec4(abs(a)), uvec4(abs(b))));\n"
     "  return nn_select(lessThan(a ^ b, ivec4(0)), -q, q);\n"
     "}\n"},
    {"nn_mod(", "uvec4 nn_mod(uvec4 a, uvec4 b) { return a - nn_div(a, b) * b; }\n"
                "ivec4 nn_mod(ivec4 a, ivec4 b) {\n"
                "  ivec4 r = a - nn_div(a, b) * b;\n"
                "  return r + b * ivec4(bvec4(r)) * ivec4(lessThan(r ^ b, ivec4(0)));\n"
                "}\n"},
    {"nn_fmod(", "vec4 nn_fmod(vec4 a, vec4 b) {\n"
                 "  vec4 r = abs(a) - floor(nn_div(abs(a), abs(b))) * abs(b);\n"
                 "  r = nn_select(lessThan(r, vec4(0)), r + abs(b), r);\n"
                 "  return nn_select(lessThan(abs(a), abs(b)), a, sign(a) * r);\n"
                 "}\n"},
    {"nn_exp(", "vec4 nn_exp(vec4 a) { return exp(a); }\n"},
    {"nn_log(", "vec4 nn_log(vec4 a) {\n"
                "  vec4 r = nn_select(lessThan(a, vec4(" INF ")), log(a), a);\n"
                "  r = nn_select(equal(a, vec4(0)), vec4(-" INF "), r);\n"
                "  return nn_select(lessThan(a, vec4(0)), vec4(" NOT_A_NUMBER "), r);\n"
                "}\n"},
    {"nn_log1p(",
     "vec4 nn_log1p(vec4 a) {\n"
     "  vec4 near = a * (1.0 + a * (-0.5 + a * (1.0 / 3.0 + a * (-0.25 + a * 0.2))));\n"
     "  return nn_select(lessThan(abs(a), vec4(0.05)), near, nn_log(1.0 + a));\n"
     "}\n"},
    {"nn_pow(",
     "vec4 nn_pow(vec4 a, vec4 b) {\n"
     "  vec4 r = nn_exp(b * nn_log(abs(a))), parity = abs(b) - 2.0 * floor(abs(b) * 0.5);\n"
     "  vec4 negative = nn_select(equal(parity, vec4(1)), -r, vec4(" NOT_A_NUMBER "));\n"
     "  r = nn_select(lessThan(a, vec4(0)), nn_select(equal(parity, vec4(0)), r, negative), r);\n"
     /* Whole powers of whole numbers are whole, and often cast. */
     "  r = nn_select(equal(fract(a) + fract(b) - min(b, 0.0), vec4(0)), roundEven(r), r);\n"
     "  return nn_select(equal(b, vec4(0)), vec4(1), nn_select(equal(a, vec4(1)), a, r));\n"
     "}\n"
     "uvec4 nn_pow(uvec4 a, uvec4 b) {\n"
     "  uvec4 r = uvec4(1);\n"
     "  for (; b != uvec4(0); b >>= 1, a *= a) r *= nn_select(bvec4(b & 1u), a, uvec4(1));\n"
     "  return r;\n"
     "}\n"
     "ivec4 nn_pow(ivec4 a, ivec4 b) {\n"
     "  ivec4 r = ivec4(nn_pow(uvec4(a), uvec4(b)));\n"
     "  return nn_select(lessThan(b, ivec4(0)), r * ivec4(equal(abs(a), ivec4(1))), r);\n"
     "}\n"},
    {"nn_sinh(",
     "vec4 nn_sinh(vec4 a) {\n"
     "  vec4 s = a * a, near = a + a * s * (1.0 / 6.0 + s * (1.0 / 120.0 + s / 5040.0));\n"
     "  return nn_select(lessThan(s, vec4(0.1)), near, 0.5 * (nn_exp(a) - nn_exp(-a)));\n"
     "}\n"},
    {"nn_tanh(",
     "vec4 nn_tanh(vec4 a) {\n"
     "  vec4 e = nn_exp(-2.0 * abs(a)), far = sign(a) * (1.0 - e) / (1.0 + e);\n"
     "  vec4 s = a * a, near = a + a * s * (-1.0 / 3.0 + s * (2.0 / 15.0 - s * (17.0 / 315.0)));\n"
     "  return nn_select(greaterThan(s, vec4(0.03)), far, near);\n"
     "}\n"},
    {"nn_asinh(",
     "vec4 nn_asinh(vec4 a) {\n"
     "  vec4 x = abs(a), near = nn_log1p(x + x * x / (1.0 + sqrt(1.0 + x * x)));\n"
     "  return sign(a) * nn_select(lessThan(x, vec4(1e6)), near, nn_log(x) + 0.69314718);\n"
     "}\n"},
    /* Halving the angle twice makes the Taylor series converge fast. */
    {"nn_atan(",
     "vec4 nn_atan(vec4 a) {\n"
     "  vec4 x = nn_clamp_high(nn_clamp_low(a, vec4(-1e9)), vec4(1e9));\n"
     "  x /= 1.0 + sqrt(1.0 + x * x);\n"
     "  x /= 1.0 + sqrt(1.0 + x * x);\n"
     "  vec4 s = x * x, tail = 1.0 / 9.0 - s * (1.0 / 11.0 - s * (1.0 / 13.0 - s / 15.0));\n"
     "  return 4.0 * x * (1.0 - s * (1.0 / 3.0 - s * (0.2 - s * (1.0 / 7.0 - s * tail))));\n"
     "}\n"},
    /* sin() and cos() are only specified from -pi to pi. 2 pi is split so that k times its first
     * part is exact. */
    {"nn_reduce_angle(", "vec4 nn_reduce_angle(vec4 a) {\n"
                         "  vec4 k = roundEven(a * 0.15915494);\n"
                         "  return (a - k * 6.28125) - k * 1.9353072e-3;\n"
                         "}\n"},
    /* Abramowitz and Stegun's formula 7.1.26, and the Taylor series where that cancels. */
    {"nn_erf(",
     "vec4 nn_erf(vec4 a) {\n"
     "  vec4 s = a * a, t = 1.0 / (1.0 + 0.3275911 * abs(a));\n"
     "  vec4 p = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * "
     "1.061405429))));\n"
     "  vec4 near = 1.12837917 * a * (1.0 - s * (1.0 / 3.0 - s * 0.1));\n"
     "  return nn_select(greaterThan(s, vec4(0.01)), sign(a) * (1.0 - p * nn_exp(-s)), near);\n"
     "}\n"},
};

/* GLSL 3.30 lacks it. Weights that are kept as halves are finite. */
#define UNPACK_HALVES                                                                            \
    "vec2 nn_unpack_half_pair(uint pair) {\n"                                                    \
    "  uvec2 h = uvec2(pair, pair >> 16), size = h & 0x7fffu;\n"                                 \
    "  vec2 normal = uintBitsToFloat((size << 13) + 0x38000000u), tiny = vec2(size) / "          \
    "16777216.0;\n"                                                                              \
    "  return mix(normal, tiny, lessThan(size, uvec2(0x400))) * (1.0 - vec2((h >> 14) & 2u));\n" \
    "}\n"                                                                                        \
    "#define unpackHalf2x16 nn_unpack_half_pair\n"

void nn_shader_append_library(const NnShaderCaps *caps, GString *source, const char *code)
{
    g_autoptr(GString) needed = g_string_new(NULL);
    for (int i = G_N_ELEMENTS(functions) - 1; i >= 0; i--) {
        if (strstr(code, functions[i].call) || strstr(needed->str, functions[i].call))
            g_string_prepend(needed, functions[i].code);
    }
    if (!caps->es && !caps->compute && strstr(needed->str, "unpackHalf2x16("))
        g_string_append(source, UNPACK_HALVES);
    /* Else a compiler may simplify a remainder away. OpenGL ES 3.1 has no such word. */
    g_string_replace(needed, "PRECISE ", caps->vulkan ? "precise " : "", 0);
    g_string_append(source, needed->str);
}

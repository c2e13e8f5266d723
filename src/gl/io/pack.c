/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/io/pack.h"

#include <string.h>

#include "gl/io/staging.h"

typedef struct Variant {
    int input;
    NnFrameFormat format;
    int64_t taps;
    NnShaderDispatch *shader;
    NnGlDispatches built;
} Variant;

/* Frames in memory share a launch while they take no more than this together. */
#define MOST_SHARED_TEXELS ((128 << 20) / NN_SHADER_TEXEL_BYTES)

struct NnGlPacker {
    NnGlDevice *device;
    const NnShaderPlan *shaders;
    GArray *variants;
    GLuint block_buffer;
    NnShaderPackBlock block, sent; /* the next launch's, and what that buffer holds */

    /* The storages stand for this frame, unless it is NULL. */
    const NnFrame *ready;
    NnGlStorage *planes[NN_MAX_PLANES];
    NnGlStorage *bytes;
    NnShaderFrameLayout layouts[NN_MAX_MEMBERS]; /* in `bytes`, of the block's members */
};

NnGlPacker *nn_gl_packer_new(NnGlDevice *device, const NnShaderPlan *shaders, NnGlStorage *storages)
{
    NnGlPacker *packer = g_new0(NnGlPacker, 1);
    packer->device = device;
    packer->shaders = shaders;
    packer->variants = g_array_new(false, false, sizeof(Variant));
    for (int p = 0; p < NN_MAX_PLANES; p++)
        packer->planes[p] = &storages[shaders->frame_planes[p]->id];
    packer->bytes = &storages[shaders->frame_bytes->id];
    return packer;
}

static void clear_variant(NnGlDevice *device, Variant *variant)
{
    nn_gl_dispatches_clear(device, &variant->built);
    g_clear_pointer(&variant->shader, nn_shader_dispatch_free);
}

void nn_gl_packer_free(NnGlPacker *packer)
{
    for (guint i = 0; i < packer->variants->len; i++)
        clear_variant(packer->device, &g_array_index(packer->variants, Variant, i));
    g_array_unref(packer->variants);
    nn_gl_delete(packer->device, NN_GL_BUFFER, &packer->block_buffer);
    nn_gl_storage_delete(packer->device, packer->bytes);
    g_free(packer);
}

static NnGlDispatch *find_dispatch(NnGlPacker *packer, int input, const NnFrameFormat *format,
                                   int64_t taps, GError **error)
{
    GArray *variants = packer->variants;
    for (guint i = 0; i < variants->len; i++) {
        Variant *variant = &g_array_index(variants, Variant, i);
        if (variant->input == input && variant->taps >= taps &&
            memcmp(&variant->format, format, sizeof(*format)) == 0)
            return variant->built.items;
    }
    Variant variant = {input, *format, taps,
                       nn_shader_write_pack(packer->shaders, input, format, taps, error)};
    /* Building forgets errors, and those of this run so far must not be lost. */
    if (!variant.shader || !nn_gl_check(packer->device, "running the model", error) ||
        !nn_gl_dispatches_build(packer->device, packer->device->context, &variant.built,
                                &variant.shader, 1, true, NULL, error)) {
        clear_variant(packer->device, &variant);
        return NULL;
    }
    g_array_append_val(variants, variant);
    return variant.built.items;
}

/* How many of the members can share the first one's launch. It lays their frames out. */
static int count_together(NnGlPacker *packer, const NnFeed *members, int most)
{
    const NnFrame *first = members->frame;
    const int64_t capacity = nn_shader_frame_capacity(packer->shaders);
    NnShaderFrameLayout *layouts = packer->layouts;
    const bool in_memory = first->format.memory == NN_FRAME_HOST;
    if (in_memory && !nn_shader_lay_out_frame(first, 0, capacity, layouts))
        return 0;
    for (int m = 1; m < most; m++) {
        const NnFrame *frame = members[m].frame;
        layouts[m] = layouts[m - 1];
        if (frame != members[m - 1].frame &&
            (!in_memory || memcmp(&frame->format, &first->format, sizeof(first->format)) != 0 ||
             !nn_shader_lay_out_frame(frame, layouts[m - 1].end, MIN(capacity, MOST_SHARED_TEXELS),
                                      &layouts[m])))
            return m;
    }
    return most;
}

static void upload_frame(const NnGlPacker *packer, const NnFrame *frame,
                         const NnShaderFrameLayout *layout)
{
    if (frame->staged) {
        nn_gl_staged_copy(frame->staged, packer->bytes->name, layout->starts[0]);
        return;
    }
    for (int p = 0; p < NN_MAX_PLANES; p++) {
        if (nn_frame_plane_size(frame, p))
            nn_gl_storage_write(packer->device, packer->bytes,
                                layout->starts[p] / NN_SHADER_TEXEL_BYTES, frame->planes[p].data,
                                nn_frame_plane_size(frame, p));
    }
}

static bool upload_frames(NnGlPacker *packer, const NnFeed *members, int count, GError **error)
{
    NnGlStorage *bytes = packer->bytes;
    if (packer->layouts[count - 1].end > bytes->layout.texels) {
        nn_gl_storage_delete(packer->device, bytes);
        bytes->layout.texels = packer->layouts[count - 1].end;
        if (!nn_gl_storage_create(packer->device, bytes, error)) {
            bytes->layout.texels = 0;
            return false;
        }
    }
    for (int m = 0; m < count; m++) {
        if (m == 0 || members[m].frame != members[m - 1].frame)
            upload_frame(packer, members[m].frame, &packer->layouts[m]);
    }
    return true;
}

static bool take_frames(NnGlPacker *packer, NnGlState *state, const NnFeed *members, int count,
                        GError **error)
{
    const NnFrame *frame = members->frame;
    bool is_ready = true;
    for (int m = 0; m < count; m++)
        is_ready &= members[m].frame == packer->ready;
    if (is_ready)
        return true;
    packer->ready = frame;
    if (frame->format.memory == NN_FRAME_HOST) {
        nn_gl_state_reset(state);
        return upload_frames(packer, members, count, error);
    }

    if (frame->acquire) {
        nn_gl_state_reset(state);
        frame->acquire(frame->acquire_data);
    }
    const GLenum target =
        frame->format.memory == NN_FRAME_TEXTURE_RECTANGLE ? GL_TEXTURE_RECTANGLE : 0;
    for (int p = 0; p < NN_MAX_PLANES; p++) {
        packer->planes[p]->name = frame->planes[p].texture;
        packer->planes[p]->target = target;
    }
    return true;
}

static void send_block(NnGlPacker *packer)
{
    const NnGlFunctions *gl = &packer->device->gl;
    const size_t size =
        offsetof(NnShaderPackBlock, members) + packer->block.count * sizeof(NnShaderPackParams);
    const bool is_new = !packer->block_buffer;
    if (is_new)
        packer->block_buffer = nn_gl_create(packer->device, NN_GL_BUFFER);
    gl->BindBufferBase(GL_UNIFORM_BUFFER, NN_SHADER_PARAMS_BINDING, packer->block_buffer);
    if (is_new)
        gl->BufferData(GL_UNIFORM_BUFFER, sizeof(packer->block), &packer->block, GL_DYNAMIC_DRAW);
    else if (memcmp((const char *) &packer->block, (const char *) &packer->sent, size) != 0)
        gl->BufferSubData(GL_UNIFORM_BUFFER, 0, (GLsizeiptr) size, &packer->block);
    memcpy(&packer->sent, &packer->block, size);
}

static bool launch(NnGlPacker *packer, NnGlState *state, int input, const NnFeed *members,
                   bool is_last, GError **error)
{
    NnShaderPackBlock *block = &packer->block;
    int64_t taps = 0;
    for (int m = 0; m < block->count; m++) {
        taps = MAX(taps, nn_shader_pack_taps(packer->shaders, input, &members[m]));
        if (!nn_shader_pack_params(packer->shaders, &members[m], &packer->layouts[m],
                                   &block->members[m], error))
            return false;
    }
    NnGlDispatch *dispatch =
        take_frames(packer, state, members, block->count, error)
            ? find_dispatch(packer, input, &members->frame->format, taps, error)
            : NULL;
    if (!dispatch)
        return false;
    send_block(packer);
    nn_gl_dispatch_run_range(state, dispatch, nn_shader_pack_range(packer->shaders, input, block),
                             is_last);
    nn_gl_program_save(packer->device, &dispatch->program);
    return true;
}

bool nn_gl_pack(NnGlPacker *packer, NnGlState *state, int input, const NnFeed *feed, GError **error)
{
    NnShaderPackBlock *block = &packer->block;
    const int count = nn_feed_count_frames(feed);
    for (block->first = 0; block->first < count; block->first += block->count) {
        const NnFeed *members = nn_feed_member(feed, block->first);
        block->count = count_together(packer, members, count - block->first);
        if (!block->count)
            return nn_fail(error, NN_ERROR_UNSUPPORTED,
                           "a frame of %dx%d is over this GPU's limit; scale it down first",
                           members->frame->width, members->frame->height);
        if (!launch(packer, state, input, members, block->first + block->count == count, error))
            return false;
    }
    return true;
}

void nn_gl_packer_end_run(NnGlPacker *packer)
{
    if (g_steal_pointer(&packer->ready))
        packer->device->gl.BindBufferBase(GL_UNIFORM_BUFFER, NN_SHADER_PARAMS_BINDING, 0);
}

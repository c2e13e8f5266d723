/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/io/staging.h"

#include <string.h>

#include "shader/shader.h"

#define MOST_BYTES (1 << 30)

struct NnGlStaged {
    NnGlDevice *device;
    GLuint buffer;
    char *map;
    size_t size, used;
    NnGlParcel *parcel; /* of the last run that read it */
};

struct NnGlStaging {
    NnGlDevice *device;
    GMutex lock;
    GQueue returned; /* of NnGlStaged, oldest first */
    size_t bytes;
};

NnGlStaging *nn_gl_staging_new(NnGlDevice *device)
{
    NnGlStaging *staging = g_new0(NnGlStaging, 1);
    staging->device = device;
    g_mutex_init(&staging->lock);
    return staging;
}

static bool delete_buffer(void *data, GError **error)
{
    NnGlStaged *staged = data;
    nn_gl_delete(staged->device, NN_GL_BUFFER, &staged->buffer);
    return true;
}

static void free_staged(void *data)
{
    NnGlStaged *staged = data;
    nn_gl_call(staged->device->context, delete_buffer, staged, NULL);
    g_clear_pointer(&staged->parcel, nn_gl_parcel_unref);
    g_free(staged);
}

void nn_gl_staging_free(NnGlStaging *staging)
{
    g_queue_clear_full(&staging->returned, free_staged);
    g_mutex_clear(&staging->lock);
    g_free(staging);
}

static bool create_buffer(void *data, GError **error)
{
    NnGlStaged *staged = data;
    const NnGlFunctions *gl = &staged->device->gl;
    const GLbitfield flags = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    nn_gl_forget_errors(staged->device);
    staged->buffer = nn_gl_create(staged->device, NN_GL_BUFFER);
    gl->BindBuffer(GL_COPY_READ_BUFFER, staged->buffer);
    gl->BufferStorage(GL_COPY_READ_BUFFER, (GLsizeiptr) staged->size, NULL,
                      flags | GL_CLIENT_STORAGE_BIT);
    staged->map = gl->MapBufferRange(GL_COPY_READ_BUFFER, 0, (GLsizeiptr) staged->size, flags);
    gl->BindBuffer(GL_COPY_READ_BUFFER, 0);
    return nn_gl_check(staged->device, "allocating memory", error) && staged->map;
}

static void discard(NnGlStaging *staging, NnGlStaged *staged)
{
    g_mutex_lock(&staging->lock);
    staging->bytes -= staged->size;
    g_mutex_unlock(&staging->lock);
    free_staged(staged);
}

/* A returned buffer that the GPU is done with, else one that is yet to be created, else NULL. In
 * the last two cases `outgrown` may get one that was too small. */
static NnGlStaged *take(NnGlStaging *staging, size_t size, NnGlStaged **outgrown)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&staging->lock);
    NnGlStaged *small = NULL;
    for (GList *link = staging->returned.head; link; link = link->next) {
        NnGlStaged *staged = link->data;
        if (staged->parcel && !nn_gl_parcel_has_arrived(staged->parcel))
            continue;
        if (staged->size >= size) {
            g_queue_delete_link(&staging->returned, link);
            return staged;
        }
        small = staged;
    }
    g_queue_remove(&staging->returned, *outgrown = small);
    if (size > MOST_BYTES - staging->bytes)
        return NULL;
    staging->bytes += size;
    return g_memdup2(&(NnGlStaged){staging->device, .size = size}, sizeof(NnGlStaged));
}

void nn_gl_staging_fill(NnGlStaging *staging, NnFrame *frame)
{
    NnShaderFrameLayout layout;
    if (!nn_shader_lay_out_frame(frame, 0, MOST_BYTES / NN_SHADER_TEXEL_BYTES, &layout))
        return;
    const size_t size = layout.end * NN_SHADER_TEXEL_BYTES;
    NnGlStaged *outgrown = NULL, *staged = take(staging, size, &outgrown);
    if (outgrown)
        discard(staging, outgrown);
    if (!staged)
        return;
    if (!staged->map && !nn_gl_call(staging->device->context, create_buffer, staged, NULL)) {
        discard(staging, staged);
        return;
    }

    g_clear_pointer(&staged->parcel, nn_gl_parcel_unref);
    staged->used = size;
    for (int p = 0; p < NN_MAX_PLANES; p++) {
        if (nn_frame_plane_size(frame, p))
            memcpy(staged->map + layout.starts[p], frame->planes[p].data,
                   nn_frame_plane_size(frame, p));
    }
    frame->staged = staged;
}

void nn_gl_staging_return(NnGlStaging *staging, NnGlStaged *staged)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&staging->lock);
    g_queue_push_tail(&staging->returned, staged);
}

void nn_gl_staged_copy(const NnGlStaged *staged, GLuint buffer, size_t offset)
{
    const NnGlFunctions *gl = &staged->device->gl;
    gl->BindBuffer(GL_COPY_READ_BUFFER, staged->buffer);
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, buffer);
    gl->CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, (GLintptr) offset,
                          (GLsizeiptr) staged->used);
    gl->BindBuffer(GL_COPY_READ_BUFFER, 0);
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, 0);
}

void nn_gl_staged_reserve(NnGlStaged *staged, NnGlParcel *parcel)
{
    g_clear_pointer(&staged->parcel, nn_gl_parcel_unref);
    staged->parcel = nn_gl_parcel_ref(parcel);
}

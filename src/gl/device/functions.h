/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Our own table of GL entry points: gst-gl's has no compute. */
#pragma once

#include <gst/gl/gl.h>
#include <gst/gl/gstglfuncs.h>

/* Names that the headers of an ES-only system lack. */
#ifndef GL_COMPUTE_SHADER
#define GL_COMPUTE_SHADER 0x91B9
#define GL_SHADER_STORAGE_BUFFER 0x90D2
#define GL_WRITE_ONLY 0x88B9
#define GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS 0x90EB
#define GL_MAX_COMPUTE_SHARED_MEMORY_SIZE 0x8262
#define GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS 0x91BC
#define GL_MAX_COMPUTE_IMAGE_UNIFORMS 0x91BD
#define GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS 0x90DB
#define GL_MAX_SHADER_STORAGE_BLOCK_SIZE 0x90DE
#define GL_MAX_COMBINED_SHADER_OUTPUT_RESOURCES 0x8F39
#define GL_TEXTURE_FETCH_BARRIER_BIT 0x8
#define GL_SHADER_IMAGE_ACCESS_BARRIER_BIT 0x20
#define GL_SHADER_STORAGE_BARRIER_BIT 0x2000
#define GL_ALL_BARRIER_BITS 0xFFFFFFFF
#endif
#ifndef GL_MAP_PERSISTENT_BIT
#define GL_MAP_PERSISTENT_BIT 0x40
#define GL_MAP_COHERENT_BIT 0x80
#define GL_CLIENT_STORAGE_BIT 0x200
#endif
#ifndef GL_COLOR_LOGIC_OP
#define GL_COLOR_LOGIC_OP 0x0BF2
#endif
#ifndef GL_COMPLETION_STATUS_KHR
#define GL_COMPLETION_STATUS_KHR 0x91B1
#endif
#ifndef GL_DEVICE_UUID_EXT
#define GL_DEDICATED_MEMORY_OBJECT_EXT 0x9581
#define GL_DEVICE_UUID_EXT 0x9597
#define GL_DRIVER_UUID_EXT 0x9598
#endif
#ifndef GL_HANDLE_TYPE_OPAQUE_FD_EXT
#define GL_HANDLE_TYPE_OPAQUE_FD_EXT 0x9586
#endif
#ifndef GL_TIME_ELAPSED
#define GL_TIME_ELAPSED 0x88BF
#endif
#ifndef GL_TEXTURE_RECTANGLE
#define GL_TEXTURE_RECTANGLE 0x84F5
#endif

/* X(result, name, suffix on ES, parameters). A pointer says nothing about support: the caps do. */
#define NN_GL_FUNCTIONS(X)                                                                    \
    X(GLenum, GetError, "", void)                                                             \
    X(const GLubyte *, GetString, "", GLenum)                                                 \
    X(void, GetInteger64v, "", GLenum, int64_t *)                                             \
    X(void, Flush, "", void)                                                                  \
    X(void, Finish, "", void)                                                                 \
    X(void, GenTextures, "", GLsizei, GLuint *)                                               \
    X(void, DeleteTextures, "", GLsizei, const GLuint *)                                      \
    X(void, ActiveTexture, "", GLenum)                                                        \
    X(void, BindTexture, "", GLenum, GLuint)                                                  \
    X(void, BindSampler, "", GLuint, GLuint)                                                  \
    X(void, TexParameteri, "", GLenum, GLenum, GLint)                                         \
    X(void, TexStorage2D, "", GLenum, GLsizei, GLenum, GLsizei, GLsizei)                      \
    X(void, TexSubImage2D, "", GLenum, GLint, GLint, GLint, GLsizei, GLsizei, GLenum, GLenum, \
      const void *)                                                                           \
    X(void, BindImageTexture, "", GLuint, GLuint, GLint, GLboolean, GLint, GLenum, GLenum)    \
    X(void, GenBuffers, "", GLsizei, GLuint *)                                                \
    X(void, DeleteBuffers, "", GLsizei, const GLuint *)                                       \
    X(void, BindBuffer, "", GLenum, GLuint)                                                   \
    X(void, BindBufferBase, "", GLenum, GLuint, GLuint)                                       \
    X(void, BindBufferRange, "", GLenum, GLuint, GLuint, GLintptr, GLsizeiptr)                \
    X(void, BufferData, "", GLenum, GLsizeiptr, const void *, GLenum)                         \
    X(void, BufferSubData, "", GLenum, GLintptr, GLsizeiptr, const void *)                    \
    X(void, CopyBufferSubData, "", GLenum, GLenum, GLintptr, GLintptr, GLsizeiptr)            \
    X(void, BufferStorage, "EXT", GLenum, GLsizeiptr, const void *, GLbitfield)               \
    X(void *, MapBufferRange, "", GLenum, GLintptr, GLsizeiptr, GLbitfield)                   \
    X(GLboolean, UnmapBuffer, "", GLenum)                                                     \
    X(GLuint, CreateShader, "", GLenum)                                                       \
    X(void, DeleteShader, "", GLuint)                                                         \
    X(void, ShaderSource, "", GLuint, GLsizei, const char *const *, const GLint *)            \
    X(void, CompileShader, "", GLuint)                                                        \
    X(void, GetShaderiv, "", GLuint, GLenum, GLint *)                                         \
    X(void, GetShaderInfoLog, "", GLuint, GLsizei, GLsizei *, char *)                         \
    X(void, MaxShaderCompilerThreadsKHR, "", GLuint)                                          \
    X(GLuint, CreateProgram, "", void)                                                        \
    X(void, DeleteProgram, "", GLuint)                                                        \
    X(void, AttachShader, "", GLuint, GLuint)                                                 \
    X(void, DetachShader, "", GLuint, GLuint)                                                 \
    X(void, LinkProgram, "", GLuint)                                                          \
    X(void, ProgramParameteri, "", GLuint, GLenum, GLint)                                     \
    X(void, GetProgramiv, "", GLuint, GLenum, GLint *)                                        \
    X(void, GetProgramInfoLog, "", GLuint, GLsizei, GLsizei *, char *)                        \
    X(void, GetProgramBinary, "", GLuint, GLsizei, GLsizei *, GLenum *, void *)               \
    X(void, ProgramBinary, "", GLuint, GLenum, const void *, GLsizei)                         \
    X(void, UseProgram, "", GLuint)                                                           \
    X(void, DispatchCompute, "", GLuint, GLuint, GLuint)                                      \
    X(void, MemoryBarrier, "", GLbitfield)                                                    \
    X(void, GetIntegerv, "", GLenum, GLint *)                                                 \
    X(GLboolean, IsEnabled, "", GLenum)                                                       \
    X(void, Enable, "", GLenum)                                                               \
    X(void, Disable, "", GLenum)                                                              \
    X(void, PixelStorei, "", GLenum, GLint)                                                   \
    X(void, ColorMask, "", GLboolean, GLboolean, GLboolean, GLboolean)                        \
    X(void, Viewport, "", GLint, GLint, GLsizei, GLsizei)                                     \
    X(void, TexStorage3D, "", GLenum, GLsizei, GLenum, GLsizei, GLsizei, GLsizei)             \
    X(void, TexSubImage3D, "", GLenum, GLint, GLint, GLint, GLint, GLsizei, GLsizei, GLsizei, \
      GLenum, GLenum, const void *)                                                           \
    X(void, GenFramebuffers, "", GLsizei, GLuint *)                                           \
    X(void, DeleteFramebuffers, "", GLsizei, const GLuint *)                                  \
    X(void, BindFramebuffer, "", GLenum, GLuint)                                              \
    X(void, FramebufferTexture2D, "", GLenum, GLenum, GLenum, GLuint, GLint)                  \
    X(void, FramebufferTextureLayer, "", GLenum, GLenum, GLuint, GLint, GLint)                \
    X(GLenum, CheckFramebufferStatus, "", GLenum)                                             \
    X(void, DrawBuffers, "", GLsizei, const GLenum *)                                         \
    X(void, GenVertexArrays, "", GLsizei, GLuint *)                                           \
    X(void, DeleteVertexArrays, "", GLsizei, const GLuint *)                                  \
    X(void, BindVertexArray, "", GLuint)                                                      \
    X(void, DrawArrays, "", GLenum, GLint, GLsizei)                                           \
    X(void, ReadPixels, "", GLint, GLint, GLsizei, GLsizei, GLenum, GLenum, void *)           \
    X(GLint, GetUniformLocation, "", GLuint, const char *)                                    \
    X(void, Uniform1i, "", GLint, GLint)                                                      \
    X(GLuint, GetUniformBlockIndex, "", GLuint, const char *)                                 \
    X(void, UniformBlockBinding, "", GLuint, GLuint, GLuint)                                  \
    X(void *, FenceSync, "", GLenum, GLbitfield)                                              \
    X(void, DeleteSync, "", void *)                                                           \
    X(GLenum, ClientWaitSync, "", void *, GLbitfield, uint64_t)                               \
    X(void, GetUnsignedBytevEXT, "", GLenum, GLubyte *)                                       \
    X(void, GetUnsignedBytei_vEXT, "", GLenum, GLuint, GLubyte *)                             \
    X(void, CreateMemoryObjectsEXT, "", GLsizei, GLuint *)                                    \
    X(void, DeleteMemoryObjectsEXT, "", GLsizei, const GLuint *)                              \
    X(void, MemoryObjectParameterivEXT, "", GLuint, GLenum, const GLint *)                    \
    X(void, ImportMemoryFdEXT, "", GLuint, uint64_t, GLenum, GLint)                           \
    X(void, BufferStorageMemEXT, "", GLenum, GLsizeiptr, GLuint, uint64_t)                    \
    X(void, GenSemaphoresEXT, "", GLsizei, GLuint *)                                          \
    X(void, DeleteSemaphoresEXT, "", GLsizei, const GLuint *)                                 \
    X(void, ImportSemaphoreFdEXT, "", GLuint, GLenum, GLint)                                  \
    X(void, SignalSemaphoreEXT, "", GLuint, GLuint, const GLuint *, GLuint, const GLuint *,   \
      const GLenum *)                                                                         \
    X(void, WaitSemaphoreEXT, "", GLuint, GLuint, const GLuint *, GLuint, const GLuint *,     \
      const GLenum *)                                                                         \
    X(void, GenQueries, "", GLsizei, GLuint *)                                                \
    X(void, DeleteQueries, "", GLsizei, const GLuint *)                                       \
    X(void, BeginQuery, "", GLenum, GLuint)                                                   \
    X(void, EndQuery, "", GLenum)                                                             \
    X(void, GetQueryObjectuiv, "", GLuint, GLenum, GLuint *)

typedef struct NnGlFunctions {
#define X(result, name, suffix, ...) result (*name)(__VA_ARGS__);
    NN_GL_FUNCTIONS(X)
#undef X
} NnGlFunctions;

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shows a fault of llvmpipe's, with only EGL and OpenGL ES. One context draws, and another, which
 * shares nothing with it, writes to a texture. For each write llvmpipe looks through the resources
 * of every context's scenes (llvmpipe_flush_resource), with no lock against the owner, who frees
 * them at its next draw (lp_scene_end_rasterization).
 *
 *     MALLOC_PERTURB_=165 llvmpipe-race              crashes within seconds on Mesa 22.3
 *     MALLOC_PERTURB_=165 llvmpipe-race --in-turn    does the same work, never at once, and ends
 */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SECONDS 20
#define SIDE 16

static EGLDisplay display;
static time_t end;
static bool in_turn;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void open_context(void)
{
    static const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    if (!context || !eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context)) {
        fprintf(stderr, "there is no OpenGL ES 3 context\n");
        _Exit(2);
    }
}

static GLuint bind_new_texture(void)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, SIDE, SIDE);
    return texture;
}

static void attach(GLuint program, GLenum stage, const char *source)
{
    const GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
}

static void prepare_to_draw(void)
{
    GLuint framebuffer;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, bind_new_texture(),
                           0);
    glViewport(0, 0, SIDE, SIDE);
    bind_new_texture();

    const GLuint program = glCreateProgram();
    attach(program, GL_VERTEX_SHADER,
           "#version 300 es\n"
           "void main() { gl_Position = vec4(gl_VertexID & 1, gl_VertexID >> 1, 0, 1); }");
    attach(program, GL_FRAGMENT_SHADER,
           "#version 300 es\n"
           "uniform sampler2D source;\n"
           "out lowp vec4 color;\n"
           "void main() { color = texelFetch(source, ivec2(0), 0); }");
    glLinkProgram(program);
    glUseProgram(program);
}

static void draw(void)
{
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glFinish();
}

static void write_texel(void)
{
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, "rgba");
}

static void repeat(void (*work)(void))
{
    while (time(NULL) < end) {
        if (in_turn)
            pthread_mutex_lock(&turn);
        work();
        if (in_turn)
            pthread_mutex_unlock(&turn);
    }
}

static void *keep_writing(void *unused)
{
    open_context();
    bind_new_texture();
    repeat(write_texel);
    return NULL;
}

int main(int argc, char **argv)
{
    in_turn = argc > 1 && strcmp(argv[1], "--in-turn") == 0;
    end = time(NULL) + SECONDS;
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    eglInitialize(display, NULL, NULL);
    open_context();
    fprintf(stderr, "%s, %s\n", glGetString(GL_RENDERER), glGetString(GL_VERSION));
    prepare_to_draw();

    pthread_t writer;
    if (pthread_create(&writer, NULL, keep_writing, NULL) != 0)
        return 2;
    repeat(draw);
    pthread_join(writer, NULL);
    fprintf(stderr, "no crash in %d s\n", SECONDS);
    return 0;
}

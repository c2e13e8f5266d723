/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* These functions run before a sanitizer has started, so they are built without one. */
#undef _FILE_OFFSET_BITS /* the functions are defined under their own names */
#undef _FORTIFY_SOURCE

#include "inject.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

/* The allocator behind ours is AddressSanitizer's if that is there, and else glibc's. */
#define DECLARE_REAL(result, name, ...)                                                    \
    result asan_##name(__VA_ARGS__) __asm__("__interceptor_" #name) __attribute__((weak)); \
    result libc_##name(__VA_ARGS__) __asm__("__libc_" #name)
#define REAL(name) (asan_##name ? asan_##name : libc_##name)
DECLARE_REAL(void *, malloc, size_t);
DECLARE_REAL(void *, calloc, size_t, size_t);
DECLARE_REAL(void *, realloc, void *, size_t);
DECLARE_REAL(void *, memalign, size_t, size_t);
DECLARE_REAL(void, free, void *);
size_t asan_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes") __attribute__((weak));

static Fault armed;
static atomic_int countdown;
static _Atomic gint64 blocks;

static bool is_among(const char *library, const char *const *names)
{
    for (; *names; names++) {
        if (strstr(library, *names))
            return true;
    }
    return false;
}

static bool is_for_product(const void *caller)
{
    static const char *const helpers[] = {"/libglib-", "/libgio-", "/libprotobuf-c",
                                          "/libc.so",  "/libasan", NULL};
    static const char *const ours[] = {"/libgstnn-", "/libnnengine-", NULL};
    void *frames[32];
    const int count = backtrace(frames, G_N_ELEMENTS(frames));
    int i = 0;
    while (i < count && frames[i] != caller)
        i++;

    Dl_info program, place;
    dladdr(&armed, &program);
    for (; i < count && dladdr(frames[i], &place); i++) {
        if (!is_among(place.dli_fname, helpers))
            return place.dli_fbase == program.dli_fbase || is_among(place.dli_fname, ours);
    }
    return false;
}

static bool fails(Fault fault, const void *caller)
{
    if (countdown <= 0 || armed != fault || !is_for_product(caller) || --countdown != 0)
        return false;
    errno = fault == FAULT_MEMORY ? ENOMEM : EIO;
    return true;
}

void fault_arm(Fault fault, int n)
{
    backtrace(&(void *){NULL}, 1); /* its first call loads a library */
    armed = fault;
    countdown = n;
}

bool fault_disarm(void)
{
    return atomic_exchange(&countdown, 0) <= 0;
}

gint64 heap_in_use(void)
{
    /* The sanitizer's own strdup() and operator new pass us by. */
    return asan_bytes ? (gint64) asan_bytes() : blocks;
}

static bool refuses(size_t size, const void *caller)
{
    return size >= LARGE_BYTES && fails(FAULT_MEMORY, caller);
}

static void *counted(void *block)
{
    blocks += block != NULL;
    return block;
}

/* The C library's headers have other names for the parameters. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORT void *malloc(size_t size)
{
    return refuses(size, CALLER) ? NULL : counted(REAL(malloc)(size));
}

EXPORT void *calloc(size_t count, size_t size)
{
    return refuses(count * size, CALLER) ? NULL : counted(REAL(calloc)(count, size));
}

EXPORT void *realloc(void *old, size_t size)
{
    if (refuses(size, CALLER))
        return NULL;
    blocks -= old != NULL;
    return counted(REAL(realloc)(old, size));
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return counted(REAL(memalign)(alignment, size));
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return refuses(size, CALLER) ? NULL : memalign(alignment, size);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = refuses(size, CALLER) ? NULL : memalign(alignment, size);
    return *block ? 0 : ENOMEM;
}

EXPORT void free(void *block)
{
    blocks -= block != NULL;
    REAL(free)(block);
}

#define FORWARD(name, ...) \
    (fails(FAULT_FILE, CALLER) ? -1 : ((__typeof__(&(name))) dlsym(RTLD_NEXT, #name))(__VA_ARGS__))

EXPORT int access(const char *path, int mode)
{
    return FORWARD(access, path, mode);
}

EXPORT int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const mode_t mode =
        flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return FORWARD(open64, path, flags, mode);
}

EXPORT ssize_t read(int fd, void *data, size_t size)
{
    return FORWARD(read, fd, data, size);
}

EXPORT ssize_t pread64(int fd, void *data, size_t size, off64_t offset)
{
    return FORWARD(pread64, fd, data, size, offset);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stand-ins for library functions, which tell ThreadSanitizer what the call does.
 *
 * All of these take at most six integers or pointers, which travel in registers, so one signature
 * forwards them all. That is why these files do not include GLib's headers.
 */
#pragma once

#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef void *Function(void *a, void *b, void *c, void *d, void *e, void *f);

static inline Function *find_function(Function *_Atomic *known, void *scope, const char *name)
{
    if (!*known)
        *known = (Function *) dlsym(scope, name);
    return *known;
}

/* `before` sees the arguments as `a` to `f` and may change them, and `after` also sees `result`. */
#define FORWARD(access, scope, name, before, after)                              \
    __attribute__((visibility(access))) Function stand_in_##name __asm__(#name); \
    void *stand_in_##name(void *a, void *b, void *c, void *d, void *e, void *f)  \
    {                                                                            \
        static Function *_Atomic known;                                          \
        Function *real = find_function(&known, scope, #name);                    \
        before;                                                                  \
        void *result = real(a, b, c, d, e, f);                                   \
        after;                                                                   \
        return result;                                                           \
    }

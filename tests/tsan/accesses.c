/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What libraries do to our memory when we call them.
 *
 * ThreadSanitizer is told to ignore the C library's accesses, since most are made for GLib and
 * GStreamer, under locks of their own that it cannot see. This is linked into each of our programs
 * and libraries with hidden symbols, so it brings back just the calls that our code makes. It also
 * counts a call on one of GLib's containers as an access to the container.
 */
#include <stddef.h>

#include "forward.h"

void __tsan_func_entry(void *caller);
void __tsan_func_exit(void);
void __tsan_read_range(void *address, size_t size);
void __tsan_write_range(void *address, size_t size);
size_t malloc_usable_size(void *block);

/* A freed block is checked only this far, since checking commits shadow memory. */
#define MAX_CHECKED_BYTES 4096

static void write_block(void *block)
{
    const size_t size = block ? malloc_usable_size(block) : 0;
    __tsan_write_range(block, size < MAX_CHECKED_BYTES ? size : MAX_CHECKED_BYTES);
}

#define ACCESS(name, what)                                                                      \
    FORWARD("hidden", RTLD_DEFAULT, name, __tsan_func_entry(__builtin_return_address(0)); what; \
            __tsan_func_exit(), )

#define FREES(name) ACCESS(name, write_block(a))
#define COPIES(name) \
    ACCESS(name, __tsan_read_range(b, (size_t) c); __tsan_write_range(a, (size_t) c))
#define READS(name) ACCESS(name, __tsan_read_range(a, 1))
#define WRITES(name) ACCESS(name, __tsan_write_range(a, 1))

/* clang-format off */
FREES(free)
FREES(g_free)
COPIES(memcpy)
COPIES(memmove)
ACCESS(memset, __tsan_write_range(a, (size_t) c))

WRITES(g_array_append_vals)
WRITES(g_array_remove_index)
WRITES(g_array_set_size)

READS(g_hash_table_contains)
READS(g_hash_table_lookup)
READS(g_hash_table_size)
WRITES(g_hash_table_add)
WRITES(g_hash_table_insert)
WRITES(g_hash_table_remove)
WRITES(g_hash_table_replace)
WRITES(g_hash_table_steal)

WRITES(g_ptr_array_add)
WRITES(g_ptr_array_remove)
WRITES(g_ptr_array_remove_fast)
WRITES(g_ptr_array_remove_index)
WRITES(g_ptr_array_set_size)
WRITES(g_ptr_array_steal_index)

READS(g_queue_get_length)
READS(g_queue_is_empty)
READS(g_queue_peek_head)
WRITES(g_queue_pop_head)
WRITES(g_queue_pop_tail)
WRITES(g_queue_push_head)
WRITES(g_queue_push_tail)
WRITES(g_queue_remove)
/* clang-format on */

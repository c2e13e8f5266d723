/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/registry.h"

NnRegistered *nn_registry_join(NnRegistry *registry, NnRegistered *fresh,
                               void (*begin)(NnRegistered *fresh))
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&registry->lock);
    for (GList *link = registry->entries; link; link = link->next) {
        NnRegistered *known = link->data;
        if (g_str_equal(known->key, fresh->key) &&
            (!registry->fits || registry->fits(known, fresh))) {
            known->users++;
            return known;
        }
    }
    fresh->users = 1;
    registry->entries = g_list_prepend(registry->entries, fresh);
    if (begin)
        begin(fresh);
    return fresh;
}

bool nn_registry_leave(NnRegistry *registry, NnRegistered *entry)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&registry->lock);
    if (--entry->users > 0)
        return false;
    registry->entries = g_list_remove(registry->entries, entry);
    return true;
}

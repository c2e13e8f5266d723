/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "changes.h"

typedef struct Change {
    NnPropertySet set;
    NnProperties properties; /* as they were after it */
    bool alone;
} Change;

static void free_change(void *data)
{
    Change *change = data;
    nn_properties_clear(&change->properties);
    g_free(change);
}

void nn_changes_clear(NnChanges *changes)
{
    changes->staged = 0;
    g_queue_clear_full(&changes->waiting, free_change);
    g_queue_clear_full(&changes->taken, free_change);
}

static bool loads(const Change *change)
{
    return change->set & NN_PROPS_THAT_LOAD;
}

static int compare_kinds(const void *first, const void *second)
{
    const Change *a = first, *b = second;
    return !(a->set == b->set || (loads(a) && loads(b)));
}

void nn_changes_commit(NnChanges *changes, const NnProperties *properties)
{
    if (!changes->staged)
        return;
    Change *change = g_new0(Change, 1);
    change->set = changes->staged;
    changes->staged = 0;
    nn_properties_copy(&change->properties, properties);

    GList *overtaken = g_queue_find_custom(&changes->waiting, change, compare_kinds);
    if (overtaken) {
        free_change(overtaken->data);
        g_queue_delete_link(&changes->waiting, overtaken);
    }
    g_queue_push_tail(&changes->waiting, change);
}

NnPropertySet nn_changes_take(NnChanges *changes, const NnProperties *running, NnProperties *wanted)
{
    NnPropertySet set = 0;
    for (Change *change; (change = g_queue_pop_head(&changes->waiting));) {
        if (!set)
            nn_properties_copy(wanted, running);
        for (NnProperty i = NN_PROP_MODEL; i < NN_PROP_COUNT; i++) {
            if (loads(change) || change->set & NN_PROP_BIT(i))
                nn_properties_set(wanted, i, &change->properties.values[i]);
        }
        set |= change->set;
        g_queue_push_tail(&changes->taken, change);
        if (change->alone)
            break;
    }
    return set;
}

bool nn_changes_overtaken(const NnChanges *changes)
{
    for (const GList *link = changes->waiting.head; link; link = link->next) {
        const Change *change = link->data;
        if (loads(change) && !change->alone)
            return changes->taken.length > 0;
    }
    return false;
}

bool nn_changes_settle(NnChanges *changes, NnOutcome outcome)
{
    const bool several = changes->taken.length > 1;
    bool refused = false;
    for (Change *change; (change = g_queue_pop_tail(&changes->taken));) {
        const bool at_fault = outcome == NN_OUTCOME_NO_MODEL
                                  ? loads(change)
                                  : outcome == NN_OUTCOME_FAILED && !several;
        refused |= at_fault;
        change->alone |= outcome == NN_OUTCOME_FAILED;
        if (at_fault || outcome == NN_OUTCOME_APPLIED ||
            g_queue_find_custom(&changes->waiting, change, compare_kinds))
            free_change(change);
        else
            g_queue_push_head(&changes->waiting, change);
    }
    return refused;
}

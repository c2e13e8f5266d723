/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/compiled/line.h"

#include "engine/error.h"

void nn_line_init(NnLine *line, int width)
{
    *line = (NnLine){.room = width};
    g_mutex_init(&line->lock);
}

void nn_line_clear(NnLine *line)
{
    g_mutex_clear(&line->lock);
}

static bool try_to_lead(NnLine *line, NnTicket *ticket)
{
    const bool has_room = line->room > 0;
    line->room -= has_room;
    ticket->standing = has_room ? NN_STANDING_LEADS : NN_STANDING_WAITS;
    return has_room;
}

static void wait_in_line(NnLine *line, NnTicket *ticket, GCancellable *cancellable)
{
    g_cond_init(&ticket->called);
    NnWake wake = {&line->lock, &ticket->called, cancellable};
    nn_wake_connect(&wake);

    g_mutex_lock(&line->lock);
    if (!try_to_lead(line, ticket))
        g_queue_push_tail(&line->waiting, ticket);
    /* Once it is taken its frame is being read, so it must stay. */
    while (ticket->standing == NN_STANDING_TAKEN ||
           (ticket->standing == NN_STANDING_WAITS && !g_cancellable_is_cancelled(cancellable)))
        g_cond_wait(&ticket->called, &line->lock);
    if (ticket->standing == NN_STANDING_WAITS)
        g_queue_remove(&line->waiting, ticket);
    g_mutex_unlock(&line->lock);

    nn_wake_disconnect(&wake);
    g_cond_clear(&ticket->called);
}

bool nn_line_enter(NnLine *line, NnTicket *ticket, GCancellable *cancellable, GError **error)
{
    g_mutex_lock(&line->lock);
    const bool leads = try_to_lead(line, ticket);
    g_mutex_unlock(&line->lock);
    if (!leads)
        wait_in_line(line, ticket, cancellable);
    return ticket->standing != NN_STANDING_WAITS ||
           nn_fail(error, NN_ERROR_CANCELLED, "the request was withdrawn");
}

/* With `last`, it takes them too. Nobody passes a ticket that could join but does not fit. */
static int gather(NnLine *line, int members, int most, NnTicket *last)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&line->lock);
    for (GList *link = line->waiting.head, *next; link; link = next) {
        NnTicket *ticket = link->data;
        next = link->next;
        if (ticket->members > most - members)
            break;
        members += ticket->members;
        if (last && ticket->members) {
            ticket->standing = NN_STANDING_TAKEN;
            last = last->next = ticket;
            g_queue_delete_link(&line->waiting, link);
        }
    }
    return members;
}

int nn_line_count(NnLine *line, const NnTicket *leader, int most)
{
    return gather(line, leader->members, most, NULL);
}

void nn_line_take(NnLine *line, NnTicket *leader, int most)
{
    gather(line, leader->members, most, leader);
}

static void call(NnTicket *ticket, NnStanding standing)
{
    ticket->standing = standing;
    g_cond_signal(&ticket->called);
}

void nn_line_leave(NnLine *line, NnTicket *leader)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&line->lock);
    NnTicket *first = g_queue_pop_head(&line->waiting);
    if (first)
        call(first, NN_STANDING_LEADS);
    else
        line->room++;
    for (NnTicket *taken = leader->next; taken; taken = taken->next)
        call(taken, NN_STANDING_SERVED);
}

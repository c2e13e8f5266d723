/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/zones/passage.h"

/* How far beyond a border an object must be, in its own sizes. To count again, it must get clear of
 * the border on either side. */
#define MARGIN 0.12
#define CLEARANCE 0.4

/* Within the margin, so long a stay on the other side counts too. */
#define SETTLING_TIME 1000000000

static int count(NnPassage *passage, const NnZone *zone)
{
    const int direction = passage->owed > 0 ? 1 : -1;
    *passage = (NnPassage){.lingering = true, .inside = !zone->is_line && direction > 0};
    return direction;
}

bool nn_passage_begin(NnPassage *passage, const NnZone *zone, const NnMove *move)
{
    *passage = (NnPassage){.inside = !zone->is_line && nn_zone_contains(zone, move->to)};
    passage->lingering = passage->inside;
    return passage->inside;
}

int nn_passage_follow(NnPassage *passage, const NnZone *zone, const NnMove *move)
{
    const bool within = !zone->is_line && nn_zone_contains(zone, move->to);
    const int owed = zone->is_line ? passage->owed + nn_zone_crossings(zone, move->from, move->to)
                                   : within - passage->inside;
    if (owed != passage->owed)
        passage->owed_since = move->time;
    passage->owed = owed;
    if (!owed && !passage->lingering)
        return 0;

    /* A large object must be able to get into a small zone. */
    const double size = within ? MIN(move->size, 2 * nn_zone_depth(zone)) : move->size;
    const double distance = nn_zone_distance(zone, move->to, move->frame);
    const bool clear = distance > CLEARANCE * size;
    const bool settled =
        distance > MARGIN * size || move->time - passage->owed_since >= SETTLING_TIME;
    const int direction =
        owed && (clear || (settled && !passage->lingering)) ? count(passage, zone) : 0;
    passage->lingering &= !clear;
    return direction;
}

int nn_passage_end(NnPassage *passage, const NnZone *zone)
{
    if (zone->is_line)
        return passage->owed && !passage->lingering ? count(passage, zone) : 0;
    const bool inside = passage->inside;
    *passage = (NnPassage){0};
    return -inside;
}

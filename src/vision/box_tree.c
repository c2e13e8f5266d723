/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A crit-bit tree over keys in which like boxes share their first bits: the group, and then the
 * four coordinates' bits in turn. It needs no balancing, as a key's length bounds its depth. Each
 * node knows enough of the boxes below it to tell when none of them can overlap enough. */
#include "vision/box_tree.h"

#include <stdint.h>

#define COORDINATE_BITS 12
#define BOX_BITS (4 * COORDINATE_BITS)

/* In place of a bit. Boxes of equal keys form a chain through the second children. */
enum {
    LEAF = -2,
    EQUAL = -1
};

typedef struct Node {
    uint64_t key; /* of any box below */
    NnBox bounds;
    float least_area, most_area;
    int bit; /* the highest in which the keys below differ */
    union {
        int children[2];
        struct {
            int group, id;
        };
    };
} Node;

struct NnBoxTree {
    float x_scale, y_scale;
    int count;
    Node nodes[]; /* the root first */
};

size_t nn_box_tree_size(int capacity)
{
    return sizeof(NnBoxTree) + 2 * (size_t) capacity * sizeof(Node);
}

NnBoxTree *nn_box_tree_init(void *memory, float width, float height)
{
    NnBoxTree *tree = memory;
    *tree = (NnBoxTree){1 / width, 1 / height};
    return tree;
}

/* A share of the picture, with three zeros between each two bits. */
static uint64_t spread(float share)
{
    uint64_t bits = share > 0 ? (uint64_t) (MIN(share, 1) * ((1 << COORDINATE_BITS) - 1)) : 0;
    bits = (bits | bits << 24) & 0x000000ff000000ff;
    bits = (bits | bits << 12) & 0x000f000f000f000f;
    bits = (bits | bits << 6) & 0x0303030303030303;
    return (bits | bits << 3) & 0x1111111111111111;
}

static uint64_t key_of(const NnBoxTree *tree, NnBox box, int group)
{
    box = nn_box_scale(box, tree->x_scale, tree->y_scale);
    return (uint64_t) group << BOX_BITS | spread(box.x1) << 3 | spread(box.y1) << 2 |
           spread(box.x2) << 1 | spread(box.y2);
}

static int highest_difference(uint64_t a, uint64_t b)
{
    return a == b ? EQUAL : 63 - __builtin_clzll(a ^ b);
}

static void take_in(Node *node, const Node *leaf)
{
    node->bounds =
        (NnBox){MIN(node->bounds.x1, leaf->bounds.x1), MIN(node->bounds.y1, leaf->bounds.y1),
                MAX(node->bounds.x2, leaf->bounds.x2), MAX(node->bounds.y2, leaf->bounds.y2)};
    node->least_area = MIN(node->least_area, leaf->least_area);
    node->most_area = MAX(node->most_area, leaf->most_area);
}

void nn_box_tree_add(NnBoxTree *tree, NnBox box, int group, int id)
{
    if (!nn_box_has_area(box))
        return;
    const Node leaf = {key_of(tree, box, group), box,     nn_box_area(box), nn_box_area(box), LEAF,
                       .group = group,           .id = id};
    Node *nodes = tree->nodes, *node = nodes;
    const int count = tree->count;
    tree->count += count ? 2 : 1;
    if (!count) {
        *node = leaf;
        return;
    }

    while (node->bit >= 0 && highest_difference(node->key, leaf.key) <= node->bit) {
        take_in(node, &leaf);
        node = &nodes[node->children[leaf.key >> node->bit & 1]];
    }

    /* The node moves down, beside the new leaf. */
    nodes[count] = *node;
    nodes[count + 1] = leaf;
    take_in(node, &leaf);
    node->bit = highest_difference(node->key, leaf.key);
    const bool side = node->bit != EQUAL && leaf.key >> node->bit & 1;
    node->children[side] = count + 1;
    node->children[!side] = count;
}

typedef struct Search {
    const Node *nodes;
    uint64_t key;
    NnBox box;
    int group;
    float iou;
    int *next, *end;
} Search;

static bool may_overlap(const Search *search, const Node *node)
{
    const NnBox both = nn_box_intersect(search->box, node->bounds);
    if (!nn_box_has_area(both))
        return false;
    const float common = MIN(nn_box_area(both), node->most_area), rounding = 1.001f;
    const float beside = MAX(node->least_area - common, 0);
    return common * rounding > search->iou * (nn_box_area(search->box) + beside);
}

/* The side that is more like the box comes first. */
static void visit(Search *search, const Node *node)
{
    while (search->next < search->end && may_overlap(search, node)) {
        if (node->bit == LEAF) {
            if (node->group == search->group && nn_box_iou(node->bounds, search->box) > search->iou)
                *search->next++ = node->id;
            return;
        }
        const bool side = node->bit != EQUAL && search->key >> node->bit & 1;
        visit(search, &search->nodes[node->children[side]]);
        if (node->bit >= BOX_BITS)
            return;
        node = &search->nodes[node->children[!side]];
    }
}

int nn_box_tree_find(const NnBoxTree *tree, NnBox box, int group, float iou, int *ids, int most)
{
    if (!tree->count)
        return 0;
    const Node *root = tree->nodes;
    Search search = {root, key_of(tree, box, group), box, group, iou, ids, ids + most};
    visit(&search, root);
    return (int) (search.next - ids);
}

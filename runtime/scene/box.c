#include "runtime/scene/box.h"

#include <stdlib.h>

FncBox fnc_box_around(FncBox a, FncBox b) {
    for (int axis = 0; axis < 3; axis++) {
        a.low[axis] = FNC_MIN(a.low[axis], b.low[axis]);
        a.high[axis] = FNC_MAX(a.high[axis], b.high[axis]);
    }
    return a;
}

FncBox fnc_box_shared(FncBox a, FncBox b) {
    for (int axis = 0; axis < 3; axis++) {
        a.low[axis] = FNC_MAX(a.low[axis], b.low[axis]);
        a.high[axis] = FNC_MIN(a.high[axis], b.high[axis]);
    }
    return a;
}

FncBox fnc_box_grown(FncBox box, double margin) {
    for (int axis = 0; axis < 3; axis++) {
        box.low[axis] -= margin;
        box.high[axis] += margin;
    }
    return box;
}

int fnc_box_without(FncBox box, FncBox gap, FncBox slabs[6]) {
    int count = 0;
    gap = fnc_box_shared(gap, box);
    for (int axis = 0; axis < 3; axis++) {
        FncBox below = box, above = box;
        below.high[axis] = box.low[axis] = gap.low[axis];
        above.low[axis] = box.high[axis] = gap.high[axis];
        if (below.low[axis] < below.high[axis]) slabs[count++] = below;
        if (above.low[axis] < above.high[axis]) slabs[count++] = above;
    }
    return count;
}

/* A balanced tree in an array: the middle of a range is its root, and the halves are subtrees. */
struct FncBoxNode {
    FncBox box, subtree;
    double key;
    int number;
};

static int by_key(const void *a, const void *b) {
    double x = ((const FncBoxNode *)a)->key, y = ((const FncBoxNode *)b)->key;
    return (x > y) - (x < y);
}

static void split(FncBoxNode *nodes, int count) {
    if (!count) return;
    FncBox all = nodes[0].box;
    for (int i = 1; i < count; i++) all = fnc_box_around(all, nodes[i].box);
    int longest = 0;
    for (int axis = 1; axis < 3; axis++)
        if (all.high[axis] - all.low[axis] > all.high[longest] - all.low[longest]) longest = axis;
    for (int i = 0; i < count; i++)
        nodes[i].key = nodes[i].box.low[longest] + nodes[i].box.high[longest];
    qsort(nodes, (size_t)count, sizeof *nodes, by_key);

    int middle = count / 2;
    nodes[middle].subtree = all;
    split(nodes, middle);
    split(nodes + middle + 1, count - middle - 1);
}

FncBoxIndex fnc_box_index(FncArena *arena, const FncBox *boxes, int count) {
    FncBoxNode *nodes = FNC_NEW(arena, FncBoxNode, count);
    for (int i = 0; i < count; i++) nodes[i] = (FncBoxNode){.box = boxes[i], .number = i};
    split(nodes, count);
    return (FncBoxIndex){nodes, count};
}

static int search(const FncBoxNode *nodes, int count, const FncBox *place, int *found) {
    int middle = count / 2, hits = 0;
    if (!count || !fnc_boxes_meet(&nodes[middle].subtree, place)) return 0;
    if (fnc_boxes_meet(&nodes[middle].box, place)) found[hits++] = nodes[middle].number;
    hits += search(nodes, middle, place, found + hits);
    return hits + search(nodes + middle + 1, count - middle - 1, place, found + hits);
}

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

int fnc_box_search(const FncBoxIndex *index, const FncBox *place, int *found) {
    int hits = search(index->nodes, index->count, place, found);
    qsort(found, (size_t)hits, sizeof *found, ascending);
    return hits;
}

/* Boxes with sides along the axes, and an index that finds those near a place. */
#pragma once

#include "ir/base/arena.h"

typedef struct {
    double low[3], high[3];
} FncBox;

static inline FncBox fnc_cube(const double centre[3], double side) {
    double r = side / 2;
    return (FncBox){{centre[0] - r, centre[1] - r, centre[2] - r},
                    {centre[0] + r, centre[1] + r, centre[2] + r}};
}

/* They share at least a point. */
static inline bool fnc_boxes_meet(const FncBox *a, const FncBox *b) {
    for (int axis = 0; axis < 3; axis++)
        if (a->low[axis] > b->high[axis] || a->high[axis] < b->low[axis]) return false;
    return true;
}

/* They share some volume. */
static inline bool fnc_boxes_overlap(const FncBox *a, const FncBox *b) {
    for (int axis = 0; axis < 3; axis++)
        if (a->low[axis] >= b->high[axis] || a->high[axis] <= b->low[axis]) return false;
    return true;
}

static inline bool fnc_box_holds(const FncBox *box, const double point[3]) {
    FncBox dot = fnc_cube(point, 0);
    return fnc_boxes_meet(box, &dot);
}

FncBox fnc_box_around(FncBox a, FncBox b);
FncBox fnc_box_shared(FncBox a, FncBox b);
FncBox fnc_box_grown(FncBox box, double margin);

typedef FNC_LIST(FncBox) FncBoxes;

/* Writes what is left of `box` around a gap that meets it, and returns how many slabs that is:
 * those on either side along x, then y, then z. */
int fnc_box_without(FncBox box, FncBox gap, FncBox slabs[6]);

typedef struct FncBoxNode FncBoxNode;
typedef struct {
    FncBoxNode *nodes;
    int count;
} FncBoxIndex;

FncBoxIndex fnc_box_index(FncArena *arena, const FncBox *boxes, int count);

/* Writes the numbers of the boxes that meet `place`, ascending, and returns how many there are. */
int fnc_box_search(const FncBoxIndex *index, const FncBox *place, int *found);

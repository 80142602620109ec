/* Boxes of whole cells within one mesh. */
#pragma once

#include "runtime/scene/box.h"

#include <math.h>

/* Node numbers. It holds the cells from low to high - 1; it is a sheet where they are equal. */
typedef struct {
    int low[3], high[3];
} FncRange;

typedef FNC_LIST(FncRange) FncRanges;

/* Visits the cells of a range, x fastest; `cell` is an int[3]. */
#define FNC_EACH_CELL(cell, range)                                                                 \
    for (int cell[3] = {(range).low[0], (range).low[1], (range).low[2]};                           \
         fnc_range_holds(&(range), cell); fnc_range_next(&(range), cell))

static inline bool fnc_range_holds(const FncRange *range, const int cell[3]) {
    for (int axis = 0; axis < 3; axis++)
        if (cell[axis] < range->low[axis] || cell[axis] >= range->high[axis]) return false;
    return true;
}

static inline void fnc_range_next(const FncRange *range, int cell[3]) {
    for (int axis = 0; axis < 3; axis++) {
        if (++cell[axis] < range->high[axis] || axis == 2) return;
        cell[axis] = range->low[axis];
    }
}

static inline FncRange fnc_range_common(FncRange a, FncRange b) {
    for (int axis = 0; axis < 3; axis++) {
        a.low[axis] = FNC_MAX(a.low[axis], b.low[axis]);
        a.high[axis] = FNC_MIN(a.high[axis], b.high[axis]);
    }
    return a;
}

/* The layer of cells that have the plane `node` of the range on their side `side`. */
static inline FncRange fnc_range_facing(FncRange range, int side, int node) {
    range.low[side / 2] = node - side % 2;
    range.high[side / 2] = range.low[side / 2] + 1;
    return range;
}

/* The sheet that is one side of the range. */
static inline FncRange fnc_range_side(FncRange range, int side) {
    range.low[side / 2] = range.high[side / 2] = (side % 2 ? range.high : range.low)[side / 2];
    return range;
}

/* The two axes that lie in a side's plane, the lower-numbered first. */
static inline int fnc_axis_along(int side, int which) { return which + (which >= side / 2); }

/* In cells. */
static inline FncBox fnc_range_box(FncRange range) {
    return (FncBox){{range.low[0], range.low[1], range.low[2]},
                    {range.high[0], range.high[1], range.high[2]}};
}

/* The cells that overlap a box, which is given in cells. */
static inline FncRange fnc_range_over(FncBox box) {
    FncRange range;
    for (int axis = 0; axis < 3; axis++) {
        range.low[axis] = (int)floor(box.low[axis]);
        range.high[axis] = (int)ceil(box.high[axis]);
    }
    return range;
}

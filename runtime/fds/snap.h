/* A deck's boxes on one mesh's grid, rounded as FDS rounds them. */
#pragma once

#include "runtime/fds/deck.h"

/* Node numbers. It holds the cells from low to high - 1; it is a sheet where they are equal. */
typedef struct {
    int low[3], high[3];
} FncRange;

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

static inline FncRange fnc_mesh_range(const FncMesh *mesh) {
    return (FncRange){.high = {mesh->cells[0], mesh->cells[1], mesh->cells[2]}};
}

/* An obstruction, or what a hole leaves of it. */
typedef struct {
    FncRange range;
    const FncObstruction *obstruction;
    double area_scale[3]; /* by normal: the area asked for over the area on the grid */
} FncPiece;

typedef struct {
    FncRange range;
    const FncVent *vent;
    double area_scale;
} FncPlacedVent;

typedef struct {
    FNC_LIST(FncPiece) pieces; /* in deck order */
    FNC_LIST(FncPlacedVent) vents;
} FncSnapped;

FncSnapped fnc_snap(const FncDeck *deck, const FncMesh *mesh);

/* Whether a vent, which may be round, covers the side `side` of a cell. */
bool fnc_vent_covers(const FncPlacedVent *placed, const FncMesh *mesh, const int cell[3], int side);

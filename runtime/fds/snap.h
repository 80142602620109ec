/* A deck's boxes on one mesh's grid, rounded as FDS rounds them. */
#pragma once

#include "runtime/fds/deck.h"
#include "runtime/fds/range.h"

static inline FncRange fnc_mesh_range(const FncMesh *mesh) {
    return (FncRange){.high = {mesh->cells[0], mesh->cells[1], mesh->cells[2]}};
}

/* An obstruction, or what a hole leaves of it. */
typedef struct {
    FncRange range;
    const FncObstruction *obstruction;
    double area_scale[3]; /* by normal: the area asked for over the area on the grid */
    bool stored[6];       /* FDS writes a patch on that side of it; the layout finds out */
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

/* In cells from the mesh's origin. */
double fnc_position(const FncMesh *mesh, int axis, double x);

FncSnapped fnc_snap(const FncDeck *deck, const FncMesh *mesh);

/* Whether a vent, which may be round, covers the side `side` of a cell. */
bool fnc_vent_covers(const FncPlacedVent *placed, const FncMesh *mesh, const int cell[3], int side);

#include "runtime/fds/snap.h"

#include <math.h>

/* In cells from the mesh's origin. */
static double position(const FncMesh *mesh, int axis, double x) {
    return (x - mesh->box.low[axis]) / mesh->h;
}

static double clipped(const FncMesh *mesh, int axis, double x) {
    return fmin(fmax(position(mesh, axis, x), 0), mesh->cells[axis]);
}

static double clipped_length(const FncMesh *mesh, int axis, const FncBox *box) {
    return clipped(mesh, axis, box->high[axis]) - clipped(mesh, axis, box->low[axis]);
}

/* False if the box stops half a cell or more short of the mesh. */
static bool snap_box(const FncMesh *mesh, const FncBox *box, FncRange *range) {
    for (int axis = 0; axis < 3; axis++) {
        if (position(mesh, axis, box->high[axis]) <= -0.5 ||
            position(mesh, axis, box->low[axis]) >= mesh->cells[axis] + 0.5)
            return false;
        range->low[axis] = (int)lround(clipped(mesh, axis, box->low[axis]));
        range->high[axis] = (int)lround(clipped(mesh, axis, box->high[axis]));
    }
    return true;
}

static int flat_axes(const FncRange *range) {
    int flat = 0;
    for (int axis = 0; axis < 3; axis++) flat += range->low[axis] == range->high[axis];
    return flat;
}

/* FDS scales a flux by this, so that the total is what the deck asks for. */
static double area_scale(const FncMesh *mesh, const FncBox *box, const FncRange *range,
                         int normal) {
    double scale = 1;
    for (int axis = 0; axis < 3; axis++)
        if (axis != normal)
            scale *=
                clipped_length(mesh, axis, box) / fmax(range->high[axis] - range->low[axis], 1);
    return scale;
}

static bool snap_obstruction(const FncMesh *mesh, const FncObstruction *obstruction,
                             FncPiece *piece) {
    const FncBox *box = &obstruction->box;
    FncRange *range = &piece->range;
    FNC_TRY(snap_box(mesh, box, range));
    for (int axis = 0; axis < 3; axis++) {
        double middle = position(mesh, axis, (box->low[axis] + box->high[axis]) / 2);
        bool flat = range->low[axis] == range->high[axis];
        if (obstruction->thicken && flat && middle >= 0 && middle <= mesh->cells[axis]) {
            range->low[axis] = FNC_MIN((int)middle, mesh->cells[axis] - 1);
            range->high[axis] = range->low[axis] + 1;
        } else if (!obstruction->thicken && !flat && clipped_length(mesh, axis, box) < 0.25) {
            range->low[axis] = range->high[axis] = (int)lround(middle);
        }
    }
    piece->obstruction = obstruction;
    for (int axis = 0; axis < 3; axis++)
        piece->area_scale[axis] = area_scale(mesh, box, range, axis);
    return flat_axes(range) < 2;
}

static bool cuts(const FncBox *hole, const FncRange *gap, const FncPiece *piece) {
    const FncBox *box = &piece->obstruction->box;
    FncRange common = fnc_range_common(*gap, piece->range);
    for (int axis = 0; axis < 3; axis++) {
        bool sheet = piece->range.low[axis] == piece->range.high[axis];
        if (hole->low[axis] > box->high[axis] || hole->high[axis] < box->low[axis] ||
            common.high[axis] - common.low[axis] < (sheet ? 0 : 1))
            return false;
    }
    return piece->obstruction->permits_holes;
}

/* Adds the slabs of `piece` on either side of the gap, an axis at a time. */
static void add_remainder(FncArena *arena, FncSnapped *snapped, FncPiece piece, FncRange gap) {
    gap = fnc_range_common(gap, piece.range);
    for (int axis = 0; axis < 3; axis++) {
        FncPiece below = piece;
        FncPiece above = piece;
        below.range.high[axis] = piece.range.low[axis] = gap.low[axis];
        above.range.low[axis] = piece.range.high[axis] = gap.high[axis];
        if (below.range.low[axis] < below.range.high[axis]) FNC_PUSH(arena, snapped->pieces, below);
        if (above.range.low[axis] < above.range.high[axis]) FNC_PUSH(arena, snapped->pieces, above);
    }
}

/* Cuts the pieces from `first` on. They are all of one obstruction, so their order is free. */
static void cut_holes(const FncDeck *deck, const FncMesh *mesh, FncSnapped *snapped, int first) {
    FNC_EACH(hole, deck->holes) {
        FncRange gap;
        if (!snap_box(mesh, hole, &gap)) continue;
        for (int i = snapped->pieces.count - 1; i >= first; i--) {
            FncPiece piece = snapped->pieces.at[i];
            if (!cuts(hole, &gap, &piece)) continue;
            snapped->pieces.at[i] = snapped->pieces.at[--snapped->pieces.count];
            add_remainder(deck->arena, snapped, piece, gap);
        }
    }
}

static bool in_circle(const FncVent *vent, const FncMesh *mesh, const int cell[3]) {
    double square = 0;
    for (int axis = 0; axis < 3; axis++)
        if (axis != vent->axis)
            square += pow(cell[axis] + 0.5 - position(mesh, axis, vent->centre[axis]), 2);
    return vent->radius <= 0 || sqrt(square) * mesh->h <= vent->radius;
}

static bool snap_vent(const FncMesh *mesh, const FncVent *vent, FncPlacedVent *placed) {
    FncBox box = vent->box;
    int axis = vent->axis;
    if (vent->mesh_side >= 0) {
        box = mesh->box;
        box.low[axis] = box.high[axis] = (vent->mesh_side % 2 ? box.high : box.low)[axis];
    }
    FNC_TRY(snap_box(mesh, &box, &placed->range));
    placed->range.high[axis] = placed->range.low[axis];
    placed->vent = vent;
    placed->area_scale = area_scale(mesh, &box, &placed->range, axis);
    return flat_axes(&placed->range) == 1;
}

bool fnc_vent_covers(const FncPlacedVent *placed, const FncMesh *mesh, const int cell[3],
                     int side) {
    if (side / 2 != placed->vent->axis) return false;
    FncRange layer = fnc_range_facing(placed->range, side, placed->range.low[side / 2]);
    return fnc_range_holds(&layer, cell) && in_circle(placed->vent, mesh, cell);
}

FncSnapped fnc_snap(const FncDeck *deck, const FncMesh *mesh) {
    FncSnapped snapped = {0};
    FNC_EACH(obstruction, deck->obstructions) {
        FncPiece piece;
        if (!snap_obstruction(mesh, obstruction, &piece)) continue;
        FNC_PUSH(deck->arena, snapped.pieces, piece);
        cut_holes(deck, mesh, &snapped, snapped.pieces.count - 1);
    }
    FNC_EACH(vent, deck->vents) {
        FncPlacedVent placed;
        if (snap_vent(mesh, vent, &placed)) FNC_PUSH(deck->arena, snapped.vents, placed);
    }
    return snapped;
}

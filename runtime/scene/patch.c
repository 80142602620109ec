#include "runtime/scene/patch.h"

#include <math.h>

/* A buried point still counts a little, so that a mean inside a solid is defined. */
static const double LEAST_PHI = 1e-6;

static double lattice_position(const FncPatch *patch, int axis, double at) {
    return (at - patch->origin[axis]) / patch->h;
}

static uint32_t row_offset(const FncPatch *patch, int axis, int point) {
    uint32_t i = (uint32_t)point;
    return i / FNC_SIDE * patch->jump[axis] + i % FNC_SIDE * patch->stride[axis];
}

static uint32_t row_of(const FncPatch *patch, int x, int y, int z) {
    return row_offset(patch, 0, x) + row_offset(patch, 1, y) + row_offset(patch, 2, z);
}

typedef struct {
    int first[3], last[3];
} Range;

/* The points whose cubes overlap `box`, which lies in the patch's tile. */
static Range overlapping(const FncPatch *patch, const FncBox *box) {
    Range range;
    for (int axis = 0; axis < 3; axis++) {
        range.first[axis] = (int)(lattice_position(patch, axis, box->low[axis]) + 0.5);
        range.last[axis] = (int)ceil(lattice_position(patch, axis, box->high[axis]) - 0.5);
    }
    return range;
}

static Range inside(const FncPatch *patch, const FncBox *box, bool closed) {
    Range range;
    for (int axis = 0; axis < 3; axis++) {
        double lo = lattice_position(patch, axis, box->low[axis]);
        double hi = lattice_position(patch, axis, box->high[axis]);
        range.first[axis] = (int)fmax(ceil(lo), patch->first[axis]);
        range.last[axis] = (int)fmin(closed ? floor(hi) : ceil(hi) - 1, patch->last[axis]);
    }
    return range;
}

FncPatch fnc_tile_patch(const double origin[3], double h, FncBox box) {
    FncPatch patch = {.box = box,
                      .origin = {origin[0], origin[1], origin[2]},
                      .h = h,
                      .stride = {1, FNC_SIDE, FNC_PLANE}};
    Range range = overlapping(&patch, &box);
    for (int axis = 0; axis < 3; axis++) {
        patch.first[axis] = range.first[axis];
        patch.last[axis] = range.last[axis];
    }
    return patch;
}

/* The length of a point's cube that lies in `box`. */
static double overlap(const FncPatch *patch, int axis, int point, const FncBox *box) {
    double lo = patch->origin[axis] + (point - 0.5) * patch->h, hi = lo + patch->h;
    return FNC_MIN(hi, box->high[axis]) - FNC_MAX(lo, box->low[axis]);
}

double fnc_patch_volume(const FncPatch *patch, const int point[3]) {
    double volume = 1;
    for (int axis = 0; axis < 3; axis++) volume *= overlap(patch, axis, point[axis], &patch->box);
    return volume;
}

void fnc_row_normalise(FncRow *row) {
    if (!row->entries) return;
    double total = 0;
    for (int64_t i = 0; i < row->count; i++) total += row->entries[i].weight;
    for (int64_t i = 0; i < row->count; i++)
        row->entries[i].weight = (float)(row->entries[i].weight / total);
}

void fnc_read_between(FncRow *row, const FncPatch *patch, const double at[3]) {
    int count[3];
    uint32_t offset[3][2];
    double weight[3][2];
    for (int axis = 0; axis < 3; axis++) {
        double position = lattice_position(patch, axis, at[axis]);
        position = FNC_MAX(position, patch->first[axis]);
        position = FNC_MIN(position, patch->last[axis]);
        int below = (int)position;
        count[axis] = position > below ? 2 : 1;
        offset[axis][0] = row_offset(patch, axis, below);
        offset[axis][1] = row_offset(patch, axis, below + 1);
        weight[axis][1] = position - below;
        weight[axis][0] = 1 - weight[axis][1];
    }
    for (int z = 0; z < count[2]; z++)
        for (int y = 0; y < count[1]; y++)
            for (int x = 0; x < count[0]; x++)
                fnc_row_add(row, patch->base + offset[0][x] + offset[1][y] + offset[2][z],
                            weight[0][x] * weight[1][y] * weight[2][z]);
}

void fnc_read_overlap(FncRow *row, const FncPatch *patch, const FncBox *box) {
    if (!fnc_boxes_overlap(&patch->box, box)) return;
    FncBox shared = fnc_box_shared(patch->box, *box);
    Range range = overlapping(patch, &shared);
    for (int z = range.first[2]; z <= range.last[2]; z++)
        for (int y = range.first[1]; y <= range.last[1]; y++) {
            double area = overlap(patch, 2, z, &shared) * overlap(patch, 1, y, &shared);
            for (int x = range.first[0]; x <= range.last[0]; x++) {
                uint32_t from = row_of(patch, x, y, z);
                double phi = patch->phi ? FNC_MAX(patch->phi[from], LEAST_PHI) : 1;
                fnc_row_add(row, patch->base + from, phi * area * overlap(patch, 0, x, &shared));
            }
        }
}

void fnc_read_points(FncRow *row, const FncPatch *patch, const FncBox *box) {
    Range range = inside(patch, box, true);
    for (int z = range.first[2]; z <= range.last[2]; z++)
        for (int y = range.first[1]; y <= range.last[1]; y++)
            for (int x = range.first[0]; x <= range.last[0]; x++)
                fnc_row_add(row, patch->base + row_of(patch, x, y, z), 1);
}

void fnc_read_gas(FncRow *row, const FncPatch *patch, const FncBox *box, double scale) {
    if (!fnc_boxes_meet(&patch->box, box)) return;
    Range range = inside(patch, box, false);
    for (int z = range.first[2]; z <= range.last[2]; z++)
        for (int y = range.first[1]; y <= range.last[1]; y++)
            for (int x = range.first[0]; x <= range.last[0]; x++) {
                uint32_t from = row_of(patch, x, y, z);
                double gas = patch->phi[from] * fnc_patch_volume(patch, (int[]){x, y, z});
                if (gas > 0) fnc_row_add(row, patch->base + from, scale * gas);
            }
}

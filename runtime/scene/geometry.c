#include "runtime/scene/geometry.h"

#include "ir/sparse.h"

#include <math.h>

enum { MOST_BLOCKS = FNC_ROW_MASK / FNC_TILE_ROWS, MOST_TAGS = 32 };

static bool is_finite(const double point[3]) { return isfinite(point[0] + point[1] + point[2]); }

static bool check_block(const FncBlock *block, int number, FncError *err) {
    bool sound = isnormal(block->h) && block->h > 0 && is_finite(block->origin);
    for (int axis = 0; axis < 3; axis++)
        sound &= block->cells[axis] >= 1 && block->cells[axis] <= FNC_CELLS;
    if (!sound)
        return fnc_fail(err,
                        "block %d needs a finite origin, a positive cell size and 1 to %d cells on "
                        "each axis",
                        number, FNC_CELLS);
    const double *trim = block->trim;
    for (int axis = 0; axis < 3; axis++, trim += 2)
        if (!(trim[0] >= 0 && trim[0] < 1 && trim[1] >= 0 && trim[1] < 1 &&
              trim[0] + trim[1] < block->cells[axis]))
            return fnc_fail(err, "block %d needs trims from 0 to below 1 that leave some of it",
                            number);
    /* Sizes that differ by rounding alone are one size. */
    return !number || block->h > 0.9999 * block[-1].h ||
           fnc_fail(err, "block %d is finer than the one before it", number);
}

static bool check_face(const FncGeometry *geometry, int number, FncError *err) {
    const FncFace *face = &geometry->faces.at[number];
    bool sound = face->block >= 0 && face->block < geometry->blocks.count && face->side < 6;
    for (int axis = 0; axis < 3 && sound; axis++)
        sound = face->cell[axis] < geometry->blocks.at[face->block].cells[axis];
    if (!sound) return fnc_fail(err, "face %d is not a side of a cell of any block", number);
    return isfinite(face->emissivity) || fnc_fail(err, "face %d needs an emissivity", number);
}

static bool check_point(const FncGeometry *geometry, int number, FncError *err) {
    const FncWallPoint *point = &geometry->points.at[number];
    bool sound = is_finite(point->at) && point->side < 6;
    for (int i = 0; i < FNC_COUNT(point->faces); i++)
        sound &= point->faces[i] >= -1 && point->faces[i] < geometry->faces.count;
    return sound ||
           fnc_fail(err, "point %d needs a finite position, a side, and faces that exist", number);
}

bool fnc_check_geometry(const FncGeometry *geometry, FncError *err) {
    int blocks = geometry->blocks.count;
    if (blocks < 1 || blocks > MOST_BLOCKS)
        return fnc_fail(err, "the scene has %d blocks; it must have from 1 to %d", blocks,
                        MOST_BLOCKS);
    if (geometry->tags.count > MOST_TAGS)
        return fnc_fail(err, "a scene can have at most %d surface tags", MOST_TAGS);
    for (int b = 0; b < blocks; b++) FNC_TRY(check_block(&geometry->blocks.at[b], b, err));
    for (int f = 0; f < geometry->faces.count; f++) FNC_TRY(check_face(geometry, f, err));
    for (int p = 0; p < geometry->points.count; p++) FNC_TRY(check_point(geometry, p, err));
    for (int b = 0; b < geometry->boundaries.count; b++) {
        const FncBoundary *part = &geometry->boundaries.at[b];
        if (part->side >= 6 || !is_finite(part->box.low) || !is_finite(part->box.high))
            return fnc_fail(err, "boundary %d needs a finite box and a side from 0 to 5", b);
    }
    return true;
}

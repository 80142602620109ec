/* What lies over or under some obstructions, seen on one mesh. */
#pragma once

#include "runtime/fds/layout.h"

/* A flag for each column of cells, and for each vertical plane and line between them. */
typedef struct {
    int width;
    bool *marks; /* [y][x] in half cells: even numbers are nodes, and odd ones cells */
} FncFootprint;

/* Marks the outline and inside of the obstructions as they are on their grids, and `margin` cells
 * more. `only` has a flag for each of the deck's obstructions, or is NULL for all. */
FncFootprint fnc_footprint(FncArena *arena, const FncDeckLayout *layout, const FncGrid *grid,
                           const bool *only, int margin);

/* Whether a side of a cell is marked. */
static inline bool fnc_meets_footprint(FncFootprint footprint, const int cell[3], int side) {
    int at[] = {2 * cell[0] + 1, 2 * cell[1] + 1, 0};
    at[side / 2] += 2 * (side % 2) - 1;
    return footprint.marks[(int64_t)at[1] * footprint.width + at[0]];
}

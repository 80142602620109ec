/* The points over which fire exposure is averaged: the corners that FDS stores for every boundary
 * cell that meets the main building's footprint, buried cells included. */
#pragma once

#include "runtime/fds/building.h"
#include "runtime/fds/frames.h"

/* The patches that FDS 6.7 to 6.9 would store for a mesh, with only their nodes and sides. */
FncPatchList fnc_expected_patches(FncArena *arena, const FncGrid *grid);

/* Adds those of one mesh's patches to the geometry's points. Needs the faces. */
void fnc_add_points(FncDeckLayout *layout, const FncGrid *grid, FncPatchList patches,
                    FncBuilding building);

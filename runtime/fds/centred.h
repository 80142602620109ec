/* From a cell-centred volume slice to the corners that FDS would have written. */
#pragma once

#include "runtime/fds/layout.h"

/* `stored` has one frame's array for each mesh, as in the file; NULL for a mesh without one. A
 * corner is the mean of the gas cells around it, those across a seam included, or 0 if there are
 * none. Writes one mesh's corners, x fastest. */
void fnc_cells_to_corners(const FncDeckLayout *layout, const FncGrid *grid, float *const *stored,
                          float *corners);

/* A velocity along `axis` is not centred: it lies on the cells' sides, and is 0 in solids. */
void fnc_sides_to_corners(const FncMesh *mesh, int axis, const float *stored, float *corners);

/* From the patches of one mesh's boundary file to the scene's faces. */
#pragma once

#include "runtime/fds/corner_rule.h"
#include "runtime/fds/frames.h"
#include "runtime/fds/grid.h"

/* A patch that supplies some faces. */
typedef struct {
    int patch;
    FncCornerRule rule; /* factored when first needed */
    int *faces; /* for each of the patch's faces, the scene's face that it supplies, or -1 */
    double *recovered;
} FncSupplier;

typedef FNC_LIST(FncSupplier) FncSuppliers;

/* Gives each face that some patch holds to one of them, and sets its flag in `supplied`. */
bool fnc_match_patches(FncArena *arena, const FncGrid *grid, const FncFrameFile *file,
                       bool *supplied, FncSuppliers *suppliers, FncError *err);

/* Writes the suppliers' faces from one frame's words. */
bool fnc_recover_faces(FncArena *arena, FncSuppliers suppliers, const FncFrameFile *file,
                       bool cell_centred, const float *words, float *values, FncError *err);

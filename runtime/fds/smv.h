/* The index that FDS writes beside its output. */
#pragma once

#include "runtime/fds/snap.h"

typedef struct {
    int cells[3];
    FncBox box;
    FncRanges obstructions, vents;
} FncSmvMesh;

typedef struct {
    const char *path, *quantity, *units;
    int mesh; /* from 0 */
    bool boundary, cell_centred;
    FncRange nodes; /* of a slice */
} FncSmvFile;

typedef struct {
    const char *path, *deck;
    FNC_LIST(FncSmvMesh) meshes;
    FNC_LIST(FncSmvFile) files; /* slices and boundary files */
    bool hides_obstructions;
} FncSmv;

/* `path` is a .smv file, or a folder that holds exactly one. */
FncSmv *fnc_smv_read(FncArena *arena, const char *path, FncError *err);

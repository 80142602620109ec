/* A scene's blocks, solids and faces: what a deck or a prepared file says about space. */
#pragma once

#include "ir/base/arena.h"
#include "ir/tile.h"

/* A box of at most 16^3 cubic cells. Its tile has 17^3 rows however few cells it has. */
typedef struct {
    double origin[3], h;                            /* metres; x, y, z */
    int cells[3];                                   /* 1 to 16 */
    uint8_t solid[FNC_CELLS][FNC_CELLS][FNC_CELLS]; /* [z][y][x]; 1 where solid */
} FncBlock;

/* A side of a gas cell that meets a solid. */
typedef struct {
    int32_t block;
    uint8_t cell[3]; /* the gas cell: x, y, z */
    uint8_t side;    /* where the solid lies: -x +x -y +y -z +z */
    float emissivity;
    uint32_t tags; /* bit i: FncGeometry.tags[i] */
} FncFace;

typedef struct {
    FNC_LIST(FncBlock) blocks; /* finest first, else in deck order */
    FNC_LIST(FncFace) faces;   /* ordered [block][z][y][x][side] */
    FNC_LIST(const char *) tags;
} FncGeometry;

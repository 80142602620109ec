/* A scene's blocks, solids and faces: what a deck or a prepared file says about space. */
#pragma once

#include "ir/base/error.h"
#include "ir/tile.h"
#include "runtime/scene/box.h"

/* Sides are numbered -x +x -y +y -z +z. */
enum { FNC_BELOW = 4, FNC_ABOVE = 5 };

/* A box of at most 16^3 cubic cells. Its tile has 17^3 rows however few cells it has. */
typedef struct {
    double origin[3], h; /* metres; x, y, z */
    double trim[6];      /* by side: the share of the outer cells that other blocks hold */
    int cells[3];        /* 1 to 16 */
    uint8_t solid[FNC_CELLS][FNC_CELLS][FNC_CELLS]; /* [z][y][x]; 1 where solid */
} FncBlock;

/* A side of a gas cell that meets a solid. */
typedef struct {
    int32_t block;
    uint8_t cell[3]; /* the gas cell: x, y, z */
    uint8_t side;    /* where the solid lies */
    float emissivity;
    uint32_t tags; /* bit i: FncGeometry.tags[i] */
} FncFace;

/* A rectangle on a side of the scene's bounding box. */
typedef struct {
    FncBox box; /* metres */
    uint8_t side, open;
} FncBoundary;

/* A corner of a boundary patch as FDS stores it: the mean of up to four faces. */
typedef struct {
    double at[3];     /* metres */
    int32_t faces[4]; /* -1 for none; a buried point has none at all */
    uint8_t side;     /* as its faces have */
} FncWallPoint;

typedef struct {
    FNC_LIST(FncBlock) blocks; /* finest first, else in deck order */
    FNC_LIST(FncFace) faces;   /* ordered [block][z][y][x][side] */
    FNC_LIST(const char *) tags;
    /* The first that holds a point counts. Without one, only the side below is closed. */
    FNC_LIST(FncBoundary) boundaries;
    FNC_LIST(FncWallPoint) points; /* those over which fire exposure is averaged */
} FncGeometry;

/* Whether every number is finite and in its range. */
bool fnc_check_geometry(const FncGeometry *geometry, FncError *err);

/* A supported deck's meshes cut into blocks, with their solids and walls. */
#pragma once

#include "runtime/fds/snap.h"
#include "runtime/scene/geometry.h"

typedef struct {
    const FncMesh *mesh;
    FncSnapped snapped;
    int first_block, blocks[3]; /* its blocks follow each other, x fastest */
} FncGrid;

/* A side of a gas cell that meets an obstruction or the outside of the domain, open or not. */
typedef struct {
    FncFace place;             /* its block, cell and side */
    const FncSurface *surface; /* after vents */
    double area_scale;
    bool on_obstruction;
    int face; /* its row among the geometry's faces, or -1 */
} FncWall;

typedef struct {
    const FncDeck *deck;
    FncGeometry geometry;
    FncGrid *grids;          /* one for each mesh, in deck order */
    FNC_LIST(FncWall) walls; /* ordered as faces are */
} FncLayout;

/* Fills all but the geometry's faces and tags, which fnc_choose_faces adds. */
FncLayout *fnc_layout_new(const FncDeck *deck);

/* The mesh's cells that a block holds; `block` counts from the grid's first. */
FncRange fnc_block_range(const FncGrid *grid, int block);
int fnc_block_count(const FncGrid *grid);

/* Cells are numbered from 0 within the mesh. */
bool fnc_is_solid(const FncLayout *layout, const FncGrid *grid, const int cell[3]);
const FncWall *fnc_find_wall(const FncLayout *layout, const FncGrid *grid, const int cell[3],
                             int side);

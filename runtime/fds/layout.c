#include "runtime/fds/layout.h"

#include <math.h>
#include <stdlib.h>

int fnc_block_count(const FncGrid *grid) {
    return grid->blocks[0] * grid->blocks[1] * grid->blocks[2];
}

FncRange fnc_block_range(const FncGrid *grid, int block) {
    FncRange range;
    for (int axis = 0; axis < 3; axis++) {
        range.low[axis] = block % grid->blocks[axis] * FNC_CELLS;
        range.high[axis] = FNC_MIN(range.low[axis] + FNC_CELLS, grid->mesh->cells[axis]);
        block /= grid->blocks[axis];
    }
    return range;
}

static FncFace locate(const FncGrid *grid, const int cell[3], int side) {
    FncFace place = {.side = (uint8_t)side};
    for (int axis = 2; axis >= 0; axis--) {
        place.block = place.block * grid->blocks[axis] + cell[axis] / FNC_CELLS;
        place.cell[axis] = (uint8_t)(cell[axis] % FNC_CELLS);
    }
    place.block += grid->first_block;
    return place;
}

enum { BLOCK_SIDES = FNC_CELLS * FNC_CELLS * FNC_CELLS * 6 };

static int side_in_block(FncFace place) {
    return ((place.cell[2] * FNC_CELLS + place.cell[1]) * FNC_CELLS + place.cell[0]) * 6 +
           place.side;
}

static uint8_t *solid_flag(const FncLayout *layout, const FncGrid *grid, const int cell[3]) {
    FncFace at = locate(grid, cell, 0);
    return &layout->geometry.blocks.at[at.block].solid[at.cell[2]][at.cell[1]][at.cell[0]];
}

bool fnc_is_solid(const FncLayout *layout, const FncGrid *grid, const int cell[3]) {
    return *solid_flag(layout, grid, cell);
}

static int compare_walls(const void *left, const void *right) {
    FncFace a = ((const FncWall *)left)->place;
    FncFace b = ((const FncWall *)right)->place;
    return a.block != b.block ? a.block - b.block : side_in_block(a) - side_in_block(b);
}

const FncWall *fnc_find_wall(const FncLayout *layout, const FncGrid *grid, const int cell[3],
                             int side) {
    FncWall key = {.place = locate(grid, cell, side)};
    if (!layout->walls.at) return NULL;
    return bsearch(&key, layout->walls.at, (size_t)layout->walls.count, sizeof key, compare_walls);
}

static void add_blocks(FncLayout *layout, FncGrid *grid) {
    const FncMesh *mesh = grid->mesh;
    grid->first_block = layout->geometry.blocks.count;
    for (int b = 0; b < fnc_block_count(grid); b++) {
        FncRange range = fnc_block_range(grid, b);
        FncBlock *block = &layout->geometry.blocks.at[layout->geometry.blocks.count++];
        block->h = mesh->h;
        for (int axis = 0; axis < 3; axis++) {
            block->origin[axis] = mesh->box.low[axis] + range.low[axis] * mesh->h;
            block->cells[axis] = range.high[axis] - range.low[axis];
        }
    }
    FNC_EACH(piece, grid->snapped.pieces)
        FNC_EACH_CELL(cell, piece->range) * solid_flag(layout, grid, cell) = 1;
}

/* The state of the search for one grid's walls. */
typedef struct {
    FncLayout *layout;
    const FncGrid *grid;
    FNC_LIST(const FncGrid *) neighbours;
    const FncPiece **behind; /* for each side of each cell of one block */
} Search;

static void find_neighbours(Search *search) {
    const FncDeck *deck = search->layout->deck;
    const FncMesh *own = search->grid->mesh;
    for (int m = 0; m < deck->meshes.count; m++) {
        const FncMesh *other = &deck->meshes.at[m];
        bool near = other != own;
        for (int axis = 0; axis < 3; axis++)
            near &= other->box.low[axis] < own->box.high[axis] + own->h &&
                    own->box.low[axis] < other->box.high[axis] + own->h;
        if (near) FNC_PUSH(deck->arena, search->neighbours, &search->layout->grids[m]);
    }
}

/* The neighbour, and its cell, just beyond the middle of a cell's side; NULL outside the domain. */
static const FncGrid *look_across(const Search *search, const int cell[3], int side,
                                  int beyond[3]) {
    const FncMesh *own = search->grid->mesh;
    FNC_EACH(neighbour, search->neighbours) {
        const FncMesh *other = (*neighbour)->mesh;
        for (int axis = 0; axis < 3; axis++) {
            double within = axis == side / 2 ? side % 2 * 1.02 - 0.01 : 0.51;
            double x = own->box.low[axis] + (cell[axis] + within) * own->h;
            beyond[axis] = (int)floor((x - other->box.low[axis]) / other->h);
        }
        FncRange whole = fnc_mesh_range(other);
        if (fnc_range_holds(&whole, beyond)) return *neighbour;
    }
    return NULL;
}

static const FncPiece *piece_holding(const FncGrid *grid, const int cell[3]) {
    const FncPiece *last = NULL;
    FNC_EACH(piece, grid->snapped.pieces)
        if (fnc_range_holds(&piece->range, cell) && (!last || piece->obstruction->overlays))
            last = piece;
    return last;
}

static void mark_pieces(Search *search, FncRange block) {
    memset((void *)search->behind, 0, BLOCK_SIDES * sizeof(FncPiece *));
    FNC_EACH(piece, search->grid->snapped.pieces) {
        for (int side = 0; side < 6; side++) {
            int node = (side % 2 ? piece->range.low : piece->range.high)[side / 2];
            FncRange layer = fnc_range_common(fnc_range_facing(piece->range, side, node), block);
            FNC_EACH_CELL(cell, layer) {
                int at = side_in_block(locate(search->grid, cell, side));
                if (!search->behind[at] || piece->obstruction->overlays) search->behind[at] = piece;
            }
        }
    }
}

static void apply_first_vent(const FncGrid *grid, const int cell[3], FncWall *wall) {
    FNC_EACH(placed, grid->snapped.vents) {
        if (wall->on_obstruction && placed->vent->surface->open) continue;
        if (!fnc_vent_covers(placed, grid->mesh, cell, wall->place.side)) continue;
        wall->surface = placed->vent->surface;
        wall->area_scale = placed->area_scale;
        return;
    }
}

static void add_wall_if_any(Search *search, const int cell[3], int side) {
    FncLayout *layout = search->layout;
    const FncGrid *grid = search->grid;
    FncWall wall = {locate(grid, cell, side), layout->deck->default_surface, 1, .face = -1};
    const FncPiece *piece = search->behind[side_in_block(wall.place)];
    if (!piece) {
        if (cell[side / 2] != (side % 2 ? grid->mesh->cells[side / 2] - 1 : 0)) return;
        int beyond[3];
        const FncGrid *neighbour = look_across(search, cell, side, beyond);
        if (neighbour && !fnc_is_solid(layout, neighbour, beyond)) return;
        if (neighbour) piece = piece_holding(neighbour, beyond);
    }
    if (piece) {
        wall.surface = piece->obstruction->surfaces[side ^ 1];
        wall.area_scale = piece->area_scale[side / 2];
        wall.on_obstruction = true;
    }
    apply_first_vent(grid, cell, &wall);
    FNC_PUSH(layout->deck->arena, layout->walls, wall);
}

static void add_walls(Search search) {
    find_neighbours(&search);
    for (int b = 0; b < fnc_block_count(search.grid); b++) {
        FncRange block = fnc_block_range(search.grid, b);
        mark_pieces(&search, block);
        FNC_EACH_CELL(cell, block) {
            if (fnc_is_solid(search.layout, search.grid, cell)) continue;
            for (int side = 0; side < 6; side++) add_wall_if_any(&search, cell, side);
        }
    }
}

static int finest_first(const void *left, const void *right) {
    const FncMesh *a = (*(FncGrid *const *)left)->mesh;
    const FncMesh *b = (*(FncGrid *const *)right)->mesh;
    if (a->h != b->h) return a->h < b->h ? -1 : 1;
    return (int)(a - b);
}

FncLayout *fnc_layout_new(const FncDeck *deck) {
    int count = deck->meshes.count;
    FncLayout *layout = FNC_NEW(deck->arena, FncLayout, 1);
    *layout = (FncLayout){.deck = deck, .grids = FNC_NEW(deck->arena, FncGrid, count)};
    FncGrid **order = FNC_NEW(deck->arena, FncGrid *, count);
    int blocks = 0;
    for (int m = 0; m < count; m++) {
        FncGrid *grid = order[m] = &layout->grids[m];
        grid->mesh = &deck->meshes.at[m];
        grid->snapped = fnc_snap(deck, grid->mesh);
        for (int axis = 0; axis < 3; axis++)
            grid->blocks[axis] = (int)fnc_ceil_div(grid->mesh->cells[axis], FNC_CELLS);
        blocks += fnc_block_count(grid);
    }
    qsort((void *)order, (size_t)count, sizeof(FncGrid *), finest_first);
    layout->geometry.blocks.at = FNC_NEW(deck->arena, FncBlock, blocks);
    for (int m = 0; m < count; m++) add_blocks(layout, order[m]);
    const FncPiece **behind = FNC_NEW(deck->arena, const FncPiece *, BLOCK_SIDES);
    for (int m = 0; m < count; m++) add_walls((Search){layout, order[m], .behind = behind});
    return layout;
}

#include "runtime/fds/faces.h"

/* The first tags are the fuel roles. */
enum { TAG_BUILDING = FNC_FUEL_ROLES, TAG_GROUND };
enum { SIDE_BELOW = 4 };

/* The columns of one block that lie under an obstruction or within one cell of that. */
typedef struct {
    int block;
    bool near[FNC_CELLS][FNC_CELLS]; /* [y][x] */
} Footprint;

static void mark_piece(Footprint *footprint, const FncBlock *block, const FncMesh *mesh,
                       const FncPiece *piece) {
    FncRange columns = {.high = {0, 0, 1}};
    for (int axis = 0; axis < 2; axis++) {
        double offset = mesh->box.low[axis] - block->origin[axis];
        double low = (offset + piece->range.low[axis] * mesh->h) / block->h - 1 + 1e-3;
        double high = (offset + piece->range.high[axis] * mesh->h) / block->h + 2 - 1e-3;
        columns.low[axis] = (int)FNC_MAX(0, FNC_MIN(low, FNC_CELLS));
        columns.high[axis] = (int)FNC_MAX(0, FNC_MIN(high, FNC_CELLS));
    }
    FNC_EACH_CELL(column, columns) footprint->near[column[1]][column[0]] = true;
}

static bool in_ground_strip(const FncLayout *layout, const FncWall *wall, Footprint *footprint) {
    const FncDeck *deck = layout->deck;
    const FncBlock *block = &layout->geometry.blocks.at[wall->place.block];
    if (wall->place.side != SIDE_BELOW || wall->surface->open ||
        block->origin[2] > deck->domain.low[2] + block->h / 2)
        return false;
    if (footprint->block != wall->place.block) {
        *footprint = (Footprint){.block = wall->place.block};
        for (const FncGrid *grid = layout->grids; grid < layout->grids + deck->meshes.count; grid++)
            FNC_EACH(piece, grid->snapped.pieces) mark_piece(footprint, block, grid->mesh, piece);
    }
    return footprint->near[wall->place.cell[1]][wall->place.cell[0]];
}

void fnc_choose_faces(FncLayout *layout, FncFuels fuels, bool ground_strip) {
    FncArena *arena = layout->deck->arena;
    FncGeometry *geometry = &layout->geometry;
    for (int role = 0; role < FNC_FUEL_ROLES; role++)
        FNC_PUSH(arena, geometry->tags, fnc_fuel_roles[role]);
    FNC_PUSH(arena, geometry->tags, "building");
    FNC_PUSH(arena, geometry->tags, "ground");
    Footprint footprint = {.block = -1};
    FNC_EACH(wall, layout->walls) {
        if (!wall->on_obstruction && !(ground_strip && in_ground_strip(layout, wall, &footprint)))
            continue;
        FncFace face = wall->place;
        face.emissivity = (float)wall->surface->emissivity;
        face.tags = 1U << (wall->on_obstruction ? TAG_BUILDING : TAG_GROUND);
        FNC_EACH(fuel, fuels)
            if (fuel->surface == wall->surface) face.tags |= 1U << fuel->role;
        wall->face = geometry->faces.count;
        FNC_PUSH(arena, geometry->faces, face);
    }
}

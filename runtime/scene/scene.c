/* Checks a geometry, and makes a tile of each block. */
#include "runtime/scene/layout.h"

#include <math.h>

/* In finest cells. Positions in ticks must stay exact in a double. */
static const double WIDEST_DOMAIN = 0x1p24;

static bool check_blocks(const FncGeometry *geometry, FncError *err) {
    int count = geometry->blocks.count, most = FNC_ROW_MASK / FNC_TILE_ROWS;
    if (count < 1 || count > most)
        return fnc_fail(err, "the scene has %d blocks; it must have from 1 to %d", count, most);
    for (int b = 0; b < count; b++) {
        const FncBlock *block = &geometry->blocks.at[b];
        bool sound = isnormal(block->h) && block->h > 0;
        for (int axis = 0; axis < 3; axis++)
            sound &= isfinite(block->origin[axis]) && block->cells[axis] >= 1 &&
                     block->cells[axis] <= FNC_CELLS;
        if (!sound)
            return fnc_fail(err,
                            "block %d needs a finite origin, a positive cell size and 1 to %d "
                            "cells on each axis",
                            b + 1, FNC_CELLS);
    }
    return true;
}

static bool check_faces(const FncGeometry *geometry, FncError *err) {
    if (geometry->tags.count > 32) return fnc_fail(err, "a scene can have at most 32 surface tags");
    for (int f = 0; f < geometry->faces.count; f++) {
        const FncFace *face = &geometry->faces.at[f];
        bool sound = face->block >= 0 && face->block < geometry->blocks.count && face->side < 6;
        for (int axis = 0; axis < 3 && sound; axis++)
            sound = face->cell[axis] < geometry->blocks.at[face->block].cells[axis];
        if (!sound) return fnc_fail(err, "face %d is not a side of a cell of any block", f + 1);
    }
    return true;
}

/* A position that misses a corner of the finest lattice by rounding alone is moved onto it. */
static double position_in_ticks(double cells) {
    return fabs(cells - round(cells)) < 0.005 ? round(cells) * FNC_TICKS : round(cells * FNC_TICKS);
}

static bool place_block(FncScene *scene, int number, FncError *err) {
    const FncBlock *block = &scene->geometry->blocks.at[number];
    FncTile *tile = &scene->blocks[number];
    *tile = (FncTile){.h = fnc_spacing(scene, block->h), .block = number};
    if (number && tile->h < tile[-1].h)
        return fnc_fail(err, "block %d is finer than the one before it", number + 1);
    if (tile->h != round(tile->h))
        return fnc_fail(err, "cells of %g m are not a simple multiple of the finest, of %g m",
                        block->h, scene->finest);
    FncBox box;
    for (int axis = 0; axis < 3; axis++) {
        tile->origin[axis] = box.low[axis] =
            position_in_ticks((block->origin[axis] - scene->origin[axis]) / scene->finest);
        box.high[axis] = box.low[axis] + block->cells[axis] * tile->h;
        if (box.high[axis] > WIDEST_DOMAIN * FNC_TICKS)
            return fnc_fail(err, "the domain is more than %.0f of its finest cells (%g m) wide",
                            WIDEST_DOMAIN, scene->finest);
    }
    fnc_tile_cover(&scene->arena, tile, box);
    scene->box = fnc_box_around(scene->box, box);
    return true;
}

static bool check_overlaps(const FncScene *scene, FncArena *scratch, FncError *err) {
    int count = scene->geometry->blocks.count, *found = FNC_NEW(scratch, int, count);
    FncBox *boxes = FNC_NEW(scratch, FncBox, count);
    for (int b = 0; b < count; b++) boxes[b] = scene->blocks[b].patches.at->box;
    FncBoxIndex index = fnc_box_index(scratch, boxes, count);
    for (int b = 0; b < count; b++)
        for (int i = fnc_box_search(&index, &boxes[b], found) - 1; i >= 0 && found[i] > b; i--) {
            if (!fnc_boxes_overlap(&boxes[b], &boxes[found[i]])) continue;
            const double *p = scene->geometry->blocks.at[b].origin;
            const double *q = scene->geometry->blocks.at[found[i]].origin;
            return fnc_fail(err, "the blocks at (%g, %g, %g) and (%g, %g, %g) overlap", p[0], p[1],
                            p[2], q[0], q[1], q[2]);
        }
    return true;
}

/* The share of gas among the block's cells that touch each corner. */
static void find_phi(const FncBlock *block, float *phi) {
    const int *n = block->cells;
    for (int z = 0; z <= n[2]; z++)
        for (int y = 0; y <= n[1]; y++)
            for (int x = 0; x <= n[0]; x++) {
                /* At a side of the block the inner cells count twice, which keeps the share. */
                int xs[] = {FNC_MAX(x - 1, 0), FNC_MIN(x, n[0] - 1)};
                int ys[] = {FNC_MAX(y - 1, 0), FNC_MIN(y, n[1] - 1)};
                int zs[] = {FNC_MAX(z - 1, 0), FNC_MIN(z, n[2] - 1)}, gas = 0;
                for (int k = 0; k < 2; k++)
                    for (int j = 0; j < 2; j++) {
                        const uint8_t *solid = block->solid[zs[k]][ys[j]];
                        gas += !solid[xs[0]] + !solid[xs[1]];
                    }
                phi[fnc_tile_row((int[]){x, y, z})] = (float)gas / 8;
            }
}

static bool make_tiles(FncScene *scene, FncArena *scratch, FncError *err) {
    const FncBlock *blocks = scene->geometry->blocks.at;
    int count = scene->geometry->blocks.count;
    scene->finest = blocks[0].h;
    for (int axis = 0; axis < 3; axis++) {
        scene->origin[axis] = INFINITY;
        for (int b = 0; b < count; b++)
            scene->origin[axis] = fmin(scene->origin[axis], blocks[b].origin[axis]);
    }
    scene->blocks = FNC_NEW(&scene->arena, FncTile, count);
    for (int b = 0; b < count; b++) FNC_TRY(place_block(scene, b, err));
    FNC_TRY(check_overlaps(scene, scratch, err));

    float *phi = FNC_NEW(&scene->arena, float, (int64_t)count *FNC_TILE_ROWS);
#pragma omp parallel for
    for (int b = 0; b < count; b++) {
        scene->blocks[b].phi = phi + (int64_t)b * FNC_TILE_ROWS;
        find_phi(&blocks[b], scene->blocks[b].phi);
    }
    return true;
}

FncScene *fnc_scene_new(const FncGeometry *geometry, FncError *err) {
    if (!check_blocks(geometry, err) || !check_faces(geometry, err)) return NULL;
    FncArena arena = {0}, scratch = {0};
    FncScene *scene = FNC_NEW(&arena, FncScene, 1);
    *scene = (FncScene){.arena = arena, .geometry = geometry};
    bool made = make_tiles(scene, &scratch, err);
    fnc_arena_free(&scratch);
    if (made) return scene;
    fnc_scene_free(scene);
    return NULL;
}

void fnc_scene_free(FncScene *scene) {
    if (!scene) return;
    FncArena arena = scene->arena; /* the scene itself is in it */
    fnc_arena_free(&arena);
}

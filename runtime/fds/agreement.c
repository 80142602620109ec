#include "runtime/fds/agreement.h"

#include <math.h>

static bool same_grid(const FncSmvMesh *ran, const FncMesh *mesh) {
    double slack = 1e-4 + 1e-3 * mesh->h; /* the index has five decimals */
    for (int axis = 0; axis < 3; axis++)
        if (ran->cells[axis] != mesh->cells[axis] ||
            fabs(ran->box.low[axis] - mesh->box.low[axis]) > slack ||
            fabs(ran->box.high[axis] - mesh->box.high[axis]) > slack)
            return false;
    return true;
}

static bool same_solids(const FncSmvMesh *ran, const FncLayout *layout, const FncGrid *grid) {
    for (int b = 0; b < fnc_block_count(grid); b++) {
        uint8_t solid[FNC_CELLS][FNC_CELLS][FNC_CELLS] = {0};
        FncRange block = fnc_block_range(grid, b);
        FNC_EACH(obstruction, ran->obstructions) {
            FncRange part = fnc_range_common(*obstruction, block);
            FNC_EACH_CELL(cell, part)
            solid[cell[2] % FNC_CELLS][cell[1] % FNC_CELLS][cell[0] % FNC_CELLS] = 1;
        }
        if (memcmp(solid, layout->geometry.blocks.at[grid->first_block + b].solid, sizeof solid) !=
            0)
            return false;
    }
    return true;
}

bool fnc_check_agreement(const FncSmv *smv, const FncLayout *layout, FncError *err) {
    const FncDeck *deck = layout->deck;
    if (smv->meshes.count != deck->meshes.count)
        return fnc_fail(err,
                        "%s: has %d meshes and %s has %d; one is cut, or changed since the run",
                        smv->path, smv->meshes.count, deck->path, deck->meshes.count);
    for (int m = 0; m < deck->meshes.count; m++) {
        const FncSmvMesh *ran = &smv->meshes.at[m];
        bool grid = same_grid(ran, &deck->meshes.at[m]);
        /* The index also lists obstructions that are switched off. */
        if (!grid || (!smv->hides_obstructions && !same_solids(ran, layout, &layout->grids[m])))
            return fnc_fail(err, "%s: mesh %d has other %s than in %s; was the deck changed?",
                            smv->path, m + 1, grid ? "solid cells" : "bounds or cells", deck->path);
    }
    return true;
}

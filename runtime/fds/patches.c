#include "runtime/fds/patches.h"

/* Rounding leaves about 1e-7. More means that FDS exposed other faces than the deck implies. */
static const double most_miss = 1e-3;

/* The patch's lower-numbered axis, which runs fastest, or its other one. */
static int extent(const FncPatch *patch, int which) {
    int axis = which + (which >= patch->side / 2);
    return patch->nodes.high[axis] - patch->nodes.low[axis];
}

static bool match_patch(const FncLayout *layout, const FncGrid *grid, const FncFrameFile *file,
                        int index, bool *supplied, FncSuppliers *suppliers, FncError *err) {
    FncArena *arena = layout->deck->arena;
    const FncPatch *patch = &file->patches.at[index];
    FncRange whole = fnc_mesh_range(grid->mesh);
    for (int axis = 0; axis < 3; axis++)
        if (patch->nodes.high[axis] > whole.high[axis])
            return fnc_fail(err, "%s: patch %d lies outside its mesh", file->path, index + 1);
    FncRange front = fnc_range_common(
        fnc_range_facing(patch->nodes, patch->side, patch->nodes.low[patch->side / 2]), whole);
    bool wanted = false;
    FNC_EACH_CELL(cell, front) {
        const FncWall *wall = fnc_find_wall(layout, grid, cell, patch->side);
        wanted |= wall && wall->face >= 0 && !supplied[wall->face];
    }
    if (!wanted) return true;
    int count = extent(patch, 0) * extent(patch, 1);
    bool *exposed = FNC_NEW(arena, bool, count);
    FncSupplier supplier = {index,
                            {extent(patch, 0), extent(patch, 1), exposed, NULL},
                            FNC_NEW(arena, int, count),
                            FNC_NEW(arena, double, count)};
    int n = 0;
    FNC_EACH_CELL(cell, front) {
        const FncWall *wall = fnc_find_wall(layout, grid, cell, patch->side);
        bool takes = wall && wall->face >= 0 && !supplied[wall->face];
        if (takes) supplied[wall->face] = true;
        exposed[n] = wall;
        supplier.faces[n++] = takes ? wall->face : -1;
    }
    if (!fnc_corner_rule_factor(arena, &supplier.rule))
        return fnc_fail(err, "%s: patch %d, of %d x %d faces, is too large; split its mesh",
                        file->path, index + 1, supplier.rule.across, supplier.rule.down);
    FNC_PUSH(arena, *suppliers, supplier);
    return true;
}

/* A side of the mesh can hold an obstruction's faces too; the smaller patch recovers them best. */
bool fnc_match_patches(const FncLayout *layout, const FncGrid *grid, const FncFrameFile *file,
                       bool *supplied, FncSuppliers *suppliers, FncError *err) {
    for (int of_obstructions = 1; of_obstructions >= 0; of_obstructions--)
        for (int i = 0; i < file->patches.count; i++)
            if (file->patches.at[i].on_obstruction == of_obstructions)
                FNC_TRY(match_patch(layout, grid, file, i, supplied, suppliers, err));
    return true;
}

bool fnc_recover_faces(FncSuppliers suppliers, const FncFrameFile *file, bool cell_centred,
                       const float *words, float *values, FncError *err) {
    FNC_EACH(supplier, suppliers) {
        const FncCornerRule *rule = &supplier->rule;
        const float *stored = words + file->patches.at[supplier->patch].first;
        double miss = cell_centred ? 0 : fnc_corner_rule_invert(rule, stored, supplier->recovered);
        if (miss > most_miss)
            return fnc_fail(
                err,
                "%s: at %g s the corners of patch %d are not means of its exposed faces "
                "(off by %.2g of the largest); is the deck the one that was run?",
                file->path, words[FNC_TIME_WORD], supplier->patch + 1, miss);
        /* A cell-centred patch keeps the corners' shape, with its last row and column unused. */
        for (int i = 0; i < rule->across * rule->down; i++)
            if (supplier->faces[i] >= 0)
                values[supplier->faces[i]] =
                    cell_centred ? stored[i + i / rule->across] : (float)supplier->recovered[i];
    }
    return true;
}

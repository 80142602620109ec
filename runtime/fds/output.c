#include "runtime/fds/output.h"

#include "runtime/fds/agreement.h"
#include "runtime/fds/patches.h"

/* One quantity in one mesh. */
typedef struct {
    const FncSmvFile *entry; /* NULL: FDS wrote none */
    FncFrameFile file;
    int timeline;
} Part;

typedef struct {
    const FncSmvFile *first;
    Part *parts; /* by mesh */
} Field;

/* FDS gives all of a mesh's boundary files the same patches, so they are matched once. */
typedef struct {
    const FncFrameFile *file;
    FncSuppliers suppliers;
} Matching;

struct FncOutputFiles {
    FncArena *arena;
    const FncLayout *layout;
    int meshes;
    FNC_LIST(Field) fields; /* as FncOutput.quantities */
    FNC_LIST(FncTimeline) timelines;
    int last_timeline[2]; /* of slices and of boundary files, from 1 */
    Matching *matchings;  /* by mesh */
    bool *supplied;       /* by face */
    int64_t most_words;
    float *words;
};

static bool fills_mesh(const FncRange *nodes, const FncMesh *mesh) {
    FncRange whole = fnc_mesh_range(mesh);
    return memcmp(nodes, &whole, sizeof whole) == 0;
}

static bool same_field(const FncSmvFile *a, const FncSmvFile *b) {
    return a->boundary == b->boundary && a->cell_centred == b->cell_centred &&
           fnc_same(a->quantity, b->quantity);
}

/* Groups the boundary files, and the slices that have a value for every corner of their mesh. */
static void gather_fields(FncOutputFiles *files, const FncSmv *smv) {
    FNC_EACH(entry, smv->files) {
        const FncMesh *mesh = files->layout->grids[entry->mesh].mesh;
        if (!entry->boundary && (entry->cell_centred || !fills_mesh(&entry->nodes, mesh))) continue;
        int f = 0;
        while (f < files->fields.count && !same_field(files->fields.at[f].first, entry)) f++;
        if (f == files->fields.count)
            FNC_PUSH(files->arena, files->fields,
                     {entry, FNC_NEW(files->arena, Part, files->meshes)});
        Part *part = &files->fields.at[f].parts[entry->mesh];
        if (!part->entry) part->entry = entry;
    }
}

/* Files of one kind and length share a timeline unread; each read checks its frame's time. */
static bool find_timeline(FncOutputFiles *files, Part *part, FncError *err) {
    int *last = &files->last_timeline[part->entry->boundary];
    if (!*last || files->timelines.at[*last - 1].file->frames != part->file.frames) {
        FncTimeline timeline;
        FNC_TRY(fnc_timeline_read(files->arena, &part->file, &timeline, err));
        FNC_PUSH(files->arena, files->timelines, timeline);
        *last = files->timelines.count;
    }
    part->timeline = *last - 1;
    return true;
}

static bool same_patches(const FncFrameFile *a, const FncFrameFile *b) {
    bool same = a->patches.count == b->patches.count;
    for (int i = 0; same && i < a->patches.count; i++)
        same = a->patches.at[i].side == b->patches.at[i].side &&
               !memcmp(&a->patches.at[i].nodes, &b->patches.at[i].nodes, sizeof(FncRange));
    return same;
}

static bool open_part(FncOutputFiles *files, Part *part, FncError *err) {
    const FncSmvFile *entry = part->entry;
    const FncGrid *grid = &files->layout->grids[entry->mesh];
    FNC_TRY(fnc_frames_open(files->arena, entry->path, entry->boundary, &part->file, err));
    FNC_TRY(find_timeline(files, part, err));
    files->most_words = FNC_MAX(files->most_words, part->file.frame_words);
    if (!entry->boundary)
        return fills_mesh(&part->file.patches.at->nodes, grid->mesh) ||
               fnc_fail(err, "%s: its bounds are not those of mesh %d", entry->path,
                        entry->mesh + 1);
    Matching *matching = &files->matchings[entry->mesh];
    if (!matching->file) {
        matching->file = &part->file;
        FNC_TRY(fnc_match_patches(files->layout, grid, &part->file, files->supplied,
                                  &matching->suppliers, err));
    }
    return same_patches(matching->file, &part->file) ||
           fnc_fail(err, "%s: has other patches than %s", entry->path, matching->file->path);
}

/* The first mesh in which the field lacks values, or -1. A mesh with no faces needs no boundary
 * file. */
static int first_gap(const FncOutputFiles *files, const Field *field) {
    const FncLayout *layout = files->layout;
    bool boundary = field->first->boundary;
    int face = 0;
    while (face < layout->geometry.faces.count && files->supplied[face]) face++;
    int bare = face < layout->geometry.faces.count ? layout->geometry.faces.at[face].block : -1;
    for (int m = 0; m < files->meshes; m++) {
        const FncGrid *grid = &layout->grids[m];
        if (!field->parts[m].entry && (!boundary || files->matchings[m].suppliers.count)) return m;
        if (boundary && bare >= grid->first_block &&
            bare < grid->first_block + fnc_block_count(grid))
            return m;
    }
    return -1;
}

/* A cell-centred boundary file takes the plain name unless the run has it on corners too. */
static const char *name_field(const FncOutputFiles *files, const FncSmvFile *entry) {
    bool twin = false;
    FNC_EACH(other, files->fields)
        twin |= entry->cell_centred && other->first->boundary && !other->first->cell_centred &&
                fnc_same(other->first->quantity, entry->quantity);
    bool renamed = fnc_same(entry->quantity, "NET HEAT FLUX"); /* after FDS 6.7.5 */
    char *name = fnc_format(files->arena, "%s%s", renamed ? "TOTAL HEAT FLUX" : entry->quantity,
                            twin ? " CELL_CENTERED" : "");
    for (char *slash = strchr(name, '/'); slash; slash = strchr(slash, '/'))
        *slash = '_'; /* it would be a path in HDF5 */
    return name;
}

static void keep_whole_fields(FncOutput *output, const FncSmv *smv, FncNames *notes) {
    FncOutputFiles *files = output->files;
    __typeof__(files->fields) kept = {0};
    FNC_EACH(field, files->fields) {
        const FncSmvFile *entry = field->first;
        int gap = first_gap(files, field);
        if (gap >= 0) {
            FNC_PUSH(files->arena, *notes,
                     fnc_format(files->arena, "%s: '%s' is left out: it lacks %s of mesh %d",
                                smv->path, entry->quantity,
                                entry->boundary ? "some faces" : "the corners", gap + 1));
            continue;
        }
        FNC_PUSH(files->arena, kept, *field);
        FNC_PUSH(files->arena, output->quantities,
                 {name_field(files, entry), entry->units, entry->boundary});
    }
    files->fields = kept;
}

static bool open_output(FncOutput *output, const FncSmv *smv, FncNames *notes, FncError *err) {
    FncOutputFiles *files = output->files;
    const FncLayout *layout = files->layout;
    FNC_TRY(fnc_check_agreement(smv, layout, err));
    gather_fields(files, smv);
    if (!files->fields.count)
        return fnc_fail(
            err, "%s: lists no volume slice and no boundary file. FDS writes one with\n%s",
            smv->path, fnc_quantity_request(files->arena, "TEMPERATURE", false, &layout->geometry));
    FNC_EACH(field, files->fields)
        for (Part *part = field->parts; part < field->parts + files->meshes; part++)
            if (part->entry) FNC_TRY(open_part(files, part, err));
    keep_whole_fields(output, smv, notes);
    files->words = FNC_NEW(files->arena, float, files->most_words);
    return fnc_shared_times(layout->deck, files->timelines.at, files->timelines.count,
                            &output->times, notes, err);
}

FncOutput *fnc_output_open(const FncSmv *smv, const FncLayout *layout, FncNames *notes,
                           FncError *err) {
    FncArena *arena = layout->deck->arena;
    int meshes = layout->deck->meshes.count;
    FncOutput *output = FNC_NEW(arena, FncOutput, 1);
    output->files = FNC_NEW(arena, FncOutputFiles, 1);
    *output->files =
        (FncOutputFiles){arena, layout, meshes, .matchings = FNC_NEW(arena, Matching, meshes),
                         .supplied = FNC_NEW(arena, bool, layout->geometry.faces.count)};
    return open_output(output, smv, notes, err) ? output : NULL;
}

/* Rows of a part-full tile that lie beyond its block get 0. */
static void copy_to_tiles(const FncGrid *grid, const float *nodes, float *values) {
    int64_t width = grid->mesh->cells[0] + 1;
    int64_t depth = grid->mesh->cells[1] + 1;
    for (int b = 0; b < fnc_block_count(grid); b++) {
        FncRange block = fnc_block_range(grid, b);
        float *tile = values + (int64_t)(grid->first_block + b) * FNC_TILE_ROWS;
        memset(tile, 0, FNC_TILE_ROWS * sizeof *tile);
        for (int64_t z = block.low[2]; z <= block.high[2]; z++)
            for (int64_t y = block.low[1]; y <= block.high[1]; y++)
                memcpy(tile + (z - block.low[2]) * FNC_PLANE + (y - block.low[1]) * FNC_SIDE,
                       nodes + (z * depth + y) * width + block.low[0],
                       (size_t)(block.high[0] - block.low[0] + 1) * sizeof *tile);
    }
}

bool fnc_output_read(FncOutput *output, int quantity, int frame, float *values, FncError *err) {
    FncOutputFiles *files = output->files;
    const Field *field = &files->fields.at[quantity];
    double time = output->times.at[frame];
    for (int m = 0; m < files->meshes; m++) {
        const Part *part = &field->parts[m];
        FncSuppliers suppliers = files->matchings[m].suppliers;
        if (field->first->boundary && !suppliers.count) continue;
        int stored = fnc_timeline_find(&files->timelines.at[part->timeline], time);
        FNC_TRY(fnc_frames_read(&part->file, stored, files->words, err));
        if (files->words[FNC_TIME_WORD] != time)
            return fnc_fail(err, "%s: frame %d is at %g s, but at %g s in the run's other files",
                            part->file.path, stored, files->words[FNC_TIME_WORD], time);
        if (field->first->boundary)
            FNC_TRY(fnc_recover_faces(suppliers, &part->file, field->first->cell_centred,
                                      files->words, values, err));
        else
            copy_to_tiles(&files->layout->grids[m], files->words + part->file.patches.at->first,
                          values);
    }
    return true;
}

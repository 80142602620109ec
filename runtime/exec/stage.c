#include "runtime/exec/stage.h"

#include "ir/ops/build.h"
#include "kernels/args.h"
#include "runtime/exec/holding.h"

#include <stdlib.h>

typedef struct {
    FncSpace space;
    const char *name; /* empty for the spare tiles' numbers */
    void *memory;
} Uploaded;

typedef struct {
    FncMap map;
    int source;
    FncDeviceMap *device;
} Map;

typedef struct {
    FncMap map;
    FncSparse sparse;
} HostMap;

typedef struct {
    const FncDeviceMap **terms;
    int count;
    FncDeviceMap *device;
} Sum;

struct FncStage {
    FncHolding held;
    FncScene *scene;
    FNC_LIST(Uploaded) uploaded;
    FNC_LIST(Map) maps;
    FNC_LIST(Sum) sums;
    FncArena host;
    FNC_LIST(HostMap) host_maps;
};

FncStage *fnc_stage_new(FncDevice *device, const FncGeometry *geometry, FncError *err) {
    FncScene *scene = fnc_scene_new(geometry, err);
    if (!scene) return NULL;
    FncStage *stage = fnc_holder_new(device, sizeof *stage);
    stage->scene = scene;
    return stage;
}

void fnc_stage_trim(FncStage *stage) {
    fnc_arena_free(&stage->host);
    stage->host_maps.count = 0;
}

void fnc_stage_free(FncStage *stage) {
    if (!stage) return;
    fnc_stage_trim(stage);
    fnc_scene_free(stage->scene);
    fnc_release(&stage->held);
}

FncDevice *fnc_stage_device(FncStage *stage) { return stage->held.device; }

bool fnc_stage_extent(FncStage *stage, FncSpace space, FncExtent *extent, FncError *err) {
    return fnc_scene_extent(stage->scene, space, extent, err);
}

static void *find_uploaded(const FncStage *stage, FncSpace space, const char *name) {
    FNC_EACH(old, stage->uploaded)
        if (fnc_same_space(old->space, space) && fnc_same(old->name, name)) return old->memory;
    return NULL;
}

static void *upload(FncStage *stage, FncSpace space, const char *name, const void *host,
                    size_t bytes, FncError *err) {
    Uploaded made = {space, fnc_format(&stage->held.arena, "%s", name),
                     fnc_hold_copy(&stage->held, host, bytes)};
    FNC_PUSH(&stage->held.arena, stage->uploaded, made);
    return fnc_device_wait(stage->held.device, err) ? made.memory : NULL;
}

void *fnc_stage_values(FncStage *stage, FncSpace space, const char *name, FncError *err) {
    void *memory = *name ? find_uploaded(stage, space, name) : NULL;
    FncExtent extent;
    if (memory || !fnc_stage_extent(stage, space, &extent, err)) return memory;
    float *values = FNC_NEW(&stage->host, float, extent.rows);
    if (!fnc_scene_values(stage->scene, space, name, values, err)) return NULL;
    return upload(stage, space, name, values, (size_t)extent.rows * sizeof(float), err);
}

void *fnc_stage_spares(FncStage *stage, FncSpace space, FncError *err) {
    void *memory = find_uploaded(stage, space, "");
    FncExtent extent;
    if (memory || !fnc_stage_extent(stage, space, &extent, err)) return memory;
    return upload(stage, space, "", extent.spare, (size_t)extent.tiles * sizeof(int32_t), err);
}

static bool host_map(FncStage *stage, const FncMap *map, FncSparse *sparse, FncError *err) {
    FNC_EACH(old, stage->host_maps) {
        *sparse = old->sparse;
        if (fnc_same_map(&old->map, map)) return true;
    }
    FNC_TRY(fnc_scene_map(stage->scene, map, &stage->host, sparse, err));
    FNC_PUSH(&stage->host, stage->host_maps, (HostMap){*map, *sparse});
    return true;
}

/* Chunks that read the same rows then run at the same time, and find them in the cache. */
static int by_first_source(const void *a, const void *b, void *entries) {
    unsigned x = ((FncEntry *)entries)[((const FncRowChunk *)a)->begin].from;
    unsigned y = ((FncEntry *)entries)[((const FncRowChunk *)b)->begin].from;
    return (x > y) - (x < y);
}

/* Uploads the long rows, and returns the map without them. */
static FncSparse split_long_rows(FncStage *stage, FncArena *arena, FncSparse whole,
                                 uint32_t longest, unsigned sums_source, FncDeviceMap *made) {
    size_t short_count = 0, long_count = 0;
    for (int64_t row = 0; row < whole.rows; row++) {
        uint32_t length = whole.start[row + 1] - whole.start[row];
        short_count += length > longest ? 1 : length;
        long_count += length > longest ? length : 0;
    }
    if (!long_count) return whole;
    FncSparse rest = {whole.rows, FNC_NEW(arena, uint32_t, whole.rows + 1),
                      FNC_NEW(arena, FncEntry, short_count)};
    FncEntry *long_entries = FNC_NEW(arena, FncEntry, long_count);
    FNC_LIST(FncRowChunk) chunks = {0};
    uint32_t at = 0, long_at = 0;
    for (int64_t row = 0; row < whole.rows; rest.start[++row] = at) {
        const FncEntry *entries = whole.entries + whole.start[row];
        uint32_t length = whole.start[row + 1] - whole.start[row],
                 parts = (uint32_t)fnc_ceil_div(length, FNC_CHUNK_ENTRIES);
        if (length <= longest) {
            for (uint32_t i = 0; i < length; i++) rest.entries[at++] = entries[i];
            continue;
        }
        memcpy(long_entries + long_at, entries, length * sizeof(FncEntry));
        for (uint32_t part = 0; part < parts; part++)
            FNC_PUSH(arena, chunks,
                     (FncRowChunk){.begin = long_at + part * FNC_CHUNK_ENTRIES,
                                   .end = long_at + FNC_MIN(length, (part + 1) * FNC_CHUNK_ENTRIES),
                                   .row = (unsigned)made->long_rows,
                                   .first_part = (unsigned)made->parts,
                                   .parts = parts,
                                   .part = part});
        long_at += length;
        made->parts += parts > 1 ? parts : 0;
        rest.entries[at++] =
            (FncEntry){sums_source << FNC_ROW_BITS | (unsigned)made->long_rows++, 1};
    }
    qsort_r(chunks.at, (size_t)chunks.count, sizeof(FncRowChunk), by_first_source, long_entries);
    made->chunk_count = chunks.count;
    made->chunks =
        fnc_hold_copy(&stage->held, chunks.at, (size_t)chunks.count * sizeof(FncRowChunk));
    made->long_entries = fnc_hold_copy(&stage->held, long_entries, long_count * sizeof(FncEntry));
    return rest;
}

static void upload_sparse(FncStage *stage, FncSparse sparse, FncDeviceMap *made) {
    made->rows = sparse.rows;
    made->entry_count = sparse.start[sparse.rows];
    made->starts =
        fnc_hold_copy(&stage->held, sparse.start, (size_t)(sparse.rows + 1) * sizeof(uint32_t));
    made->entries =
        fnc_hold_copy(&stage->held, sparse.entries, (size_t)made->entry_count * sizeof(FncEntry));
}

/* A warp waits for its longest row. Pooling to twice the size has 27 entries in nearly every row,
 * so no thread idles, and a warp to each row would cost more. */
static uint32_t longest_short_row(const FncNode *resample) {
    const FncMap *map = resample->attr.map;
    bool halves = map->rule == FNC_RULE_POOL && map->to.size == 2 * map->from[0].space.size;
    return halves && fnc_transposed_source(resample) < 0 ? 32 : 12;
}

const FncDeviceMap *fnc_stage_map(FncStage *stage, const FncNode *resample, FncError *err) {
    const FncMap *map = resample->attr.map;
    int source = fnc_transposed_source(resample);
    FNC_EACH(old, stage->maps)
        if (old->source == source && fnc_same_map(&old->map, map)) return old->device;
    FncSparse sparse;
    FncExtent columns;
    if (!host_map(stage, map, &sparse, err) ||
        !fnc_stage_extent(stage, map->from[FNC_MAX(source, 0)].space, &columns, err))
        return NULL;

    FncArena scratch = {0};
    FncDeviceMap *made = FNC_NEW(&stage->held.arena, FncDeviceMap, 1);
    if (source >= 0) sparse = fnc_sparse_transpose(&scratch, &sparse, source, columns.rows);
    if (fnc_device_info(stage->held.device)->target.backend == FNC_CUDA)
        sparse = split_long_rows(stage, &scratch, sparse, longest_short_row(resample),
                                 source < 0 ? (unsigned)map->count : 1, made);
    upload_sparse(stage, sparse, made);
    fnc_arena_free(&scratch);
    FNC_PUSH(&stage->held.arena, stage->maps, (Map){*map, source, made});
    return fnc_device_wait(stage->held.device, err) ? made : NULL;
}

static FncSparse download_sparse(FncStage *stage, FncArena *arena, const FncDeviceMap *map) {
    FncSparse sparse = {map->rows, FNC_NEW(arena, uint32_t, map->rows + 1),
                        FNC_NEW(arena, FncEntry, map->entry_count)};
    if (!map->entry_count) return sparse;
    fnc_device_download(stage->held.device, sparse.start, map->starts,
                        (size_t)(map->rows + 1) * sizeof(uint32_t));
    fnc_device_download(stage->held.device, sparse.entries, map->entries,
                        (size_t)map->entry_count * sizeof(FncEntry));
    return sparse;
}

static FncSparse add_maps(FncStage *stage, FncArena *arena, const Sum *sum, FncNodes resamples) {
    FncSparse *terms = FNC_NEW(arena, FncSparse, sum->count);
    int64_t rows = sum->terms[0]->rows, entries = 0;
    for (int k = 0; k < sum->count; k++) {
        terms[k] = download_sparse(stage, arena, sum->terms[k]);
        entries += sum->terms[k]->entry_count;
    }
    FncSparse all = {rows, FNC_NEW(arena, uint32_t, rows + 1), FNC_NEW(arena, FncEntry, entries)};
#pragma omp parallel for
    for (int64_t row = 0; row < rows; row++) {
        uint32_t at = 0, sources = 0;
        for (int k = 0; k < sum->count; k++) at += terms[k].start[row];
        for (int k = 0; k < sum->count; sources += (uint32_t)resamples.at[k++]->arity)
            for (uint32_t e = terms[k].start[row]; e < terms[k].start[row + 1]; e++)
                all.entries[at++] = (FncEntry){terms[k].entries[e].from + (sources << FNC_ROW_BITS),
                                               terms[k].entries[e].weight};
        all.start[row + 1] = at;
    }
    return all;
}

const FncDeviceMap *fnc_stage_sum(FncStage *stage, FncNodes resamples, FncError *err) {
    Sum sum = {FNC_NEW(&stage->held.arena, const FncDeviceMap *, resamples.count), resamples.count,
               NULL};
    for (int k = 0; k < sum.count; k++)
        if (!(sum.terms[k] = fnc_stage_map(stage, resamples.at[k], err))) return NULL;
    if (sum.count == 1) return sum.terms[0];
    FNC_EACH(old, stage->sums)
        if (old->count == sum.count &&
            !memcmp(old->terms, sum.terms, (size_t)sum.count * sizeof *sum.terms))
            return old->device;
    FncArena scratch = {0};
    sum.device = FNC_NEW(&stage->held.arena, FncDeviceMap, 1);
    upload_sparse(stage, add_maps(stage, &scratch, &sum, resamples), sum.device);
    fnc_arena_free(&scratch);
    FNC_PUSH(&stage->held.arena, stage->sums, sum);
    return fnc_device_wait(stage->held.device, err) ? sum.device : NULL;
}

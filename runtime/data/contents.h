/* The inside of a run, for the files that fill it, write it and describe it. */
#pragma once

#include "runtime/data/run.h"
#include "runtime/fds/output.h"

/* Another name for a sum of fields on corners. With no terms it is zero. */
typedef struct {
    const char *name;
    FncNames terms;
} FncAlias;

typedef struct {
    const char *name, *units;
    const double *values;
} FncTimeSeries;

struct FncRun {
    FncArena arena;
    const char *path;
    const char *kind;   /* in words */
    const char *origin; /* the name of the deck that it came from */
    FncGeometry geometry;
    int frames;
    const double *times;
    FncQuantities fields;
    FncSourceList sources;
    FNC_LIST(FncAlias) aliases;
    FNC_LIST(FncTimeSeries) series;
    FncNames roles; /* in words: which surface was taken for what */
    FncNames notes;
    const FncDeck *deck; /* NULL for a prepared file */
    FncError refusal;    /* why a valid deck or run is of no use, or empty */
    double tolerance;    /* of a compact file, else 0 */

    /* Where the fields are. */
    void *store;
    bool (*read_field)(void *store, int field, int frame, float *values, FncError *err);
    void (*close_store)(void *store);
    float *term; /* room for one field on corners, made on first use */
};

/* Like fnc_run_open, but a valid deck or run that fnc cannot use has a `refusal`. */
FncRun *fnc_run_load(const char *path, FncRunOptions options, FncError *err);

/* Each fills a run that has only its `path`. */
bool fnc_load_deck(FncRun *run, FncRunOptions options, FncError *err);
bool fnc_load_fds_run(FncRun *run, FncRunOptions options, FncError *err);
bool fnc_load_prepared(FncRun *run, FncRunOptions options, FncError *err);

static inline int64_t fnc_run_rows(const FncRun *run, bool on_faces) {
    return on_faces ? run->geometry.faces.count
                    : (int64_t)run->geometry.blocks.count * FNC_TILE_ROWS;
}

static inline int fnc_block_corners(const FncBlock *block) {
    return (block->cells[0] + 1) * (block->cells[1] + 1) * (block->cells[2] + 1);
}

static inline FncSpace fnc_space_of(const FncQuantity *field) {
    return (FncSpace){.kind = field->on_faces ? FNC_SPACE_FACES : FNC_SPACE_CORNERS};
}

/* Decks and runs in a scratch folder. */
#pragma once

#include "ir/base/file.h"
#include "ir/base/random.h"
#include "tests/support/scratch.h"

#include <math.h>
#include <unistd.h>

#define CORNERS ((FncSpace){.kind = FNC_SPACE_CORNERS})
#define FACES ((FncSpace){.kind = FNC_SPACE_FACES})
#define NO_STRIP ((FncRunOptions){.no_ground_strip = true})
#define WITH_STRIP ((FncRunOptions){})

#define assert_near(value, expected, slack)                                                        \
    do {                                                                                           \
        double value_ = (value), expected_ = (expected);                                           \
        if (!(fabs(value_ - expected_) <= (slack)))                                                \
            fail_msg("%.9g is not %.9g", value_, expected_);                                       \
    } while (0)

#define assert_says(text, words)                                                                   \
    do {                                                                                           \
        if (!strstr(text, words)) fail_msg("\"%s\" lacks \"%s\"", text, words);                    \
    } while (0)

static inline FncRun *open_run(Scratch *s, const char *path, FncRunOptions options) {
    FncError err;
    FncRun *run = fnc_run_open(path, options, &err);
    if (!run) fail_msg("%s", err.text);
    FNC_PUSH(&s->arena, s->runs, run);
    return run;
}

static inline void assert_refused(const char *path, const char *words) {
    FncError err = {};
    FncRun *run = fnc_run_open(path, WITH_STRIP, &err);
    fnc_run_close(run);
    if (run) fail_msg("expected \"%s\"", words);
    assert_says(err.text, words);
}

static inline int64_t rows_of(const FncRun *run, FncSpace space) {
    const FncGeometry *geometry = fnc_run_geometry(run);
    if (fnc_is_one(space)) return 1;
    return space.kind == FNC_SPACE_FACES ? geometry->faces.count
                                         : geometry->blocks.count * FNC_TILE_ROWS;
}

static inline float *read_values(Scratch *s, FncRun *run, const char *name, FncSpace space,
                                 int frame) {
    FncError err;
    float *values = FNC_NEW(&s->arena, float, rows_of(run, space));
    memset(values, 0xff, (size_t)rows_of(run, space) * sizeof *values); /* NaN, until written */
    if (!fnc_run_read(run, name, space, frame, values, &err)) fail_msg("%s", err.text);
    return values;
}

static inline void assert_unreadable(Scratch *s, FncRun *run, const char *name, FncSpace space,
                                     int frame, const char *words) {
    FncError err = {};
    float *values = FNC_NEW(&s->arena, float, rows_of(run, space));
    assert_false(fnc_run_read(run, name, space, frame, values, &err));
    assert_says(err.text, words);
}

static inline bool has_tag(const FncGeometry *geometry, const FncFace *face, const char *tag) {
    int bit = fnc_find_name(geometry->tags.at, geometry->tags.count, tag);
    assert_true(bit >= 0);
    return bit >= 0 && face->tags >> bit & 1;
}

static inline int count_tagged(const FncGeometry *geometry, const char *tag) {
    int count = 0;
    FNC_EACH(face, geometry->faces) count += has_tag(geometry, face, tag);
    return count;
}

static inline void assert_same_geometry(const FncGeometry *a, const FncGeometry *b) {
    assert_int_equal(a->blocks.count, b->blocks.count);
    assert_int_equal(a->faces.count, b->faces.count);
    assert_memory_equal(a->blocks.at, b->blocks.at, (size_t)a->blocks.count * sizeof(FncBlock));
    assert_memory_equal(a->faces.at, b->faces.at, (size_t)a->faces.count * sizeof(FncFace));
    assert_int_equal(a->boundaries.count, b->boundaries.count);
    for (int i = 0; i < a->boundaries.count; i++)
        assert_memory_equal(&a->boundaries.at[i], &b->boundaries.at[i],
                            offsetof(FncBoundary, open) + 1);
}

static inline void assert_same_points(const FncGeometry *a, const FncGeometry *b) {
    assert_int_equal(a->points.count, b->points.count);
    for (int i = 0; i < a->points.count; i++)
        assert_memory_equal(&a->points.at[i], &b->points.at[i], offsetof(FncWallPoint, side) + 1);
}

static inline void assert_notes(const FncRun *run, const char *words) {
    FncNames notes = fnc_run_notes(run);
    FNC_EACH(note, notes)
        if (strstr(*note, words)) return;
    fail_msg("none of %d notes has \"%s\"", notes.count, words);
}

/* The centre of a face, in metres. */
static inline void face_centre(const FncGeometry *geometry, const FncFace *face, double at[3]) {
    const FncBlock *block = &geometry->blocks.at[face->block];
    for (int a = 0; a < 3; a++)
        at[a] = block->origin[a] +
                block->h * (face->cell[a] + (a == face->side / 2 ? face->side % 2 : 0.5));
}

/* The position of a row of the corners; false if it lies beyond its block. */
static inline bool corner_position(const FncGeometry *geometry, int row, double at[3]) {
    const FncBlock *block = &geometry->blocks.at[row / FNC_TILE_ROWS];
    bool inside = true;
    for (int a = 0; a < 3; a++, row /= FNC_SIDE) {
        at[a] = block->origin[a] + row % FNC_SIDE * block->h;
        inside &= row % FNC_SIDE <= block->cells[a];
    }
    return inside;
}

/* From 0 to `count` - 1; `draws` is the seed, and counts on. */
static inline int draw(uint64_t *draws, int count) {
    return (int)(fnc_random_bits(1, (*draws)++) % (uint64_t)count);
}

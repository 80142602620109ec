/* What the writer and the reader of prepared files share. docs/data.md gives the format. */
#pragma once

#include "runtime/data/contents.h"
#include "runtime/data/h5.h"

#define FNC_FORMAT_NAME "fnc run"
enum { FNC_FORMAT_VERSION = 1 };

static inline const char *fnc_field_group(bool on_faces) {
    return on_faces ? "/on_faces" : "/on_corners";
}

static inline FncShape fnc_field_shape(bool on_faces, int frames, int blocks, int faces) {
    return on_faces ? FNC_SHAPE(frames, faces)
                    : FNC_SHAPE(frames, blocks, FNC_SIDE, FNC_SIDE, FNC_SIDE);
}

/* A member of an array of structs that is stored as a dataset of its own. */
typedef struct {
    const char *path; /* NULL ends a table's columns */
    hid_t type;
    size_t offset, size;
    FncShape shape;
    bool optional; /* zeros where a file lacks it */
} FncColumn;

/* One of a geometry's arrays. The first column tells a reader its length. */
typedef struct {
    const char *group;
    size_t stride;
    int most;
    bool optional; /* empty where a file lacks it */
    FncColumn columns[6];
    const void *items;
    int count;
} FncTable;

enum { FNC_BLOCK_TABLE, FNC_FACE_TABLE, FNC_BOUNDARY_TABLE, FNC_POINT_TABLE, FNC_TABLES };
FncTable fnc_geometry_table(const FncGeometry *geometry, int which);

/* A column's values side by side. */
void *fnc_pack_column(FncArena *arena, const FncTable *table, const FncColumn *column);

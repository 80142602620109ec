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
    const char *path;
    hid_t type;
    size_t offset, size;
    FncShape shape;
} FncColumn;

enum { FNC_BLOCK_COLUMNS = 4, FNC_FACE_COLUMNS = 5 };
void fnc_block_columns(int blocks, FncColumn columns[FNC_BLOCK_COLUMNS]);
void fnc_face_columns(int faces, FncColumn columns[FNC_FACE_COLUMNS]);

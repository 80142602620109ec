#include "runtime/data/format.h"

#define COLUMN(path, type, Struct, member, ...)                                                    \
    ((FncColumn){path, type, offsetof(Struct, member), sizeof(((Struct *)0)->member),              \
                 FNC_SHAPE(__VA_ARGS__)})

void fnc_block_columns(int blocks, FncColumn columns[FNC_BLOCK_COLUMNS]) {
    columns[0] = COLUMN("/blocks/origin", H5T_NATIVE_DOUBLE, FncBlock, origin, blocks, 3);
    columns[1] = COLUMN("/blocks/h", H5T_NATIVE_DOUBLE, FncBlock, h, blocks);
    columns[2] = COLUMN("/blocks/cells", H5T_NATIVE_INT, FncBlock, cells, blocks, 3);
    columns[3] = COLUMN("/blocks/solid", H5T_NATIVE_UINT8, FncBlock, solid, blocks, FNC_CELLS,
                        FNC_CELLS, FNC_CELLS);
}

void fnc_face_columns(int faces, FncColumn columns[FNC_FACE_COLUMNS]) {
    columns[0] = COLUMN("/faces/block", H5T_NATIVE_INT32, FncFace, block, faces);
    columns[1] = COLUMN("/faces/cell", H5T_NATIVE_UINT8, FncFace, cell, faces, 3);
    columns[2] = COLUMN("/faces/side", H5T_NATIVE_UINT8, FncFace, side, faces);
    columns[3] = COLUMN("/faces/emissivity", H5T_NATIVE_FLOAT, FncFace, emissivity, faces);
    columns[4] = COLUMN("/faces/tags", H5T_NATIVE_UINT32, FncFace, tags, faces);
}

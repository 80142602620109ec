/* Named tensors and strings in a safetensors file. */
#pragma once

#include "ir/base/arena.h"
#include "ir/base/error.h"

typedef struct {
    const char *name;
    int64_t rows, width; /* the first dimension and the product of the rest; 1 x n if it has one */
    float *values;
} FncTensor;

typedef struct {
    const char *key, *text;
} FncNote;

typedef struct {
    FNC_LIST(FncTensor) tensors;
    FNC_LIST(FncNote) notes; /* the file's __metadata__ */
} FncTensorFile;

/* Writes F32, whole or not at all, and adds a checksum of the tensors and the notes. */
bool fnc_tensors_write(const char *path, const FncTensorFile *file, FncError *err);

/* Reads F32, F64 and BF16 as float, and verifies the checksum of a file that has one.
 * PyTorch's [out, in, 3, 3, 3] becomes [out][z][y][x][in]. A failure leaves no tensors, but
 * keeps the notes that were read, which may explain it. */
bool fnc_tensors_read(FncArena *arena, const char *path, FncTensorFile *file, FncError *err);

/* NULL if absent. */
const FncTensor *fnc_tensor_named(const FncTensorFile *file, const char *name);
const char *fnc_note_named(const FncTensorFile *file, const char *key);

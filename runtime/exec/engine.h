/* A compiled model on a device, with its weights. */
#pragma once

#include "runtime/data/tensors.h"
#include "runtime/exec/bound.h"
#include "runtime/exec/compiled.h"
#include "runtime/exec/holding.h"

/* Named values side by side in one piece of memory. */
typedef struct {
    const char *name; /* without its prefix */
    const FncNode *node;
    int64_t offset, rows; /* in floats; the offset is aligned for any kernel */
} FncPart;

typedef struct {
    FNC_LIST(FncPart) parts;
    int64_t size; /* floats */
} FncLayout;

void fnc_layout_add(FncArena *arena, FncLayout *layout, const char *name, const FncNode *node,
                    int64_t rows);
static inline int64_t fnc_part_size(const FncPart *part) {
    return part->rows * part->node->type.width;
}

/* Sets each part as the input or output PREFIX.NAME. */
void fnc_bound_set_parts(FncBound *bound, const char *prefix, const FncLayout *layout,
                         float *memory);

typedef struct {
    FncHolding held;
    FncDevice *own_device;       /* NULL if it is borrowed */
    const FncCompiled *compiled; /* may give way to the same model with another window */
    FncSlab slab;
    FncLayout parameter_layout, statistic_layout, control_layout;
    float *parameters, *gradients, *statistics;
    float *controls[2];       /* in plain windows and in pushforward ones */
    FncLayout measure_layout; /* the loss, then each report, by the names of their outputs */
    float *measures;          /* the last window's */
    int64_t version;          /* add 1 after changing parameters or statistics */
} FncEngine;

/* Parameters start as the model says, from `seed`. `threads` is for a CPU; 0 takes every core. */
FncEngine *fnc_engine_new(const FncCompiled *compiled, int threads, uint64_t seed, FncError *err);
/* The same on a device that outlives it. */
FncEngine *fnc_engine_on(FncDevice *device, const FncCompiled *compiled, uint64_t seed,
                         FncError *err);
void fnc_engine_free(FncEngine *engine);

/* Copies the parts to the host and adds them to `file` as PREFIX.NAME. */
void fnc_save_parts(FncDevice *device, FncArena *arena, const char *prefix, const FncLayout *layout,
                    const float *memory, FncTensorFile *file);

/* The reverse. With `all` a missing tensor is an error, else it leaves its part as it is. With no
 * device it only checks the file. */
bool fnc_load_parts(FncDevice *device, const char *prefix, const FncLayout *layout, float *memory,
                    const FncTensorFile *file, bool all, FncError *err);

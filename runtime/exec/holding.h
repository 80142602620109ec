/* Device memory with one owner, released together. */
#pragma once

#include "ir/base/arena.h"
#include "runtime/device/device.h"

typedef struct {
    FncDevice *device;
    FncArena arena; /* for the owner's host memory too */
    FNC_LIST(void *) blocks;
} FncHolding;

void *fnc_hold(FncHolding *holding, size_t bytes);
void *fnc_hold_zeros(FncHolding *holding, size_t bytes);
void *fnc_hold_copy(FncHolding *holding, const void *host, size_t bytes);

/* The holding may lie in its own arena. */
void fnc_release(FncHolding *holding);

/* A zeroed struct whose first member is the holding that owns it. */
void *fnc_holder_new(FncDevice *device, size_t size) __attribute__((returns_nonnull));

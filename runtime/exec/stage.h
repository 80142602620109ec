/* A scene on a device: its fixed values and sparse maps, each built and uploaded when first wanted.
 */
#pragma once

#include "ir/graph.h"
#include "runtime/device/device.h"
#include "runtime/scene/scene.h"

typedef struct FncStage FncStage;

/* On a GPU a long row is replaced by one entry, which names its sum in one more source. */
typedef struct {
    void *starts, *entries;
    void *chunks, *long_entries; /* FncRowChunk */
    int64_t rows, entry_count;
    int64_t long_rows, chunk_count, parts;
} FncDeviceMap;

/* The geometry must outlive the stage. */
FncStage *fnc_stage_new(FncDevice *device, const FncGeometry *geometry, FncError *err);
void fnc_stage_free(FncStage *stage);

FncDevice *fnc_stage_device(FncStage *stage);

/* Any space but SPILL. */
bool fnc_stage_extent(FncStage *stage, FncSpace space, FncExtent *extent, FncError *err);

/* These return NULL on failure. */
void *fnc_stage_values(FncStage *stage, FncSpace space, const char *name, FncError *err);
void *fnc_stage_spares(FncStage *stage, FncSpace space, FncError *err);
const FncDeviceMap *fnc_stage_map(FncStage *stage, const FncNode *resample, FncError *err);

/* The sum of some resamples' maps, with their sources numbered in a row. It has only starts and
 * entries. */
const FncDeviceMap *fnc_stage_sum(FncStage *stage, FncNodes resamples, FncError *err);

/* Frees the host's copies of the maps, which only save time in making their transposes. */
void fnc_stage_trim(FncStage *stage);

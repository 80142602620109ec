/* A rollout's fields as files for other programs. */
#pragma once

#include "runtime/eval/decoder.h"
#include "runtime/eval/rollout.h"

typedef struct FncExport FncExport;

typedef struct {
    bool (*begin)(FncExport *export, FncError *err);
    bool (*add_frame)(FncExport *export, FncError *err); /* from `values`, at the last of `times` */
    /* Follows every begin. Without a course the rollout failed, and this only cleans up. */
    bool (*end)(FncExport *export, const FncCourse *course, FncError *err);
} FncExportFormat;

extern const FncExportFormat fnc_smokeview_format, fnc_vtkhdf_format;

struct FncExport {
    /* Set these, and leave the rest 0. */
    const FncExportFormat *format;
    const char *folder, *name; /* the folder exists; the name starts each file's */
    int every;                 /* frames; the last is written too */

    FncArena arena;
    const FncModel *model;
    const FncGeometry *geometry;
    int most_frames;
    FncDecoder decoder;
    float *values; /* laid out as the decoder's */
    FNC_LIST(double) times;
    void *writer; /* the format's own */
};

FncWatcher fnc_export_watcher(FncExport *export);

/* Call it before the series is closed, with no course if the rollout failed. */
bool fnc_export_finish(FncExport *export, const FncCourse *course, FncError *err);

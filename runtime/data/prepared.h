/* Writes a run as one HDF5 file, which fnc_run_open reads. docs/data.md gives the format. */
#pragma once

#include "runtime/data/run.h"

/* {0} writes every frame, exactly. */
typedef struct {
    int first_frame;
    int frames;       /* 0: all from the first on */
    bool compact;     /* gas fields as compressed 16-bit codes; faces stay exact */
    double tolerance; /* of the compact form, relative; 0: FNC_COMPACT_TOLERANCE */
    /* Optional; called after each frame. */
    void (*progress)(void *context, int done, int total);
    void *context;
} FncPrepareOptions;

#define FNC_COMPACT_TOLERANCE 0.002

/* The file appears whole or not at all. */
bool fnc_run_prepare(FncRun *run, const char *path, FncPrepareOptions options, FncError *err);

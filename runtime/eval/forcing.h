/* Keeps an encoder's forcing up to date while a model runs on its own. A source touches few of a
 * scene's rows, so only those go to the device. */
#pragma once

#include "runtime/train/encoder.h"

typedef struct {
    int64_t first, count;
} FncRowSpan;

typedef struct {
    const FncPart *part;
    bool is_source;
    FNC_LIST(FncRowSpan) spans; /* the rows that can change */
} FncFeed;

typedef struct {
    FncEncoder *encoder;
    FncRun *run;
    FNC_LIST(FncFeed) feeds;
} FncForcing;

/* Clears the encoder's quantities. Its memory belongs to the encoder's case. */
bool fnc_forcing_start(FncForcing *forcing, FncEncoder *encoder, FncRun *run, FncError *err);

/* Writes the forcing of one of the run's frames into `frame`, whose states then mean nothing. Does
 * not wait. */
bool fnc_force(FncForcing *forcing, int index, float *before, float *frame, FncError *err);

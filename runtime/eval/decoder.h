/* A state's fields in physical units. */
#pragma once

#include "runtime/exec/case.h"

typedef struct {
    FncCase *c;
    FncLayout layout; /* STATE.FIELD, for the fields whose transform can be undone */
    float *device;
} FncDecoder;

/* Its memory belongs to the case. */
bool fnc_decoder_start(FncDecoder *decoder, FncCase *c, FncError *err);
bool fnc_decode(FncDecoder *decoder, float *state, float *forcing, FncError *err);

/* Decodes, waits, and copies every field to `host`, which is laid out as the device's memory is. */
bool fnc_decode_to_host(FncDecoder *decoder, float *state, float *forcing, float *host,
                        FncError *err);

/* What the model says of a field; empty text where it says nothing. */
typedef struct {
    const char *quantity, *units;
} FncFieldLabel;
FncFieldLabel fnc_field_label(const FncModel *model, const char *name);

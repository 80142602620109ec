/* Geometry comes from the deck, so the deck must be the one that FDS ran. */
#pragma once

#include "runtime/fds/layout.h"
#include "runtime/fds/smv.h"

/* Compares the meshes and every solid cell. A burning vent that the index lacks gets a note. */
bool fnc_check_agreement(const FncSmv *smv, const FncDeckLayout *layout, FncNames *notes,
                         FncError *err);

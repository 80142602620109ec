/* Tells whether a prepared file still stands for its run, without reading all of either. */
#pragma once

#include "runtime/data/prepared.h"

/* A hash of the options, all that a file would hold beside its fields, and the fields' last frame,
 * in which any change to the simulation shows. The options must name their frames. */
const char *fnc_fingerprint(FncArena *arena, FncRun *run, FncPrepareOptions options, FncError *err);

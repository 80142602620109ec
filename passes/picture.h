/* Drawings for Graphviz. A box for each op would be thousands, so a box holds many. */
#pragma once

#include "passes/schedule.h"

/* A box for each named value of a model that the next states or the loss depend on. */
void fnc_draw_model(FILE *out, const FncGraph *g);

/* A box for each kernel. */
void fnc_draw_schedule(FILE *out, const FncSchedule *schedule);

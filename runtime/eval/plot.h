/* Bar charts, as one SVG file that refers to nothing else. */
#pragma once

#include "runtime/eval/timing.h"

typedef struct {
    const char *group, *series; /* UTF-8. Bars of a group are adjacent; a series has one colour */
    FncTimes times[2];          /* one for each panel */
} FncBar;

typedef struct {
    const char *title, *panels[2];
    FNC_LIST(FncBar) bars;
} FncPlot;

void fnc_print_plot(FILE *out, const FncPlot *plot);

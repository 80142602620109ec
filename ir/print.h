/* The IR as text, and back. docs/compiler.md shows the form. */
#pragma once

#include "ir/graph.h"

void fnc_print_graph(FILE *out, const FncGraph *g);

/* A verified graph, or NULL. `file` names the text in errors. */
FncGraph *fnc_parse_graph(FncArena *arena, const char *text, const char *file, FncError *err);

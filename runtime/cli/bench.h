/* What the files of fnc bench share. */
#pragma once

#include "runtime/cli/cli.h"
#include "runtime/eval/profile.h"
#include "runtime/eval/timing.h"

/* bench.c. A new entry of `results`. */
json_t *add_bench_result(Cli *cli, const FncCompiled *compiled, const char *deck, int64_t corners);

/* bench_estimate.c. `models` has one for each file on the command line. */
bool estimate_deck(Cli *cli, const FncCompiled *models, const char *deck,
                   const FncGeometry *geometry);

/* bench_profile.c. Adds the timed case's profile to `result`. Each kernel is printed with
 * --profile, and the tables by layer and by kind go to `tables`. */
bool report_profile(Cli *cli, FncCase *c, const FncTiming *timing, json_t *result, FILE *tables);

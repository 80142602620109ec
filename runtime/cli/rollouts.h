/* What fnc predict and fnc eval share. */
#pragma once

#include "runtime/cli/cli.h"
#include "runtime/data/conditions.h"
#include "runtime/eval/rollout.h"

typedef struct {
    const char *path;
    FncStoredModel stored;
    FncCompiled compiled;
    FncEngine *engine;
    FncConditions conditions; /* of its training */
} Trained;

/* trained.c. A checkpoint, or a model with the weights of --init, with `programs` and those that
 * every rollout needs. The caller frees the engine, on failure too. */
bool load_trained(Cli *cli, const char *path, unsigned programs, Trained *trained);
/* Prints and adds `outside_training`. */
void warn_of_range(Cli *cli, const Trained *trained, const FncSeries *series, json_t *result);
/* Each number's last value, under PREFIXNAME. */
void put_outcomes(Cli *cli, json_t *result, const char *prefix, const FncCourse *course);
/* The value at each frame of each number, peaks and first times aside. */
json_t *course_json(const FncCourse *course);
const char *broken_text(Cli *cli, const FncCourse *course);
/* Prints the observations' notes that are new, and adds them to the result's `notes`. */
void add_model_notes(Cli *cli, const FncModel *model);

/* table.c */
const char *number_text(Cli *cli, const json_t *number); /* "-" for null */
const char *with_units(Cli *cli, const FncObservation *observation);
/* `cells` go row by row. The first column is to the left, and the others to the right. */
void print_table(FILE *out, FncNames cells, int columns);
/* Refuses a path that does not end in `ending` or whose folder cannot be written, before any work.
 */
bool check_output(Cli *cli, const char *option, const char *path, const char *ending);
/* A row for each object, and a column for each key that holds a number, text or a list of texts. */
bool write_csv(Cli *cli, const char *path, const json_t *rows);

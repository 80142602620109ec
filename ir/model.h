/* A model as one graph of primitives, from which every program is made.
 *
 * Inputs, by the start of their names:       Outputs:
 *   parameter.  values: constant, bound        frame.NAME      a state or forcing, from data
 *   statistic.  an average over the data       next.NAME       a state after the step
 *   control.    values: plain, pushforward     valid.NAME      1 on the rows of a state that count
 *   scene.      fixed for a geometry           statistic.NAME  one frame's sum, then its weight
 *   data.       a frame's physical values      report.NAME
 *   state.      the model's, before the step   loss
 *   truth.      the data's, before the step    physical.NAME.FIELD  state., transformed back
 *   target.     the data's, after the step     noise.NAME      the unit of a state's input noise
 *               (the frame. output of that name) initial.NAME  a state when no data gives it
 *   seen.       an observation, a frame ago    observe.NAME    an observation of state.
 *   clock.time  the frame's time */
#pragma once

#include "ir/graph.h"

typedef struct {
    const char *name;
    FncNames fields;
    FncNames quantities, units; /* by field; empty text where it has none */
} FncStateNames;

typedef struct {
    const char *name;
    double value;
    FncLoc at;
} FncSetting;

typedef struct {
    const char *path, *text;
} FncSourceFile;

/* How an observation takes in the frames so far. */
typedef enum { FNC_NOW, FNC_TOTAL, FNC_PEAK, FNC_FIRST, FNC_TALLY_COUNT } FncTally;
extern const char *const fnc_tally_names[FNC_TALLY_COUNT];

typedef struct {
    const char *name;
    FncTally tally;
    const char *units, *note; /* may be empty. The note goes wherever the value is shown */
    const char *column;       /* its name in the tables that other programs read; empty: its own */
} FncObservation;

typedef struct {
    const char *name;
    FncGraph *graph;
    FNC_LIST(FncStateNames) states;
    FNC_LIST(FncObservation) observations;
    FNC_LIST(FncSetting) training;
    FNC_LIST(FncSourceFile) sources;
} FncModel;

/* The inputs whose names start with `prefix`, in order. */
FncNodes fnc_inputs_with(const FncGraph *g, const char *prefix);

/* The input `name` if `node` depends on it, else NULL. A name that ends in '.' is a prefix. */
const FncNode *fnc_depends_on(const FncGraph *g, const FncNode *node, const char *name);

/* Of a value whose rows are FIXED. */
static inline int64_t fnc_fixed_size(FncType type) { return (int64_t)type.rows.size * type.width; }

int64_t fnc_parameter_count(const FncModel *model);
FncNames fnc_field_names(const FncModel *model); /* STATE.FIELD */
FncNames fnc_data_names(const FncModel *model);  /* the quantities that it reads */

/* Checks that a verified graph is what the front end would make: the table above, and no op that
 * only passes bring in. A stored model is held to this before anything relies on it. */
bool fnc_check_model(const FncModel *model, FncError *err);

/* An observation as a graph: from a frame's state, and from its own value a frame ago. */
#include "ir/front/scope.h"

static FncNode *take_in(FncGraph *g, const FncObservation *observation, FncNode *now) {
    if (observation->tally == FNC_NOW) return now;
    FncNode *seen =
        fnc_input(g, fnc_format(g->arena, "seen.%s", observation->name), now->type, NULL, 0);
    if (observation->tally == FNC_TOTAL) return fnc_add(g, seen, now);
    if (observation->tally == FNC_PEAK) return FNC_APPLY(g, max, seen, now);
    FncNode *time = fnc_input(g, "clock.time", fnc_shape(FNC_ONE, 1), NULL, 0);
    return FNC_APPLY(g, where, now, FNC_APPLY(g, min, seen, time), seen);
}

FncValue fnc_define_observation(FncFront *front, const FncDefinition *definition) {
    FncGraph *g = front->g;
    FncValue value = fnc_evaluate(front, &front->model, definition->expr, definition->name);
    FncNode *now = fnc_as_rows(g, value, definition->expr->at);
    if (now->type.width != 1)
        return fnc_fail_value(front, definition->expr->at,
                              "wrong width: an observation has one channel; take a field, or "
                              "use channel_sum(x)");
    FncNode *node = fnc_keep(g, take_in(g, &definition->observation, now));
    fnc_add_output(g, fnc_format(g->arena, "observe.%s", definition->name), node);
    return fnc_rows_value(node);
}

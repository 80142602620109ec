#include "runtime/exec/case.h"

static bool lay_out_frames(FncCase *c, FncError *err) {
    FNC_EACH(output, c->engine->compiled->model->graph->outputs) {
        const char *name = fnc_after(output->name, "frame.");
        FncExtent extent;
        if (!name) continue;
        FNC_TRY(fnc_stage_extent(c->stage, output->node->type.rows, &extent, err));
        fnc_layout_add(&c->held.arena, &c->frame, name, output->node, extent.rows);
    }
    return true;
}

FncCase *fnc_case_on(FncEngine *engine, FncStage *stage, FncError *err) {
    FncCase *c = fnc_holder_new(engine->held.device, sizeof *c);
    c->engine = engine;
    c->stage = stage;
    if (lay_out_frames(c, err)) return c;
    fnc_case_free(c);
    return NULL;
}

FncCase *fnc_case_new(FncEngine *engine, const FncGeometry *geometry, FncError *err) {
    FncStage *stage = fnc_stage_new(engine->held.device, geometry, err);
    FncCase *c = stage ? fnc_case_on(engine, stage, err) : NULL;
    if (c)
        c->own_stage = stage;
    else
        fnc_stage_free(stage);
    return c;
}

void fnc_case_free(FncCase *c) {
    if (!c) return;
    for (int kind = 0; kind < FNC_PROGRAM_COUNT; kind++) fnc_bound_free(c->bound[kind]);
    fnc_stage_free(c->own_stage);
    fnc_release(&c->held);
}

float *fnc_case_new_frame(FncCase *c) {
    return fnc_hold_zeros(&c->held, (size_t)c->frame.size * sizeof(float));
}

float *fnc_case_spare(FncCase *c, const float *busy, FncError *err) {
    float **spare = &c->spare[busy && busy == c->spare[0]];
    if (!*spare && !(*spare = fnc_case_new_frame(c))) fnc_device_wait(c->held.device, err);
    return *spare;
}

static void drop_program(FncCase *c, FncProgramKind kind) {
    fnc_bound_free(c->bound[kind]);
    c->bound[kind] = NULL;
}

FncBound *fnc_case_program(FncCase *c, FncProgramKind kind, FncError *err) {
    FncEngine *engine = c->engine;
    if (c->window != engine->compiled->window) {
        drop_program(c, FNC_PROGRAM_WINDOW);
        drop_program(c, FNC_PROGRAM_PUSHED);
        c->window = engine->compiled->window;
    }
    if (c->bound[kind]) return c->bound[kind];
    FncBound *bound = c->bound[kind] =
        fnc_bind(&engine->compiled->programs[kind], c->stage, &engine->slab, err);
    if (!bound) return NULL;
    fnc_bound_set_parts(bound, "parameter", &engine->parameter_layout, engine->parameters);
    fnc_bound_set_parts(bound, "gradient", &engine->parameter_layout, engine->gradients);
    fnc_bound_set_parts(bound, "statistic", &engine->statistic_layout, engine->statistics);
    fnc_bound_set_parts(bound, "control", &engine->control_layout,
                        engine->controls[kind == FNC_PROGRAM_PUSHED]);
    FNC_EACH(part, engine->measure_layout.parts)
        fnc_bound_set(bound, part->name, part->node->type, engine->measures + part->offset);
    return bound;
}

bool fnc_case_run(FncCase *c, FncProgramKind kind, float *start, float *const *frames, int count,
                  float *next, FncError *err) {
    FncBound *bound = fnc_case_program(c, kind, err);
    FNC_TRY(bound);
    if (start) fnc_bound_set_parts(bound, "start", &c->frame, start);
    if (next) fnc_bound_set_parts(bound, "next", &c->frame, next);
    for (int i = 0; i < count; i++) {
        char prefix[32];
        snprintf(prefix, sizeof prefix, "frame%d", i);
        if (frames[i]) fnc_bound_set_parts(bound, prefix, &c->frame, frames[i]);
    }
    return fnc_bound_run(bound, kind == FNC_PROGRAM_STEP ? c->engine->version : 0, err);
}

bool fnc_case_step(FncCase *c, float **state, float *target, FncError *err) {
    float *start = *state;
    FNC_TRY(*state = fnc_case_spare(c, start, err));
    return fnc_case_run(c, FNC_PROGRAM_STEP, start, (float *[]){NULL, target}, 2, *state, err);
}

bool fnc_case_window(FncCase *c, float *start, float *const *frames, FncError *err) {
    return fnc_case_run(c, start ? FNC_PROGRAM_PUSHED : FNC_PROGRAM_WINDOW, start, frames,
                        c->engine->compiled->window + 1, NULL, err);
}

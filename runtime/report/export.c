#include "runtime/report/export.h"

static bool begin(FncExport *export, const FncSeries *series, FncError *err) {
    FNC_TRY(fnc_decoder_start(&export->decoder, series->c, err));
    export->model = series->c->engine->compiled->model;
    export->geometry = fnc_run_geometry(series->run);
    export->most_frames = (int)fnc_ceil_div(fnc_run_frames(series->run) - 1, export->every) + 1;
    export->values = FNC_NEW(&export->arena, float, export->decoder.layout.size);
    return export->format->begin(export, err);
}

static bool write_frame(void *context, const FncObserver *observer, float *state, float *forcing,
                        FncError *err) {
    FncExport *export = context;
    if (!fnc_is_sampled(observer, export->every)) return true;
    FNC_TRY(export->values || begin(export, observer->series, err));
    FNC_PUSH(&export->arena, export->times,
             fnc_run_time(observer->series->run, observer->frames - 1));
    return fnc_decode_to_host(&export->decoder, state, forcing, export->values, err) &&
           export->format->add_frame(export, err);
}

FncWatcher fnc_export_watcher(FncExport *export) { return (FncWatcher){write_frame, export}; }

bool fnc_export_finish(FncExport *export, const FncCourse *course, FncError *err) {
    bool good = !export->values || export->format->end(export, course, err);
    fnc_arena_free(&export->arena);
    return good;
}

#include "runtime/data/fingerprint.h"

#include "runtime/data/format.h"

#include <xxhash.h>

static void add(uint64_t *hash, const void *items, int64_t count, size_t each) {
    *hash = XXH3_64bits_withSeed(items, (size_t)count * each, *hash);
}

static void add_text(uint64_t *hash, const char *text) {
    add(hash, text, (int64_t)strlen(text) + 1, 1);
}

static void add_forcing(uint64_t *hash, const FncRun *run, FncPrepareOptions options) {
    add(hash, run->times + options.first_frame, options.frames, sizeof(double));
    FNC_EACH(series, run->series) {
        add_text(hash, series->name);
        add(hash, series->values + options.first_frame, options.frames, sizeof(double));
    }
    FNC_EACH(source, run->sources) {
        add_text(hash, source->name);
        add(hash, source->rows, source->count, sizeof *source->rows);
        add(hash, source->density, source->count, sizeof *source->density);
        add(hash, source->factors + options.first_frame, options.frames, sizeof(double));
    }
    FNC_EACH(alias, run->aliases) {
        add_text(hash, alias->name);
        FNC_EACH(term, alias->terms) add_text(hash, *term);
    }
    FNC_EACH(role, run->roles) add_text(hash, *role);
}

const char *fnc_fingerprint(FncArena *arena, FncRun *run, FncPrepareOptions options,
                            FncError *err) {
    uint64_t hash = 0;
    add(&hash, (double[]){run->tolerance, options.compact ? options.tolerance : 0}, 2,
        sizeof(double));
    add_forcing(&hash, run, options);
    for (int which = 0; which < FNC_TABLES; which++) {
        FncTable table = fnc_geometry_table(&run->geometry, which);
        for (const FncColumn *column = table.columns; column->path; column++)
            add(&hash, fnc_pack_column(arena, &table, column), table.count, column->size);
    }
    float *values =
        FNC_NEW(arena, float, FNC_MAX(fnc_run_rows(run, false), fnc_run_rows(run, true)));
    FNC_EACH(field, run->fields) {
        if (!fnc_run_read(run, field->name, fnc_space_of(field),
                          options.first_frame + options.frames - 1, values, err))
            return NULL;
        add_text(&hash, field->name);
        add(&hash, values, fnc_run_rows(run, field->on_faces), sizeof *values);
    }
    return fnc_format(arena, "%016llx", (unsigned long long)hash);
}

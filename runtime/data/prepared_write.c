#include "runtime/data/prepared.h"

#include "ir/base/file.h"
#include "runtime/data/compact.h"
#include "runtime/data/format.h"

#include <unistd.h>

static const double least_tolerance = 5e-4; /* 16 bits then still reach 1e13 times the scale */
static const double most_tolerance = 0.1;

typedef struct {
    hid_t dataset;
    bool compact;
    FncCoding coding;
} Field;

static void put_lines(FncH5 *h5, const char *path, const char *attribute, const char *const *lines,
                      int count) {
    FncText text;
    FILE *stream = fnc_text_open(&text);
    for (int i = 0; i < count; i++) fprintf(stream, "%s%s", i ? "\n" : "", lines[i]);
    fnc_h5_put_text(h5, path, attribute, fnc_text_close(&text, h5->arena));
}

static void put_columns(FncH5 *h5, const FncColumn *columns, int count, const void *structs,
                        size_t stride) {
    for (const FncColumn *column = columns; column < columns + count; column++) {
        size_t rows = (size_t)column->shape.dims[0];
        char *packed = fnc_alloc(h5->arena, rows, column->size);
        for (size_t i = 0; i < rows; i++)
            memcpy(packed + i * column->size, (const char *)structs + i * stride + column->offset,
                   column->size);
        fnc_h5_put(h5, column->path, column->type, column->shape, packed);
    }
}

static void put_geometry(FncH5 *h5, const FncGeometry *geometry) {
    FncColumn blocks[FNC_BLOCK_COLUMNS];
    FncColumn faces[FNC_FACE_COLUMNS];
    fnc_block_columns(geometry->blocks.count, blocks);
    fnc_face_columns(geometry->faces.count, faces);
    put_columns(h5, blocks, FNC_BLOCK_COLUMNS, geometry->blocks.at, sizeof(FncBlock));
    put_columns(h5, faces, FNC_FACE_COLUMNS, geometry->faces.at, sizeof(FncFace));
    put_lines(h5, "/faces/tags", "names", geometry->tags.at, geometry->tags.count);
}

static void put_series(FncH5 *h5, const char *path, const char *units, const double *values,
                       FncPrepareOptions options) {
    fnc_h5_put(h5, path, H5T_NATIVE_DOUBLE, FNC_SHAPE(options.frames),
               values + options.first_frame);
    fnc_h5_put_text(h5, path, "units", units);
}

static void put_forcing(FncH5 *h5, const FncRun *run, FncPrepareOptions options) {
    FncArena *arena = h5->arena;
    put_series(h5, "/time", "s", run->times, options);
    FNC_EACH(series, run->series)
        put_series(h5, fnc_format(arena, "/series/%s", series->name), series->units, series->values,
                   options);
    FNC_EACH(source, run->sources) {
        const char *group = fnc_format(arena, "/sources/%04d", (int)(source - run->sources.at));
        const char *density = fnc_format(arena, "%s/density", group);
        FncShape shape = FNC_SHAPE(source->count);
        fnc_h5_put_group(h5, group);
        fnc_h5_put_text(h5, group, "name", source->name);
        fnc_h5_put(h5, fnc_format(arena, "%s/row", group), H5T_NATIVE_INT32, shape, source->rows);
        fnc_h5_put(h5, density, H5T_NATIVE_FLOAT, shape, source->density);
        fnc_h5_put_text(h5, density, "units", "kW/m2");
        put_series(h5, fnc_format(arena, "%s/factor", group), "1", source->factors, options);
    }
    FNC_EACH(alias, run->aliases) {
        const char *group = fnc_format(arena, "/aliases/%s", alias->name);
        fnc_h5_put_group(h5, group);
        put_lines(h5, group, "sum_of", alias->terms.at, alias->terms.count);
    }
}

static void put_heading(FncH5 *h5, const FncRun *run, FncPrepareOptions options) {
    static const char *const groups[] = {"/blocks", "/faces",   "/on_corners", "/on_faces",
                                         "/series", "/sources", "/aliases"};
    fnc_h5_put_text(h5, "/", "format", FNC_FORMAT_NAME);
    fnc_h5_put_number(h5, "/", "version", FNC_FORMAT_VERSION);
    fnc_h5_put_text(h5, "/", "origin", run->origin);
    put_lines(h5, "/", "roles", run->roles.at, run->roles.count);
    /* A compact file that is written again keeps its error. */
    fnc_h5_put_number(h5, "/", "tolerance",
                      run->tolerance + (options.compact ? options.tolerance : 0));
    for (int i = 0; i < FNC_COUNT(groups); i++) fnc_h5_put_group(h5, groups[i]);
}

static Field new_field(FncH5 *h5, const FncRun *run, const FncQuantity *quantity,
                       FncPrepareOptions options) {
    Field field = {0};
    field.compact = options.compact && !quantity->on_faces &&
                    fnc_choose_coding(quantity->units, options.tolerance, &field.coding);
    const char *path =
        fnc_format(h5->arena, "%s/%s", fnc_field_group(quantity->on_faces), quantity->name);
    FncShape shape = fnc_field_shape(quantity->on_faces, options.frames, run->geometry.blocks.count,
                                     run->geometry.faces.count);
    field.dataset = fnc_h5_new_frames(h5, path, field.compact ? H5T_NATIVE_INT16 : H5T_NATIVE_FLOAT,
                                      shape, options.compact);
    fnc_h5_put_text(h5, path, "units", quantity->units);
    if (field.compact) {
        fnc_h5_put_number(h5, path, "offset", field.coding.offset);
        fnc_h5_put_number(h5, path, "scale", field.coding.scale);
        fnc_h5_put_number(h5, path, "step", field.coding.step);
    }
    return field;
}

static void put_fields(FncH5 *h5, FncRun *run, FncPrepareOptions options) {
    int64_t corners = fnc_run_rows(run, false);
    float *values = FNC_NEW(h5->arena, float, FNC_MAX(corners, fnc_run_rows(run, true)));
    int16_t *codes = FNC_NEW(h5->arena, int16_t, corners);
    Field *fields = FNC_NEW(h5->arena, Field, run->fields.count);
    for (int f = 0; f < run->fields.count; f++)
        fields[f] = new_field(h5, run, &run->fields.at[f], options);
    for (int frame = 0; frame < options.frames && !h5->failed; frame++) {
        for (int f = 0; f < run->fields.count && !h5->failed; f++) {
            const FncQuantity *quantity = &run->fields.at[f];
            FncSpace space = {.kind = quantity->on_faces ? FNC_SPACE_FACES : FNC_SPACE_CORNERS};
            if (!fnc_run_read(run, quantity->name, space, options.first_frame + frame, values,
                              h5->err))
                h5->failed = true;
            else if (!fields[f].compact)
                fnc_h5_put_frame(h5, fields[f].dataset, frame, H5T_NATIVE_FLOAT, values);
            else if (fnc_encode(fields[f].coding, values, corners, codes))
                fnc_h5_put_frame(h5, fields[f].dataset, frame, H5T_NATIVE_INT16, codes);
            else
                fnc_h5_fail(h5, "'%s' in frame %d of %s is too large for the compact form",
                            quantity->name, options.first_frame + frame, run->path);
        }
        if (options.progress) options.progress(options.context, frame + 1, options.frames);
    }
}

static bool settle_options(const FncRun *run, FncPrepareOptions *options, FncError *err) {
    if (!run->frames)
        return fnc_fail(err, "%s: a deck has no frames; give the folder of its FDS run", run->path);
    int64_t last = options->frames ? (int64_t)options->first_frame + options->frames - 1
                                   : FNC_MAX(run->frames - 1, options->first_frame);
    if (options->first_frame < 0 || last < options->first_frame || last >= run->frames)
        return fnc_fail(err, "%s: has frames 0 to %d, not %d to %lld", run->path, run->frames - 1,
                        options->first_frame, (long long)last);
    options->frames = (int)last - options->first_frame + 1;
    if (options->tolerance == 0) options->tolerance = FNC_COMPACT_TOLERANCE;
    return (options->tolerance >= least_tolerance && options->tolerance <= most_tolerance) ||
           fnc_fail(err, "the tolerance must be from %g to %g, not %g", least_tolerance,
                    most_tolerance, options->tolerance);
}

bool fnc_run_prepare(FncRun *run, const char *path, FncPrepareOptions options, FncError *err) {
    FNC_TRY(settle_options(run, &options, err));
    FncArena arena = {0};
    const char *draft = fnc_draft_path(&arena, path);
    FncH5 h5 = {&arena, path, err, .writing = true};
    fnc_h5_open(&h5, draft);
    put_heading(&h5, run, options);
    put_geometry(&h5, &run->geometry);
    put_forcing(&h5, run, options);
    put_fields(&h5, run, options);
    fnc_h5_close(&h5);
    if (h5.failed) unlink(draft);
    bool good = !h5.failed && fnc_publish(draft, path, err);
    fnc_arena_free(&arena);
    return good;
}

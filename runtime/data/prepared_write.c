#include "runtime/data/prepared.h"

#include "ir/base/file.h"
#include "runtime/data/compact.h"
#include "runtime/data/fingerprint.h"
#include "runtime/data/format.h"

#include <pthread.h>
#include <unistd.h>

static const double least_tolerance = 5e-4; /* 16 bits then still reach 1e13 times the scale */
static const double most_tolerance = 0.1;

typedef struct {
    hid_t dataset;
    bool compact;
    FncCoding coding;
    const FncPacker *packer;
} Field;

static void put_lines(FncH5 *h5, const char *path, const char *attribute, const char *const *lines,
                      int count) {
    FncText text;
    FILE *stream = fnc_text_open(&text);
    for (int i = 0; i < count; i++) fprintf(stream, "%s%s", i ? "\n" : "", lines[i]);
    fnc_h5_put_text(h5, path, attribute, fnc_text_close(&text, h5->arena));
}

static void put_geometry(FncH5 *h5, const FncGeometry *geometry) {
    for (int which = 0; which < FNC_TABLES; which++) {
        FncTable table = fnc_geometry_table(geometry, which);
        fnc_h5_put_group(h5, table.group);
        for (const FncColumn *column = table.columns; column->path; column++)
            fnc_h5_put(h5, column->path, column->type, column->shape,
                       fnc_pack_column(h5->arena, &table, column));
    }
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
    static const char *const groups[] = {"/on_corners", "/on_faces", "/series", "/sources",
                                         "/aliases"};
    fnc_h5_put_text(h5, "/", "format", FNC_FORMAT_NAME);
    fnc_h5_put_number(h5, "/", "version", FNC_FORMAT_VERSION);
    fnc_h5_put_text(h5, "/", "origin", run->origin);
    put_lines(h5, "/", "roles", run->roles.at, run->roles.count);
    /* A compact file that is written again keeps its error. */
    fnc_h5_put_number(h5, "/", "tolerance",
                      run->tolerance + (options.compact ? options.tolerance : 0));
    for (int i = 0; i < FNC_COUNT(groups); i++) fnc_h5_put_group(h5, groups[i]);
}

/* The unused rows of part-full tiles are zeros, which would keep the disk busy. */
static bool has_many_unused_rows(const FncGeometry *geometry) {
    int64_t used = 0;
    FNC_EACH(block, geometry->blocks) used += fnc_block_corners(block);
    return (double)used < 0.75 * geometry->blocks.count * FNC_TILE_ROWS;
}

/* Fields of one kind share a packer, which has room for a frame. */
typedef struct {
    FncPacker corners, codes, faces;
} Packers;

static Packers new_packers(FncArena *arena, const FncRun *run, bool compact) {
    size_t corners = (size_t)fnc_run_rows(run, false), faces = (size_t)fnc_run_rows(run, true);
    FncPacking usual = compact ? FNC_STORE_SMALL : FNC_STORE_PLAIN;
    bool sparse = !compact && has_many_unused_rows(&run->geometry);
    return (Packers){
        fnc_packer_new(arena, sparse ? FNC_STORE_ZEROS : usual, corners, sizeof(float)),
        fnc_packer_new(arena, usual, compact ? corners : 0, sizeof(int16_t)),
        fnc_packer_new(arena, usual, faces, sizeof(float))};
}

static Field new_field(FncH5 *h5, const FncRun *run, const FncQuantity *quantity,
                       const Packers *packers, FncPrepareOptions options) {
    Field field = {};
    field.compact = options.compact && !quantity->on_faces &&
                    fnc_choose_coding(quantity->units, options.tolerance, &field.coding);
    field.packer = quantity->on_faces ? &packers->faces
                   : field.compact    ? &packers->codes
                                      : &packers->corners;
    const char *path =
        fnc_format(h5->arena, "%s/%s", fnc_field_group(quantity->on_faces), quantity->name);
    FncShape shape = fnc_field_shape(quantity->on_faces, options.frames, run->geometry.blocks.count,
                                     run->geometry.faces.count);
    field.dataset = fnc_h5_new_frames(h5, path, field.compact ? H5T_NATIVE_INT16 : H5T_NATIVE_FLOAT,
                                      shape, field.packer->packing);
    fnc_h5_put_text(h5, path, "units", quantity->units);
    if (field.compact) {
        fnc_h5_put_number(h5, path, "offset", field.coding.offset);
        fnc_h5_put_number(h5, path, "scale", field.coding.scale);
        fnc_h5_put_number(h5, path, "step", field.coding.step);
    }
    return field;
}

/* One frame on its way from the run to the file. */
typedef struct {
    FncRun *run;
    const Field *fields;
    const FncPrepareOptions *options;
    int number;     /* in the file */
    float **values; /* by field */
    int16_t **codes;
    bool good;
    FncError err;
} Frame;

static Frame new_frame(FncArena *arena, FncRun *run, const Field *fields,
                       const FncPrepareOptions *options) {
    Frame frame = {run, fields, options, .values = FNC_NEW(arena, float *, run->fields.count),
                   .codes = FNC_NEW(arena, int16_t *, run->fields.count)};
    for (int f = 0; f < run->fields.count; f++) {
        int64_t rows = fnc_run_rows(run, run->fields.at[f].on_faces);
        frame.values[f] = FNC_NEW(arena, float, rows);
        if (fields[f].compact) frame.codes[f] = FNC_NEW(arena, int16_t, rows);
    }
    return frame;
}

static bool read_field(Frame *frame, int f) {
    const FncQuantity *quantity = &frame->run->fields.at[f];
    int64_t rows = fnc_run_rows(frame->run, quantity->on_faces);
    int stored = frame->options->first_frame + frame->number;
    FNC_TRY(fnc_run_read(frame->run, quantity->name, fnc_space_of(quantity), stored,
                         frame->values[f], &frame->err));
    return !frame->codes[f] ||
           fnc_encode(frame->fields[f].coding, frame->values[f], rows, frame->codes[f]) ||
           fnc_fail(&frame->err, "%s: '%s' in frame %d is too large for the compact form",
                    frame->run->path, quantity->name, stored);
}

static void *read_frame(void *context) {
    Frame *frame = context;
    frame->good = true;
    for (int f = 0; f < frame->run->fields.count && frame->good; f++)
        frame->good = read_field(frame, f);
    return NULL;
}

static void write_frame(FncH5 *h5, const Frame *frame) {
    if (!frame->good && !h5->failed) *h5->err = frame->err;
    h5->failed |= !frame->good;
    for (int f = 0; f < frame->run->fields.count; f++)
        fnc_h5_put_frame(h5, frame->fields[f].dataset, frame->number, frame->fields[f].packer,
                         frame->codes[f] ? (void *)frame->codes[f] : frame->values[f]);
    fnc_h5_start_saving(h5);
}

/* A frame is read while the one before is written, unless both need HDF5, which serves one thread
 * at a time. OpenMP's threads would spin between frames, which is ruinous on a busy machine. */
static void put_fields(FncH5 *h5, FncRun *run, FncPrepareOptions options) {
    Field *fields = FNC_NEW(h5->arena, Field, run->fields.count);
    Packers packers = new_packers(h5->arena, run, options.compact);
    for (int f = 0; f < run->fields.count; f++)
        fields[f] = new_field(h5, run, &run->fields.at[f], &packers, options);
    Frame frames[] = {new_frame(h5->arena, run, fields, &options),
                      new_frame(h5->arena, run, fields, &options)};
    read_frame(frames);
    for (int number = 0; number < options.frames && !h5->failed; number++) {
        Frame *next = &frames[(number + 1) % 2];
        next->number = number + 1;
        pthread_t reader;
        bool more = next->number < options.frames;
        bool beside = more && run->deck && !pthread_create(&reader, NULL, read_frame, next);
        write_frame(h5, &frames[number % 2]);
        if (beside)
            pthread_join(reader, NULL);
        else if (more)
            read_frame(next);
        if (options.progress && !options.progress(options.context, number + 1, options.frames))
            fnc_h5_fail(h5, "interrupted");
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

/* Fields are checked as they are read; these are copied whole. */
static bool check_forcing(FncRun *run, FncPrepareOptions options, FncError *err) {
    int first = options.first_frame;
    FNC_EACH(source, run->sources)
        FNC_TRY(
            fnc_run_check_finite(run, source->name, first, source->density, source->count, err));
    for (int frame = first; frame < first + options.frames; frame++) {
        FNC_EACH(series, run->series)
            FNC_TRY(fnc_run_read(run, series->name, FNC_ONE, frame, &(float){}, err));
        FNC_EACH(source, run->sources) {
            float factor = (float)source->factors[frame];
            FNC_TRY(fnc_run_check_finite(run, source->name, frame, &factor, 1, err));
        }
    }
    return true;
}

/* A file that is missing or too damaged to open is simply written again. */
static bool look_at_old_file(FncArena *arena, const char *path, const char *fingerprint,
                             bool *current, FncError *err) {
    FncError ignored;
    FncH5 h5 = {arena, path, &ignored, .writing = false};
    fnc_h5_open(&h5, path);
    bool ours = fnc_same(fnc_h5_get_text(&h5, "/", "format"), FNC_FORMAT_NAME);
    *current = fnc_same(fnc_h5_get_text(&h5, "/", "fingerprint"), fingerprint) &&
               fnc_h5_get_number(&h5, "/", "version") == FNC_FORMAT_VERSION;
    fnc_h5_close(&h5);
    return ours || h5.failed ||
           fnc_fail(
               err,
               "%s: holds something other than a prepared run; choose another name, or remove it",
               path);
}

static bool write_file(FncArena *arena, FncRun *run, const char *path, FncPrepareOptions options,
                       const char *fingerprint, FncError *err) {
    const char *draft = fnc_draft_path(arena, path);
    FncH5 h5 = {arena, path, err, .writing = true};
    fnc_h5_open(&h5, draft);
    put_heading(&h5, run, options);
    fnc_h5_put_text(&h5, "/", "fingerprint", fingerprint);
    put_geometry(&h5, &run->geometry);
    put_forcing(&h5, run, options);
    put_fields(&h5, run, options);
    fnc_h5_close(&h5);
    if (h5.failed) unlink(draft);
    return !h5.failed && fnc_publish(draft, path, err);
}

bool fnc_run_prepare(FncRun *run, const char *path, FncPrepareOptions options,
                     FncPrepared *prepared, FncError *err) {
    FNC_TRY(settle_options(run, &options, err) && check_forcing(run, options, err));
    *prepared = (FncPrepared){.frames = options.frames};
    FncArena arena = {};
    const char *fingerprint = fnc_fingerprint(&arena, run, options, err);
    bool good = fingerprint &&
                look_at_old_file(&arena, path, fingerprint, &prepared->skipped, err) &&
                (prepared->skipped || write_file(&arena, run, path, options, fingerprint, err));
    fnc_arena_free(&arena);
    return good;
}

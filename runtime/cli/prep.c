#include "ir/base/file.h"
#include "runtime/cli/cli.h"
#include "runtime/data/prepared.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

static void frame_done(void *context, int done, int total) {
    Progress *progress = context;
    progress->total = total;
    show_progress(progress, done, "");
}

/* One run goes to the file that -o names. Otherwise -o is a folder, with a file for each run. */
static const char *output_for(Cli *cli, const char *input) {
    const char *out = cli->args.out ? cli->args.out : ".";
    struct stat status;
    bool folder = fnc_ends_with(out, "/") || (!stat(out, &status) && S_ISDIR(status.st_mode));
    if (!folder && cli->args.files.count == 1) return out;
    char real[PATH_MAX];
    const char *name = basename(realpath(input, real) ? real : input), *dot = strrchr(name, '.');
    bool is_file = !stat(input, &status) && S_ISREG(status.st_mode);
    return fnc_format(cli->arena, "%s%s%.*s.h5", out, fnc_ends_with(out, "/") ? "" : "/",
                      (int)(is_file && dot ? (size_t)(dot - name) : strlen(name)), name);
}

static bool check_outputs(Cli *cli, FncNames outputs) {
    for (int i = 0; i < outputs.count; i++) {
        struct stat out, in;
        int first = fnc_find_name(outputs.at, i, outputs.at[i]);
        if (first >= 0)
            return fnc_fail(cli->err,
                            "%s and %s would both be written to %s; prepare them one at a time",
                            cli->args.files.at[first], cli->args.files.at[i], outputs.at[i]);
        if (stat(outputs.at[i], &out)) continue;
        FNC_EACH(input, cli->args.files)
            if (!stat(*input, &in) && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
                return fnc_fail(cli->err, "%s: is an input too; choose another -o", outputs.at[i]);
        if (!fnc_ends_with(outputs.at[i], ".h5") && !fnc_ends_with(outputs.at[i], ".hdf5"))
            return fnc_fail(cli->err,
                            "%s: exists and is not named .h5; choose another -o, or remove it",
                            outputs.at[i]);
    }
    return true;
}

static bool prepare_one(Cli *cli, const char *input, const char *output, json_t *results) {
    const Args *args = &cli->args;
    FncRun *run = fnc_run_open(input, run_options(cli), cli->err);
    FNC_TRY(run);
    print_notes(run);
    Progress progress = start_progress("frame", 0);
    FncPrepareOptions options = {.first_frame = (int)fmax(args->first, 0),
                                 .compact = args->compact || args->tolerance > 0,
                                 .tolerance = fmax(args->tolerance, 0),
                                 .progress = frame_done,
                                 .context = &progress};
    if (args->last >= 0) options.frames = (int)args->last - options.first_frame + 1;
    struct stat status = {0};
    bool good = fnc_make_folders(fnc_path_beside(cli->arena, output, "."), cli->err) &&
                fnc_run_prepare(run, output, options, cli->err);
    fnc_run_close(run);
    FNC_TRY(good);
    stat(output, &status);
    json_array_append_new(results,
                          json_pack("{so so sI sI}", "run", fnc_json_text(input), "output",
                                    fnc_json_text(output), "frames", (json_int_t)progress.total,
                                    "bytes", (json_int_t)status.st_size));
    fprintf(cli->out, "%s: %ld frames, %.1f MB\n", output, progress.total,
            (double)status.st_size / 1e6);
    return true;
}

static bool prep(Cli *cli) {
    if (cli->args.last >= 0 && cli->args.last < cli->args.first)
        return fail_usage(cli, "--last comes before --first");
    FncNames outputs = {0};
    FNC_EACH(input, cli->args.files) FNC_PUSH(cli->arena, outputs, output_for(cli, *input));
    FNC_TRY(check_outputs(cli, outputs));
    json_t *results = json_array();
    json_object_set_new(cli->result, "results", results);
    for (int i = 0; i < outputs.count; i++)
        FNC_TRY(prepare_one(cli, cli->args.files.at[i], outputs.at[i], results));
    return true;
}

const Command prep_command = {
    .name = "prep",
    .operands = "RUN...",
    .summary = "Turn FDS output into HDF5: one file, or for several runs a folder of them",
    .example = "fnc prep run1 run2 --compact -o prepared/",
    .options = " out compact tolerance first last no-ground-strip ",
    .fewest_files = 1,
    .most_files = INT_MAX,
    .run = prep};

/* The folder of a run: its name, its lock, its configuration and its logs. */
#include "ir/base/file.h"
#include "runtime/cli/run.h"
#include "runtime/report/events.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONFIG_FILE "config.json"
/* TensorBoard follows only one file of a folder. */
#define METRICS_EVENTS "tensorboard/training/events.out.tfevents.fnc"
#define VALIDATION_EVENTS "tensorboard/validation/events.out.tfevents.fnc"

const char *in_folder(const Job *job, const char *name) {
    return fnc_format(job->cli->arena, "%s/%s", job->folder.path, name);
}

static bool holds(const Job *job, const char *name) { return !access(in_folder(job, name), F_OK); }

static bool fail_writing(Job *job, const char *name) {
    return fnc_fail(job->cli->err, "%s: cannot write: %s", in_folder(job, name), strerror(errno));
}

/* The lock ends with the process, however that ends. A file system may have no locks at all. */
static bool lock_folder(Job *job) {
    RunFolder *folder = &job->folder;
    if (access(in_folder(job, "."), W_OK))
        return fnc_fail(job->cli->err, "%s: cannot write there: %s", folder->path, strerror(errno));
    folder->lock = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder->lock < 0 || !flock(folder->lock, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK ||
           fnc_fail(job->cli->err, "%s: another fnc run is using it", folder->path);
}

/* ---- A new run ---- */

bool check_new_folder(Job *job) {
    const char *path = job->folder.path = job->cli->args.out;
    if (path && holds(job, CHECKPOINT_FILE))
        return fnc_fail(job->cli->err,
                        "%s: already holds a checkpoint; continue with --resume %s, or choose "
                        "another --out",
                        path, path);
    return !path || !(holds(job, CONFIG_FILE) || holds(job, METRICS_FILE)) ||
           fnc_fail(job->cli->err,
                    "%s: already holds the files of a run; choose another --out, or remove it",
                    path);
}

bool make_folder(Job *job) {
    Cli *cli = job->cli;
    const char *path = cli->args.out;
    FNC_TRY(fnc_make_folders(path ? path : RUNS_FOLDER, cli->err));
    for (int number = 1; !path; number++) {
        const char *name = strrchr(fnc_format(cli->arena, "/%s", job->stored.model.name), '/');
        path = fnc_format(cli->arena, RUNS_FOLDER "%s-%d", name, number);
        if (!mkdir(path, 0777)) break;
        if (errno != EEXIST)
            return fnc_fail(cli->err, "%s: cannot make the folder: %s; choose another with --out",
                            path, strerror(errno));
        path = NULL;
    }
    job->folder.path = path;
    return lock_folder(job) && (!cli->args.out || check_new_folder(job));
}

/* ---- The configuration ---- */

/* So that the run can be resumed from another folder. Links are left as they are. */
static json_t *full_path(FncArena *arena, const char *path) {
    char here[PATH_MAX];
    if (!path) return json_null();
    bool relative = path[0] != '/' && getcwd(here, sizeof here);
    return fnc_json_text(relative ? fnc_format(arena, "%s/%s", here, path) : path);
}

static json_t *full_paths(FncArena *arena, FncNames paths) {
    json_t *list = json_array();
    FNC_EACH(path, paths) json_array_append_new(list, full_path(arena, *path));
    return list;
}

bool write_json(Job *job, const char *name, const json_t *object) {
    FncText text;
    json_dumpf(object, fnc_text_open(&text), JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    const char *bytes = fnc_text_close(&text, job->cli->arena);
    return fnc_write_file(in_folder(job, name), bytes, strlen(bytes), job->cli->err);
}

static bool write_config(Job *job) {
    FncArena *arena = job->cli->arena;
    const Args *args = &job->cli->args;
    json_t *config = json_pack(
        "{so so so so so so sb ss? ss? ss ss sI so}", "model",
        fnc_json_text(job->stored.model.name), "set", fnc_json_names(job->stored.overrides), "data",
        full_paths(arena, job->paths), "validate", full_paths(arena, args->validate), "init",
        full_path(arena, args->init), "roles", full_path(arena, args->roles), "no_ground_strip",
        args->no_ground_strip, "conv", args->conv, "sparse", args->sparse, "target",
        fnc_target_name(arena, job->compiled.options.machine.target), "precision",
        precision_name(&job->compiled), "seed", (json_int_t)job->trainer.sampler.seed, "recipe",
        fnc_plan_json(&job->trainer.plan));
    bool good = write_json(job, CONFIG_FILE, config);
    json_decref(config);
    return good;
}

static void recall_text(FncArena *arena, const json_t *value, const char **text) {
    if (!*text && json_is_string(value)) *text = fnc_format(arena, "%s", json_string_value(value));
}

static void recall_names(FncArena *arena, const json_t *list, FncNames *names) {
    size_t count = names->count ? 0 : json_array_size(list);
    for (size_t i = 0; i < count; i++) {
        const char *name = NULL;
        recall_text(arena, json_array_get(list, i), &name);
        if (name) FNC_PUSH(arena, *names, name);
    }
}

bool reopen_folder(Job *job) {
    Cli *cli = job->cli;
    Args *args = &cli->args;
    job->folder.path = args->resume;
    if (!holds(job, CHECKPOINT_FILE))
        return fnc_fail(cli->err,
                        holds(job, CONFIG_FILE)
                            ? "%s: its run ended before its first checkpoint; start it again"
                            : "%s: is not the folder of a run; it has no " CHECKPOINT_FILE,
                        args->resume);
    FNC_TRY(!leads(job) || lock_folder(job));
    json_t *config = json_load_file(in_folder(job, CONFIG_FILE), 0, NULL);
    if (!config && !job->paths.count)
        return fnc_fail(cli->err, "%s: is missing or damaged; name the run's data again",
                        in_folder(job, CONFIG_FILE));
    recall_names(cli->arena, json_object_get(config, "data"), &job->paths);
    recall_names(cli->arena, json_object_get(config, "validate"), &args->validate);
    recall_text(cli->arena, json_object_get(config, "init"), &args->init);
    recall_text(cli->arena, json_object_get(config, "roles"), &args->roles);
    recall_text(cli->arena, json_object_get(config, "conv"), &args->conv);
    recall_text(cli->arena, json_object_get(config, "sparse"), &args->sparse);
    args->no_ground_strip |= json_is_true(json_object_get(config, "no_ground_strip"));
    json_decref(config);
    return true;
}

/* ---- Logs and checkpoints ---- */

/* A process that is killed as it saves leaves one. */
static void remove_drafts(const Job *job) {
    DIR *folder = opendir(job->folder.path);
    if (!folder) return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strstr(entry->d_name, ".safetensors.") && fnc_ends_with(entry->d_name, ".partial"))
            unlink(in_folder(job, entry->d_name));
    closedir(folder);
}

/* The bytes of the whole lines up to a step. */
static off_t bytes_up_to(FILE *log, int64_t step) {
    char *line = NULL;
    size_t room = 0;
    off_t bytes = 0;
    for (ssize_t length; (length = getline(&line, &room, log)) > 0; bytes += length) {
        json_t *object = json_loads(line, 0, NULL);
        bool kept = object && line[length - 1] == '\n' &&
                    json_integer_value(json_object_get(object, "step")) <= step;
        json_decref(object);
        if (!kept) break;
    }
    free(line);
    return bytes;
}

/* Later entries go, since their steps will be run again. */
static bool open_log(Job *job, const char *name, off_t (*kept)(FILE *, int64_t), int64_t step,
                     FILE **log) {
    *log = fopen(in_folder(job, name), "a+e");
    return (*log && !ftruncate(fileno(*log), kept(*log, step)) && !fseek(*log, 0, SEEK_END)) ||
           fail_writing(job, name);
}

static bool flush_log(Job *job, const char *name, FILE *log) {
    return (!fflush(log) && !ferror(log)) || fail_writing(job, name);
}

static bool open_events(Job *job, const char *name, int64_t step, FILE **log) {
    const char *folder = fnc_path_beside(job->cli->arena, in_folder(job, name), ".");
    FNC_TRY(fnc_make_folders(folder, job->cli->err) &&
            open_log(job, name, fnc_event_bytes_up_to, step, log));
    if (!ftello(*log)) fnc_write_events_header(*log);
    return flush_log(job, name, *log);
}

bool start_logs(Job *job) {
    RunFolder *folder = &job->folder;
    int64_t step = job->trainer.step, validated = job->trainer.history.validated;
    if (job->cli->args.resume) remove_drafts(job);
    FNC_TRY(write_config(job) && open_log(job, METRICS_FILE, bytes_up_to, step, &folder->metrics) &&
            open_events(job, METRICS_EVENTS, step, &folder->metrics_events));
    return !job->trainer.validation.count ||
           (open_log(job, VALIDATION_FILE, bytes_up_to, validated, &folder->validation) &&
            open_events(job, VALIDATION_EVENTS, validated, &folder->validation_events));
}

bool log_line(Job *job, FILE *log, json_t *line) {
    bool metrics = log == job->folder.metrics;
    FILE *events = metrics ? job->folder.metrics_events : job->folder.validation_events;
    json_dumpf(line, log, JSON_REAL_PRECISION(9));
    fputc('\n', log);
    fnc_write_event(events, line);
    json_decref(line);
    return flush_log(job, metrics ? METRICS_FILE : VALIDATION_FILE, log) &&
           flush_log(job, metrics ? METRICS_EVENTS : VALIDATION_EVENTS, events);
}

static void sync_log(FILE *log) { fsync(fileno(log)); }
static void close_log(FILE *log) { fclose(log); }

static void each_log(const RunFolder *folder, void (*act)(FILE *)) {
    FILE *logs[] = {folder->metrics, folder->validation, folder->metrics_events,
                    folder->validation_events};
    for (int i = 0; i < FNC_COUNT(logs); i++)
        if (logs[i]) act(logs[i]);
}

bool save_checkpoint(Job *job, const char *name) {
    /* So that after a power cut the logs are not behind the checkpoint. */
    each_log(&job->folder, sync_log);
    return fnc_write_checkpoint(in_folder(job, name), &job->trainer, &job->stored, job->cli->err);
}

void close_folder(Job *job) {
    each_log(&job->folder, close_log);
    if (job->folder.lock >= 0) close(job->folder.lock);
}

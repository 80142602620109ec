#include "ir/base/file.h"
#include "runtime/cli/cli.h"

#include <unistd.h>

void put_text(json_t *object, const char *key, const char *text) {
    json_object_set_new(object, key, fnc_json_text(text));
}
void put_number(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, fnc_json_number(value));
}
void put_count(json_t *object, const char *key, int64_t value) {
    json_object_set_new(object, key, json_integer(value));
}

static void print_value(FILE *out, const json_t *value) {
    if (json_is_string(value))
        fputs(json_string_value(value), out);
    else if (!json_is_array(value))
        json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
    /* Sentences, such as notes, get a line each. */
    const char *first = json_string_value(json_array_get(value, 0));
    bool lines = first && strstr(first, ": ");
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (i) fputs(lines ? "\n                 " : ", ", out);
        print_value(out, json_array_get(value, i));
    }
}

void print_object(FILE *out, const json_t *object) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach((json_t *)object, key, value) {
        if (json_is_array(value) && !json_array_size(value)) continue;
        fprintf(out, "%-16s ", key);
        print_value(out, value);
        fputc('\n', out);
    }
}

void print_notes(const FncRun *run) {
    FncNames notes = fnc_run_notes(run);
    FNC_EACH(note, notes) fprintf(stderr, "note: %s\n", *note);
}

Progress start_progress(const char *unit, int64_t total) {
    return (Progress){unit, total, fnc_now(), fnc_now(), 0};
}

void show_progress(Progress *progress, int64_t done, const char *note) {
    enum { BAR = 24 };
    double now = fnc_now(), rate = (double)(done - progress->skipped) / (now - progress->start);
    bool terminal = isatty(STDERR_FILENO), last = done == progress->total;
    if (!last && now - progress->shown < (terminal ? 0.1 : 5)) return;
    progress->shown = now;
    if (terminal) {
        fputs("\r\033[K[", stderr);
        for (int i = 0; i < BAR; i++) fputc(i * progress->total < done * BAR ? '#' : ' ', stderr);
        fputs("] ", stderr);
    }
    fprintf(stderr, "%s %ld/%ld, %.1f/s, %.0f s left%s%s%s", progress->unit, done, progress->total,
            rate, (double)(progress->total - done) / rate, *note ? ", " : "", note,
            terminal && !last ? "" : "\n");
}

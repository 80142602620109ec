/* Tables, for a terminal and as CSV. */
#include "ir/base/file.h"
#include "runtime/cli/rollouts.h"

#include <csv.h>
#include <errno.h>
#include <math.h>
#include <unistd.h>

const char *number_text(Cli *cli, const json_t *number) {
    if (!json_is_number(number)) return "-";
    double value = json_number_value(number);
    return fnc_format(cli->arena, fabs(value) >= 1e3 && fabs(value) < 1e9 ? "%.0f" : "%.4g", value);
}

const char *outcome_text(Cli *cli, const json_t *result, const json_t *number) {
    return !json_is_number(number) && json_object_get(result, "error") ? "failed"
                                                                       : number_text(cli, number);
}

const char *with_units(Cli *cli, const FncObservation *observation) {
    return fnc_format(cli->arena, "%s%s%s", observation->name, *observation->units ? ", " : "",
                      observation->units);
}

void show_table(Cli *cli, const char *title, FncNames cells, int columns) {
    FILE *out = cli->out;
    report_table(cli, title, cells, columns);
    fprintf(out, "\n%s:\n", title);
    FncArena scratch = {};
    int *widths = FNC_NEW(&scratch, int, columns);
    for (int i = 0; i < cells.count; i++)
        widths[i % columns] = FNC_MAX(widths[i % columns], (int)strlen(cells.at[i]));
    for (int i = 0; i < cells.count; i++) {
        int column = i % columns;
        fprintf(out, "%*s%s", column ? widths[column] + 2 : -widths[column], cells.at[i],
                column == columns - 1 ? "\n" : "");
    }
    fnc_arena_free(&scratch);
}

bool check_output(Cli *cli, const char *option, const char *path, const char *ending) {
    if (!path) return true;
    if (!fnc_ends_with(path, ending))
        return fail_usage(cli, "%s %s: the name must end in %s", option, path, ending);
    const char *folder = fnc_path_beside(cli->arena, path, ".");
    return fnc_make_folders(folder, cli->err) &&
           (!access(folder, W_OK) ||
            fnc_fail(cli->err, "%s: cannot write: %s", path, strerror(errno)));
}

/* A spreadsheet would run text that starts like a formula, unless an apostrophe comes first. */
static void print_quoted(FncArena *arena, FILE *out, const char *text) {
    if (*text && strchr("=+-@\t\r", *text)) text = fnc_format(arena, "'%s", text);
    csv_fwrite(out, text, strlen(text));
}

static void print_cell(FncArena *arena, FILE *out, const json_t *value) {
    const char *text = json_string_value(value);
    if (json_is_number(value)) fprintf(out, "%.7g", json_number_value(value));
    for (size_t i = 0; i < json_array_size(value); i++)
        text = fnc_format(arena, "%s%s%s", i ? text : "", i ? "; " : "",
                          json_string_value(json_array_get(value, i)));
    if (text) print_quoted(arena, out, text);
}

bool write_csv(Cli *cli, const char *path, const json_t *rows) {
    FncNames keys = {};
    /* Text that only some rows have goes last, so that the numbers keep their columns. */
    FncNames last = {};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *key = NULL;
        json_t *value = NULL;
        json_object_foreach(json_array_get(rows, i), key, value) {
            bool remark =
                json_is_array(value) || fnc_same(key, "error") || fnc_same(key, "missing");
            if (!json_is_object(value)) fnc_add_name(cli->arena, remark ? &last : &keys, key);
        }
    }
    FNC_EACH(key, last) FNC_PUSH(cli->arena, keys, *key);
    const json_t *notes = json_object_get(cli->result, "notes");
    FncText text;
    FILE *out = fnc_text_open(&text);
    FNC_EACH(key, keys) fprintf(out, "%s,", *key);
    fputs("notes\n", out);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        FNC_EACH(key, keys) {
            print_cell(cli->arena, out, json_object_get(json_array_get(rows, i), *key));
            fputc(',', out);
        }
        print_cell(cli->arena, out, notes);
        fputc('\n', out);
    }
    const char *bytes = fnc_text_close(&text, cli->arena);
    return fnc_write_file(path, bytes, strlen(bytes), cli->err);
}

const char *short_name(FncArena *arena, const char *path) {
    char *name = fnc_format(arena, "/%s", path);
    while (name[1] && fnc_ends_with(name, "/")) *strrchr(name, '/') = 0;
    if (fnc_ends_with(name, ".h5") || fnc_ends_with(name, ".smv") || fnc_ends_with(name, ".fds"))
        *strrchr(name, '.') = 0;
    return strrchr(name, '/') + 1;
}

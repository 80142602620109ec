/* The user's own numbers for each run, from a CSV file, to set beside those that fnc works out. */
#include "ir/base/file.h"
#include "runtime/cli/rollouts.h"

#include <csv.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum { LARGEST_FILE = 16 << 20 };

typedef struct {
    FncNames cells;
    int line; /* on which it ends */
} Row;

typedef struct {
    Cli *cli;
    char separator;
    FNC_LIST(Row) rows;
    Row next;
    bool after_return; /* the latest row ended with \r, which a \n may follow */
    FncLoc at;         /* of the row that is being read */
    int run_column;    /* the one headed `run`, or else the first */
    FncNames observed; /* by column; NULL for one that is not read */
    bool comma, point; /* whether a number has had each */
} Sheet;

static void add_cell(void *text, size_t, void *context) {
    Sheet *sheet = context;
    for (const char *c = text; *c; c++) sheet->next.line += *c == '\n';
    /* libcsv keeps the spaces around a cell when they are within its quotes. */
    char *cell = fnc_format(sheet->cli->arena, "%s", (char *)text + strspn(text, " \t"));
    fnc_trim_end(cell, strlen(cell), " \t");
    FNC_PUSH(sheet->cli->arena, sheet->next.cells, cell);
}

static void end_row(int end, void *context) {
    Sheet *sheet = context;
    if (sheet->next.cells.count) FNC_PUSH(sheet->cli->arena, sheet->rows, sheet->next);
    bool same_line = sheet->after_return && end == '\n' && !sheet->next.cells.count;
    sheet->next = (Row){.line = sheet->next.line + !same_line};
    sheet->after_return = end == '\r';
}

static bool read_headings(Sheet *sheet, FncNames known) {
    Cli *cli = sheet->cli;
    Row first = sheet->rows.count ? *sheet->rows.at : (Row){.line = 1};
    FncNames names = first.cells, unread = {};
    sheet->at.line = first.line;
    for (int i = 0; i < names.count; i++)
        if (!strcasecmp(names.at[i], "run")) sheet->run_column = i;
    int count = 0;
    for (int i = 0; i < names.count; i++) {
        const char *name = NULL;
        FNC_EACH(each, known)
            if (i != sheet->run_column && !strcasecmp(*each, names.at[i]) &&
                (!name || fnc_same(*each, names.at[i])))
                name = *each;
        FNC_EACH(earlier, sheet->observed)
            if (name && name == *earlier)
                return fnc_fail_at(cli->err, sheet->at, "has two columns for '%s'", name);
        FNC_PUSH(cli->arena, sheet->observed, name);
        count += name != NULL;
        if (!name && i != sheet->run_column && *names.at[i])
            FNC_PUSH(cli->arena, unread, names.at[i]);
    }
    FNC_EACH(name, unread) {
        const char *why = fnc_format(cli->arena, "the model observes no '%s'; %s", *name,
                                     fnc_suggest(cli->arena, *name, known.at, known.count));
        if (!count) return fnc_fail_at(cli->err, sheet->at, "%s", why);
        fprintf(stderr, "note: %s: a column is left out: %s\n", sheet->at.file, why);
    }
    return count || fnc_fail_at(cli->err, sheet->at,
                                "expected the columns' names on this line, such as run,fer");
}

/* Spreadsheets separate cells with semicolons where the comma is the decimal mark. A point there
 * may group thousands, so the two cannot be mixed. */
static bool read_number(Sheet *sheet, const char *cell, double *value) {
    Cli *cli = sheet->cli;
    char *text = fnc_format(cli->arena, "%s", cell), *end = NULL,
         *comma = sheet->separator == ';' ? strchr(text, ',') : NULL;
    sheet->point |= strchr(text, '.') != NULL;
    sheet->comma |= comma != NULL;
    if (comma) *comma = '.';
    *value = *text ? strtod(text, &end) : NAN;
    if (*text && (*end || !isfinite(*value)))
        return fnc_fail_at(cli->err, sheet->at,
                           "'%s' is not a number; write one like 1234.5, or leave the cell empty",
                           cell);
    return !sheet->comma || !sheet->point ||
           fnc_fail_at(cli->err, sheet->at,
                       "'%s': the numbers have both commas and points; use one decimal mark, and "
                       "do not group thousands",
                       cell);
}

static bool read_row(Sheet *sheet, FncNames cells, json_t *numbers) {
    Cli *cli = sheet->cli;
    if (cells.count != sheet->observed.count)
        return fnc_fail_at(cli->err, sheet->at, "has %d cells, and the first line has %d",
                           cells.count, sheet->observed.count);
    if (json_object_size(numbers))
        return fnc_fail_at(cli->err, sheet->at, "is a second line for '%s'",
                           cells.at[sheet->run_column]);
    for (int i = 0; i < cells.count; i++) {
        double value;
        if (!sheet->observed.at[i]) continue;
        FNC_TRY(read_number(sheet, cells.at[i], &value));
        put_number(numbers, fnc_format(cli->arena, "production_%s", sheet->observed.at[i]), value);
    }
    return true;
}

static bool open_sheet(Sheet *sheet) {
    Cli *cli = sheet->cli;
    size_t size = 0;
    char *text = fnc_read_file(cli->arena, sheet->at.file, LARGEST_FILE, &size, cli->err);
    FNC_TRY(text);
    if (strlen(text) != size)
        return fnc_fail(cli->err,
                        "%s: has zero bytes, as workbooks and UTF-16 files do; save it as CSV "
                        "in UTF-8",
                        sheet->at.file);
    text += fnc_after(text, "\xef\xbb\xbf") ? 3 : 0;
    const char *headings = text + strspn(text, "\r\n");
    char first = headings[strcspn(headings, ",;\t\r\n")];
    sheet->separator = first == ';' || first == '\t' ? first : ',';

    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)sheet->separator);
    csv_parse(&parser, text, strlen(text), add_cell, end_row, sheet);
    int fault = csv_error(&parser);
    csv_fini(&parser, add_cell, end_row, sheet);
    csv_free(&parser);
    return !fault || fnc_fail(cli->err, "%s: %s", sheet->at.file, csv_strerror(fault));
}

bool read_production(Cli *cli, FncNames runs, FncNames known, json_t *by_run) {
    Sheet sheet = {.cli = cli, .next.line = 1, .at.file = cli->args.production};
    FNC_TRY(open_sheet(&sheet) && read_headings(&sheet, known));
    for (int i = 0; i < runs.count; i++) json_array_append_new(by_run, json_object());
    for (int row = 1; row < sheet.rows.count; row++) {
        FncNames cells = sheet.rows.at[row].cells;
        sheet.at.line = sheet.rows.at[row].line;
        if (sheet.run_column >= cells.count || !*cells.at[sheet.run_column]) continue;
        const char *name = cells.at[sheet.run_column];
        for (int i = 0; i < runs.count; i++)
            if (fnc_same(name, runs.at[i]) || fnc_same(name, short_name(cli->arena, runs.at[i])))
                FNC_TRY(read_row(&sheet, cells, json_array_get(by_run, (size_t)i)));
    }
    for (int i = 0; i < runs.count; i++)
        if (!json_object_size(json_array_get(by_run, (size_t)i)))
            fprintf(stderr, "note: %s has no line for %s\n", sheet.at.file, runs.at[i]);
    return true;
}

#include "runtime/fds/namelist.h"

#include "ir/base/file.h"
#include "runtime/fds/record.h"

#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

enum { MOST_BYTES = 1 << 28, LAST_RECORD_COLUMN = 72, MOST_INDEX = 100000, MOST_INCLUDES = 20 };
enum { MOST_REPEATS = 1 << 30, MOST_RECORDS = 1 << 22, MOST_FILES = 1000, MOST_WORDS = 10000 };

/* Only the groups that fnc reads. The rest cannot change a scene, and may have any syntax. */
static const char *const group_names[] = {
    "CATF", "CSVF", "DEVC", "GEOM", "HEAD", "HOLE", "HVAC", "INIT", "MATL", "MESH", "MISC", "MULT",
    "OBST", "PART", "RAMP", "REAC", "SURF", "TIME", "TRNX", "TRNY", "TRNZ", "VENT", "WIND",
};

typedef struct {
    FncArena *arena;
    FncNamelist *namelist;
    FncError *err;
    const char *path, *next, *line_start;
    int line;
} Scanner;

static FncLoc here(const Scanner *s) {
    return (FncLoc){s->path, s->line, (int)(s->next - s->line_start) + 1};
}

static void advance(Scanner *s) {
    if (*s->next++ != '\n') return;
    s->line++;
    s->line_start = s->next;
}

static void skip_line(Scanner *s) {
    s->next += strcspn(s->next, "\n");
    if (*s->next) advance(s);
}

static void skip_blanks(Scanner *s) {
    while (isspace((unsigned char)*s->next) || *s->next == '!') {
        if (*s->next == '!')
            skip_line(s);
        else
            advance(s);
    }
}

static char *upper_case(char *text) {
    for (char *c = text; *c; c++) *c = (char)toupper((unsigned char)*c);
    return text;
}

/* The length of the name in `NAME =` or `NAME(...) =`, or 0 if `text` starts a value. */
static size_t name_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_') length++;
    char after = text[length + strspn(text + length, " \t\r\n")];
    return isalpha((unsigned char)*text) && (after == '=' || after == '(') ? length : 0;
}

typedef struct {
    int low, high;
    bool is_range;
} Subscript;

static int scan_index(Scanner *s, int otherwise) {
    skip_blanks(s);
    if (*s->next != '-' && *s->next != '+' && !isdigit((unsigned char)*s->next)) return otherwise;
    char *end = NULL;
    long index = strtol(s->next, &end, 10);
    s->next = end;
    skip_blanks(s);
    return (int)FNC_MAX(-MOST_INDEX, FNC_MIN(index, MOST_INDEX));
}

static Subscript scan_subscript(Scanner *s) {
    Subscript subscript = {.low = scan_index(s, 1)};
    subscript.is_range = *s->next == ':';
    if (subscript.is_range) s->next++;
    subscript.high = scan_index(s, subscript.is_range ? FNC_LAYERS : subscript.low);
    return subscript;
}

static bool scan_subscripts(Scanner *s, FncItem *item) {
    Subscript along[2] = {{0}, {.low = 1}};
    for (int rank = 0; *s->next == (rank ? ',' : '('); rank++) {
        s->next++;
        Subscript subscript = scan_subscript(s);
        if (rank < 2) along[rank] = subscript;
    }
    if (*s->next != ')') return fnc_fail_at(s->err, here(s), "bad subscript of %s", item->name);
    s->next++;
    item->first = along[0].low - 1 + (along[1].low - 1) * FNC_LAYERS;
    if (along[1].is_range) item->run = FNC_MAX(1, along[0].high - along[0].low + 1);
    return true;
}

static bool scan_name(Scanner *s, FncRecord *record) {
    int length = (int)name_length(s->next);
    FncItem item = {.name = upper_case(fnc_format(s->arena, "%.*s", length, s->next)),
                    .run = INT_MAX};
    s->next += length;
    skip_blanks(s);
    if (*s->next == '(') FNC_TRY(scan_subscripts(s, &item));
    skip_blanks(s);
    if (*s->next != '=') return fnc_fail_at(s->err, here(s), "expected '=' after %s", item.name);
    s->next++;
    FNC_PUSH(s->arena, record->items, item);
    return true;
}

static bool scan_string(Scanner *s, FncWord *word) {
    char quote = *s->next++;
    const char *end = strchr(s->next, quote);
    while (end && end[1] == quote) end = strchr(end + 2, quote);
    if (!end) return fnc_fail_at(s->err, word->at, "this string has no closing %c", quote);
    char *text = FNC_NEW(s->arena, char, end - s->next + 1);
    size_t length = 0;
    for (; s->next < end; advance(s)) {
        if (*s->next == quote) s->next++;
        if (*s->next != '\n' && *s->next != '\r') text[length++] = *s->next;
    }
    s->next++;
    fnc_trim_end(text, length, " "); /* as Fortran compares */
    word->text = text;
    word->quoted = true;
    return true;
}

static bool scan_word(Scanner *s, FncWord *word) {
    size_t digits = strspn(s->next, "0123456789");
    if (digits && s->next[digits] == '*') {
        long repeat = strtol(s->next, NULL, 10);
        if (repeat < 1 || repeat > MOST_REPEATS)
            return fnc_fail_at(s->err, word->at, "a repeat count must be from 1 to %d",
                               MOST_REPEATS);
        word->repeat = (int)repeat;
        s->next += digits + 1;
    }
    if (*s->next == '\'' || *s->next == '"') return scan_string(s, word);
    int length = (int)strcspn(s->next, " \t\r\n\v\f,/!");
    if (length) word->text = fnc_format(s->arena, "%.*s", length, s->next);
    s->next += length;
    return true;
}

static bool scan_items(Scanner *s, FncRecord *record) {
    bool after_value = false;
    int words = 0;
    for (skip_blanks(s); *s->next != '/'; skip_blanks(s)) {
        FncWord word = {.repeat = 1, .at = here(s)};
        /* A GEOM lists its vertices. fnc needs only its ID, so keeps only its first words. */
        bool kept = (words += *s->next != ',' || !after_value) <= MOST_WORDS;
        if (!kept && (!fnc_same(record->group, "GEOM") || record->items.count > MOST_WORDS))
            return fnc_fail_at(s->err, record->at, "&%s has over %d names and values",
                               record->group, MOST_WORDS);
        if (!*s->next || *s->next == '&')
            return fnc_fail_at(s->err, record->at, "&%s has no closing '/'", record->group);
        if (name_length(s->next)) {
            FNC_TRY(scan_name(s, record));
            after_value = false;
            continue;
        }
        bool comma = *s->next == ',';
        if (comma)
            s->next++;
        else if (!record->items.count)
            return fnc_fail_at(s->err, word.at, "&%s: expected NAME=value", record->group);
        else
            FNC_TRY(scan_word(s, &word));
        if (kept && record->items.count && !(comma && after_value))
            FNC_PUSH(s->arena, record->items.at[record->items.count - 1].words, word);
        after_value = !comma;
    }
    return true;
}

/* Why FDS takes the line, whose '&' is at `mark`, for a comment; NULL if it reads it. */
static const char *why_skipped(const Scanner *s, const char *mark, const char *group) {
    if (*s->line_start == '\xef') return "the file starts with a byte-order mark";
    if (s->line_start + strspn(s->line_start, " ") != mark) return "a tab or CR comes before it";
    if (mark - s->line_start >= LAST_RECORD_COLUMN) return "it starts after column 72";
    return strncmp(mark + 1, group, 4) ? "its name is not in upper case" : NULL;
}

static void note_skipped(const Scanner *s, int line, const char *group, const char *why) {
    if (s->namelist->notes.count == FNC_MOST_NOTES) return;
    FNC_PUSH(s->arena, s->namelist->notes,
             fnc_format(s->arena, "%s:%d: FDS skips this &%s, and so does fnc: %s", s->path, line,
                        group, why));
}

/* Reads the record that starts on this line, if there is one. */
static bool scan_line(Scanner *s, FncRecord *record) {
    const char *mark = s->line == 1 ? fnc_after(s->next, "\xef\xbb\xbf") : NULL;
    if (!mark) mark = s->next;
    mark += strspn(mark, " \t\r");
    if (*mark != '&') return true;
    int group = 0;
    while (group < FNC_COUNT(group_names) && strncasecmp(group_names[group], mark + 1, 4)) group++;
    if (group == FNC_COUNT(group_names)) return true;
    const char *name = group_names[group];
    const char *why = why_skipped(s, mark, name);
    if (why) {
        note_skipped(s, s->line, name, why);
        return true;
    }
    s->next = mark;
    *record = (FncRecord){.group = name, .at = here(s), .fault = s->namelist->fault};
    s->next += 5;
    if (!strchr(" \r\n", *s->next))
        return fnc_fail_at(s->err, here(s), "FDS needs a space after &%s", name);
    FNC_TRY(scan_items(s, record));
    FNC_PUSH(s->arena, s->namelist->groups[group], *record);
    return true;
}

static bool scan_file(Scanner s, bool included);

static bool include_files(const Scanner *s, const FncRecord *record, bool included) {
    if (included) {
        note_skipped(s, record->at.line, "CATF", "includes do not nest");
        return true;
    }
    const char *names[MOST_INCLUDES] = {};
    fnc_get_strings(record, "OTHER_FILES", names, MOST_INCLUDES);
    for (int i = 0; i < MOST_INCLUDES; i++) {
        if (!names[i]) continue;
        Scanner inner = *s;
        inner.path = fnc_path_beside(s->arena, s->path, names[i]);
        FNC_TRY(scan_file(inner, true));
    }
    return true;
}

static bool at_tail(const Scanner *s) {
    const char *rest = fnc_after(s->next, "&TAIL");
    return rest && strchr(" \r\n", *rest);
}

/* Before a file is scanned, so that the refusal costs little. */
static bool check_totals(const Scanner *s, const char *text, size_t size) {
    FncNamelist *all = s->namelist;
    for (size_t i = 0; i < size; i++) all->records += text[i] == '&';
    all->bytes += (int64_t)size;
    return (++all->files <= MOST_FILES && all->bytes <= MOST_BYTES &&
            all->records <= MOST_RECORDS) ||
           fnc_fail(s->err,
                    "%s: a deck and its includes may have %d files, %d bytes and %d records in all",
                    s->path, MOST_FILES, MOST_BYTES, MOST_RECORDS);
}

static bool scan_file(Scanner s, bool included) {
    size_t size = 0;
    char *text = fnc_read_file(s.arena, s.path, MOST_BYTES, &size, s.err);
    FNC_TRY(text && check_totals(&s, text, size));
    if (memchr(text, 0, FNC_MIN(size, 4)))
        return fnc_fail(s.err, "%s: not a deck: it has zero bytes, as binary and UTF-16 files do",
                        s.path);
    /* Later ones are padding, or part of a comment. */
    for (char *zero = text; (zero += strlen(zero)) < text + size;) *zero = '?';
    s.next = s.line_start = text;
    s.line = 1;
    if (strstr(s.next, "\r&") && !strchr(s.next, '\n'))
        return fnc_fail(s.err, "%s: its lines end with CR alone; FDS needs LF or CRLF", s.path);
    /* FDS reads past a &TAIL, except where it joins files. */
    bool joined = included;
    for (; *s.next && !(joined && at_tail(&s)); skip_line(&s)) {
        FncRecord record = {};
        if (included && fnc_after(s.next, "&HEAD ")) continue;
        FNC_TRY(scan_line(&s, &record));
        if (!record.group || !fnc_same(record.group, "CATF")) continue;
        FNC_TRY(include_files(&s, &record, included));
        joined = true;
    }
    return true;
}

bool fnc_namelist_read(FncArena *arena, const char *path, FncNamelist *namelist, FncError *err) {
    *namelist = (FncNamelist){.groups = FNC_NEW(arena, FncDeckRecords, FNC_COUNT(group_names)),
                              .ids = FNC_NEW(arena, FncLookup, FNC_COUNT(group_names)),
                              .fault = FNC_NEW(arena, FncError, 1)};
    Scanner s = {arena, namelist, err, .path = fnc_format(arena, "%s", path)};
    return scan_file(s, false);
}

static int group_number(const char *group) {
    int number = fnc_find_name(group_names, FNC_COUNT(group_names), group);
    assert(number >= 0);
    return number;
}

FncDeckRecords fnc_records(const FncNamelist *namelist, const char *group) {
    return namelist->groups[group_number(group)];
}

static void index_ids(FncArena *arena, FncDeckRecords records, FncLookup *ids) {
    FNC_EACH(record, records) {
        const char *id = fnc_get_string(record, "ID");
        if (!id) continue;
        FncNamed *named = fnc_look_up(ids, id);
        if (!named) fnc_enter_name(arena, ids, id, named = FNC_NEW(arena, FncNamed, 1));
        *named = (FncNamed){named->first ? named->first : record, record};
    }
}

const FncNamed *fnc_records_named(FncArena *arena, FncNamelist *namelist, const char *group,
                                  const char *id) {
    FncLookup *ids = &namelist->ids[group_number(group)];
    if (!ids->count) index_ids(arena, fnc_records(namelist, group), ids);
    return fnc_look_up(ids, id);
}

/* Real FDS decks and output, from the folder that FNC_SHARED names. */
#include "runtime/fds/deck.h"
#include "runtime/fds/frames.h"
#include "tests/runtime/fds/fixtures.h"

#include <spawn.h>
#include <sys/wait.h>

static const char *shared_file(Scratch *s, const char *name) {
    const char *folder = getenv("FNC_SHARED");
    if (!folder || !*folder) skip();
    return fnc_format(&s->arena, "%s/%s", folder, name);
}

/* The rows of a table after its heading. */
static char *read_table(Scratch *s, const char *name) {
    FncError err;
    char *text = fnc_read_file(&s->arena, shared_file(s, name), 1 << 20, NULL, &err);
    if (!text) fail_msg("%s", err.text);
    strsep(&text, "\n");
    return text;
}

static bool next_row(char **table, const char **columns, int count) {
    char *row = *table && **table ? strsep(table, "\n") : NULL;
    for (int i = 0; i < count; i++) columns[i] = row ? strsep(&row, "\t") : "";
    return *columns[0];
}

static const char *public_file(Scratch *s, const char *name) {
    return shared_file(s, fnc_format(&s->arena, "fds/public/%s", name));
}

static void public_decks_have_their_meshes_and_cells(void **state) {
    Scratch *s = *state;
    const char *columns[6];
    for (char *table = read_table(s, "fds/public/expected.tsv"); next_row(&table, columns, 6);) {
        FncError err;
        FncDeck *deck = fnc_deck_read(&s->arena, public_file(s, columns[0]), &err);
        assert_string_equal(deck ? "" : err.text, "");
        if (!deck) continue;
        assert_int_equal(deck->meshes.count, strtol(columns[1], NULL, 10));
        assert_int_equal(deck->cells, strtol(columns[2], NULL, 10));
        assert_int_equal(!strstr(deck->refusal.text, "cubic"), fnc_same(columns[5], "yes"));
    }
}

static void public_output_has_its_last_frames(void **state) {
    Scratch *s = *state;
    const char *c[11];
    for (char *table = read_table(s, "fds/public/expected-output.tsv"); next_row(&table, c, 11);) {
        FncError err;
        FncFrameFile file;
        assert_true(fnc_frames_open(&s->arena, public_file(s, c[0]), c[1][0] == 'B', &file, &err));
        assert_int_equal(file.frames, strtol(c[6], NULL, 10));
        float *words = FNC_NEW(&s->arena, float, file.frame_words);
        assert_true(fnc_frames_read(&file, file.frames - 1, words, &err));
        double sum = 0;
        FNC_EACH(patch, file.patches)
            for (int64_t i = 0; i < patch->count; i++) sum += words[patch->first + i];
        assert_near(words[FNC_TIME_WORD], strtod(c[7], NULL), 1e-6 * words[FNC_TIME_WORD]);
        assert_near(sum, strtod(c[10], NULL), 1e-6 * fabs(sum));
    }
}

static const char *unpack(Scratch *s, const char *run) {
    const char *archive = shared_file(s, fnc_format(&s->arena, "fds/runs/%s.tar.xz", run));
    const char *words[] = {"tar", "xJf", archive, "-C", s->folder, NULL};
    pid_t child = 0;
    int status = -1;
    assert_false(posix_spawnp(&child, "tar", NULL, NULL, (char **)words, environ));
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    return in_scratch(s, run);
}

static void check_twins(Scratch *s, FncRun *run, const char *name, int frame) {
    float *recovered = read_values(s, run, name, FACES, frame);
    float *twin =
        read_values(s, run, fnc_format(&s->arena, "%s CELL_CENTERED", name), FACES, frame);
    float largest = 0;
    for (int f = 0; f < rows_of(run, FACES); f++) largest = fmaxf(largest, twin[f]);
    for (int f = 0; f < rows_of(run, FACES); f++)
        assert_near(recovered[f], twin[f], 2e-6 * largest);
}

static void recovered_faces_match_their_cell_centred_twins(void **state) {
    static const struct {
        const char *name;
        int faces, frames;
    } runs[] = {{"run1", 888, 41}, {"odd1", 884, 13}};
    for (int r = 0; r < FNC_COUNT(runs); r++) {
        FncRun *run = open_run(*state, unpack(*state, runs[r].name), WITH_STRIP);
        assert_int_equal(count_tagged(fnc_run_geometry(run), "building"), runs[r].faces);
        assert_int_equal(fnc_run_frames(run), runs[r].frames);
        for (int frame = 0; frame < runs[r].frames; frame++) {
            check_twins(*state, run, "WALL TEMPERATURE", frame);
            check_twins(*state, run, "INCIDENT HEAT FLUX", frame);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(public_decks_have_their_meshes_and_cells),
        SCRATCH_TEST(public_output_has_its_last_frames),
        SCRATCH_TEST(recovered_faces_match_their_cell_centred_twins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

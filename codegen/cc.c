/* Runs the system's C compiler, for this machine's instruction set. */
#include "codegen/toolchain_compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Nothing here lets the compiler reorder a sum or assume that a value is finite. */
static const char options[] =
    "-std=gnu23 -O3 -fno-math-errno -fno-trapping-math -ffp-contract=fast -fopenmp-simd -fPIC "
    "-fno-semantic-interposition -Werror=implicit-function-declaration -Wno-psabi -pipe";

/* The first that the compiler accepts is used. */
static const char *const tunings[] = {"-march=native -mprefer-vector-width=512", "-march=native",
                                      "-mcpu=native", ""};

static void add_words(FncArena *arena, FncNames *words, const char *text) {
    char *rest = fnc_format(arena, "%s", text);
    for (char *word; (word = strsep(&rest, " \t"));)
        if (*word) FNC_PUSH(arena, *words, word);
}

static char *read_all(FncArena *arena, int file) {
    FncText text;
    FILE *stream = fnc_text_open(&text);
    char bytes[4096];
    for (ssize_t count; (count = TEMP_FAILURE_RETRY(read(file, bytes, sizeof bytes))) > 0;)
        fwrite(bytes, 1, (size_t)count, stream);
    return fnc_text_close(&text, arena);
}

/* Runs `command` with the NULL-ended `more` after it. *output is all it printed, or why it died. */
static bool run(FncArena *arena, FncNames command, const char *const *more, const char **output) {
    FncNames words = {};
    FNC_EACH(word, command) FNC_PUSH(arena, words, *word);
    for (; *more; more++) FNC_PUSH(arena, words, *more);
    FNC_PUSH(arena, words, NULL);

    int ends[2], status = -1;
    if (pipe2(ends, O_CLOEXEC)) {
        *output = fnc_format(arena, "cannot make a pipe: %s", strerror(errno));
        return false;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child = 0;
    int failure = posix_spawnp(&child, words.at[0], &actions, NULL, (char **)words.at, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    *output = failure ? strerror(failure) : read_all(arena, ends[0]);
    close(ends[0]);
    if (failure) return false;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (status && !**output)
        *output = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it failed and said nothing";
    return status == 0;
}

static bool compile(const FncCompiler *self, FncArena *arena, FncCompilation *job, FncError *err) {
    const char *more[] = {
        "-shared",        "-nostartfiles", "-I", job->include_folder, job->source_path, "-o",
        job->output_path, "-lm",           NULL};
    const char *log = NULL;
    return run(arena, self->options, more, &log) || fnc_fail_compilation(job, log, "error", err);
}

bool fnc_open_cc(FncArena *arena, FncCompiler *compiler, FncError *err) {
    const char *program = getenv("CC");
    if (!program || strspn(program, " \t") == strlen(program)) program = "cc";
    /* The predefined macros give both the compiler's version and what "native" means here. */
    static const char *const list_macros[] = {"-E", "-dM", "-x", "c", "/dev/null", NULL};
    for (int i = 0; i < FNC_COUNT(tunings); i++) {
        *compiler = (FncCompiler){
            .source_suffix = ".c", .binary_suffix = ".so", .reads_files = true, .compile = compile};
        add_words(arena, &compiler->options,
                  fnc_format(arena, "%s %s %s", program, options, tunings[i]));
        if (run(arena, compiler->options, list_macros, &compiler->version)) return true;
    }
    return fnc_fail(err,
                    "cannot run the C compiler '%s', which builds the CPU's kernels: %.*s; "
                    "install GCC 16, or set CC",
                    program, (int)strcspn(compiler->version, "\n"), compiler->version);
}

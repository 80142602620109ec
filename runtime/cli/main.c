#include "runtime/cli/cli.h"

#include "fnc_version.h"

#include <signal.h>

static const Command *const commands[] = {
    &compile_command, &run_command,   &predict_command, &eval_command,   &prep_command,
    &bench_command,   &check_command, &inspect_command, &layers_command, &doctor_command};

static void print_usage(FILE *out) {
    fputs("fnc compiles and trains neural surrogates of FDS.\n\nUsage: fnc COMMAND [OPTIONS]\n\n",
          out);
    for (int i = 0; i < FNC_COUNT(commands); i++)
        fprintf(out, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nfnc COMMAND --help says more.\n\nExample:\n  fnc compile m3 && fnc run\n", out);
}

static int run(const Command *command, int argc, char **argv, FncArena *arena) {
    FncError err = {};
    Cli cli = {.arena = arena, .err = &err};
    int status = 0;
    if (!parse_options(command, argc, argv, arena, &cli.args, &status)) return status;
    FncText unwanted;
    cli.out = cli.args.json ? fnc_text_open(&unwanted) : stdout;
    cli.result = json_object();
    bool good = load_plugins(&cli) && command->run(&cli);
    if (cli.args.json) {
        fnc_text_close(&unwanted, arena);
        if (!good) put_text(cli.result, "error", err.text);
        json_dumpf(cli.result, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
        putchar('\n');
    }
    json_decref(cli.result);
    json_decref(cli.report);
    fflush(stdout); /* so that an error comes after the output */
    if (!good) fprintf(stderr, "%s\n", err.text);
    return cli.misused ? 2 : !good;
}

static int dispatch(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "", *names[FNC_COUNT(commands)];
    if (fnc_same(name, "--version")) {
        puts("fnc " FNC_VERSION);
        return 0;
    }
    if (argc < 2 || fnc_same(name, "--help") || fnc_same(name, "-h") || fnc_same(name, "help")) {
        print_usage(argc < 2 ? stderr : stdout);
        return argc < 2 ? 2 : 0;
    }
    /* So that a write past a size limit fails, and its draft is removed. */
    signal(SIGXFSZ, SIG_IGN);
    FncArena arena = {};
    for (int i = 0; i < FNC_COUNT(commands); i++) names[i] = commands[i]->name;
    int found = fnc_find_name(names, FNC_COUNT(names), name), status = 2;
    if (fnc_same(name, "--complete")) {
        print_completions(&arena, (Commands){commands, FNC_COUNT(commands)}, argc - 2, argv + 2);
        status = 0;
    } else if (found >= 0)
        status = run(commands[found], argc - 1, argv + 1, &arena);
    else
        fprintf(stderr, "fnc: unknown command '%s'; %s\n", name,
                fnc_suggest(&arena, name, names, FNC_COUNT(names)));
    fnc_arena_free(&arena);
    return status;
}

int main(int argc, char **argv) {
    int status = dispatch(argc, argv);
    /* A long text is written at once, so its failure leaves nothing for fflush to fail on. */
    if (status || (!fflush(stdout) && !ferror(stdout))) return status;
    fputs("cannot write to standard output\n", stderr);
    return 1;
}

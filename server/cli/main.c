#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/log.h"
#include "base/memory.h"
#include "cli/cli.h"

typedef struct command {
    const char *name;
    const char *action; // its second word, or NULL
    const char *operands;
    size_t least_words;
    size_t most_words;
    unsigned flags;
    exit_status (*run)(const arguments *given);
    const char *summary; // NULL if it is not for users
    const char *details;
} command;

static const command COMMANDS[] = {
    {"run", nullptr, "SCRIPT", 1, 1,
     FLAG_DATA | FLAG_SET | FLAG_WORKERS | FLAG_FOLLOW | FLAG_FINAL | FLAG_REPLAY | FLAG_FORCE |
         FLAG_VERBOSE,
     command_run, "Read the script's sources to their end",
     "Without --data, each run starts afresh, replaces its output files and prints dead\n"
     "letters on stderr. With it, a run goes on from where the last one ended or crashed,\n"
     "and writes each event to its files exactly once."},
    {"pipeline", nullptr, "NAME", 1, 1, FLAG_DATA | FLAG_LOG_FORMAT | FLAG_WORKERS | FLAG_VERBOSE,
     command_pipeline, nullptr, nullptr},
    {"check", nullptr, "SCRIPT", 1, 1, FLAG_DATA | FLAG_SET, command_check,
     "Report a script's mistakes, or print its graph",
     "It runs the script's top level, and opens no source or sink."},
    {"serve", nullptr, "[SCRIPT...]", 0, SIZE_MAX,
     FLAG_DATA | FLAG_HTTP | FLAG_LOG_FORMAT | FLAG_MAX_BACKOFF | FLAG_SET | FLAG_WORKERS |
         FLAG_VERBOSE,
     command_serve, "Run the server",
     "It resumes the pipelines that were loaded before, and loads the scripts given. The data\n"
     "directory defaults to .neap, here and for the commands that call the server."},
    {"load", nullptr, "SCRIPT", 1, 1, FLAG_DATA | FLAG_NAME | FLAG_SET | FLAG_FORCE | FLAG_JSON,
     command_load, "Start a pipeline in the server, or reload it",
     "It answers once the version is committed. If the script is refused, the old one runs on.\n"
     "Leaving a store or a position unused needs --force."},
    {"rollback", nullptr, "NAME", 1, 1, FLAG_DATA | FLAG_FORCE | FLAG_JSON, command_rollback,
     "Go back to the script that the present one replaced",
     "It restores the script, its modules and its parameters, but not state or output."},
    {"pause", nullptr, "NAME", 1, 1, FLAG_DATA | FLAG_JSON, command_pause,
     "Commit and stop a pipeline", "It stays paused when the server restarts."},
    {"resume", nullptr, "NAME", 1, 1, FLAG_DATA | FLAG_JSON, command_resume,
     "Start a paused, failed or finished pipeline", "It goes on from its last checkpoint."},
    {"reset", nullptr, "NAME --to PLACE", 1, 1,
     FLAG_DATA | FLAG_TO | FLAG_SOURCE | FLAG_CLEAR_STATE | FLAG_JSON, command_reset,
     "Move a paused pipeline's positions",
     "Events that are read again are written again and, without --clear-state, counted again."},
    {"remove", nullptr, "NAME", 1, 1, FLAG_DATA | FLAG_PURGE | FLAG_JSON, command_remove,
     "Stop a pipeline, and take it out of the server",
     "Its state and positions are kept for a later load of that name, unless --purge is given."},
    {"status", nullptr, "[NAME]", 0, 1, FLAG_DATA | FLAG_JSON, command_status,
     "Show the pipelines' states, rates, lag and latency",
     "With NAME, it also shows that pipeline's sources and steps."},
    {"backup", nullptr, "FILE", 1, 1, FLAG_DATA, command_backup,
     "Copy the store to a new file, while it is in use",
     "To restore it, put the file in an empty data directory as neap.db."},
    {"get", nullptr, "NAME STORE [KEY]", 2, 3, FLAG_DATA | FLAG_JSON, command_get,
     "Print one key's committed state, or all rows",
     "Without KEY, each row is a line {\"key\":...,\"value\":...}, in key order. The exit status\n"
     "is 1 if KEY has no row. The data directory defaults to .neap."},
    {"queue", "list", "", 0, 0, FLAG_DATA | FLAG_JSON, command_queue_list,
     "Show the queues, and how far behind their readers are",
     "The data directory defaults to .neap."},
    {"queue", "put", "QUEUE", 1, 1, FLAG_DATA | FLAG_JSON, command_queue_put,
     "Append the JSON Lines on stdin to a queue",
     "It stops at a line that is not JSON; all before that line are stored. The data directory\n"
     "defaults to .neap."},
    {"queue", "read", "QUEUE", 1, 1,
     FLAG_DATA | FLAG_START | FLAG_STOP | FLAG_LIMIT | FLAG_FOLLOW | FLAG_JSON, command_queue_read,
     "Print a queue's events in their envelopes",
     "It moves no reader's position. The data directory defaults to .neap."},
    {"queue", "trim", "QUEUE", 1, 1, FLAG_DATA | FLAG_BEFORE | FLAG_FORCE | FLAG_JSON,
     command_queue_trim, "Delete a queue's events before some place",
     "Without --force, it refuses to delete what a pipeline has yet to read. The data directory\n"
     "defaults to .neap."},
    {"queue", "trace", "QUEUE EID", 2, 2, FLAG_DATA | FLAG_LIMIT | FLAG_JSON, command_queue_trace,
     "Print an event, and the events that it was made from",
     "--limit (100) applies to each queue at each hop. The data directory defaults to .neap."},
    {"dead", "list", "NAME", 1, 1, FLAG_DATA | FLAG_JSON, command_dead_list,
     "Print a pipeline's dead letters as JSON Lines",
     "NAME is the script's file name without \".lua\". The data directory defaults to .neap."},
    {"dead", "replay", "NAME", 1, 1, FLAG_DATA | FLAG_FORCE | FLAG_JSON, command_dead_replay,
     "Run dead letters through the server's present script",
     "A letter that could overwrite a newer table row needs --force. Without a server, use\n"
     "`neap run SCRIPT --replay`."},
    {"dead", "drop", "NAME [ID...]", 1, SIZE_MAX, FLAG_DATA | FLAG_JSON, command_dead_drop,
     "Remove dead letters for good",
     "It removes those with the given ids, or else all. The data directory defaults to .neap."},
};

static int print_usage(FILE *to, const command *one) {
    return fprintf(to, "neap %s%s%s %s", one->name, one->action ? " " : "",
                   one->action ? one->action : "", one->operands);
}

static void print_overview(FILE *to) {
    fputs("neap runs streams of events through Lua scripts.\n\nUsage:\n", to);
    for (const command *one = COMMANDS; one < COMMANDS + COUNT_OF(COMMANDS); one++) {
        if (one->summary == nullptr) continue;
        fputs("  ", to);
        int width = print_usage(to, one);
        fprintf(to, "%*s%s\n", 29 - width, "", one->summary);
    }
    fputs(
        "  neap COMMAND --help          Show a command's options\n"
        "  neap --version\n\n"
        "Exit status: 0 done, 1 failed, 2 bad usage or a script that does not load,\n"
        "3 finished with dead letters.\n",
        to);
}

static void print_help(const command *one) {
    fputs("Usage: ", stdout);
    print_usage(stdout, one);
    printf(" [OPTIONS]\n\n%s.\n%s\n\nOptions:\n", one->summary, one->details);
    print_flags(one->flags | FLAG_HELP);
}

static exit_status run_command(const command *one, char **argv) {
    arguments given;
    error err;
    exit_status status = EXIT_USAGE;
    bool parsed = arguments_parse(&given, argv, one->flags | FLAG_HELP, &err);
    if (parsed && (given.given & FLAG_HELP) && one->summary != nullptr) {
        print_help(one);
        status = EXIT_DONE;
    } else if (parsed && given.word_count >= one->least_words &&
               given.word_count <= one->most_words) {
        if (given.given & FLAG_VERBOSE) log_set_level(LOG_DEBUG);
        status = one->run(&given);
    } else {
        if (parsed && given.word_count < one->least_words)
            error_set(&err, "%s is missing", one->operands);
        if (parsed && given.word_count > one->most_words) {
            error_set(&err, "\"%s\" is one word too many", given.words[one->most_words]);
        }
        report(&err, status);
        fputs("Usage: ", stderr);
        print_usage(stderr, one);
        fputs(" [OPTIONS]; --help lists them\n", stderr);
    }
    arguments_free(&given);
    return status;
}

static bool is_help(const char *word) {
    return word &&
           (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0);
}

// `has_actions` if the first word is a command's, and only the second is wrong.
static exit_status refuse_command(char **argv, bool has_actions) {
    const char *action = has_actions ? argv[1] : nullptr;
    if (strstr(argv[0], ".lua") != nullptr) {
        log_printf(LOG_ERROR, "a command comes first; try: neap run %s", argv[0]);
    } else {
        log_printf(LOG_ERROR, "there is no command \"%s%s%s\"", argv[0], action ? " " : "",
                   action ? action : "");
        print_overview(stderr);
    }
    return EXIT_USAGE;
}

static exit_status dispatch(char **argv) {
    if (argv[0] != nullptr &&
        (strcmp(argv[0], "--version") == 0 || strcmp(argv[0], "version") == 0)) {
        puts("neap " NEAP_VERSION);
        return EXIT_DONE;
    }
    bool wants_help = is_help(argv[0]);
    argv += wants_help;
    bool known = false;
    for (const command *one = COMMANDS; argv[0] && one < COMMANDS + COUNT_OF(COMMANDS); one++) {
        if (strcmp(one->name, argv[0]) != 0) continue;
        known = true;
        if (one->summary != nullptr && (wants_help || is_help(argv[1]))) {
            print_help(one);
            if (one + 1 == COMMANDS + COUNT_OF(COMMANDS) || strcmp(one[1].name, one->name) != 0) {
                return EXIT_DONE;
            }
            putchar('\n');
            continue;
        }
        if (one->action == nullptr) return run_command(one, argv + 1);
        if (argv[1] != nullptr && strcmp(one->action, argv[1]) == 0)
            return run_command(one, argv + 2);
    }
    if (argv[0] != nullptr) return refuse_command(argv, known);
    print_overview(wants_help ? stdout : stderr);
    return wants_help ? EXIT_DONE : EXIT_USAGE;
}

int main(int argc, char **argv) {
    if (argc < 1) return EXIT_USAGE;
    // If one of these were closed, a data file could take its number and receive the log.
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++) {
        if (fcntl(file, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0) return EXIT_FAILED;
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    error err;
    const char *fault = getenv("NEAP_FAULT");
    if (fault != nullptr && !fault_arm(fault, &err)) return report(&err, EXIT_USAGE);
    exit_status status = dispatch(argv + 1);
    if (fflush(stdout) == 0 && !ferror(stdout)) return status;
    error_system(&err, "cannot write to stdout");
    return report(&err, EXIT_FAILED);
}

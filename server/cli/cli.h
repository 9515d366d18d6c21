// The commands, and the arguments that they share.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "store/store.h"

typedef enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2, // also a script that does not load
    EXIT_DEAD_LETTERS = 3,
} exit_status;

// A command lists the flags that it takes, joined with `|`.
typedef enum flag {
    FLAG_DATA = 1 << 0,
    FLAG_SET = 1 << 1,
    FLAG_WORKERS = 1 << 2,
    FLAG_FOLLOW = 1 << 3,
    FLAG_FINAL = 1 << 4,
    FLAG_VERBOSE = 1 << 5,
    FLAG_JSON = 1 << 6,
    FLAG_HELP = 1 << 7,
    FLAG_FORCE = 1 << 8,
    FLAG_REPLAY = 1 << 9,
    FLAG_NAME = 1 << 16,
    FLAG_HTTP = 1 << 17,
    FLAG_LOG_FORMAT = 1 << 18,
    FLAG_TO = 1 << 19,
    FLAG_SOURCE = 1 << 20,
    FLAG_CLEAR_STATE = 1 << 21,
    FLAG_PURGE = 1 << 22,
    FLAG_MAX_BACKOFF = 1 << 23,
    FLAG_START = 1 << 24,
    FLAG_STOP = 1 << 25,
    FLAG_BEFORE = 1 << 26,
    FLAG_LIMIT = 1 << 27,
} flag;

// Points into argv.
typedef struct arguments {
    const char **words; // those that are no flags, after the command's own
    size_t word_count;
    const char **settings;
    size_t setting_count;
    const char *data_directory; // from --data or NEAP_DATA, or NULL
    const char *start;          // these three are places in a queue
    const char *stop;
    const char *before;
    uint64_t limit;
    unsigned workers;
    int max_backoff_ms;
    unsigned given; // flags
    // The values of the flags so named, or NULL.
    const char *name;
    const char *http;
    const char *log_format;
    const char *to;
    const char *source;
} arguments;

bool arguments_parse(arguments *self, char **argv, unsigned allowed, error *err);
void arguments_free(arguments *self);
void print_flags(unsigned flags);

// For the commands that default to .neap.
const char *data_directory_of(const arguments *given);
// Opens, for reading, the data directory of the pipeline that the first word names.
store *open_pipeline_data(const arguments *given, error *err);
// Logs the error, and returns the status.
exit_status report(const error *err, exit_status status);
// A store_visitor that writes to stdout.
bool print_bytes(void *context, const char *data, size_t length, error *err);

exit_status command_serve(const arguments *given);
exit_status command_load(const arguments *given);
exit_status command_rollback(const arguments *given);
exit_status command_pause(const arguments *given);
exit_status command_resume(const arguments *given);
exit_status command_reset(const arguments *given);
exit_status command_remove(const arguments *given);
exit_status command_status(const arguments *given);
exit_status command_backup(const arguments *given);
exit_status command_run(const arguments *given);
exit_status command_pipeline(const arguments *given);
exit_status command_check(const arguments *given);
exit_status command_queue_list(const arguments *given);
exit_status command_queue_put(const arguments *given);
exit_status command_queue_read(const arguments *given);
exit_status command_queue_trim(const arguments *given);
exit_status command_queue_trace(const arguments *given);
exit_status command_get(const arguments *given);
exit_status command_dead_list(const arguments *given);
exit_status command_dead_replay(const arguments *given);
exit_status command_dead_drop(const arguments *given);

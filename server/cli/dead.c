#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "engine/run.h"

static bool print_batch(void *context, const char *data, size_t length, error *err) {
    (void)context;
    return fwrite(data, 1, length, stdout) == length || error_system(err, "cannot write to stdout");
}

exit_status command_dead_list(const arguments *given) {
    error err;
    char *log = dead_letter_log(given->words[0]);
    store *data = open_pipeline_data(given, &err);
    bool listed = data != NULL && store_read_log(data, log, print_batch, NULL, &err);
    store_close(data);
    free(log);
    return listed ? EXIT_DONE : report(&err, EXIT_FAILED);
}

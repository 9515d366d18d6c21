#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "engine/run.h"
#include "store/store.h"

static bool print_batch(void *context, const char *data, size_t length, error *err) {
    (void)context;
    return fwrite(data, 1, length, stdout) == length || error_system(err, "cannot write to stdout");
}

static bool list(store *data, const char *directory, const char *name, error *err) {
    bool known;
    if (!store_knows(data, name, &known, err)) return false;
    if (!known) {
        return error_set(err,
                         "%s has no pipeline \"%s\"; a pipeline is named after its script, "
                         "without \".lua\"",
                         directory, name);
    }
    char *log = dead_letter_log(name);
    bool printed = store_read_log(data, log, print_batch, NULL, err);
    free(log);
    return printed;
}

exit_status command_dead_list(const arguments *given) {
    const char *directory = given->data_directory != NULL ? given->data_directory : ".neap";
    error err;
    store *data = store_open(directory, STORE_READ, &err);
    if (data == NULL) return report(&err, EXIT_FAILED);
    bool listed = list(data, directory, given->words[0], &err);
    store_close(data);
    return listed ? EXIT_DONE : report(&err, EXIT_FAILED);
}

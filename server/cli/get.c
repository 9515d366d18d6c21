// The commands that read the store themselves, so that they need no server: get and backup.
#include "cli/cli.h"
#include "engine/query.h"
#include "store/backup.h"

exit_status command_get(const arguments *given) {
    error err;
    buffer key = {};
    row_query query = {given->words[0], given->words[1], nullptr, print_bytes};
    if (given->word_count > 2) {
        buffer_append_text(&key, given->words[2]);
        query.key = &key;
    }
    store *data = open_pipeline_data(given, &err);
    bool printed = data != nullptr && query_rows(data, &query, &err);
    store_close(data);
    buffer_free(&key);
    return printed ? EXIT_DONE : report(&err, EXIT_FAILED);
}

exit_status command_backup(const arguments *given) {
    error err;
    return store_back_up(data_directory_of(given), given->words[0], &err)
               ? EXIT_DONE
               : report(&err, EXIT_FAILED);
}
